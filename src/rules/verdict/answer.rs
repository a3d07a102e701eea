//! One answer for a node or a fabric, which a site can act on. What was not looked at is never OK.

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::model::finding::Scope;
use crate::rules::gap::Gap;
use crate::rules::gpu::gpudirect::{Item, Outcome};
use crate::rules::{Finding, Findings, Severity};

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

/// The caller decides the advice that is given for a gap, since commands differ in their flags.
#[derive(Clone, Copy)]
pub enum Caller {
    /// The command has `--for` and `--link`.
    Check,
    /// The command takes one look, and cannot watch.
    OneLook,
    Library,
    Stat,
    Replay,
    /// The command keeps watching, and reads the signal only with `--link`.
    Watcher,
    /// The monitor shows this host.
    Monitor,
    /// The monitor shows a recording.
    Player,
}

pub struct Verdict {
    /// The worst finding comes first.
    pub findings: Findings,
    pub gaps: Vec<Gap>,
    /// The checklist is empty unless it was asked for.
    pub gpudirect: Vec<(Item, Outcome)>,
    /// Only findings of these scopes decide.
    pub scopes: Vec<Scope>,
    pub caller: Caller,
}

impl Verdict {
    pub fn new(findings: Findings, gaps: Vec<Gap>) -> Self {
        let scopes = Scope::VARIANTS.to_vec();
        Self { findings, gaps, gpudirect: Vec::new(), scopes, caller: Caller::Check }
    }

    pub fn is_decided_by(&self, finding: &Finding) -> bool {
        finding.severity.is_fault() && self.scopes.contains(&finding.scope)
    }

    /// Returns the faults that decide the verdict, with the worst first.
    pub fn faults(&self) -> impl Iterator<Item = &Finding> {
        let faults = self.findings.all.iter().take_while(|finding| finding.severity.is_fault());
        faults.filter(|fault| self.is_decided_by(fault))
    }

    /// Returns the first thing that had to be checked, and was not.
    pub fn first_required_gap(&self) -> Option<&Gap> {
        self.gaps.iter().find(|gap| gap.is_required)
    }

    pub fn status(&self) -> Status {
        match self.faults().next().map(|worst| worst.severity) {
            Some(Severity::Critical) => Status::Critical,
            Some(_) => Status::Warning,
            None if self.first_required_gap().is_some() => Status::Unknown,
            None => Status::Ok,
        }
    }
}
