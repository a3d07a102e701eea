//! Findings about nodes that are silent, and cables that have gone.

use std::collections::HashSet;

use itertools::Itertools;

use crate::model::fabric::{End, Fabric, Far, Node, Port, Stage};
use crate::model::text::count;
use crate::rules::{FindingId as Id, Findings, Severity, Subject};

pub fn judge(fabric: &Fabric, findings: &mut Findings) {
    silence(fabric, findings);
    lost_links(fabric, findings);
}

fn ports(fabric: &Fabric) -> impl Iterator<Item = (End, &Port)> {
    fabric.reached().flat_map(Node::numbered_ports)
}

fn silence(fabric: &Fabric, findings: &mut Findings) {
    let silent =
        ports(fabric).filter(|(_, port)| port.far == Far::Silent && port.twin_of.is_none());
    let by_node =
        silent.map(|(end, port)| (port.former.map(|former| former.node), end)).into_group_map();
    for (former, ends) in by_node {
        let former = former.and_then(|guid| fabric.nodes.get(&guid));
        let message = match former {
            Some(node) if node.is_switch() && !node.is_reached => {
                let hidden = fabric.hosts_on(node).filter(|host| !host.is_reached).count();
                format!(
                    "{} has stopped answering, and hides {}.",
                    node.name(),
                    count(hidden, "adapter")
                )
            }
            Some(node) => {
                format!(
                    "{} has stopped answering through {}.",
                    node.name(),
                    fabric.describe_some(&ends)
                )
            }
            None => format!(
                "What is beyond {} does not answer. Whatever is behind it is not shown.",
                fabric.describe_some(&ends)
            ),
        };
        let action = "It has hung, or wants a management key. Check its power and its log.";
        let ports = ends.len();
        let subject = match former {
            Some(node) => Subject::FabricNodes { guids: vec![node.guid], ends },
            None => Subject::Cables(ends),
        };
        findings
            .add((Id::NodeSilent, Severity::Warning), subject, message, action)
            .with("ports", ports);
    }
}

fn lost_links(fabric: &Fabric, findings: &mut Findings) {
    let down = ports(fabric)
        .filter(|(_, port)| port.far == Far::Nothing && port.status.stage == Stage::Down);
    let lost = down.filter_map(|(end, port)| Some((end, port.former?)));
    // Both ends remember a cable between two switches, so one is dropped. All the cables of a
    // switch or a host that is gone are one fault.
    let is_reached = |end: End| fabric.nodes[&end.node].is_reached;
    let lost = lost.unique_by(|&(end, far)| (end.min(far), end.max(far)));
    let present_hosts: HashSet<_> =
        fabric.reached().filter_map(|node| Some(node.host_and_card()?.0)).collect();
    let groups =
        lost.into_group_map_by(|&(end, far)| match fabric.nodes[&far.node].host_and_card() {
            Some((host, _)) if !present_hosts.contains(host) => (host.to_owned(), None, None),
            _ => (fabric.name_of(far.node), Some(far.node), is_reached(far).then_some(end)),
        });
    for ((name, ..), group) in groups {
        let mut ends = group.iter().map(|(end, _)| *end).collect_vec();
        let message = match group[..] {
            [(end, far)] => {
                format!("{} has lost its link to {}.", fabric.describe(end), fabric.describe(far))
            }
            _ => format!("{name} has lost all its links, to {}.", fabric.describe_some(&ends)),
        };
        ends.extend(group.iter().map(|(_, far)| *far));
        let action = "Check that it has power, and seat both ends of the cable.";
        findings.add((Id::PortDown, Severity::Warning), Subject::Cables(ends), message, action);
    }
}
