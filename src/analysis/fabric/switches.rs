//! Findings about switches and managers: silence, and cables that have gone.

use itertools::Itertools;

use super::finding::{Finding, named};
use super::uplinks;
use crate::analysis::findings::{FindingId as Id, Severity};
use crate::model::fabric::{End, Fabric, Far, Node, Port, Stage};
use crate::model::ids::Guid;
use crate::model::text::{count, some_of};

pub fn judge(fabric: &Fabric) -> Vec<Finding> {
    let lost = lost_links(fabric);
    let mut uplinks = uplinks::judge(fabric);
    // Where the link was seen to go, that says more.
    uplinks.retain(|leaf| {
        !lost.iter().any(|link| link.ends.iter().any(|end| leaf.nodes == [end.node]))
    });
    [silence(fabric), lost, uplinks, managers(fabric)].into_iter().flatten().collect()
}

fn ports(fabric: &Fabric) -> impl Iterator<Item = (End, &Port)> {
    fabric.reached().flat_map(Node::numbered_ports)
}

fn silence(fabric: &Fabric) -> Vec<Finding> {
    let silent = ports(fabric).filter(|(_, port)| port.far == Far::Silent);
    let by_node =
        silent.map(|(end, port)| (port.former.map(|former| former.node), end)).into_group_map();
    let finding = |(former, ends): (Option<Guid>, Vec<End>)| {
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
                format!("{} has stopped answering through {}.", node.name(), named(fabric, &ends))
            }
            None => format!(
                "What is beyond {} does not answer. Whatever is behind it is not shown.",
                named(fabric, &ends)
            ),
        };
        let action =
            "It has hung, or wants a management key. It is not asked again until its link changes.";
        let finding = Finding::at(Id::NodeSilent, &ends, message, action).with("ports", ends.len());
        Finding { nodes: former.map_or(finding.nodes.clone(), |node| vec![node.guid]), ..finding }
    };
    by_node.into_iter().map(finding).collect()
}

fn lost_links(fabric: &Fabric) -> Vec<Finding> {
    let down = ports(fabric)
        .filter(|(_, port)| port.far == Far::Nothing && port.status.stage == Stage::Down);
    let lost = down.filter_map(|(end, port)| Some((end, port.former?)));
    // Both ends remember a cable between two switches. All those of a switch that is gone are one fault.
    let is_reached = |end: End| fabric.nodes[&end.node].is_reached;
    let lost = lost.unique_by(|&(end, far)| (end.min(far), end.max(far)));
    let groups = lost.into_group_map_by(|&(end, far)| (far.node, is_reached(far).then_some(end)));
    let finding = |((far, _), group): ((Guid, _), Vec<(End, End)>)| {
        let mut ends = group.iter().map(|(end, _)| *end).collect_vec();
        let message = match group[..] {
            [(end, far)] => {
                format!("{} has lost its link to {}.", fabric.describe(end), fabric.describe(far))
            }
            _ => format!(
                "{} has lost all its links, to {}.",
                fabric.name_of(far),
                named(fabric, &ends)
            ),
        };
        ends.extend(group.iter().map(|(_, far)| *far));
        Finding::at(
            Id::PortDown,
            &ends,
            message,
            "Check that it has power, and seat both ends of the cable.",
        )
    };
    groups.into_iter().map(finding).collect()
}

fn managers(fabric: &Fabric) -> Vec<Finding> {
    let masters =
        fabric.reached().filter(|node| node.ports.iter().any(|port| port.has_master_manager));
    let masters = masters.collect_vec();
    let stages = || ports(fabric).map(|(_, port)| port.status.stage);
    if masters.len() > 1 {
        let names = some_of(&masters.iter().map(|node| node.name()).collect_vec());
        let message = format!("{} subnet managers are each the master: {names}.", masters.len());
        let action = "Stop all but one, and give them the same SM key; they change each other's LIDs and routes.";
        let finding =
            Finding::at(Id::ManagersClash, &[], message, action).with("masters", masters.len());
        vec![Finding {
            severity: Severity::Critical,
            nodes: masters.iter().map(|master| master.guid).collect(),
            ..finding
        }]
    } else if stages().any(|stage| stage == Stage::Init)
        && stages().all(|stage| stage != Stage::Active)
    {
        let message = "No link is Active: no subnet manager has set this fabric up.".to_owned();
        let finding =
            Finding::at(Id::NoSubnetManager, &[], message, "Start one once the cables are right.");
        vec![Finding { severity: Severity::Info, ..finding }]
    } else {
        Vec::new()
    }
}
