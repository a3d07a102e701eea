//! Finds each switch's position in a fat tree of two or three levels.
//!
//! A pod is a set of leaves with the spines that they share. A core joins several pods. The switches
//! of a chain or a mesh have no position, because each differs from the others by its place.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::planes;
use crate::model::fabric::{Fabric, Node};
use crate::model::ids::Guid;

/// A spine or a core may carry a management host or two. A leaf has this many times as many hosts.
const LEAF_TO_SPINE_HOSTS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tier {
    Leaf,
    Spine,
    Core,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Position {
    pub tier: Tier,
    /// A pod goes by the GUID of one of its switches. A core is a pod of its own.
    pub pod: Guid,
}

#[derive(Default)]
pub struct Tiers(HashMap<Guid, Position>);

/// The switches, each with its number of hosts and the switches next to it.
struct Graph {
    switches: Vec<Guid>,
    hosts: HashMap<Guid, usize>,
    neighbours: HashMap<Guid, Vec<Guid>>,
}

impl Graph {
    fn of(fabric: &Fabric) -> Self {
        let switches = || fabric.reached().filter(|node| node.is_switch());
        let hosts: HashMap<_, _> =
            switches().map(|switch| (switch.guid, fabric.hosts_on(switch).count())).collect();
        let neighbours_of = |switch: &Node| {
            let cables =
                switch.numbered_ports().filter_map(|(end, port)| Some([end, port.far_end()?]));
            let cables = cables.filter(|ends @ [_, far]| {
                hosts.contains_key(&far.node) && !planes::is_for_management(fabric, *ends)
            });
            (switch.guid, cables.map(|[_, far]| far.node).sorted().dedup().collect())
        };
        let neighbours = switches().map(neighbours_of).collect();
        Self { switches: switches().map(|switch| switch.guid).collect(), hosts, neighbours }
    }

    fn next_to(&self, switch: Guid) -> impl Iterator<Item = Guid> {
        self.neighbours[&switch].iter().copied()
    }

    fn those(&self, is_wanted: impl Fn(Guid) -> bool) -> HashSet<Guid> {
        self.switches.iter().copied().filter(|switch| is_wanted(*switch)).collect()
    }

    fn is_above_hosts(&self, switch: Guid) -> bool {
        let own_hosts = self.hosts[&switch];
        let below =
            self.next_to(switch).filter(|far| self.hosts[far] >= LEAF_TO_SPINE_HOSTS * own_hosts);
        own_hosts == 0 || below.count() > 1
    }
}

impl Tiers {
    pub fn of(fabric: &Fabric) -> Self {
        let graph = Graph::of(fabric);
        let upper = graph.those(|switch| graph.is_above_hosts(switch));
        let lower = graph.those(|switch| !upper.contains(&switch));
        // A switch with few hosts may be a leaf or a core, so the pods are found without it.
        let counts = lower.iter().map(|switch| graph.hosts[switch]).sorted().collect_vec();
        let usual_hosts = counts.get(counts.len() / 2).copied().unwrap_or(0);
        let leaves = graph.those(|switch| {
            lower.contains(&switch) && LEAF_TO_SPINE_HOSTS * graph.hosts[&switch] > usual_hosts
        });
        let count_in = |switch, set: &HashSet<Guid>| {
            graph.next_to(switch).filter(|far| set.contains(far)).count()
        };
        let above_leaves =
            graph.those(|switch| upper.contains(&switch) && count_in(switch, &leaves) > 0);
        // A core may have a storage leaf of its own, and has more spines than leaves.
        let spines = graph.those(|switch| {
            above_leaves.contains(&switch)
                && count_in(switch, &leaves) >= count_in(switch, &above_leaves)
        });

        let mut tiers = Self::default();
        for &pod in graph.switches.iter().filter(|switch| spines.contains(switch)) {
            let mut waiting = vec![(pod, Tier::Spine)];
            while let Some((switch, tier)) = waiting.pop() {
                if tiers.0.contains_key(&switch) {
                    continue;
                }
                tiers.0.insert(switch, Position { tier, pod });
                let (others, other_tier) = if tier == Tier::Spine {
                    (&leaves, Tier::Leaf)
                } else {
                    (&spines, Tier::Spine)
                };
                let next = graph.next_to(switch).filter(|far| others.contains(far));
                waiting.extend(next.map(|far| (far, other_tier)));
            }
        }
        let position_of_other = |&switch: &Guid| {
            let below = graph.next_to(switch).filter(|far| spines.contains(far));
            let position = match below.map(|spine| tiers.0[&spine].pod).unique().at_most_one() {
                Ok(pod) => {
                    Position { tier: Tier::Leaf, pod: pod.filter(|_| lower.contains(&switch))? }
                }
                Err(_) => Position { tier: Tier::Core, pod: switch },
            };
            Some((switch, position))
        };
        let others = graph.switches.iter().filter(|switch| !tiers.0.contains_key(switch));
        let others = others.filter_map(position_of_other).collect_vec();
        tiers.0.extend(others);
        tiers
    }

    pub fn position(&self, switch: Guid) -> Option<Position> {
        self.0.get(&switch).copied()
    }

    /// Returns whether both switches have a position, and the first is on a higher level.
    pub fn is_above(&self, upper: Guid, lower: Guid) -> bool {
        self.position(upper).zip(self.position(lower)).is_some_and(|(a, b)| a.tier > b.tier)
    }
}
