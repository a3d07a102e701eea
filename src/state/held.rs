//! What the node's record says of the past, beyond what the adapters and ports keep.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::Display;

use super::lasting::{JudgedRise, Lasting};
use crate::model::finding::{FindingId, Scope};
use crate::model::ids::{AdapterId, PciAddress, PortNumber};
use crate::model::select::Selector;
use crate::model::time::Moment;

#[derive(
    Clone, Copy, Debug, Display, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

impl Severity {
    pub fn warning_if(is_fault: bool) -> Self {
        if is_fault { Self::Warning } else { Self::Info }
    }

    pub fn is_fault(self) -> bool {
        self >= Self::Warning
    }
}

/// A card that an earlier run saw, and that is not there.
#[derive(Clone, PartialEq)]
pub struct LostCard {
    pub name: String,
    pub pci_address: Option<PciAddress>,
    pub last_seen: Moment,
}

impl LostCard {
    pub fn is_named_by(&self, selector: &Selector) -> bool {
        selector.matches_name(&self.name)
            || self.pci_address.is_some_and(|address| selector.matches_address(address))
    }
}

/// A fault in the record that has not ended.
#[derive(Clone)]
pub struct HeldFault {
    pub id: FindingId,
    pub severity: Severity,
    pub scope: Scope,
    pub adapter: AdapterId,
    pub port: Option<PortNumber>,
    pub member: Option<String>,
    pub message: String,
    pub action: String,
    pub evidence: Map<String, Value>,
    pub first_seen: Moment,
    pub last_seen: Moment,
    pub lasting: Lasting,
    pub rise: Option<JudgedRise>,
}

#[derive(Clone, Default)]
pub struct Recalled {
    pub lost_cards: Vec<LostCard>,
    pub faults: Vec<HeldFault>,
    /// True if a file keeps the record, so that `check --acknowledge` can clear it.
    pub is_from_file: bool,
}
