//! The IP addresses of all the host's netdevs. A job's log names a peer by any of them, and an
//! InfiniBand port's GIDs hold none.

use enumset::enum_set;

use crate::host::addresses;
use crate::model::address::NetdevAddress;
use crate::model::reading::Reading;
use crate::probe::spec::{Cadence, Cost, DeviceKind, ONLY_IN_CAPTURES, Spec};
use crate::probe::target::AdapterTarget;

pub type Value = Vec<NetdevAddress>;

pub const SPEC: Spec = Spec {
    applies_to: enum_set!(DeviceKind::Physical | DeviceKind::Virtual),
    kept_in: ONLY_IN_CAPTURES,
    ..Spec::new("IP addresses", Cost::Helper, Cadence::Once)
};

pub fn read(adapter: &AdapterTarget) -> Reading<Value> {
    addresses::all(&adapter.root)
}
