//! A port's counters, by what they are used for. `reader::counters` reads them.

pub mod files;
pub mod traffic;

use enumset::{EnumSet, enum_set, enum_set_union};

use super::spec::DeviceKind::{FoldedVirtual, Physical, Virtual};
use super::spec::{Cadence, Cost, DEVICES_WITH_COUNTERS, Evidence, ONLY_IN_CAPTURES, SLOW, Spec};

pub const TRAFFIC: Spec = Spec {
    // A parent's row includes the traffic of its folded functions.
    applies_to: enum_set_union!(DEVICES_WITH_COUNTERS, FoldedVirtual),
    ..Spec::new("traffic", Cost::Driver, Cadence::EachSample)
};

pub const ERRORS: Spec = Spec {
    applies_to: enum_set!(Physical | Virtual),
    ..Spec::new("error counters", Cost::Driver, Cadence::Every(SLOW))
};

/// `port_xmit_wait`, which shows congestion on InfiniBand.
pub const TRANSMIT_WAIT: Spec = Spec {
    applies_to: enum_set!(Physical | Virtual),
    kept_in: enum_set!(Evidence::Recording),
    ..Spec::new("the wait to transmit", Cost::Driver, Cadence::EachSample)
};

/// The driver's own counters of congestion, such as RoCE's congestion notices. One call reads all.
pub const CONGESTION: Spec = Spec {
    applies_to: enum_set!(Physical | Virtual),
    kept_in: EnumSet::empty(),
    ..Spec::new("congestion counters", Cost::Driver, Cadence::EachSample)
};

/// All counters, including those that are neither traffic nor errors.
pub const ALL: Spec = Spec {
    applies_to: DEVICES_WITH_COUNTERS,
    kept_in: ONLY_IN_CAPTURES,
    ..Spec::new("counters", Cost::Driver, Cadence::EachSample)
};
