//! Answers management packets as a fabric's nodes would.

use std::collections::{HashSet, VecDeque};
use std::io;

use crate::host::mad::{Attribute, Data, Query};
use crate::host::wire::Wire;
use crate::model::fabric::{End, Fabric, Lanes, NodeKind, Port, Stage};
use crate::model::port_errors::{FIELDS, PortErrors};
use crate::model::rate::{Speed, Width};

/// Simulates the wire from one port into a fabric. A node whose `is_reached` is false drops every
/// packet.
pub struct Simulator<F> {
    fabric: F,
    start: End,
    replies: VecDeque<Vec<u8>>,
}

impl<F> Simulator<F> {
    pub fn new(fabric: F, start: End) -> Self {
        Self { fabric, start, replies: VecDeque::new() }
    }
}

pub trait Changing: Send {
    fn now(&mut self) -> &Fabric;
}

impl<F: Changing> Wire for Simulator<F> {
    fn send(&mut self, query: &Query) -> io::Result<()> {
        let data = answer(self.fabric.now(), self.start, query);
        self.replies
            .push_back(data.map_or(query.encode(), |data| query.reply_with(&data)).to_vec());
        Ok(())
    }

    fn receive(&mut self) -> io::Result<Option<Vec<u8>>> {
        Ok(self.replies.pop_front())
    }
}

fn with_lid(fabric: &Fabric, lid: u16) -> Option<End> {
    let port = |ports: &[Port]| ports.iter().position(|port| port.status.has_lid(lid));
    fabric.reached().find_map(|node| Some(End { node: node.guid, port: port(&node.ports)? as u8 }))
}

fn answer(fabric: &Fabric, start: End, query: &Query) -> Option<Data> {
    let next = |at: End, &port| {
        fabric.far_end(End { port, ..at }).filter(|far| fabric.nodes[&far.node].is_reached)
    };
    let at = query
        .lid()
        .map_or_else(|| query.route.iter().try_fold(start, next), |lid| with_lid(fabric, lid))?;
    let (node, mut data) = (&fabric.nodes[&at.node], [0; 64]);
    let mut put =
        |offset: usize, bytes: &[u8]| data[offset..][..bytes.len()].copy_from_slice(bytes);
    match query.attribute {
        Attribute::NodeDescription => put(0, node.description.as_bytes()),
        Attribute::NodeInfo => {
            put(
                2,
                &[if node.kind == NodeKind::Switch { 2 } else { 1 }, node.ports.len() as u8 - 1],
            );
            put(12, &[node.guid.0.to_be_bytes(); 2].concat());
            put(30, &node.device_id.to_be_bytes());
            put(36, &[at.port]);
        }
        Attribute::PortInfo(number) => {
            let port = node.ports.get(usize::from(number))?;
            let is_up = number == 0 || port.far_end().is_some();
            let stage = if is_up { port.status.stage } else { Stage::Down };
            let Lanes { width, speed } =
                port.status.lanes.clone().unwrap_or(Lanes { width: Width(4), speed: Speed::Ndr });
            put(16, &port.status.lid.to_be_bytes());
            put(23, &[u8::from(port.status.has_manager) << 1]);
            put(29, &[0x13, 0x13, if width == Width(1) { 1 } else { 2 }, 0x10 | stage as u8]);
            put(35, &[0x11]);
            put(62, &[if speed == Speed::Ndr { 0x8c } else { 0x4c }, 0x0c]);
        }
        Attribute::Forwarding(lid) => {
            put(
                usize::from(lid % 64),
                &[with_lid(fabric, lid)
                    .and_then(|to| exit_toward(fabric, at, to, lid))
                    .unwrap_or(u8::MAX)],
            );
        }
        Attribute::ManagerInfo => {
            put(20, &[if node.ports.iter().any(|port| port.has_master_manager) { 3 } else { 2 }]);
        }
        Attribute::PortCounters { port, .. } => {
            return Some(counters(node.ports.get(usize::from(port))?.errors.unwrap_or_default()));
        }
    }
    Some(data)
}

pub fn counters(errors: PortErrors) -> Data {
    let mut data = [0; 64];
    for ((_, first, width), value) in FIELDS.into_iter().zip(errors.0) {
        for bit in (0..width).filter(|bit| value >> (width - 1 - bit) & 1 == 1) {
            data[(first + bit) / 8] |= 0x80 >> ((first + bit) % 8);
        }
    }
    data
}

/// Returns the port through which `from` forwards to `to`. The LID chooses among the shortest
/// routes.
fn exit_toward(fabric: &Fabric, from: End, to: End, lid: u16) -> Option<u8> {
    let (mut seen, mut nearer) = (HashSet::from([to.node]), vec![to.node]);
    while !nearer.is_empty() && from.node != to.node {
        let beyond = nearer
            .iter()
            .flat_map(|guid| &fabric.nodes[guid].ports)
            .filter_map(|port| port.far_end());
        let beyond: Vec<_> = beyond.collect();
        let exits: Vec<_> = beyond.iter().filter(|end| end.node == from.node).collect();
        if !exits.is_empty() {
            return Some(exits[usize::from(lid) % exits.len()].port);
        }
        nearer = beyond
            .iter()
            .map(|end| end.node)
            .filter(|guid| fabric.nodes[guid].is_switch() && seen.insert(*guid))
            .collect();
    }
    (from.node == to.node).then_some(0)
}
