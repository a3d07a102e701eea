//! Whether a down port is a spare, or the node has lost its fabric.

use std::collections::HashSet;

use itertools::Itertools;

use crate::model::adapter::Role;
use crate::model::driver::Driver;
use crate::model::link::LinkLayer;
use crate::model::rate::Bandwidth;
use crate::rules::node::likeness::DevicePort;
use crate::state::State;

/// Ports up to this speed come with the mainboard, for logins and management.
const ONBOARD: Bandwidth = Bandwidth(25_000);
/// No RoCE fabric that stands in for InfiniBand is slower.
const ROCE_FABRIC: Bandwidth = Bandwidth(100_000);

/// The links that are up. A fabric without a manager has no Active port, and still has those.
pub struct LiveLinks<'a> {
    links: Vec<DevicePort<'a>>,
    infiniband_cards: usize,
    /// Those with no link at all.
    dead_cards: usize,
}

fn is_infiniband((_, port): &DevicePort) -> bool {
    port.info.link_layer == Ok(LinkLayer::InfiniBand)
}

fn is_on_mainboards(driver: Option<Driver>) -> bool {
    driver.is_some_and(|it| matches!(it, Driver::Irdma | Driver::BnxtRe) || it.is_software())
}

fn rate((_, port): &DevicePort) -> Option<Bandwidth> {
    port.rate().ok().map(|rate| rate.nominal)
}

fn cards<'a>(ports: impl Iterator<Item = DevicePort<'a>>) -> usize {
    ports.filter(|(adapter, _)| adapter.is_judged()).map(|(it, _)| it.card).unique().count()
}

impl<'a> LiveLinks<'a> {
    pub fn of(state: &'a State) -> Self {
        let ports = || state.ports().filter(|(adapter, _)| adapter.role() != Role::Management);
        let links = ports().filter(|(_, port)| port.link.is_up()).collect_vec();
        let live_cards: HashSet<_> = links.iter().map(|(adapter, _)| adapter.card).collect();
        let is_dead = |(adapter, _): &DevicePort| !live_cards.contains(&adapter.card);
        let dead = ports().filter(|it| is_dead(it) && !is_on_mainboards(it.0.driver()));
        Self {
            infiniband_cards: cards(ports().filter(is_infiniband)),
            dead_cards: cards(dead),
            links,
        }
    }

    /// Why a port that is down should not be, if the links that are up cannot be the node's fabric.
    pub fn miss(&self, down @ (adapter, _): DevicePort) -> Option<&'static str> {
        let links = || self.links.iter().copied();
        if self.links.is_empty() {
            Some("")
        } else if links().any(|(other, _)| other.card == adapter.card) {
            None
        } else if is_infiniband(&down) {
            let roce_cards = cards(links().filter(|link| rate(link) >= Some(ROCE_FABRIC)));
            let is_ethernet_alone = links().all(|(_, port)| port.info.is_ethernet());
            (is_ethernet_alone && roce_cards <= self.infiniband_cards)
                .then_some("No InfiniBand port has a link.")
        } else {
            // One unused card beside a slow fabric is likely, and several are not.
            let is_onboard = |link: DevicePort| {
                (is_on_mainboards(link.0.driver()) || self.dead_cards > 1)
                    && rate(&link) <= Some(ONBOARD)
            };
            (!is_on_mainboards(adapter.driver()) && links().all(is_onboard))
                .then_some("Only ports of 25 Gb/s or less have a link.")
        }
    }
}
