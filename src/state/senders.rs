//! Which adapter a kernel message is about.

use std::time::Duration;

use jiff::Timestamp;

use super::adapter::Adapter;
use super::event::{Change, Event, KernelEvent};
use super::node::State;
use super::port::Port;
use crate::model::ids::{AdapterId, PciAddress};
use crate::model::kernel::{Kind, Message, Sender};
use crate::model::time::{Moment, between};

/// The drivers that log a PCIe error of a device that they do not own.
const BUS_DRIVERS: [&str; 3] = ["pcieport", "pci", "dpc"];

impl State {
    /// Returns the adapters that a message from `sender` is about. There may be several if the
    /// sender is a PCIe bridge. An address is trusted over a name, which may have been another
    /// device's at the time.
    pub fn adapters_of(&self, sender: &Sender) -> Vec<&Adapter> {
        let devices = || self.devices().filter(|adapter| !adapter.identity.is_smi);
        let Some(address) = sender.address else {
            let is_named = |adapter: &&Adapter| {
                sender.name.as_ref().is_some_and(|name| has_name(adapter, name))
            };
            return self.devices().find(is_named).into_iter().collect();
        };
        let is_of_the_bus =
            sender.driver.as_deref().is_some_and(|driver| BUS_DRIVERS.contains(&driver));
        let is_at = |address| {
            devices().find(|adapter| {
                let Some(function) =
                    adapter.identity.pci.as_ref().filter(|pci| pci.address == address)
                else {
                    return false;
                };
                // In a log from another machine, some other card may be there.
                sender.is_rdma
                    || is_of_the_bus
                    || function.driver.is_none()
                    || function.driver == sender.driver
            })
        };
        // A bond's second function has no device of its own.
        let bond = || is_at(address.first_function()).filter(|adapter| adapter.is_bond());
        let is_below = |adapter: &&Adapter| {
            let mut bridges = adapter.route().into_iter().flat_map(|route| &route.bridges);
            adapter.is_judged() && bridges.any(|bridge| bridge.address == address)
        };
        match is_at(address).or_else(bond) {
            Some(adapter) => vec![adapter],
            None if is_of_the_bus => devices().filter(is_below).collect(),
            None => Vec::new(),
        }
    }

    /// Whether a message from `sender` is about this port's own link. If the port is a bond,
    /// `member` is one of its netdevs.
    pub fn is_of_link(
        &self,
        sender: &Sender,
        adapter: &Adapter,
        port: &Port,
        member: Option<&str>,
    ) -> bool {
        let is_of_adapter = match sender.address {
            Some(address) => {
                adapter.stands_for(address)
                    && self.adapters_of(sender).iter().any(|other| other.id == adapter.id)
            }
            None => sender.name.as_ref().is_some_and(|name| has_name(adapter, name)),
        };
        // A bond's members and the ports of a multi-port device are told apart by their netdevs.
        let netdev = sender.name.as_deref().filter(|name| *name != adapter.name);
        is_of_adapter
            && match (member, netdev, sender.port) {
                (Some(member), Some(netdev), _) => member == netdev,
                (Some(_), None, Some(_)) => false,
                (Some(member), None, None) => {
                    sender.address.is_some()
                        && sender.address == self.function_of_member(port, adapter, member)
                }
                (None, _, Some(number)) => number == port.number(),
                // A representor's netdev is on the same function, and has no cable.
                (None, Some(netdev), None)
                    if adapter.identity.netdevs.iter().any(|known| known == netdev) =>
                {
                    port.info.netdev() == Some(netdev)
                }
                (None, ..) => adapter.ports.len() == 1,
            }
    }

    /// Returns the PCI function of a bond's member. The log tells it if the member has logged
    /// anything. Otherwise the members are taken to be in the order of their names.
    fn function_of_member(
        &self,
        port: &Port,
        adapter: &Adapter,
        member: &str,
    ) -> Option<PciAddress> {
        let own = self.kernel_log.latest.matching(|sender, _| {
            sender.address.is_some() && sender.name.as_deref() == Some(member)
        });
        let by_name = || {
            let earlier =
                port.info.members.iter().filter(|other| natord::compare(other, member).is_lt());
            Some(PciAddress {
                function: earlier.count().try_into().ok()?,
                ..adapter.identity.pci_address()?
            })
        };
        own.last().and_then(|(_, message)| message.sender.address).or_else(by_name)
    }

    /// Returns how long ago a message was logged. Without a date, that follows from the node's
    /// uptime, or else is counted from the log's last message.
    pub fn age_of(&self, message: &Message) -> Option<Duration> {
        match message.time {
            Some(time) => Some(between(time, self.wall_time(self.now))),
            None => self
                .uptime()
                .max(self.kernel_log.latest.last_uptime())?
                .checked_sub(message.uptime?),
        }
    }

    /// Whether to show a message that is about no adapter here. Its card may have lost its device,
    /// or have left the bus.
    pub fn shows_unmatched_message(&self, sender: &Sender) -> bool {
        let mut unregistered = self.unregistered();
        let is_whole = !self.is_partial && self.scan.iter().all(|scan| scan.excluded.is_empty());
        sender.is_rdma && is_whole
            || unregistered.any(|card| Some(card.function.address) == sender.address)
    }

    /// Returns an event for each adapter that the message is about, and none if it is about some
    /// other card.
    pub fn events_of(&self, message: Message, at: Moment, is_earlier: bool) -> Vec<Event> {
        let Message { sender, kind, .. } = &message;
        let port_of = |adapter: &Adapter| match &adapter.ports[..] {
            [only] if kind.is_of_a_port() && only.number() == 1 => Some(1),
            ports => sender.port.filter(|&number| ports.iter().any(|port| port.number() == number)),
        };
        let of_adapter = |adapter: &Adapter| (adapter.id, adapter.name.clone(), port_of(adapter));
        let mut subjects: Vec<_> = self.adapters_of(sender).into_iter().map(of_adapter).collect();
        // Away from the node, nothing tells Broadcom's RDMA cards from its others.
        let may_be_ours =
            self.devices().next().is_none() && sender.driver.as_deref() == Some("bnxt_en");
        if subjects.is_empty()
            && (*kind == Kind::Boot || may_be_ours || self.shows_unmatched_message(sender))
        {
            let name =
                sender.address.map(|address| address.to_string()).or_else(|| sender.name.clone());
            subjects.push((AdapterId::NONE, name.unwrap_or_default(), None));
        }
        let time = message.time.unwrap_or(Timestamp::UNIX_EPOCH);
        let messages = itertools::repeat_n(message, subjects.len());
        let event = |((adapter, device, port), message)| {
            let change = Change::Kernel(Box::new(KernelEvent { message, is_earlier, repeats: 0 }));
            Event { at, time, adapter, device, port, change }
        };
        subjects.into_iter().zip(messages).map(event).collect()
    }
}

fn has_name(adapter: &Adapter, name: &String) -> bool {
    let mut ports = adapter.ports.iter().map(|port| &port.info);
    adapter.name == *name
        || adapter.identity.netdevs.contains(name)
        || ports.any(|port| port.netdevs.contains(name) || port.members.contains(name))
}
