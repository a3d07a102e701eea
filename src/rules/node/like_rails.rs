//! The ports that should be set up and loaded alike: like ports that are each some GPU's best.

use std::cmp::Reverse;

use itertools::Itertools;

use super::likeness::{DevicePort, majority, place};
use super::rails::{Network, nearest};
use super::topology::{LinkClass, Topology};
use crate::model::adapter::Role;
use crate::state::State;
use crate::state::part::PortKey;
use crate::state::port::Port;

/// Like ports that are equally near to the same GPUs.
struct Neighbours {
    ports: Vec<PortKey>,
    /// How many of them may serve something else, such as storage. Which ones is not known.
    spare: usize,
}

/// Two like ports or more.
pub struct Rails<'a> {
    pub ports: Vec<DevicePort<'a>>,
    neighbours: Vec<Neighbours>,
}

fn key((adapter, port): DevicePort) -> PortKey {
    (adapter.id, port.number())
}

impl<'a> Rails<'a> {
    pub fn of_roce(state: &'a State) -> Vec<Self> {
        Self::among(state, |port| port.info.is_ethernet())
    }

    fn among(state: &'a State, is_wanted: fn(&Port) -> bool) -> Vec<Self> {
        if !state.has_gpus() || !state.ports().any(|(_, port)| is_wanted(port)) {
            return Vec::new();
        }
        let served = best_ports(state).into_iter().filter(|(_, (_, port))| is_wanted(port));
        let gpus_of = served.clone().map(|(gpu, port)| (key(port), gpu)).into_group_map();
        let ports = served.map(|(_, port)| port).unique_by(|&port| key(port));
        let of = |ports: Vec<DevicePort<'a>>| {
            let near = ports.iter().map(|&it| (&gpus_of[&key(it)], key(it))).into_group_map();
            let sizes = near.values().map(Vec::len).filter(|_| near.len() > 1);
            let usual = majority(sizes, |a, b| b.cmp(a)).map_or(0, |(size, _)| size);
            let neighbours = near.into_iter().map(|(gpus, ports)| Neighbours {
                spare: ports.len().saturating_sub(usual.max(gpus.len())),
                ports,
            });
            Self { neighbours: neighbours.collect(), ports }
        };
        alike(ports).into_iter().map(of).collect()
    }

    /// Those that are rails for certain: nothing else is as near to their GPUs.
    pub fn is_certain(&self, port: DevicePort) -> bool {
        self.neighbours.iter().any(|it| it.spare == 0 && it.ports.contains(&key(port)))
    }

    /// Without those that may serve something else. They are taken to be the ones that are least
    /// like a rail, by `differences`.
    pub fn likeliest(&self, differences: impl Fn(DevicePort<'a>) -> usize) -> Vec<DevicePort<'a>> {
        let of = |near: &Neighbours| {
            let own = self.ports.iter().copied().filter(|&it| near.ports.contains(&key(it)));
            own.sorted_by_key(|&it| differences(it)).take(near.ports.len() - near.spare)
        };
        self.neighbours.iter().flat_map(of).collect()
    }

    /// Whether the GPUs of every switch have one of `ports`, and others beside it. That is a second
    /// network, and no accident.
    pub fn are_everywhere(&self, ports: &[DevicePort]) -> bool {
        let has_some = |near: &Neighbours| {
            let own = near.ports.iter().filter(|own| ports.iter().any(|&it| key(it) == **own));
            (1..near.ports.len()).contains(&own.count())
        };
        self.neighbours.len() > 1 && self.neighbours.iter().all(has_some)
    }
}

/// The sets of rails that share a job's traffic. Where there are spare ports, those with the most
/// `differences` are left out. Without GPUs to tell rails by, all like ports are taken for rails.
pub fn rail_sets<'a>(
    state: &'a State,
    differences: impl Fn(DevicePort<'a>) -> usize,
) -> Vec<Vec<DevicePort<'a>>> {
    if state.has_gpus() {
        return Rails::among(state, |_| true).iter().map(|it| it.likeliest(&differences)).collect();
    }
    alike(state.links().filter(|&(adapter, port)| {
        adapter.role() != Role::Management && is_up(state, (adapter, port))
    }))
}

/// Like ports, two or more.
fn alike<'a>(ports: impl Iterator<Item = DevicePort<'a>>) -> Vec<Vec<DevicePort<'a>>> {
    let keyed = ports.filter_map(|it| Some(((place(it.0, it.1)?, it.1.info.is_ethernet()), it)));
    keyed.into_group_map().into_values().filter(|ports| ports.len() > 1).collect()
}

fn is_up(state: &State, (adapter, port): DevicePort) -> bool {
    port.link.is_active() && adapter.staleness(port, state.now).is_none()
}

/// For each GPU, by its place in the list, the fastest of its nearest ports.
fn best_ports(state: &State) -> Vec<(usize, DevicePort<'_>)> {
    let topology = Topology::of(state);
    // A port that is down keeps its place, so that its GPU does not adopt a storage port.
    let candidates = state.links().filter(|(adapter, _)| {
        adapter.is_judged() && adapter.role() != Role::Management && adapter.gone_since.is_none()
    });
    let candidates = candidates.collect_vec();
    let of_gpus = topology.gpus.iter().filter_map(|gpu| nearest(&topology, gpu, &candidates));
    // The same goes for a GPU whose own rail is missing, or is not selected.
    let of_gpus = of_gpus.enumerate().max_set_by_key(|(_, (class, _))| *class <= LinkClass::Pxb);
    let fastest = |(gpu, (_, ports)): (usize, (_, Vec<_>))| {
        let rate = |(_, port): &DevicePort| Reverse(port.cable_rates().into_iter().max());
        // A job takes InfiniBand where there is any.
        let ports = ports.into_iter().min_set_by_key(|&port| Network::of(port));
        let best = ports.into_iter().filter(|&it| is_up(state, it)).min_set_by_key(rate);
        best.into_iter().map(move |port| (gpu, port))
    };
    of_gpus.into_iter().flat_map(fastest).collect()
}
