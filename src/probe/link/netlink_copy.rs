//! Asks netlink about a port for a capture, which otherwise reads the port through its files.
//!
//! Only the replies matter. Under `--root` they are decoded in place of the files, as on the node.

use crate::model::reading::{Missing, Reading};
use crate::probe::spec::{Cadence, Cost, DEVICES_WITH_COUNTERS, ONLY_IN_CAPTURES, Spec};
use crate::probe::target::PortTarget;

pub type Value = ();

pub const SPEC: Spec = Spec {
    applies_to: DEVICES_WITH_COUNTERS,
    kept_in: ONLY_IN_CAPTURES,
    ..Spec::new("netlink's replies", Cost::Driver, Cadence::Once)
};

pub fn read(PortTarget { adapter, info, .. }: &PortTarget) -> Reading<Value> {
    let nldev = adapter.nldev.as_ref().ok_or(Missing::Unsupported)?;
    nldev.port(info.number).and(nldev.hw_counters(info.number)).map(drop)
}
