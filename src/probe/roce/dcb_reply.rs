//! A netdev's priority flow control and DSCP map, from the kernel's reply to `DCB_CMD_IEEE_GET`.
//!
//! The numbers are those of include/uapi/linux/dcbnl.h. The kernel silently leaves out any part
//! that the driver fails to give.

use itertools::Itertools;

use crate::host::netlink::message::Attributes;
use crate::model::roce::lossless::{Priorities, Priority};

pub const IEEE: u16 = 13;
pub const IEEE_PFC: u16 = 2;
pub const IEEE_APP_TABLE: u16 = 3;
pub const APP: u16 = 1;
pub const SELECTOR_DSCP: u8 = 5;

/// `struct ieee_pfc` begins with how many classes can have PFC, and which priorities do.
pub fn pfc(reply: Attributes) -> Option<Priorities> {
    reply.nests(IEEE).next()?.bytes(IEEE_PFC)?.get(1).copied().map(Priorities)
}

/// Returns `None` if the reply has no table.
pub fn dscp_map(reply: Attributes) -> Option<Vec<(u8, Priority)>> {
    let table = reply.nests(IEEE).next()?.nests(IEEE_APP_TABLE).next()?;
    let entries = table.nests(APP).filter_map(|entry| match *entry.0 {
        [SELECTOR_DSCP, priority, low, high] => {
            let dscp = u8::try_from(u16::from_ne_bytes([low, high])).ok().filter(|dscp| *dscp < 64);
            dscp.zip(Priority::new(priority))
        }
        _ => None,
    });
    Some(entries.sorted().dedup().collect())
}
