//! The cluster that the simulated node is part of: sixteen hosts on eight rails, and its faults.

use std::time::Instant;

use super::wire::{Changing, Simulator};
use crate::host::wire::Wire;
use crate::model::fabric::{End, Fabric, Far, Lanes, Node, NodeKind, Stage};
use crate::model::ids::Guid;
use crate::model::port_errors::PortErrors;
use crate::model::rate::{Speed, Width};
use crate::model::reading::{Missing, Reading};

pub const HOST: &str = "demo-node";
pub const QUANTUM_2: u16 = 0xd2f2;
pub const SWITCH_PORTS: u8 = 65;
const CONNECTX_7: u16 = 0x1021;
const HOSTS: u8 = 16;
const RAILS: u8 = 8;
const SPINES: u8 = 4;
/// The number of cables between each leaf and each spine.
const UPLINKS: u8 = 4;
const FIRST_UPLINK: u8 = 33;
/// The simulated node's number, which is also its port on each leaf.
pub const OWN_HOST: u8 = 7;

pub fn leaf(rail: u8) -> Guid {
    Guid(0x0002_c903_00de_1001 + u64::from(rail))
}

pub fn leaf_lid(rail: u8) -> u16 {
    1 + u16::from(rail)
}

pub fn spine(index: u8) -> Guid {
    Guid(0x0002_c903_00de_2001 + u64::from(index))
}

pub fn adapter(host: u8, rail: u8) -> End {
    // The simulated node's own GUIDs must match those in its sysfs.
    let host = if host == OWN_HOST { 0 } else { 0x100 + u64::from(host) };
    let node = Guid(0x0002_c903_00de_0000 + (host << 8) + u64::from(rail));
    End { node, port: 1 }
}

pub fn cable(fabric: &mut Fabric, ends: [End; 2], width: u8) {
    ends.into_iter().for_each(|end| unplug(fabric, end));
    fabric.add_cable(ends, Some(Lanes { width: Width(width), speed: Speed::Ndr }));
}

pub fn unplug(fabric: &mut Fabric, end: End) {
    for end in [end].into_iter().chain(fabric.far_end(end)) {
        fabric.port_mut(end).into_iter().for_each(|port| port.far = Far::Nothing);
    }
}

pub fn healthy() -> Fabric {
    let mut fabric = Fabric::default();
    let mut add = |guid, kind, description, lid| {
        let is_switch = kind == NodeKind::Switch;
        let (device_id, ports) =
            if is_switch { (QUANTUM_2, SWITCH_PORTS) } else { (CONNECTX_7, 1) };
        let mut node = Node { description, ..Node::new(guid, kind, device_id, ports) };
        node.ports.iter_mut().for_each(|port| port.status.stage = Stage::Active);
        node.ports[usize::from(!is_switch)].status.lid = lid;
        fabric.nodes.insert(guid, node);
    };
    for index in 0..SPINES {
        add(
            spine(index),
            NodeKind::Switch,
            format!("MF0;spine{:02}:MQM9700/U1", index + 1),
            11 + u16::from(index),
        );
    }
    for rail in 0..RAILS {
        add(
            leaf(rail),
            NodeKind::Switch,
            format!("MF0;leaf{:02}:MQM9700/U1", rail + 1),
            leaf_lid(rail),
        );
        for host in 1..=HOSTS {
            let (name, first_lid) = match host {
                OWN_HOST => (HOST.to_owned(), 41),
                _ => (format!("node{host:02}"), 100 + 8 * u16::from(host)),
            };
            add(
                adapter(host, rail).node,
                NodeKind::Adapter,
                format!("{name} mlx5_{rail}"),
                first_lid + u16::from(rail),
            );
        }
    }
    for rail in 0..RAILS {
        let on_leaf = |port| End { node: leaf(rail), port };
        (1..=HOSTS).for_each(|host| cable(&mut fabric, [adapter(host, rail), on_leaf(host)], 4));
        for uplink in 0..SPINES * UPLINKS {
            let above =
                End { node: spine(uplink / UPLINKS), port: 1 + rail * UPLINKS + uplink % UPLINKS };
            cable(&mut fabric, [on_leaf(FIRST_UPLINK + uplink), above], 4);
        }
    }
    fabric
}

struct FaultyFabric {
    fabric: Fabric,
    start: Instant,
}

impl Changing for FaultyFabric {
    fn now(&mut self) -> &Fabric {
        let mut errors = PortErrors::default();
        errors.0[0] = (2400.0 + 9.0 * self.start.elapsed().as_secs_f64()).min(65_535.0) as u32;
        if let Some(port) = self.fabric.port_mut(End { node: spine(1), port: 1 }) {
            port.errors = Some(errors);
        }
        &self.fabric
    }
}

pub fn open(device: &str) -> Reading<Box<dyn Wire>> {
    let rail = device
        .strip_prefix("mlx5_")
        .and_then(|number| number.parse().ok())
        .ok_or(Missing::Unsupported)?;
    let (mut fabric, on_leaf) = (healthy(), |rail, port| End { node: leaf(rail), port });
    cable(&mut fabric, [adapter(3, 2), on_leaf(3, 3)], 4);
    cable(&mut fabric, [adapter(3, 3), on_leaf(2, 3)], 4);
    cable(&mut fabric, [adapter(OWN_HOST, 5), on_leaf(5, OWN_HOST)], 1);
    unplug(&mut fabric, adapter(11, 6));
    unplug(&mut fabric, on_leaf(4, FIRST_UPLINK + 9));
    Ok(Box::new(Simulator::new(
        FaultyFabric { fabric, start: Instant::now() },
        adapter(OWN_HOST, rail),
    )))
}
