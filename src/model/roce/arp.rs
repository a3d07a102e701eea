//! What decides which netdev answers ARP for a RoCE port's address.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arp {
    /// The netdev that has the address. It may be a VLAN or a bond.
    pub netdev: String,
    /// The subnet that the address is in, such as `10.0.0.0/24`.
    pub subnet: String,
    /// True if `arp_ignore` makes the netdev answer only for its own addresses.
    pub answers_only_for_itself: bool,
    /// True if `arp_filter` makes it answer only where the route back leads through it.
    pub has_arp_filter: bool,
    /// True if a strict `rp_filter` drops the requests that `arp_filter` would not answer.
    pub has_strict_rp_filter: bool,
    /// Whether a routing rule picks a table by this source address, if that is known.
    pub has_source_rule: Option<bool>,
}
