//! What is special in an XDR fabric. Each of its cables carries four planes, and each plane is a
//! link of one lane to a chip of its own.

use crate::model::fabric::{End, Fabric, Lanes};
use crate::model::rate::{Speed, Width};
use crate::model::switch_chip::QUANTUM_3;

/// A Quantum-3 chip has this many ports for data.
const DATA_PORTS: u8 = 144;

/// Returns whether a link of one lane may be meant that way.
pub fn may_be_plane(fabric: &Fabric, ends: [End; 2], lanes: &Lanes) -> bool {
    let is_on_xdr_switch = ends.iter().any(|end| fabric.nodes[&end.node].device_id == QUANTUM_3);
    lanes.width == Width(1) && (lanes.speed == Speed::Xdr || is_on_xdr_switch)
}

/// Returns whether the port shares its GUID with another port of its adapter, as planes do.
pub fn is_plane_of_adapter(fabric: &Fabric, end: End) -> bool {
    let (node, guid) = (&fabric.nodes[&end.node], fabric.port(end).and_then(|port| port.guid));
    !node.is_switch()
        && guid.is_some()
        && node.ports.iter().filter(|port| port.guid == guid).count() > 1
}

/// Returns whether a link joins the chips in one box, or leads to the box's management port. Such a
/// link carries no job's data, and has a rate of its own.
pub fn is_for_management(fabric: &Fabric, ends: [End; 2]) -> bool {
    ends.iter().any(|end| end.port > DATA_PORTS && fabric.nodes[&end.node].device_id == QUANTUM_3)
}
