//! One finding: what it is about, how bad it is, and its evidence.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

use crate::model::finding::{FindingId, Scope};
use crate::model::ids::{AdapterId, PortNumber};
use crate::model::time::Moment;
use crate::state::adapter::Adapter;
use crate::state::port::Port;

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

impl Severity {
    pub(super) fn warning_if(is_fault: bool) -> Self {
        if is_fault { Self::Warning } else { Self::Info }
    }

    pub fn is_fault(self) -> bool {
        self >= Self::Warning
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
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

/// When something was first and last seen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimeSeen {
    pub first: Moment,
    pub last: Moment,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub id: FindingId,
    pub severity: Severity,
    pub scope: Scope,
    pub subject: Subject,
    /// Others that the same fault is about.
    pub also: Vec<Subject>,
    pub message: String,
    pub action: String,
    /// The numbers of the message, by name.
    pub evidence: Vec<(&'static str, Value)>,
    /// `None` for what simply holds now.
    pub seen: Option<TimeSeen>,
    /// It held earlier in the time watched, and no longer does.
    pub is_over: bool,
}

impl Finding {
    pub(super) fn with(&mut self, name: &'static str, value: impl Into<Value>) -> &mut Self {
        self.evidence.push((name, value.into()));
        self
    }

    /// Where the id's usual scope is not the right one.
    pub(super) fn scoped(&mut self, scope: Scope) -> &mut Self {
        self.scope = scope;
        self
    }

    pub(super) fn seen(&mut self, first: Moment, last: Moment) -> &mut Self {
        self.seen = Some(TimeSeen { first, last });
        self
    }

    pub fn fact(&self, name: &str) -> Option<&Value> {
        self.evidence.iter().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    /// Whether it is about this port or its adapter or, for `None`, about any part of the adapter.
    pub(super) fn is_about(&self, adapter: AdapterId, port: Option<PortNumber>) -> bool {
        self.subjects()
            .any(|it| it.adapter == Some(adapter) && it.port.zip(port).is_none_or(|(a, b)| a == b))
    }

    pub fn subjects(&self) -> impl Iterator<Item = &Subject> {
        [&self.subject].into_iter().chain(&self.also)
    }
}
