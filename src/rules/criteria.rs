//! What the user has said about this node.

use super::cabling::Cabling;
use crate::model::counters::{Limit, Spec};
use crate::model::expectation::{Expectations, LimitKey};
use crate::model::finding::FindingId;
use crate::model::plan::Plan;
use crate::state::State;

#[derive(Clone, Default)]
pub struct Criteria {
    pub ignored: Vec<FindingId>,
    pub plan: Option<Plan>,
    pub expectations: Option<Expectations>,
    /// True if the verdict must cover the links' signals.
    pub covers_signal: bool,
    pub covers_gpudirect: bool,
    /// True if the far end of each cable must be asked who it is.
    pub covers_far_ends: bool,
    /// No more readings will come, so a time that is shorter than usual is judged too.
    pub is_last_look: bool,
    /// The findings go into the report for a vendor, so none tells the user to make that report.
    pub is_for_ticket: bool,
}

impl Criteria {
    pub fn at_last_look(&self) -> Self {
        Self { is_last_look: true, ..self.clone() }
    }

    /// Returns the step that comes before a reset, which erases the evidence.
    pub(super) fn save_the_evidence(&self) -> &'static str {
        match self.is_for_ticket {
            true => "Keep this report.",
            false => "Save the evidence with `hcatop report ticket.txt`.",
        }
    }

    pub fn cabling<'a>(&'a self, state: &'a State) -> Cabling<'a> {
        self.plan.as_ref().map(|plan| Cabling::judge(state, plan)).unwrap_or_default()
    }

    /// Returns whether the site has set a limit on the counter's total.
    pub(super) fn limits_total(&self, name: &str) -> bool {
        let mut limited =
            self.expectations.iter().flat_map(|expectations| expectations.error_limits.keys());
        limited.any(|counter| counter.0 == name)
    }

    /// Returns a counter's limit: that of the catalogue, changed by what the site has set for the
    /// counter's class and for its name.
    pub(super) fn limit(&self, name: &str, spec: &Spec) -> Limit {
        let applies = |key: &LimitKey| match key {
            LimitKey::Class(class) => *class == spec.class && spec.limit != Limit::NONE,
            LimitKey::Counter(counter) => counter == name,
        };
        let settings = self.expectations.iter().flat_map(|expectations| &expectations.limits);
        let settings = settings.filter(|(key, _)| applies(key));
        settings.fold(spec.limit, |limit, (_, setting)| limit.with(setting))
    }
}
