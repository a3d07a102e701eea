//! A fabric, built from the entries of saved `ibnetdiscover` output.
//!
//! The output must be whole, because a cable or a rate that is lost would hide a fault.

use super::error::{FabricError, Limit};
use crate::model::fabric::{End, Fabric, Node};
use crate::plan::ibnetdiscover::{self, Cable, Entry};

pub fn parse(text: &str) -> Result<Fabric, FabricError> {
    let (mut fabric, mut cables, mut ports) = (Fabric::default(), Vec::new(), 0);
    for (line, entry) in ibnetdiscover::entries(text) {
        match entry {
            Entry::Start(_) => {}
            Entry::Damaged(_)
            | Entry::Node(ibnetdiscover::Node { is_cut_short: true, .. })
            | Entry::Cable(Cable { is_cut_short: true, .. }) => {
                return Err(FabricError::Damaged(line));
            }
            Entry::Node(listed) if fabric.nodes.contains_key(&listed.guid) => {}
            Entry::Node(listed) => {
                let mut node = Node::new(listed.guid, listed.kind, listed.device_id, listed.ports);
                node.description = listed.description.to_string();
                node.ports[0].status.lid = listed.lid;
                fabric.nodes.insert(node.guid, node);
                ports += usize::from(listed.ports);
                Limit::Nodes.check(fabric.nodes.len())?;
                Limit::Ports.check(ports)?;
            }
            Entry::Cable(_) if fabric.nodes.is_empty() => return Err(FabricError::PortList),
            Entry::Cable(cable) => {
                let ends = add_near_port(&mut fabric, &cable).ok_or(FabricError::Damaged(line))?;
                cables.push((line, ends, cable.lanes));
                Limit::Cables.check(cables.len().div_ceil(2))?;
            }
        }
    }
    // A cable may lead to a node that is listed further down.
    for (line, ends, lanes) in cables {
        fabric.add_cable(ends, lanes).ok_or_else(|| {
            FabricError::Cable(format!("line {line} leads to a port that is missing or taken"))
        })?;
    }
    (!fabric.nodes.is_empty()).then_some(fabric).ok_or(FabricError::Unrecognised)
}

/// Notes the GUID and the LID of the cable's near port, and returns both ends.
fn add_near_port(fabric: &mut Fabric, cable: &Cable) -> Option<[End; 2]> {
    let [near, far] = [&cable.near, &cable.far]
        .map(|end| Some(End { node: end.node, port: end.port.try_into().ok()? }));
    let port = fabric.port_mut(near?)?;
    (port.guid, port.status.lid) = (cable.near.port_guid, cable.lid);
    Some([near?, far?])
}
