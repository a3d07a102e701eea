//! A port's link. `reader::port` reads it.

pub mod far_errors;
pub mod ip_addresses;
mod lldp;
mod lldp_reply;
pub mod neighbor;
pub mod netlink_copy;
pub mod reader;
pub mod settings;
pub mod tables;

use enumset::EnumSet;

use super::spec::{Cadence, Cost, Spec};

/// A port's state, physical state and rate.
pub const LINK: Spec = Spec {
    applies_to: EnumSet::all(),
    ..Spec::new("port state", Cost::Driver, Cadence::Varies(|now| Some(now.pace.link)))
};

/// A port's LIDs and its netdev's state. They are read together with the link.
pub const ADDRESSES: Spec = Spec { name: "LIDs and netdevs", ..LINK };
