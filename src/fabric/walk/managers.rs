//! Asks each subnet manager for its state, and notices one that has died.

use std::io;

use itertools::Itertools;

use super::channel::Answer;
use super::walker::Walker;
use crate::host::mad::{self, Attribute};
use crate::model::fabric::{End, Node, Stage};
use crate::model::manager::{Manager, ManagerState};

/// A manager is a program, which answers late while it sweeps a large fabric.
const TRIES: usize = 2;

pub fn ask(walker: &mut Walker) -> io::Result<()> {
    let start = walker.map.start;
    walker.read_own_port(start)?;
    walker.map.find_routes();
    let fabric = &walker.map.fabric;
    let local = fabric.port(start).filter(|port| port.status.stage == Stage::Active);
    let master_lid = local.map_or(0, |port| port.status.master_lid);
    let ports = fabric.nodes.values().flat_map(Node::own_ports).filter_map(|(end, port)| {
        let is_named = port.status.has_lid(master_lid) && fabric.nodes[&end.node].is_reached;
        (is_named || port.status.has_manager || port.manager.is_some())
            .then_some((end, port.manager))
    });
    let mut found = Vec::new();
    for (end, before) in ports.collect_vec() {
        found.push((end, before, read(walker, end, before)?));
    }
    let has_master = found.iter().any(|(.., now)| now.state == ManagerState::Master);
    for (end, before, now) in found {
        // A port that was never seen with a manager matters only as the place of a dead master.
        let is_known = before.is_some_and(|manager| manager.priority.is_some());
        let matters = now.state != ManagerState::Gone
            || is_known
            || !has_master
                && walker.map.fabric.port(end).is_some_and(|port| port.status.has_lid(master_lid));
        walker.map.change(end, |port| port.manager = matters.then_some(now));
    }
    Ok(())
}

fn read(walker: &mut Walker, end: End, before: Option<Manager>) -> io::Result<Manager> {
    let lost = |state| Manager { state, priority: before.and_then(|manager| manager.priority) };
    if !walker.map.fabric.nodes[&end.node].is_reached {
        return Ok(lost(ManagerState::Gone));
    }
    // The kernel clears the port's bit when the manager's process ends.
    if end != walker.map.start {
        walker.read_own_port(end)?;
    }
    if walker.map.fabric.port(end).is_none_or(|port| !port.status.has_manager) {
        return Ok(lost(ManagerState::Gone));
    }
    for _ in 0..TRIES {
        let answer = walker.ask(end, Attribute::ManagerInfo)?;
        if let Some(data) = answer.as_ref().and_then(Answer::data) {
            return Ok(mad::manager(data));
        }
    }
    Ok(lost(ManagerState::Silent))
}
