//! Which devices are one card, and which ports are one link.
//!
//! A card or a link goes by its first device in the order of names. Virtual functions join neither.

use std::collections::HashMap;

use super::adapter::Adapter;
use super::node::State;
use super::part::{Part, PortKey};
use super::port::Port;
use crate::model::adapter::Role;
use crate::model::driver::Driver;
use crate::model::ids::{AdapterId, Guid, PciAddress};
use crate::model::link::{NetdevState, PhysState};
use crate::model::pcie::PciId;
use crate::model::reading::Known;

/// What a device is of its card. `show --json` prints these names.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    PhysicalFunction,
    VirtualFunction,
    SubFunction,
    Bond,
    Half,
    Smi,
    SwitchManagement,
    Software,
}

/// Two devices that share one of these are one card.
#[derive(PartialEq, Eq, Hash)]
enum CardKey {
    Slot(PciAddress, Option<PciId>),
    Guid(Guid, Option<PciId>),
}

fn card_keys(adapter: &Adapter) -> [Option<CardKey>; 2] {
    let function = adapter.identity.pci.as_ref();
    let chip = function.and_then(|it| it.product.known()).map(|product| product.id);
    // Software devices take their GUID from a netdev, which several may share.
    let is_real = !adapter.driver().is_some_and(Driver::is_software);
    let guid = adapter.identity.sys_image_guid.known().filter(|guid| is_real && guid.0 != 0);
    [
        function.map(|it| CardKey::Slot(it.address.first_function(), chip)),
        guid.map(|&guid| CardKey::Guid(guid, chip)),
    ]
}

/// For two devices of one card.
fn is_one_link((a, a_port): (&Adapter, &Port), (b, b_port): (&Adapter, &Port)) -> bool {
    let Some((a, b)) = a.identity.pci_address().zip(b.identity.pci_address()) else { return false };
    let is_one_cage = match (&a_port.info.cage, &b_port.info.cage) {
        (Some(a), Some(b)) => a == b,
        _ => (a.function, a_port.number()) == (b.function, b_port.number()),
    };
    is_one_cage
        && a.first_function() != b.first_function()
        && a_port.info.link_layer == b_port.info.link_layer
}

/// `earlier` are the ports of the card's devices before this one.
fn part_of(adapter: &Adapter, port: &Port, earlier: &[(&Adapter, &Port)]) -> Part {
    let key = |(adapter, port): &(&Adapter, &Port)| (adapter.id, port.number());
    if !adapter.identity.is_smi {
        let first = earlier.iter().find(|other| is_one_link(**other, (adapter, port)));
        return first.map_or(Part::Link, |first| Part::Half(key(first)));
    }
    let address = adapter.identity.pci_address();
    let parents = earlier
        .iter()
        .filter(|(it, _)| !it.identity.is_smi && it.identity.pci_address() == address);
    let parent = parents.min_by_key(|(_, other)| other.info.guid != port.info.guid);
    parent.map_or(Part::Link, |parent| Part::Plane(key(parent)))
}

impl State {
    /// Whether the device is or was on a card with another. Finding that out is far cheaper than
    /// joining all the hardware again.
    pub(super) fn may_share_a_card(&self, id: AdapterId) -> bool {
        let Some(own) = self.adapter(id) else { return true };
        let slot = |it: &Adapter| it.identity.pci_address().map(PciAddress::first_function);
        let mut others = self.adapters.values().filter(|it| it.id != id);
        others.any(|other| {
            other.card == own.card
                || slot(other) == slot(own)
                || other.identity.sys_image_guid == own.identity.sys_image_guid
        })
    }

    /// To be called when a device other than a virtual function is identified or forgotten.
    pub(super) fn join_hardware(&mut self) {
        let mut real: Vec<_> =
            self.adapters().filter(|it| !matches!(it.role(), Role::Virtual(_))).collect();
        real.sort_by_key(|adapter| adapter.identity.is_smi);
        let mut first_with = HashMap::<_, usize>::with_capacity(2 * real.len());
        // For each device, the place of its card's first; for that one, the card's ports so far.
        let (mut firsts, mut ports) = (Vec::new(), vec![Vec::new(); real.len()]);
        // Only what is not a card, or a link, of its own.
        let (mut cards, mut parts) = (HashMap::new(), HashMap::new());
        for (index, &adapter) in real.iter().enumerate() {
            let keys = card_keys(adapter).into_iter().flatten();
            let known = keys.map(|key| *first_with.entry(key).or_insert(index)).min();
            let first = known.and_then(|known| firsts.get(known).copied()).unwrap_or(index);
            if first != index {
                cards.insert(adapter.id, real[first].id);
                for port in &adapter.ports {
                    parts
                        .insert((adapter.id, port.number()), part_of(adapter, port, &ports[first]));
                }
            }
            firsts.push(first);
            ports[first].extend(adapter.ports.iter().map(|port| (adapter, port)));
        }
        for (id, adapter) in &mut self.adapters {
            adapter.card = *cards.get(id).unwrap_or(id);
            for port in &mut adapter.ports {
                port.part = parts.get(&(*id, port.number())).copied().unwrap_or_default();
            }
        }
    }

