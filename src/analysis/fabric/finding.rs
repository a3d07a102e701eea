//! Something that is wrong in a fabric.

use itertools::Itertools;
use serde_json::Value;

use crate::analysis::findings::{FindingId, Severity};
use crate::model::fabric::{End, Fabric};
use crate::model::ids::Guid;
use crate::model::text::some_of;

pub struct Finding {
    pub id: FindingId,
    pub severity: Severity,
    pub message: String,
    pub action: String,
    /// Those at fault.
    pub nodes: Vec<Guid>,
    /// The ports to mark.
    pub ends: Vec<End>,
    pub evidence: Vec<(&'static str, Value)>,
}

impl Finding {
    /// A warning about these ports and their nodes.
    pub fn at(id: FindingId, ends: &[End], message: String, action: impl Into<String>) -> Self {
        let nodes = ends.iter().map(|end| end.node).unique().collect();
        let (ends, evidence) = (ends.to_vec(), Vec::new());
        Self {
            id,
            severity: Severity::Warning,
            message,
            action: action.into(),
            nodes,
            ends,
            evidence,
        }
    }

    pub fn with(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        // A fabric can have a finding for every cable, so no spare room is kept.
        self.evidence.reserve_exact(1);
        self.evidence.push((name, value.into()));
        self
    }
}

pub fn named(fabric: &Fabric, ends: &[End]) -> String {
    some_of(&ends.iter().map(|&end| fabric.describe(end)).collect_vec())
}
