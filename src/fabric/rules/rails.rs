//! Hosts whose rails are crossed or missing, with no plan to go by.
//!
//! In a fabric that is cabled in rails, each leaf takes the same card, or the same few, of many hosts.
//! Those are the leaf's rails. Only the descriptions tell hosts and cards, so an adapter without one
//! of its own is never blamed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use crate::model::fabric::{End, Fabric, Far};
use crate::model::ids::Guid;
use crate::model::text::{count, some_of};
use crate::rules::gap::{Gap, Reason};
use crate::rules::node::likeness::majority;
use crate::rules::{FindingId as Id, Findings, Severity, Subject};

/// Of all the adapters of hosts with several, this share must be on their own rail's leaf.
const LEAST_SHARE: f64 = 0.75;
/// No machine has more. The bound keeps the work small on a fabric whose names are all alike.
const MAX_RAILS: usize = 64;
/// What hosts are called before they are set up.
const UNNAMED_HOSTS: [&str; 4] = ["localhost", "localhost.localdomain", "ubuntu", "(none)"];

/// The word for a card, and the number of its port.
type Rail<'a> = (&'a str, u8);

#[derive(Clone, Copy)]
struct Plug<'a> {
    host: &'a str,
    rail: Rail<'a>,
    own: End,
    leaf: End,
}

struct Layout<'a> {
    fabric: &'a Fabric,
    hosts: BTreeMap<&'a str, Vec<Plug<'a>>>,
    leaves: HashMap<Guid, Vec<Plug<'a>>>,
    /// Each leaf's rails, and how many hosts have each there.
    rails: HashMap<Guid, BTreeMap<Rail<'a>, usize>>,
    /// For each leaf that has a rail, those that serve the same hosts, itself among them.
    fellows: HashMap<Guid, Vec<Guid>>,
}

pub fn judge(fabric: &Fabric, cables: &[[End; 2]], findings: &mut Findings) {
    let Some(layout) = Layout::of(fabric, cables) else { return };
    for plugs in layout.hosts.values() {
        let leaves = layout.leaves_of(plugs);
        if layout.is_like_the_others(plugs, leaves) {
            layout.crossed(plugs, leaves, findings);
            layout.missing(plugs, leaves, findings);
        }
    }
    layout.missing_leaves(findings);
}

pub fn gap(fabric: &Fabric) -> Option<Gap> {
    let adapters = fabric.reached().filter(|node| !node.is_switch() && !node.is_aggregation_node());
    let nameless = adapters.filter(|node| node.host_and_card().is_none()).count();
    let what = format!("the rails of {}", count(nameless, "adapter"));
    (nameless > 0).then(|| Gap::new(what, Reason::other("their descriptions name no host")))
}

/// `gpu-N` for `gpu-17`.
pub fn shape(host: &str) -> String {
    host.split(|c: char| c.is_ascii_digit()).filter(|part| !part.is_empty()).join("#")
}

fn rail_name((card, port): Rail) -> String {
    if port == 1 { card.to_owned() } else { format!("{card} port {port}") }
}

impl<'a> Layout<'a> {
    /// `None` if the fabric is not cabled in rails.
    fn of(fabric: &'a Fabric, cables: &[[End; 2]]) -> Option<Self> {
        let plug = |&[own, leaf]: &[End; 2]| {
            let (host, card) = fabric.nodes[&own.node].host_and_card()?;
            let is_known = fabric.nodes[&leaf.node].is_switch() && !UNNAMED_HOSTS.contains(&host);
            is_known.then_some((host, Plug { host, rail: (card, own.port), own, leaf }))
        };
        let mut hosts: BTreeMap<_, _> =
            cables.iter().filter_map(plug).into_group_map().into_iter().collect();
        // Several machines go by that name.
        hosts.retain(|_, plugs| {
            plugs.len() <= MAX_RAILS && plugs.iter().map(|plug| plug.rail).all_unique()
        });
        let leaves = hosts.values().flatten().map(|plug| (plug.leaf.node, *plug)).into_group_map();
        let with_several = |plug: &&Plug| hosts[plug.host].len() > 1;
        let rails_of = |(leaf, plugs): (&Guid, &Vec<Plug<'a>>)| {
            let plugs = || plugs.iter().filter(with_several);
            let hosts = plugs().map(|plug| plug.host).unique().count();
            let counts = plugs().map(|plug| plug.rail).counts().into_iter();
            let rails: BTreeMap<_, _> =
                counts.filter(|&(_, having)| having > 1 && 2 * having > hosts).collect();
            (!rails.is_empty()).then_some((*leaf, rails))
        };
        let rails: HashMap<_, _> = leaves.iter().filter_map(rails_of).collect();
        let judged = hosts.values().flatten().filter(with_several).collect_vec();
        let is_right = |plug: &Plug| {
            rails.get(&plug.leaf.node).is_some_and(|own| own.contains_key(&plug.rail))
        };
        let right = judged.iter().filter(|plug| is_right(plug)).count();
        (right as f64 >= LEAST_SHARE * judged.len() as f64).then_some(())?;
        let fellows_of = |leaf: &Guid| {
            let leaves_of = |host| hosts[host].iter().map(|plug| plug.leaf.node).unique();
            let beside =
                leaves[leaf].iter().map(|plug| plug.host).unique().flat_map(leaves_of).counts();
            let shared =
                beside.into_iter().filter(|(other, hosts)| *hosts > 1 && rails.contains_key(other));
            (*leaf, shared.map(|(other, _)| other).sorted().collect())
        };
        let fellows = rails.keys().map(fellows_of).collect();
        Some(Self { fabric, hosts, leaves, rails, fellows })
    }

