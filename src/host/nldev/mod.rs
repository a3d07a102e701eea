//! Asks RDMA netlink. One driver call gives a whole port query, or all hardware counters. Netlink
//! also lists which process holds which resources.

pub mod message;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use netlink_packet_core::NLM_F_DUMP;
use rustix::net::netlink::RDMA;

use self::message::Command;
pub use self::message::DeviceIndex;
use super::netlink::message::{Attributes, Payload, each_payload};
use super::netlink::socket::Netlink;
use super::replies;
use super::root::Root;
use super::tree::DescriptorPermit;
use crate::model::ids::PortNumber;
use crate::model::link::Link;
use crate::model::reading::{Missing, Reading};
use crate::model::usage::{Holder, Totals};

/// Call this only when a device exists: opening the socket would load ib_core.
pub fn device_indexes() -> Reading<HashMap<String, DeviceIndex>> {
    let mut indexes = HashMap::new();
    let dump = (Command::Devices.message_type(), NLM_F_DUMP);
    let reply = Netlink::open(RDMA)?.ask(dump, Payload::default())?;
    each_payload(&reply, |device| indexes.extend(message::device(Attributes(device))))?;
    Ok(indexes)
}

pub struct Nldev {
    root: Arc<Root>,
    device: String,
    /// Each adapter has its own socket, so that a stuck query holds up no other. It is `None` under
    /// `--root`.
    socket: Option<(Netlink, DeviceIndex, DescriptorPermit)>,
}

impl Nldev {
    /// Returns `None` if netlink cannot be used. On the host, that includes a missing `index`.
    pub fn open(root: &Arc<Root>, device: &str, index: Option<DeviceIndex>) -> Option<Self> {
        let socket = match (root.is_host, index) {
            (true, Some(index)) => {
                Some((Netlink::open(RDMA).ok()?, index, DescriptorPermit::take()?))
            }
            (false, _) if root.has_netlink() => None,
            _ => return None,
        };
        Some(Self { root: Arc::clone(root), device: device.to_owned(), socket })
    }

    fn ask(
        &self,
        command: Command,
        port: Option<PortNumber>,
        mut on_reply: impl FnMut(Attributes),
    ) -> Reading<()> {
        let flags = if command.is_dump() { NLM_F_DUMP } else { 0 };
        let (device, of_port) =
            (&self.device, port.map_or(String::new(), |port| format!("-{port}")));
        let reply =
            replies::get(&self.root, format_args!("rdma/{device}/{command}{of_port}"), || {
                let (socket, index, _) = self.socket.as_ref().ok_or(Missing::Unsupported)?;
                Ok(socket.ask((command.message_type(), flags), message::about(*index, port))?)
            })?;
        each_payload(&reply, |payload| on_reply(Attributes(payload)))
    }

    fn get<T>(
        &self,
        command: Command,
        port: Option<PortNumber>,
        decode: impl Fn(Attributes) -> T,
    ) -> Reading<T> {
        let mut answer = Err(Missing::NoAnswer);
        self.ask(command, port, |reply| answer = Ok(decode(reply)))?;
        answer
    }

    /// Ports are asked one by one: a dump stops at the first adapter that fails.
    pub fn port(&self, port: PortNumber) -> Reading<Link> {
        self.get(Command::Port, Some(port), message::port)
    }

    pub fn hw_counters(&self, port: PortNumber) -> Reading<Vec<(String, u64)>> {
        self.get(Command::Statistics, Some(port), |reply| message::statistics(reply).collect())
    }

    pub fn totals(&self) -> Reading<Totals> {
        self.get(Command::Totals, None, message::totals)?.ok_or(Missing::Unsupported)
    }

    /// Returns the holders of the adapter's resources. Processes come first, in the order of their
    /// ids.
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
            let asked = self.ask(command, None, |reply| message::add_objects(reply, &mut holders));
            // Older kernels know fewer of these commands, so only the first must succeed.
            if matches!(command, Command::QueuePairs) {
                asked?;
            }
        }
        Ok(holders.into_values().collect())
    }
}
