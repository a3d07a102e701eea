//! One answer for the node, which a site can drain it on. What was not looked at is never OK.

mod gaps;
mod limits;
mod not_checked;
mod roce_gaps;
pub mod window;

use serde::Serialize;
use strum::{Display, VariantArray};

pub use self::gaps::NotChecked;
pub use self::limits::{Presence, presence};
pub use self::not_checked::{
    list as not_checked, of_recordings_end as end_not_checked, of_signals as signal_not_checked,
};
use super::findings::{Criteria, Finding, Findings, Severity};
use super::gpudirect::{self, Line, Outcome};
pub use super::hints::Hints;
use crate::model::finding::Scope;
use crate::state::State;

/// Numbered as Nagios numbers its states.
#[derive(Clone, Copy, Debug, Display, VariantArray, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Status {
    Ok,
    Warning,
    Critical,
    Unknown,
}

pub struct Verdict {
    pub findings: Findings,
    pub not_checked: Vec<NotChecked>,
    /// Empty unless it was asked for.
    pub gpudirect: Vec<Line>,
    /// Only findings of these scopes decide.
    pub scopes: Vec<Scope>,
}

impl Verdict {
    pub fn of(state: &State, criteria: &Criteria, findings: Findings, hints: Hints) -> Self {
        let mut not_checked = not_checked::list(state, criteria, hints);
        let gpudirect =
            if criteria.covers_gpudirect { gpudirect::checklist(state) } else { Vec::new() };
        // ACS is on that list without the flag too.
        not_checked.retain(|gap| gpudirect.is_empty() || gap.what != not_checked::ACS);
        let unknown = gpudirect.iter().filter(|line| line.result == Outcome::Unknown);
        not_checked.extend(unknown.map(|Line { item, message, .. }| NotChecked {
            what: item.title().to_owned(),
            why: message.clone(),
            is_basic: false,
        }));
        Self { findings, not_checked, gpudirect, scopes: Scope::VARIANTS.to_vec() }
    }

    pub fn is_decided_by(&self, finding: &Finding) -> bool {
        finding.severity.is_fault() && self.scopes.contains(&finding.scope)
    }

    /// Worst first.
    pub fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.findings.all.iter().filter(|finding| self.is_decided_by(finding))
    }

    /// The first thing that had to be checked, and was not.
    pub fn doubt(&self) -> Option<&NotChecked> {
        self.not_checked.iter().find(|gap| gap.is_basic)
    }

    pub fn status(&self) -> Status {
        Status::of(self.faults().next().map(|worst| worst.severity), &self.not_checked)
    }
}

impl Status {
    pub fn of(worst_fault: Option<Severity>, gaps: &[NotChecked]) -> Self {
        match worst_fault {
            Some(Severity::Critical) => Self::Critical,
            Some(_) => Self::Warning,
            None if gaps.iter().any(|gap| gap.is_basic) => Self::Unknown,
            None => Self::Ok,
        }
    }
}