    /// Those that serve the hosts which most of these cables are beside.
    fn leaves_of(&self, plugs: &[Plug]) -> &[Guid] {
        let groups = plugs.iter().filter_map(|plug| self.fellows.get(&plug.leaf.node));
        majority(groups, Ord::cmp).map_or(&[], |(leaves, _)| leaves)
    }

    fn rails_of(&self, leaves: &[Guid]) -> BTreeSet<Rail<'a>> {
        leaves.iter().flat_map(|leaf| self.rails[leaf].keys().copied()).collect()
    }

    /// A management or storage host has a card or two, on whichever leaves had room.
    fn is_like_the_others(&self, plugs: &[Plug], leaves: &[Guid]) -> bool {
        let rails = self.rails_of(leaves);
        let own = plugs.iter().filter(|plug| rails.contains(&plug.rail)).count();
        let usual_shape =
            || majority(self.leaves[&leaves[0]].iter().map(|plug| shape(plug.host)), Ord::cmp);
        let is_named_alike =
            || usual_shape().is_some_and(|(usual, _)| usual == shape(plugs[0].host));
        let is_in_rails = leaves.iter().all(|leaf| self.rails[leaf].len() < rails.len());
        // Its cards are numbered in another way, so their names do not tell their rails.
        let is_renumbered = own < rails.len()
            && plugs
                .iter()
                .any(|plug| leaves.contains(&plug.leaf.node) && !rails.contains(&plug.rail));
        (2..=MAX_RAILS).contains(&rails.len())
            && is_in_rails
            && !is_renumbered
            && (2 * own > rails.len() || (2 * own == rails.len() || own > 2) && is_named_alike())
    }

    fn leaf_for(&self, rail: Rail, leaves: &[Guid]) -> Option<Guid> {
        leaves.iter().copied().find(|leaf| self.rails[leaf].contains_key(&rail))
    }

    fn crossed(&self, plugs: &[Plug<'a>], leaves: &[Guid], findings: &mut Findings) {
        let astray = |plug: &Plug<'a>| {
            let is_on_another =
                self.rails.get(&plug.leaf.node).is_some_and(|own| !own.contains_key(&plug.rail));
            Some((
                plug.own,
                plug.leaf,
                plug.rail,
                self.leaf_for(plug.rail, leaves).filter(|_| is_on_another)?,
            ))
        };
        let wrong = plugs.iter().sorted_by_key(|plug| plug.rail).filter_map(astray).collect_vec();
        let tell = |&(_, leaf, rail, right): &(End, End, Rail, Guid)| {
            format!(
                "{} is on {}, and belongs on {}",
                rail_name(rail),
                self.fabric.describe(leaf),
                self.fabric.name_of(right)
            )
        };
        let action = match wrong[..] {
            [] => return,
            [a, b] if (a.3, b.3) == (b.1.node, a.1.node) => "Swap the two cables at the host.",
            _ => "Move each cable to its own leaf.",
        };
        let message =
            format!("{} has crossed rails: {}.", plugs[0].host, wrong.iter().map(tell).join("; "));
        let ends = wrong.iter().map(|(own, ..)| *own).collect_vec();
        findings
            .add((Id::RailCrossed, Severity::Warning), Subject::Cables(ends), message, action)
            .with("host", plugs[0].host);
    }

    /// Ports that may hold any host's card: those with a silent or a nameless one.
    fn unknown_plugs(&self, leaf: Guid) -> usize {
        let known: HashSet<_> = self.leaves[&leaf].iter().map(|plug| plug.leaf).collect();
        let ports =
            self.fabric.nodes[&leaf].numbered_ports().filter(|(end, _)| !known.contains(end));
        ports
            .filter(|(_, port)| {
                port.far == Far::Silent
                    || self.fabric.far_node(port).is_some_and(|node| !node.is_switch())
            })
            .count()
    }

    fn missing(&self, plugs: &[Plug], leaves: &[Guid], findings: &mut Findings) {
        let has = |rail: &Rail| plugs.iter().any(|plug| plug.rail == *rail);
        // A nameless host has a card on every leaf, and a card that has lost its name is one more.
        let fewest_unknown = leaves.iter().map(|&leaf| self.unknown_plugs(leaf)).min();
        let lacking = self.rails_of(leaves).into_iter().filter(|rail| !has(rail));
        let lacking = lacking.filter_map(|rail| Some((rail, self.leaf_for(rail, leaves)?)));
        let most = leaves.iter().flat_map(|leaf| self.rails[leaf].values()).max().unwrap_or(&0);
        let is_usual = |(rail, leaf): &(Rail, Guid)| {
            2 * self.rails[leaf][rail] > *most && Some(self.unknown_plugs(*leaf)) == fewest_unknown
        };
        let (rails, places): (Vec<_>, Vec<_>) = lacking
            .filter(is_usual)
            .map(|(rail, leaf)| (rail_name(rail), self.fabric.name_of(leaf)))
            .unzip();
        if rails.is_empty() {
            return;
        }
        let host = plugs[0].host;
        let message = format!(
            "{host} lacks {}, which the hosts beside it have on {}.",
            some_of(&rails),
            some_of(&places)
        );
        let action = format!("Seat that cable; then run `hcatop check` on {host}.");
        let guids = plugs.iter().map(|plug| plug.own.node).unique().collect();
        let subject = Subject::FabricNodes { guids, ends: Vec::new() };
        findings
            .add((Id::RailMissing, Severity::Warning), subject, message, action)
            .with("host", host)
            .with("rails", rails);
    }

    /// The hosts of some leaves all lack a rail that hosts with like names have. A silent switch
    /// would look the same, and has its own finding.
    fn missing_leaves(&self, findings: &mut Findings) {
        if self.fabric.reached().flat_map(|node| &node.ports).any(|port| port.far == Far::Silent) {
            return;
        }
        let placed = self.hosts.values().map(|plugs| (plugs, self.leaves_of(plugs)));
        let placed = placed.filter(|(plugs, leaves)| self.is_like_the_others(plugs, leaves));

        for like in placed.into_group_map_by(|(plugs, _)| shape(plugs[0].host)).into_values() {
            let rails = |leaves| self.rails_of(leaves).len();
            let Some((usual, _)) = majority(like.iter().map(|(_, leaves)| rails(leaves)), Ord::cmp)
            else {
                continue;
            };
            let short = like.iter().filter(|(plugs, leaves)| {
                plugs.len() < usual && rails(leaves) < usual && 2 * rails(leaves) > usual
            });
            for (leaves, group) in short.into_group_map_by(|(_, leaves)| *leaves) {
                let names = group.iter().map(|(plugs, _)| plugs[0].host).collect_vec();
                let message = format!(
                    "{} have {}, and hosts like them {usual}: {}.",
                    count(names.len(), "host"),
                    count(rails(leaves), "rail"),
                    some_of(&names)
                );
                let action = format!(
                    "A whole leaf is missing beside {}. Check its power and its uplinks.",
                    self.fabric.name_of(leaves[0])
                );
                let guids =
                    group.iter().flat_map(|(plugs, _)| *plugs).map(|plug| plug.own.node).collect();
                let subject = Subject::FabricNodes { guids, ends: Vec::new() };
                findings
                    .add((Id::RailMissing, Severity::Warning), subject, message, action)
                    .with("hosts", names);
            }
        }
    }
}
