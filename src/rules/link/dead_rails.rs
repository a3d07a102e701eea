//! The cards beside the GPUs, on a node where most cards have no link.
//!
//! Such a node may have lost its compute fabric, or may be a single server that never had one. Only
//! a module in the cage, or the card's word that there is none, tells the two apart.

use std::cell::LazyCell;
use std::collections::HashSet;

use itertools::Itertools;

use super::live_links::LiveLinks;
use crate::model::ids::AdapterId;
use crate::model::signal::link_status::LinkStatus;
use crate::rules::booting::is_booting;
use crate::rules::node::cable::Cable;
use crate::rules::node::likeness::DevicePort;
use crate::rules::node::topology::Topology;
use crate::state::State;

pub struct DeadRails(HashSet<AdapterId>);

impl DeadRails {
    /// One unused card is common, and a node with one GPU has no rails.
    pub fn of(state: &State, live: &LiveLinks) -> Self {
        let topology = Topology::of(state);
        let nearest = topology.gpus.iter().flat_map(|gpu| topology.nearest_adapters(gpu));
        let dead = nearest
            .filter_map(|device| device.adapter())
            .filter(|adapter| live.is_among_many_dead_cards(adapter, is_booting(state)))
            .collect_vec();
        let are_rails =
            topology.gpus.len() > 1 && !dead.iter().map(|adapter| adapter.card).all_equal();
        Self(dead.iter().filter(|_| are_rails).map(|adapter| adapter.id).collect())
    }

    /// True if the port is one of these rails, unless its card says that it has no cable.
    pub fn may_be_cabled(&self, (adapter, port): DevicePort) -> bool {
        let is_empty = |cable: Cable| {
            cable.signal.diagnosis().is_some_and(|found| found.status == LinkStatus::NoCable)
        };
        self.0.contains(&adapter.id) && !Cable::all_of(adapter, port).all(is_empty)
    }

    /// During a boot these rails are waited for, since they may come up after the storage card.
    pub fn why_expected_up(
        &self,
        state: &State,
        member @ (adapter, port): DevicePort,
    ) -> Option<&'static str> {
        let is_plugged = Cable::all_of(adapter, port).any(|cable| cable.signal.module().is_some());
        match self.may_be_cabled(member) {
            true if is_plugged => Some("It is beside a GPU, and has a cable."),
            true if is_booting(state) => Some("It is beside a GPU."),
            _ => None,
        }
    }
}

/// True if the GPUs' rails may be dead, and the link tool has not yet been asked whether their ports
/// have cables.
pub fn await_their_cards(state: &State) -> bool {
    let is_unasked = |&(_, port): &DevicePort| {
        !port.link.is_up() && port.signals.all().all(|(_, signal)| signal.tool_asked_at.is_none())
    };
    let live = LazyCell::new(|| LiveLinks::of(state.widest()));
    let rails = LazyCell::new(|| DeadRails::of(state.widest(), &live));
    state.links().filter(is_unasked).any(|member @ (adapter, _)| {
        adapter.is_physical()
            && live.is_among_many_dead_cards(adapter, is_booting(state))
            // Until the GPUs have been listed, it is unknown which cards are beside one.
            && (state.survey.is_none() || rails.may_be_cabled(member))
    })
}
