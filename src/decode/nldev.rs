//! RDMA netlink. The numbers are those of include/uapi/rdma/rdma_netlink.h.

use super::netlink::{Attributes, Payload};
use crate::model::ids::{Lid, PortNumber};
use crate::model::link::{Coded, Link};
use crate::model::reading::Missing;

#[derive(Clone, Copy)]
pub enum Command {
    Devices = 1,
    Port = 5,
    Statistics = 17,
}

impl Command {
    /// The nldev client (5), shifted by ten bits, plus the command.
    pub fn message_type(self) -> u16 {
        5 << 10 | self as u16
    }
}

const DEV_INDEX: u16 = 1;
const DEV_NAME: u16 = 2;
const PORT_INDEX: u16 = 3;
const LID: u16 = 9;
const SM_LID: u16 = 10;
const PORT_STATE: u16 = 12;
const PORT_PHYS_STATE: u16 = 13;
const STAT_HWCOUNTERS: u16 = 80;
const STAT_HWCOUNTER_NAME: u16 = 82;
const STAT_HWCOUNTER_VALUE: u16 = 83;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceIndex(u32);

pub fn about(device: DeviceIndex, port: Option<PortNumber>) -> Payload {
    let payload = Payload::default().with_u32(DEV_INDEX, device.0);
    match port {
        Some(port) => payload.with_u32(PORT_INDEX, port),
        None => payload,
    }
}

pub fn device(reply: Attributes) -> Option<(String, DeviceIndex)> {
    Some((reply.text(DEV_NAME)?, DeviceIndex(reply.u32(DEV_INDEX)?)))
}

/// States and LIDs; the reply has no rate. Only InfiniBand ports get LIDs, and sysfs prints 0
/// for the others.
pub fn port(reply: Attributes) -> Link {
    let lid = |kind| Ok(Lid(reply.u32(kind).unwrap_or(0)));
    Link {
        state: reply.u8(PORT_STATE).map(Coded::port_state).ok_or(Missing::Unsupported),
        phys_state: reply.u8(PORT_PHYS_STATE).map(Coded::phys_state).ok_or(Missing::Unsupported),
        lid: lid(LID),
        sm_lid: lid(SM_LID),
        ..Link::default()
    }
}

pub fn statistics(reply: Attributes<'_>) -> impl Iterator<Item = (String, u64)> {
    reply.table(STAT_HWCOUNTERS).filter_map(|entry| {
        Some((entry.text(STAT_HWCOUNTER_NAME)?, entry.u64(STAT_HWCOUNTER_VALUE)?))
    })
}
