//! One answer for a node or a fabric, which a site can act on. What was not looked at is never OK.

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::model::finding::{FindingId, Scope};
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
    /// The command reads an archive, which holds one moment.
    Capture,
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
    /// True if the text leaves out routine notes, the signs of a fault, and minor gaps.
    pub is_brief: bool,
}

impl Verdict {
    pub fn new(findings: Findings, gaps: Vec<Gap>) -> Self {
        let scopes = Scope::VARIANTS.to_vec();
        Self {
            findings,
            gaps,
            gpudirect: Vec::new(),
            scopes,
            caller: Caller::Check,
            is_brief: false,
        }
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

    /// Returns what jobs must wait for, if nothing in the chosen scopes needs a person: ports that
    /// are not up yet after a boot, and ports that wait for a subnet manager.
    pub fn awaited(&self) -> impl Iterator<Item = &Finding> {
        let has_no_fault = self.faults().next().is_none();
        let waits_for_manager = |finding: &Finding| {
            let is_about_manager =
                matches!(finding.id, FindingId::NoSubnetManager | FindingId::PortArmed);
            is_about_manager && finding.severity.is_fault() && !finding.is_over
        };
        let all = self.findings.all.iter().filter(move |_| has_no_fault);
        all.filter(move |finding| {
            finding.is_awaited && !finding.is_over || waits_for_manager(finding)
        })
    }

    pub fn is_not_ready(&self) -> bool {
        self.awaited().next().is_some()
    }

    /// Returns whether jobs can run here, or `None` if that is not known.
    pub fn is_ready(&self) -> Option<bool> {
        let status = self.status();
        (status != Status::Unknown || self.is_not_ready()).then_some(status == Status::Ok)
    }

    /// Adds things that were not checked. A gap is skipped if the verdict already has one about the
    /// same topic and ports. Required gaps are sorted first.
    pub fn add_gaps(&mut self, mut gaps: Vec<Gap>) {
        let is_same = |a: &Gap, b: &Gap| (&a.what, &a.whose) == (&b.what, &b.whose);
        gaps.retain(|gap| !self.gaps.iter().any(|known| is_same(known, gap)));
        self.gaps.extend(gaps);
        self.gaps.sort_by_key(|gap| !gap.is_required);
    }

    pub fn status(&self) -> Status {
        match self.faults().next().map(|worst| worst.severity) {
            Some(Severity::Critical) => Status::Critical,
            Some(_) => Status::Warning,
            None if self.first_required_gap().is_some() || self.is_not_ready() => Status::Unknown,
            None => Status::Ok,
        }
    }
}
