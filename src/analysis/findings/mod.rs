//! What is wrong, the evidence, and what to do next. Every view and command uses this one engine.
//!
//! A finding names the odd one, never its healthy siblings. docs/findings.md lists them all.

mod adapters;
mod cables;
mod counters;
mod expected;
mod links;
mod pcie;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use strum::Display;

use super::cabling::Cabling;
use crate::model::adapter::Role;
use crate::model::expectation::Expectations;
pub use crate::model::finding::FindingId;
use crate::model::ids::{AdapterId, PortNumber};
use crate::model::plan::Plan;
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::port::Port;

/// Numbered as Nagios numbers its states.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

impl Severity {
    fn warning_if(is_fault: bool) -> Self {
        if is_fault { Self::Warning } else { Self::Info }
    }

    pub fn is_fault(self) -> bool {
        self >= Self::Warning
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Subject {
    pub adapter: Option<AdapterId>,
    /// A PCI address, for a card with no RDMA device. `None` for the node as a whole.
    pub device: Option<String>,
    pub port: Option<PortNumber>,
}

impl Subject {
    pub fn label(&self) -> String {
        match (&self.device, self.port) {
            (Some(device), Some(port)) => format!("{device}:{port}"),
            (Some(device), None) => device.clone(),
            (None, _) => "node".to_owned(),
        }
    }
}

impl From<&Adapter> for Subject {
    fn from(adapter: &Adapter) -> Self {
        Self { adapter: Some(adapter.id), device: Some(adapter.name.clone()), port: None }
    }
}

impl From<(&Adapter, &Port)> for Subject {
    fn from((adapter, port): (&Adapter, &Port)) -> Self {
        Self { port: Some(port.number()), ..adapter.into() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub id: FindingId,
    pub severity: Severity,
    pub subject: Subject,
    pub message: String,
    pub action: String,
}

/// What the user has said about this node.
#[derive(Clone, Default)]
pub struct Criteria {
    pub ignored: Vec<FindingId>,
    pub plan: Option<Plan>,
    pub expectations: Option<Expectations>,
}

impl Criteria {
    pub fn cabling<'a>(&'a self, state: &'a State) -> Cabling<'a> {
        self.plan.as_ref().map(|plan| Cabling::judge(state, plan)).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Findings {
    /// Worst first, then in the order of the devices.
    pub all: Vec<Finding>,
    by_adapter: HashMap<AdapterId, Vec<usize>>,
}

impl Findings {
    pub fn of(state: &State, criteria: &Criteria) -> Self {
        let mut findings = Self::default();
        let cabling = criteria.cabling(state);
        adapters::judge(state, &mut findings);
        if let Some(plan) = &criteria.plan {
            cables::judge(state, plan, &cabling, &mut findings);
        }
        links::judge(state, &cabling, &mut findings);
        counters::judge(state, &mut findings);
        pcie::judge(state, &mut findings);
        if let Some(expectations) = &criteria.expectations {
            expected::judge(state, expectations, &mut findings);
        }
        findings.all.retain(|finding| !criteria.ignored.contains(&finding.id));
        let places: HashMap<_, _> = state.devices().map(|adapter| adapter.id).zip(0..).collect();
        findings.all.sort_by_key(|Finding { severity, subject, .. }| {
            (Reverse(*severity), subject.adapter.and_then(|id| places.get(&id)), subject.port)
        });
        for (index, finding) in findings.all.iter().enumerate() {
            if let Some(id) = finding.subject.adapter {
                findings.by_adapter.entry(id).or_default().push(index);
            }
        }
        findings
    }

    fn add(
        &mut self,
        (id, severity): (FindingId, Severity),
        subject: impl Into<Subject>,
        message: impl Into<String>,
        action: impl Into<String>,
    ) {
        let (subject, message, action) = (subject.into(), message.into(), action.into());
        self.all.push(Finding { id, severity, subject, message, action });
    }

    /// Those of one port and of its adapter or, for `None`, of the adapter and all its ports.
    pub fn about(
        &self,
        adapter: AdapterId,
        port: Option<PortNumber>,
    ) -> impl Iterator<Item = &Finding> {
        let own =
            self.by_adapter.get(&adapter).into_iter().flatten().map(|&index| &self.all[index]);
        own.filter(move |finding| finding.subject.port.zip(port).is_none_or(|(a, b)| a == b))
    }

    pub fn has_fault(&self) -> bool {
        self.worst().is_some_and(Severity::is_fault)
    }

    pub fn worst(&self) -> Option<Severity> {
        self.all.first().map(|finding| finding.severity)
    }
}

/// The ports whose present state is known, and that are there to carry traffic.
fn judged_ports(state: &State) -> impl Iterator<Item = (&Adapter, &Port)> {
    state.ports().filter(|(adapter, port)| {
        adapter.role() != Role::SwitchManagement && adapter.lapse(port, state.now).is_none()
    })
}
