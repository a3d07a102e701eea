//! Reads the state of a card's devlink health reporters.

use std::time::Duration;

use enumset::enum_set;

use super::devlink;
use crate::model::adapter::HealthReporter;
use crate::model::reading::{Missing, Reading};
use crate::probe::spec::{Cadence, Cost, DeviceKind, Spec};
use crate::probe::target::AdapterTarget;

pub type Value = Vec<HealthReporter>;

/// The kernel answers without the card, but waits while any card is being recovered.
pub const SPEC: Spec = Spec {
    applies_to: enum_set!(DeviceKind::Physical | DeviceKind::Virtual),
    is_in_last_reading: true,
    timeout: Duration::from_secs(2),
    advice_if_silent: "; a card may be recovering",
    ..Spec::new("devlink health", Cost::Helper, Cadence::Varies(|now| Some(now.pace.pcie)))
};

pub fn read(adapter: &AdapterTarget) -> Reading<Value> {
    devlink::health(&adapter.root, adapter.dirs.pci.as_ref().ok_or(Missing::Unsupported)?)
}
