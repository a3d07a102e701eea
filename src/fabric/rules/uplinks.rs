//! Leaves that have fewer cables to the spines than most.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::rails::shape;
use crate::model::fabric::{Fabric, Far, Node, Port};
use crate::model::ids::Guid;
use crate::model::text::count;
use crate::rules::node::likeness::majority;
use crate::rules::{FindingId as Id, Findings, Severity, Subject};

/// A spine may carry a management host or two. A leaf under it has this many times as many hosts.
const LEAF_TO_SPINE_HOSTS: usize = 4;

struct Leaf<'a> {
    node: &'a Node,
    /// By port number.
    is_uplink: Vec<bool>,
    uplinks: usize,
    hosts: usize,
    /// What most of its hosts' names look like.
    shape: Option<String>,
}

pub fn judge(fabric: &Fabric, findings: &mut Findings) {
    let models = leaves(fabric)
        .into_iter()
        .into_group_map_by(|leaf| (leaf.node.device_id, leaf.is_uplink.len()));
    models.into_values().for_each(|like| among(fabric, &like, findings));
}

/// In a chain or a mesh there are none: there switches differ by their place.
fn leaves(fabric: &Fabric) -> Vec<Leaf<'_>> {
    let switches = || fabric.reached().filter(|node| node.is_switch());
    let hosts: HashMap<Guid, usize> =
        switches().map(|switch| (switch.guid, fabric.hosts_on(switch).count())).collect();
    let is_spine = |node: &&Node| {
        let own = hosts[&node.guid];
        let far = node.ports.iter().filter_map(|port| Some(port.far_end()?.node)).unique();
        let below = far.filter(|far| {
            hosts.get(far).is_some_and(|&theirs| theirs >= LEAF_TO_SPINE_HOSTS * own)
        });
        own == 0 || below.count() > 1
    };
    let spines: HashSet<_> = switches().filter(is_spine).map(|spine| spine.guid).collect();
    let is_to_spine = |port: &Port| port.far_end().is_some_and(|far| spines.contains(&far.node));
    let is_leaf =
        |switch: &&Node| !spines.contains(&switch.guid) && switch.ports.iter().any(is_to_spine);
    let leaf = |node| {
        let shapes = fabric.hosts_on(node).filter_map(|host| Some(shape(host.host_and_card()?.0)));
        // A silent far end may be a spine.
        let is_uplink = node
            .ports
            .iter()
            .map(|port| port.far == Far::Silent || is_to_spine(port))
            .collect_vec();
        Leaf {
            node,
            uplinks: is_uplink.iter().filter(|is_uplink| **is_uplink).count(),
            is_uplink,
            hosts: hosts[&node.guid],
            shape: majority(shapes, Ord::cmp).map(|(usual, _)| usual),
        }
    };
    switches().filter(is_leaf).map(leaf).collect()
}

fn among(fabric: &Fabric, like: &[Leaf], findings: &mut Findings) {
    let usual = majority(like.iter().map(|leaf| leaf.uplinks), Ord::cmp);
    let Some((usual, _)) = usual.filter(|(_, having)| 2 * having >= like.len()) else { return };
    let whole = || like.iter().filter(|leaf| leaf.uplinks == usual);
    // For storage or management: it has half the uplinks at most, and few hosts or another kind.
    let is_built_so = |leaf: &Leaf| {
        let is_like = |other: &Leaf| other.shape == leaf.shape && 2 * leaf.hosts > other.hosts;
        2 * leaf.uplinks <= usual && !whole().any(is_like)
    };
    let is_usual_uplink = (0..like[0].is_uplink.len())
        .map(|number| 2 * like.iter().filter(|leaf| leaf.is_uplink[number]).count() > like.len())
        .collect_vec();
    // Where a link was seen to go, that finding says more.
    let lost = findings.all.iter().filter(|finding| finding.id == Id::PortDown);
    let told: HashSet<_> = lost.flat_map(|finding| finding.subject.guids()).collect();
    let short = like.iter().filter(|leaf| leaf.uplinks < usual && !is_built_so(leaf));
    for &Leaf { node, ref is_uplink, uplinks, .. } in
        short.filter(|leaf| !told.contains(&leaf.node.guid))
    {
        let unused = node.numbered_ports().filter(|(end, port)| {
            !is_uplink[usize::from(end.port)]
                && is_usual_uplink[usize::from(end.port)]
                && fabric.far_node(port).is_none_or(Node::is_switch)
        });
        let unused = unused.map(|(end, _)| end).collect_vec();
        let action = match unused.is_empty() {
            true => "Look for a cable between it and a spine that has no link.".to_owned(),
            false => {
                format!("Look at {}, where most leaves have one.", fabric.describe_some(&unused))
            }
        };
        let message =
            format!("{} has {}; most leaves have {usual}.", node.name(), count(uplinks, "uplink"));
        let subject = Subject::FabricNodes { guids: vec![node.guid], ends: unused };
        findings
            .add((Id::UplinkMissing, Severity::Warning), subject, message, action)
            .with("uplinks", uplinks)
            .with("usual", usual);
    }
}
