//! The label on a card: its name, part number and serial number.

use super::vpd_format;
use crate::host::pci::Function;
use crate::model::adapter::Vpd;
use crate::model::reading::{Missing, Reading};
use crate::probe::spec::{Cadence, Cost, Spec};
use crate::probe::target::AdapterTarget;

pub type Value = Vpd;

pub const SPEC: Spec = Spec::new("the card's label", Cost::SlowDriver, Cadence::Once);

pub fn read(adapter: &AdapterTarget) -> Reading<Value> {
    of_function(adapter.dirs.pci.as_ref().ok_or(Missing::Unsupported)?)
}

/// This is slow, since the card hands over four bytes at a time.
pub fn of_function((_, dir): &Function) -> Reading<Vpd> {
    let file = dir.open("vpd").map_err(|error| match error.into() {
        Missing::Denied => Missing::Because("needs root".to_owned()),
        why => why,
    })?;
    vpd_format::decode(|offset, length| Ok(file.read_at(offset, length)?))
}
