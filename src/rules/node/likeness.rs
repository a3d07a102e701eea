//! Which adapters and ports can be expected to agree.
//!
//! Like adapters share a PSID, or else a PCI id. Like ports are on like adapters and share link
//! layer, port number and PCI function number, since a dual-port mlx5 card is two one-port
//! devices. Only adapters that are present and judged take part.

use std::collections::HashMap;
use std::hash::Hash;

use itertools::Itertools;

use crate::model::adapter::Role;
use crate::model::ids::{AdapterId, PortNumber};
use crate::model::link::LinkLayer;
use crate::model::pcie::{PciId, PcieLink};
use crate::model::reading::Known;
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::port::Port;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Make<'a> {
    Psid(&'a str),
    Pci(PciId),
    /// Virtual functions have their parent's PSID, but are like only other virtual functions.
    Virtual(Option<&'a str>),
}

impl<'a> Make<'a> {
    pub fn of(adapter: &'a Adapter) -> Option<Self> {
        let identity = &adapter.identity;
        let by_pci = || Some(Self::Pci(identity.pci.as_ref()?.product.known()?.id));
        let make = identity.board_id.known().map(|psid| Self::Psid(psid)).or_else(by_pci);
        let make = match adapter.is_physical() {
            true => make,
            false => Some(Self::Virtual(identity.board_id.as_deref().ok())),
        };
        make.filter(|_| adapter.is_judged() && adapter.gone_since.is_none())
    }
}

/// A port's place on its kind of card, and how many members it has if it is a bond.
/// Ports in one place are alike if their link layers are too.
pub type Place<'a> = (Make<'a>, PortNumber, Option<u8>, usize);

pub fn place<'a>(adapter: &'a Adapter, port: &Port) -> Option<Place<'a>> {
    let address = adapter.identity.pci_address();
    // A virtual function serves its parent's port.
    let address = if let Role::Virtual(parent) = adapter.role() { Some(parent) } else { address };
    let function = address.map(|address| address.function);
    Some((Make::of(adapter)?, port.number(), function, port.info.members.len()))
}

pub type DevicePort<'a> = (&'a Adapter, &'a Port);

pub fn like_ports(state: &State) -> HashMap<(Place<'_>, Option<&LinkLayer>), Vec<DevicePort<'_>>> {
    let keyed = state.ports().filter_map(|(adapter, port)| {
        Some(((place(adapter, port)?, port.info.link_layer.known()), (adapter, port)))
    });
    keyed.into_group_map()
}

/// Returns the most common value, and how often it occurs. A tie goes to the greatest value.
pub fn majority<T: Eq + Hash>(
    values: impl Iterator<Item = T>,
    order: impl Fn(&T, &T) -> std::cmp::Ordering,
) -> Option<(T, usize)> {
    let counts = values.counts();
    counts
        .into_iter()
        .max_by(|(a, a_count), (b, b_count)| a_count.cmp(b_count).then_with(|| order(a, b)))
}

/// Returns the adapters whose `value` is not that of most like adapters, each with the usual value
/// and its count.
pub fn minority<'a, T: AsRef<str> + Clone + Eq + Hash>(
    state: &'a State,
    value: impl Fn(&'a Adapter) -> Option<T>,
) -> HashMap<AdapterId, (T, usize)> {
    let known = state
        .adapters()
        .filter_map(|adapter| Some((Make::of(adapter)?, (adapter, value(adapter)?))));
    let mut odd = HashMap::new();
    for group in known.into_group_map().into_values() {
        if group.iter().all(|(_, value)| *value == group[0].1) {
            continue;
        }
        let cards = group.iter().unique_by(|(adapter, value)| (adapter.card, value));
        let values = cards.map(|(_, value)| value);
        let order = |a: &&T, b: &&T| natord::compare(a.as_ref(), b.as_ref());
        let Some((usual, count)) = majority(values, order) else { continue };
        let differing = group.iter().filter(|(_, value)| value != usual);
        odd.extend(differing.map(|(adapter, _)| (adapter.id, (usual.clone(), count))));
    }
    odd
}

/// One counter's totals on like ports, lowest first.
pub struct Totals(Vec<u64>);

impl FromIterator<u64> for Totals {
    fn from_iter<T: IntoIterator<Item = u64>>(totals: T) -> Self {
        Self(totals.into_iter().sorted().collect())
    }
}

impl Totals {
    /// Returns the lower median of the other ports' totals, for a port whose total is `own`.
    pub fn usual_beside(&self, own: u64) -> Option<u64> {
        let middle = self.0.len().checked_sub(2)? / 2;
        Some(self.0[if self.0[middle] < own { middle } else { middle + 1 }])
    }
}

pub fn pcie_link(adapter: &Adapter) -> Option<PcieLink> {
    adapter.route()?.endpoint.current
}

/// Returns words such as "the other 7 rails have", for `count` of `total` that agree.
pub fn others_have(count: usize, total: usize, noun: &str) -> String {
    match (count, count + 1 == total) {
        (1, true) => format!("the other {noun} has"),
        (1, false) => format!("another {noun} has"),
        (_, true) => format!("the other {count} {noun}s have"),
        (_, false) => format!("{count} other {noun}s have"),
    }
}
