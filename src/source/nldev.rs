//! RDMA netlink: a whole port query or all hardware counters for one driver call, and who holds
//! what.

use std::collections::{BTreeMap, HashMap};

use netlink_packet_core::NLM_F_DUMP;
use rustix::net::netlink::RDMA;

use super::netlink::Netlink;
use super::tree::kept::Lease;
use crate::decode::netlink::{Attributes, Payload};
pub use crate::decode::nldev::DeviceIndex;
use crate::decode::nldev::{self, Command};
use crate::model::ids::PortNumber;
use crate::model::link::Link;
use crate::model::reading::{Missing, Reading};
use crate::model::usage::{Holder, Totals};

/// Call this only when a device exists: opening the socket would load ib_core.
pub fn device_indexes() -> Reading<HashMap<String, DeviceIndex>> {
    let mut indexes = HashMap::new();
    let dump = (Command::Devices.message_type(), NLM_F_DUMP);
    Netlink::open(RDMA)?
        .ask(dump, Payload::default(), |reply| indexes.extend(nldev::device(Attributes(reply))))?;
    Ok(indexes)
}

/// One adapter's own socket, so that a stuck query holds up no other adapter.
pub struct Nldev {
    socket: Netlink,
    index: DeviceIndex,
    _lease: Lease,
}

impl Nldev {
    pub fn open(index: DeviceIndex) -> Option<Self> {
        Some(Self { _lease: Lease::take()?, socket: Netlink::open(RDMA).ok()?, index })
    }

    fn get<T>(
        &self,
        command: Command,
        port: Option<PortNumber>,
        decode: impl Fn(Attributes) -> T,
    ) -> Reading<T> {
        let mut answer = Err(Missing::NoAnswer);
        self.socket.ask((command.message_type(), 0), nldev::about(self.index, port), |reply| {
            answer = Ok(decode(Attributes(reply)));
        })?;
        answer
    }

    /// Ports are asked one by one: a dump stops at the first adapter that fails.
    pub fn port(&self, port: PortNumber) -> Reading<Link> {
        self.get(Command::Port, Some(port), nldev::port)
    }

    pub fn hw_counters(&self, port: PortNumber) -> Reading<Vec<(String, u64)>> {
        self.get(Command::Statistics, Some(port), |reply| nldev::statistics(reply).collect())
    }

    pub fn totals(&self) -> Reading<Totals> {
        self.get(Command::Totals, None, nldev::totals)?.ok_or(Missing::Unsupported)
    }

    /// Processes first, by id.
    pub fn holders(&self) -> Reading<Vec<Holder>> {
        let mut holders = BTreeMap::new();
        for command in [
            Command::QueuePairs,
            Command::CompletionQueues,
            Command::MemoryRegions,
            Command::ProtectionDomains,
            Command::Connections,
            Command::Contexts,
        ] {
            let add = |reply: &[u8]| nldev::add_objects(Attributes(reply), &mut holders);
            let asked = self.socket.ask(
                (command.message_type(), NLM_F_DUMP),
                nldev::about(self.index, None),
                add,
            );
            // Older kernels know fewer of these.
            if matches!(command, Command::QueuePairs) {
                asked?;
            }
        }
        Ok(holders.into_values().collect())
    }
}
