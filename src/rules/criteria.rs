//! What the user has said about this node.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::cabling::Cabling;
use crate::formats::firmware_data;
use crate::model::counters::{
    CounterId, Group, Limit, PCIE_CORRECTED, PCIE_NAMES, PCIE_UNCORRECTED, Spec,
};
use crate::model::expectation::{Expectations, LimitKey};
use crate::model::finding::FindingId;
use crate::model::firmware::catalogue::Catalogue;
use crate::model::plan::Plan;
use crate::state::State;
use crate::state::lasting::JudgedRise;

/// The counter whose limit applies to a link's drops, however they were seen.
pub const DROPS: &str = "link_downed";

#[derive(Clone, Default)]
pub struct Criteria {
    pub ignored: Vec<FindingId>,
    pub plan: Option<Plan>,
    pub expectations: Option<Expectations>,
    /// The data by which the least firmware is judged. `None` stands for the built-in data.
    pub firmware_data: Option<Arc<Catalogue>>,
    /// True if the verdict must cover the links' signals.
    pub covers_signal: bool,
    pub covers_gpudirect: bool,
    /// The variables of NCCL and UCX that a job would have, if they are to be checked.
    pub variables: BTreeMap<String, String>,
    /// True if the far end of each cable must be asked who it is.
    pub covers_far_ends: bool,
    /// True if the user has asked about a period, so that a single drop in it is a fault.
    pub is_about_a_period: bool,
    /// No more readings will come, so a time that is shorter than usual is judged too.
    pub is_last_look: bool,
    /// The findings go into the report for a vendor, so none tells the user to make that report.
    pub is_for_ticket: bool,
}

impl Criteria {
    pub fn at_last_look(&self) -> Self {
        Self { is_last_look: true, ..self.clone() }
    }

    /// Returns these criteria without the findings that they ignore or accept.
    pub(super) fn without_silences(&self) -> Self {
        let mut criteria = Self {
            ignored: Vec::new(),
            is_about_a_period: false,
            is_for_ticket: false,
            ..self.at_last_look()
        };
        if let Some(expectations) = &mut criteria.expectations {
            expectations.accept.clear();
            expectations.adapters.iter_mut().for_each(|group| group.accept.clear());
        }
        criteria
    }

    /// Returns the step that comes before a reset, which erases the evidence.
    pub(super) fn save_the_evidence(&self) -> &'static str {
        match self.is_for_ticket {
            true => "Keep this report.",
            false => "Save the evidence with `hcatop report ticket.txt`.",
        }
    }

    pub(super) fn firmware_data(&self) -> &Catalogue {
        self.firmware_data.as_ref().unwrap_or_else(|| firmware_data::built_in())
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

    /// Returns the limit on a link's drops. A site that sets only their number means within a day.
    pub(super) fn limit_on_drops(&self) -> Limit {
        let id = CounterId::new(Group::Standard, DROPS);
        let limit = self.limit(&id.name, &id.spec());
        match limit.at_least.filter(|_| limit.per_hour == Limit::LINK_DOWN.per_hour) {
            Some(in_a_day) => Limit { per_hour: in_a_day as f64 / 24.0, ..limit },
            None => limit,
        }
    }

    /// Returns whether a rise that was a fault to an earlier run passes this run's limit too.
    pub(super) fn is_exceeded_by(&self, rise: &JudgedRise) -> bool {
        let of_pcie = PCIE_NAMES
            .iter()
            .zip([PCIE_CORRECTED, PCIE_UNCORRECTED])
            .find(|(name, _)| **name == rise.counter);
        let spec = of_pcie
            .map(|(_, spec)| spec)
            .or_else(|| Some(CounterId::of_error(&rise.counter)?.spec()));
        let limit = match spec {
            _ if rise.counter == DROPS => self.limit_on_drops(),
            Some(spec) => self.limit(&rise.counter, &spec),
            None => return true,
        };
        limit.is_passed_by(rise.count, rise.readings, rise.span())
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
