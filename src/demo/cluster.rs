//! The cluster that the simulated node is part of: sixteen hosts on eight rails, and its faults.

use std::time::Instant;

use super::load::{self, Load};
use super::wire::{Changing, Simulator};
use crate::host::wire::Wire;
use crate::model::fabric::{End, Fabric, Far, Lanes, Node, NodeFirmware, NodeKind, Stage};
use crate::model::ids::Guid;
use crate::model::manager::{Manager, ManagerState};
use crate::model::port_errors::PortErrors;
use crate::model::port_traffic::PortTraffic;
use crate::model::rate::{Speed, Width};
use crate::model::reading::{Missing, Reading};
use crate::model::switch_chip::QUANTUM_2;

pub const HOST: &str = "demo-node";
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
        for port in &mut node.ports {
            (port.status.stage, port.status.master_lid) = (Stage::Active, leaf_lid(0));
        }
        let (psid, version) = match is_switch {
            true => ("MT_0000000577", "31.2012.4036"),
            false => ("MT_0000000838", "28.39.1002"),
        };
        let firmware = NodeFirmware { psid: Some(psid.to_owned()), version: version.to_owned() };
        (node.firmware, node.has_wide_counters) = (Some(Box::new(firmware)), is_switch);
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
    for (rail, state, priority) in [(0, ManagerState::Master, 15), (1, ManagerState::Standby, 8)] {
        if let Some(port) = fabric.port_mut(End { node: leaf(rail), port: 0 }) {
            port.status.has_manager = true;
            port.manager = Some(Manager { state, priority: Some(priority) });
        }
    }
    fabric
}

/// Returns what a port sends, and what it loses to waiting. A job runs on every host, and one card
/// of node12 takes its data too slowly. The links that lead to it wait too.
fn load_of(fabric: &Fabric, end: End) -> Load {
    let Some(far) = fabric.far_end(end) else { return Load::default() };
    let is_uplink = |end: End| end.port >= FIRST_UPLINK && end.node < spine(0);
    let (gbps, lost_gbps) = match () {
        () if far == adapter(12, 1) => (104.0, 281.0),
        () if far.node == leaf(1)
            && is_uplink(far)
            && (far.port - FIRST_UPLINK).is_multiple_of(UPLINKS) =>
        {
            (23.0, 150.0 + f64::from(far.port - FIRST_UPLINK))
        }
        () if [leaf(0), leaf(3)].contains(&end.node) && end.port == FIRST_UPLINK => (19.0, 88.0),
        () if is_uplink(end) || is_uplink(far) => (40.0 + load::spread(end) * 50.0, 0.0),
        () => (210.0 + load::spread(end) * 120.0, 0.0),
    };
    let lanes = fabric.lanes([end, far]).map_or(0.0, |lanes| f64::from(lanes.width.0));
    Load { gbps: gbps * lanes / 4.0, lost_gbps }
}

struct FaultyFabric {
    fabric: Fabric,
    start: Instant,
}

impl Changing for FaultyFabric {
    fn now(&mut self) -> &Fabric {
        &self.fabric
    }

    fn counters(&mut self, end: End) -> (PortErrors, PortTraffic) {
        let seconds = self.start.elapsed().as_secs_f64();
        let ends = [end, self.fabric.far_end(end).unwrap_or(end)];
        let (mut errors, traffic) =
            load::counters(ends.map(|end| (end, load_of(&self.fabric, end))), seconds);
        if end == (End { node: spine(1), port: 1 }) {
            errors.0[0] = (2400.0 + 9.0 * seconds) as u64;
        }
        (errors, traffic)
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
    let of_node09 = (0..RAILS).map(|rail| adapter(9, rail).node);
    for guid in of_node09 {
        let firmware = fabric.nodes.get_mut(&guid).and_then(|node| node.firmware.as_mut());
        firmware.into_iter().for_each(|firmware| firmware.version = "28.36.1010".to_owned());
    }
    unplug(&mut fabric, on_leaf(4, FIRST_UPLINK + 9));
    Ok(Box::new(Simulator::new(
        FaultyFabric { fabric, start: Instant::now() },
        adapter(OWN_HOST, rail),
    )))
}
