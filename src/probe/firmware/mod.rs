//! The firmware that a card runs, and the one in its flash.

mod devlink;
pub mod devlink_reply;
pub mod driver_version;
pub mod health;
pub mod image_files;
pub mod vpd;
pub mod vpd_format;

use std::time::Duration;

use enumset::enum_set;

use super::spec::{Cadence, Cost, DeviceKind, Spec};
use super::target::AdapterTarget;
use crate::model::adapter::FirmwareVersions;
use crate::model::reading::{Missing, Reading};

pub type Value = FirmwareVersions;

pub const SPEC: Spec = Spec {
    applies_to: enum_set!(DeviceKind::Physical),
    ..Spec::new("stored firmware", Cost::SlowDriver, Cadence::Every(Duration::from_secs(300)))
};

pub fn read(adapter: &AdapterTarget) -> Reading<Value> {
    devlink::firmware(&adapter.root, adapter.identity.pci_address().ok_or(Missing::Unsupported)?)
}
