//! Findings about GUIDs and LIDs that several nodes have.

use itertools::Itertools;

use crate::model::fabric::{End, Fabric, Node};
use crate::rules::{FindingId as Id, Findings, Severity, Subject};

const GUID_ACTION: &str =
    "Unplug one of them, and give it back the GUID on its label with `mstflint --guid GUID sg`.";

pub fn judge(fabric: &Fabric, findings: &mut Findings) {
    twins(fabric, findings);
    let ports = fabric.reached().filter(|node| !node.is_switch()).flat_map(Node::own_ports);
    let guids = ports.filter_map(|(end, port)| Some((port.far_end().and(port.guid)?, end)));
    for (guid, ends) in guids.into_group_map() {
        // The planes of one port share its GUID.
        if guid.0 != 0 && !ends.iter().map(|end| end.node).all_equal() {
            let message =
                format!("{} have the same port GUID, {}.", fabric.describe_some(&ends), guid.hex());
            findings
                .add((Id::DuplicateGuid, Severity::Critical), subject(ends), message, GUID_ACTION)
                .with("guid", guid.to_string());
        }
    }
    for (lid, ends) in fabric.sharing_lids() {
        let message = format!("{} have the same LID, {lid}.", fabric.describe_some(&ends));
        let action = "Make sure that only one subnet manager is the master. Then let it give out LIDs anew: `opensm --reassign_lids`.";
        findings
            .add((Id::DuplicateLid, Severity::Critical), subject(ends), message, action)
            .with("lid", lid);
    }
}

fn subject(ends: Vec<End>) -> Subject {
    Subject::FabricNodes { guids: ends.iter().map(|end| end.node).unique().collect(), ends }
}

/// Reports the nodes that answer in two places at once.
fn twins(fabric: &Fabric, findings: &mut Findings) {
    let ports = fabric.reached().flat_map(Node::numbered_ports);
    let claims = ports.filter_map(|(end, port)| Some((port.twin_of?.node, end)));
    for (guid, ends) in claims.into_group_map() {
        let Some(node) = fabric.nodes.get(&guid) else { continue };
        let place = node.ports.iter().find_map(|port| port.far_end());
        let other = match place {
            _ if node.is_switch() => format!("the switch {}", node.name()),
            Some(far) => format!("{} on {}", node.name(), fabric.describe(far)),
            None => node.name(),
        };
        let message = format!(
            "What is beyond {} has the same GUID as {other}, {}.",
            fabric.describe_some(&ends),
            guid.hex()
        );
        let subject = Subject::FabricNodes { guids: vec![guid], ends };
        findings
            .add((Id::DuplicateGuid, Severity::Critical), subject, message, GUID_ACTION)
            .with("guid", guid.to_string());
    }
}
