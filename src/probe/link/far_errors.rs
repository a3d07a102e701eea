//! What the port at the far end of an InfiniBand cable has counted. This puts packets on the wire.

use super::neighbor;
use crate::host::{replies, umad};
use crate::model::port_errors::PortErrors;
use crate::model::reading::{Missing, Reading};
use crate::probe::spec::{Cadence, SLOW, Spec};
use crate::probe::target::PortTarget;

pub type Value = PortErrors;

pub const SPEC: Spec =
    Spec { name: "the far end's counters", cadence: Cadence::Every(SLOW), ..neighbor::SPEC };

pub fn read(port @ PortTarget { adapter, info, .. }: &PortTarget) -> Reading<Value> {
    if info.is_ethernet() {
        return Err(Missing::Because("an Ethernet switch does not give them".to_owned()));
    }
    let mut silence = port.turn_on_the_wire();
    silence.clone().map_or(Ok(()), Err)?;
    let errors = umad::far_errors(&adapter.root, &adapter.name, info.number);
    *silence = matches!(errors, Err(umad::Failure::Silence)).then(|| umad::Failure::Silence.into());
    errors.map_err(|why| replies::explain(&adapter.root, why.into()))
}
