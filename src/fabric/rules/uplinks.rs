//! Finds leaves that have fewer cables to the spines than most leaves have.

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
    /// For each port number, true if the port may lead to a spine.
    is_uplink: Vec<bool>,
    uplinks: usize,
    hosts: usize,
    /// The pattern that the names of most of its hosts follow.
    shape: Option<String>,
}

pub fn judge(fabric: &Fabric, findings: &mut Findings) {
    let models = leaves(fabric)
        .into_iter()
        .into_group_map_by(|leaf| (leaf.node.device_id, leaf.is_uplink.len()));
    models.into_values().for_each(|like| compare_leaves(fabric, &like, findings));
}

/// Returns the leaves. A chain or a mesh has none, because its switches differ by their place.
fn leaves(fabric: &Fabric) -> Vec<Leaf<'_>> {
    let switches = || fabric.reached().filter(|node| node.is_switch());
    let hosts: HashMap<Guid, usize> =
        switches().map(|switch| (switch.guid, fabric.hosts_on(switch).count())).collect();
    let is_spine = |node: &&Node| {
        let own_hosts = hosts[&node.guid];
        let far = node.ports.iter().filter_map(|port| Some(port.far_end()?.node)).unique();
        let below = far.filter(|far| {
            hosts.get(far).is_some_and(|&far_hosts| far_hosts >= LEAF_TO_SPINE_HOSTS * own_hosts)
        });
        own_hosts == 0 || below.count() > 1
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

fn compare_leaves(fabric: &Fabric, like: &[Leaf], findings: &mut Findings) {
    let usual = majority(like.iter().map(|leaf| leaf.uplinks), Ord::cmp);
    let Some((usual, _)) = usual.filter(|(_, leaves)| 2 * leaves >= like.len()) else { return };
    let whole = || like.iter().filter(|leaf| leaf.uplinks == usual);
    // A leaf for storage or management has half the uplinks at most, and has few hosts or hosts of
    // another kind.
    let is_intended = |leaf: &Leaf| {
        let is_like = |other: &Leaf| other.shape == leaf.shape && 2 * leaf.hosts > other.hosts;
        2 * leaf.uplinks <= usual && !whole().any(is_like)
    };
    let is_usual_uplink = (0..like[0].is_uplink.len())
        .map(|number| 2 * like.iter().filter(|leaf| leaf.is_uplink[number]).count() > like.len())
        .collect_vec();
    // Where a link was seen to go, that finding says more.
    let lost = findings.all.iter().filter(|finding| finding.id == Id::PortDown);
    let reported: HashSet<_> = lost.flat_map(|finding| finding.subject.guids()).collect();
    let short = like.iter().filter(|leaf| leaf.uplinks < usual && !is_intended(leaf));
    for &Leaf { node, ref is_uplink, uplinks, .. } in
        short.filter(|leaf| !reported.contains(&leaf.node.guid))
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
