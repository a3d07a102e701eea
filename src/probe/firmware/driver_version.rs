//! The version of an adapter's driver. Only a vendor's own build has one.

use crate::model::reading::{Missing, Reading};
use crate::probe::spec::{Cadence, Cost, ONLY_IN_CAPTURES, Spec};
use crate::probe::target::AdapterTarget;

pub type Value = String;

pub const SPEC: Spec = Spec {
    kept_in: ONLY_IN_CAPTURES,
    ..Spec::new("the driver's version", Cost::Files, Cadence::Once)
};

pub fn read(adapter: &AdapterTarget) -> Reading<Value> {
    let driver = adapter.identity.pci.as_ref().and_then(|pci| pci.driver.as_ref());
    adapter.root.dir.text(&format!("sys/module/{}/version", driver.ok_or(Missing::Unsupported)?))
}
