//! How many queue pairs, completion queues and memory regions an adapter has.

use enumset::EnumSet;

use crate::model::reading::{Missing, Reading};
use crate::model::usage::Totals;
use crate::probe::spec::{Cadence, Cost, ONLY_IN_CAPTURES, Spec};
use crate::probe::target::AdapterTarget;

pub type Value = Totals;

pub const SPEC: Spec = Spec {
    applies_to: EnumSet::all(),
    kept_in: ONLY_IN_CAPTURES,
    ..Spec::new("queue pairs", Cost::Driver, Cadence::EachSample)
};

pub fn read(adapter: &AdapterTarget) -> Reading<Value> {
    adapter.nldev.as_ref().ok_or(Missing::Unsupported)?.totals()
}
