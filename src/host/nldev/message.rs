//! Builds and decodes the messages of RDMA netlink. The numbers are those of
//! include/uapi/rdma/rdma_netlink.h.

use std::collections::BTreeMap;

use crate::host::netlink::message::{Attributes, Payload};
use crate::model::ids::{Lid, PortNumber};
use crate::model::link::{Coded, Link};
use crate::model::reading::Missing;
use crate::model::usage::{Holder, Owner, QpKind, QpState, QueuePair, Totals};

/// A command of RDMA netlink. A capture keeps its reply under the variant's name.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Command {
    Devices = 1,
    Port = 5,
    Totals = 9,
    QueuePairs = 10,
    Connections = 11,
    CompletionQueues = 12,
    MemoryRegions = 13,
    ProtectionDomains = 14,
    Statistics = 17,
    Contexts = 22,
}

impl Command {
    /// The message type is the number of the nldev client (5), shifted by ten bits, plus the
    /// command.
    pub fn message_type(self) -> u16 {
        5 << 10 | self as u16
    }

    /// Whether the command lists objects, in as many messages as that takes.
    pub fn is_dump(self) -> bool {
        !matches!(self, Self::Port | Self::Totals | Self::Statistics)
    }
}

const DEV_INDEX: u16 = 1;
const DEV_NAME: u16 = 2;
pub const PORT_INDEX: u16 = 3;
const LID: u16 = 9;
const SM_LID: u16 = 10;
const PORT_STATE: u16 = 12;
const PORT_PHYS_STATE: u16 = 13;
pub const RES_SUMMARY: u16 = 15;
pub const RES_SUMMARY_NAME: u16 = 17;
pub const RES_SUMMARY_COUNT: u16 = 18;
pub const RES_QP: u16 = 19;
pub const RES_LQPN: u16 = 21;
pub const RES_RQPN: u16 = 22;
pub const RES_TYPE: u16 = 26;
pub const RES_STATE: u16 = 27;
pub const RES_PID: u16 = 28;
pub const RES_KERN_NAME: u16 = 29;
const RES_CM_ID: u16 = 30;
pub const RES_CQ: u16 = 35;
pub const RES_MR: u16 = 40;
pub const RES_MRLEN: u16 = 45;
const RES_PD: u16 = 46;
pub const STAT_HWCOUNTERS: u16 = 80;
const STAT_HWCOUNTER_NAME: u16 = 82;
const STAT_HWCOUNTER_VALUE: u16 = 83;
const RES_CTX: u16 = 86;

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

/// Decodes a port's states and LIDs; the reply has no rate. Only InfiniBand ports get LIDs, and
/// sysfs prints 0 for the others.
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

pub fn totals(reply: Attributes) -> Option<Totals> {
    let count = |name| {
        let has_name = |entry: &Attributes| entry.text(RES_SUMMARY_NAME).as_deref() == Some(name);
        reply.table(RES_SUMMARY).find(has_name)?.u64(RES_SUMMARY_COUNT)
    };
    // The first kernels to count anything counted no memory regions.
    let memory_regions = count("mr").unwrap_or(0);
    Some(Totals { queue_pairs: count("qp")?, completion_queues: count("cq")?, memory_regions })
}

/// Adds the objects in one message of a dump to their holders. Protection domains, connection ids
/// and contexts are not counted, but show a process that has no queue pair that the kernel tracks.
pub fn add_objects(reply: Attributes, holders: &mut BTreeMap<Owner, Holder>) {
    for table in [RES_QP, RES_CQ, RES_MR, RES_PD, RES_CM_ID, RES_CTX] {
        for entry in reply.table(table) {
            let owner = entry.text(RES_KERN_NAME).map(Owner::Kernel);
            let Some(owner) = owner.or(entry.u32(RES_PID).map(Owner::Process)) else { continue };
            let holder = holders.entry(owner.clone()).or_insert_with(|| Holder::new(owner));
            match table {
                RES_QP => holder.queue_pairs.extend(queue_pair(entry)),
                RES_CQ => holder.completion_queues += 1,
                RES_MR => {
                    // A region that stands for all of memory pins none of it.
                    let bytes =
                        entry.u64(RES_MRLEN).filter(|&bytes| bytes != u64::MAX).unwrap_or(0);
                    holder.memory_regions += 1;
                    holder.memory_bytes = holder.memory_bytes.saturating_add(bytes);
                }
                _ => {}
            }
        }
    }
}

fn queue_pair(entry: Attributes) -> Option<QueuePair> {
    Some(QueuePair {
        number: entry.u32(RES_LQPN)?,
        port: entry.u32(PORT_INDEX),
        kind: entry.u8(RES_TYPE).map(QpKind),
        state: entry.u8(RES_STATE).map(QpState),
        remote: entry.u32(RES_RQPN),
    })
}
