//! Adapters on the PCI bus that have no RDMA device. `reader::scan` looks for them.

use crate::probe::spec::{Cadence, Cost, RARE, Spec};

pub const UNREGISTERED: Spec =
    Spec::new("cards without a driver", Cost::Files, Cadence::Every(RARE));
