//! Whether a netdev obeys and sends pause of the whole link, as `ethtool -a` shows it.
//!
//! The numbers are those of include/uapi/linux/ethtool_netlink.h.

use crate::host::ethtool::{self, Query};
use crate::host::netlink::message::Attributes;
use crate::host::netlink::socket::Family;
use crate::host::root::Root;

const PAUSE: Query = ("pause", 21, 0);
pub const PAUSE_RX: u16 = 3;
pub const PAUSE_TX: u16 = 4;

/// Returns whether the netdev obeys pause, and whether it sends it.
pub fn read(root: &Root, netdev: &str) -> Option<[bool; 2]> {
    let reply = ethtool::ask(root, &Family::named("ethtool"), netdev, PAUSE);
    let is_on = |attribute| Some(Attributes(&reply).u8(attribute)? != 0);
    Some([is_on(PAUSE_RX)?, is_on(PAUSE_TX)?])
}