    /// The devices of the card that `adapter` is on.
    pub fn card_of(&self, adapter: &Adapter) -> impl Iterator<Item = &Adapter> + use<'_> {
        let card = adapter.card;
        self.adapters().filter(move |other| other.card == card)
    }

    pub fn kind_of(&self, adapter: &Adapter) -> Kind {
        let ports = || adapter.ports.iter();
        match adapter.role() {
            Role::Virtual(parent) if adapter.identity.pci_address() == Some(parent) => {
                Kind::SubFunction
            }
            Role::Virtual(_) => Kind::VirtualFunction,
            Role::Management if adapter.identity.is_smi => Kind::Smi,
            Role::Management => Kind::SwitchManagement,
            _ if adapter.driver().is_some_and(Driver::is_software) => Kind::Software,
            _ if ports().any(|port| !port.info.members.is_empty()) => Kind::Bond,
            _ if ports().any(|port| self.halves_of(adapter, port).next().is_some()) => Kind::Half,
            Role::Physical => Kind::PhysicalFunction,
        }
    }

    /// A port for each cable, and the virtual functions'.
    pub fn links(&self) -> impl Iterator<Item = (&Adapter, &Port)> {
        self.ports().filter(|(adapter, port)| port.part == Part::Link && !adapter.is_dormant(port))
    }

    pub fn port(&self, (adapter, number): PortKey) -> Option<(&Adapter, &Port)> {
        let adapter = self.adapter(adapter)?;
        Some((adapter, adapter.ports.iter().find(|port| port.number() == number)?))
    }

    pub fn planes_of(&self, link: PortKey) -> impl Iterator<Item = (&Adapter, &Port)> {
        self.ports().filter(move |(_, port)| port.part == Part::Plane(link))
    }

    /// The other ports that are the same link.
    pub fn halves_of(
        &self,
        adapter: &Adapter,
        port: &Port,
    ) -> impl Iterator<Item = (&Adapter, &Port)> + use<'_> {
        let (own, is_smi, link) = (adapter.id, adapter.identity.is_smi, adapter.link_of(port));
        self.ports().filter(move |(other, port)| {
            other.id != own && !is_smi && !other.identity.is_smi && other.link_of(port) == link
        })
    }

    /// The ports of its virtual functions, in no order. It does not count their traffic itself,
    /// but mlx4's counters are the cable's.
    pub fn functions_of(
        &self,
        adapter: &Adapter,
        port: &Port,
    ) -> impl Iterator<Item = (&Adapter, &Port)> + use<'_> {
        let has_functions = self.has_had_functions
            && adapter.is_physical()
            && adapter.driver() != Some(Driver::Mlx4);
        let (parent, number) = (self.adapter(adapter.id).filter(|_| has_functions), port.number());
        let is_its = move |it: &&Adapter| match (it.role(), parent) {
            (Role::Virtual(function), Some(parent)) => parent.stands_for(function),
            _ => false,
        };
        let functions = parent.into_iter().flat_map(|_| self.adapters.values()).filter(is_its);
        functions
            .filter_map(move |it| Some((it, it.ports.iter().find(|own| own.number() == number)?)))
    }

    /// Those of them that are up and are being read, and so add to its traffic.
    pub fn live_functions_of(
        &self,
        adapter: &Adapter,
        port: &Port,
    ) -> impl Iterator<Item = &Port> + use<'_> {
        let all = self.functions_of(adapter, port);
        let live =
            all.filter(|(it, port)| it.staleness(port, self.now).is_none() && port.link.is_up());
        live.map(|(_, port)| port)
    }
}

impl Adapter {
    /// Whether the PCI function is this device's. A bond has taken over all of its card's.
    pub fn stands_for(&self, function: PciAddress) -> bool {
        let is_bond = || self.ports.iter().any(|port| !port.info.members.is_empty());
        self.identity.pci_address().is_some_and(|own| {
            own == function || own.first_function() == function.first_function() && is_bond()
        })
    }

    /// The port that stands for the link which `port` is a part of.
    pub fn link_of(&self, port: &Port) -> PortKey {
        match port.part {
            Part::Link => (self.id, port.number()),
            Part::Half(link) | Part::Plane(link) => link,
        }
    }

    /// Whether the port is switched off for good. A device for multi-plane RoCE or an eswitch has
    /// many, and only those with a netdev of their own lead anywhere.
    pub fn is_dormant(&self, port: &Port) -> bool {
        let has_own_netdev = || {
            let owners = self.ports.iter().filter(|it| it.info.netdev() == port.info.netdev());
            port.info.netdev().is_some()
                && port.link.netdev_state != Ok(NetdevState::Up)
                && owners.count() == 1
        };
        self.ports.len() > 2
            && port.info.is_ethernet()
            && port.link.phys_state() == Some(PhysState::Disabled)
            && !port.was_up
            && !has_own_netdev()
    }
}
