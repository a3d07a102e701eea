//! Finds a fabric's cables by directed route, and keeps them current.
//!
//! No node announces a change, except to the subnet manager. So each round asks every switch port
//! for its state, and asks who is at the far end only where that may have changed.

use std::collections::HashSet;
use std::io;

use itertools::Itertools;

use super::channel::{Answer, Asked, Channel};
use super::map::Map;
use crate::host::mad::{self, Attribute, Query};
use crate::model::fabric::{End, Far, Stage, Status};
use crate::model::ids::Guid;
use crate::model::text::padded_field;

/// Each round also asks one in this many of the far ends anew, for their names and for cables
/// that were swapped too quickly to be seen down.
const ROUNDS_TO_ASK_ALL: u64 = 8;
/// Once a switch is silent through this many of its cables, its other cables are not tried.
const MAX_SILENT_CABLES: usize = 2;

pub struct Walker {
    pub channel: Channel,
    pub map: Map,
    /// The number of the round, counted from 0.
    round: u64,
    visited: HashSet<Guid>,
}

fn query(attribute: Attribute, way: &[End]) -> Query {
    Query::new(attribute, way.iter().map(|exit| exit.port).collect())
}

impl Walker {
    pub fn start(mut channel: Channel) -> io::Result<Self> {
        let local = channel.ask(vec![query(Attribute::NodeInfo, &[])], Asked::OneNode)?;
        let local = local[0]
            .data()
            .ok_or(io::Error::other("the adapter does not answer; it may be a virtual function"))?;
        let mut walker = Self {
            channel,
            map: Map::new(&mad::node_info(local)),
            round: 0,
            visited: HashSet::new(),
        };
        walker.describe(&[walker.map.start])?;
        Ok(walker)
    }

    /// Sends one query about a port. Returns `None` if no route leads there.
    pub fn ask(&mut self, about: End, attribute: Attribute) -> io::Result<Option<Answer>> {
        self.map.find_routes();
        let Some(way) = self.map.way_to(about) else { return Ok(None) };
        Ok(self.channel.ask(vec![query(attribute, &way)], Asked::OneNode)?.pop())
    }

    fn status_of(&mut self, end: End) -> io::Result<Option<Status>> {
        let answer = self.ask(end, Attribute::PortInfo(end.port))?;
        Ok(answer.as_ref().and_then(Answer::data).map(mad::status))
    }

    /// Visits one more switch. Returns false at the end of a round; the next call begins another.
    pub fn step(&mut self) -> io::Result<bool> {
        self.map.find_routes();
        let Some(&guid) = self.map.order.iter().find(|guid| !self.visited.contains(guid)) else {
            self.ask_managers()?;
            (self.round, self.visited) = (self.round + 1, HashSet::new());
            return Ok(false);
        };
        // A cable between two switches is read from one end.
        let fabric = &self.map.fabric;
        let is_read = |end: &End| {
            fabric.port(*end).is_some_and(|port| {
                port.status.enabled.is_some()
                    && port.far_end().is_some_and(|far| self.visited.contains(&far.node))
            })
        };
        let ends = self.map.exits(guid).into_iter().filter(|end| !is_read(end)).collect_vec();
        if (self.round == 0 || self.is_still_there(guid)?) && self.read_ports(&ends)? {
            self.visited.insert(guid);
        }
        Ok(true)
    }

    /// Returns whether a switch's route still leads to it. After a cable was moved, the route may
    /// lead to another switch, which would answer all the same.
    fn is_still_there(&mut self, guid: Guid) -> io::Result<bool> {
        let way = self.map.way_to(End { node: guid, port: 0 }).unwrap_or_default();
        let Some(&exit) = way.last() else { return Ok(true) };
        let answer = self.channel.ask(vec![query(Attribute::NodeInfo, &way)], Asked::OneNode)?[0];
        match answer.data().map(mad::node_info) {
            Some(info) if Some(info.entry) == self.map.fabric.far_end(exit) => Ok(true),
            _ => self.find_the_break(&way).map(|()| false),
        }
    }

    /// Follows a route that has failed, from its start. At least one of its cables is then dropped.
    fn find_the_break(&mut self, way: &[End]) -> io::Result<()> {
        for &exit in way {
            let before = self.map.fabric.far_end(exit);
            if let Some(status) = self.status_of(exit)? {
                self.note_status(exit, status);
            }
            if self.map.fabric.far_end(exit).is_some() {
                self.follow(&[exit])?;
            }
            if self.map.fabric.far_end(exit) != before {
                return Ok(());
            }
        }
        // The route is whole, so the last node answers who it is and no other query.
        if let Some(&exit) = way.last() {
            self.note_silence(exit);
        }
        Ok(())
    }

    /// Reads the states of `ends`, which must all be ports of one node. Returns whether the node
    /// answered.
    pub fn read_ports(&mut self, ends: &[End]) -> io::Result<bool> {
        self.map.find_routes();
        let Some(way) = ends.first().and_then(|&end| self.map.way_to(end)) else { return Ok(true) };
        let queries = ends.iter().map(|end| query(Attribute::PortInfo(end.port), &way)).collect();
        let answers = self.channel.ask(queries, Asked::OneNode)?;
        if answers.contains(&Answer::Silent) {
            return match way.is_empty() {
                true => Err(io::Error::other("the adapter does not answer")),
                false => self.find_the_break(&way).map(|()| false),
            };
        }
        let (mut doubtful, mut stale) = (Vec::new(), Vec::new());
        for (&end, data) in
            ends.iter().zip(&answers).filter_map(|(end, answer)| Some((end, answer.data()?)))
        {
            let (status, turn) = (mad::status(data), end.node.0.wrapping_add(end.port.into()));
            let (is_up, is_active) = (status.is_up(), status.stage == Stage::Active);
            let has_changed = self.note_status(end, status);
            let is_its_turn =
                self.round > 0 && turn % ROUNDS_TO_ASK_ALL == self.round % ROUNDS_TO_ASK_ALL;
            let must_ask = match self.map.fabric.port(end).map_or(Far::Silent, |port| port.far) {
                Far::Nothing => true,
                Far::Silent => has_changed,
                // Without a manager a link returns to Init, as if it had never left.
                Far::Is(_) => has_changed || is_its_turn || self.round > 0 && !is_active,
            };
            doubtful.extend((is_up && must_ask).then_some(end));
            stale.extend((has_changed || is_its_turn).then_some(end));
        }
        let described = self.follow(&doubtful)?;
        let fabric = &self.map.fabric;
        let adapters = stale.iter().filter_map(|&end| fabric.far_end(end));
        let adapters =
            adapters.filter(|far| !fabric.nodes[&far.node].is_switch() && !described.contains(far));
        let own = stale.first().filter(|_| self.round > 0).copied();
        self.describe(&adapters.chain(own).collect_vec()).map(|()| true)
    }

    /// Notes a port's status, and returns whether it differs from a status that was known.
    fn note_status(&mut self, end: End, status: Status) -> bool {
        let Some(port) = self.map.fabric.port(end) else { return false };
        let (before, far) = (&port.status, port.far_end());
        let has_changed = before.stage != Stage::Unknown
            && (before.stage, &before.lanes) != (status.stage, &status.lanes);
        match far {
            _ if !status.is_up() => self.map.unlink(end, Far::Nothing),
            Some(far) => self.map.change(far, |port| {
                (port.status.stage, port.status.lanes) = (status.stage, status.lanes.clone())
            }),
            None => {}
        }
        self.map.change(end, |port| port.status = status);
        has_changed
    }

    /// Asks which node is beyond each exit. Returns the ends that were new, and so have been
    /// described.
    fn follow(&mut self, exits: &[End]) -> io::Result<Vec<End>> {
        let mut new = Vec::new();
        let is_silent = |map: &Map, exit: End| {
            map.fabric.port(exit).is_some_and(|port| port.far == Far::Silent)
        };
        let were_silent = exits.iter().filter(|&&exit| is_silent(&self.map, exit)).collect_vec();
        // The exits are asked in pairs, so that a dead switch is given up before all its cables are
        // tried.
        for pair in exits.chunks(2) {
            self.map.find_routes();
            let is_open = |exit: &&End| !is_silent(&self.map, **exit) || were_silent.contains(exit);
            let ways = pair
                .iter()
                .filter(is_open)
                .filter_map(|&exit| self.map.way_through(exit))
                .collect_vec();
            let queries = ways.iter().map(|way| query(Attribute::NodeInfo, way)).collect();
            for (way, answer) in ways.iter().zip(self.channel.ask(queries, Asked::ManyNodes)?) {
                let exit = way[way.len() - 1];
                let Some(info) = answer
                    .data()
                    .map(mad::node_info)
                    .filter(|info| info.entry.port > 0 && info.entry != exit)
                else {
                    // The cable may have been pulled since its port was read.
                    match self.status_of(exit)?.filter(|status| !status.is_up()) {
                        Some(down) => _ = self.note_status(exit, down),
                        None => self.note_silence(exit),
                    }
                    continue;
                };
                let is_new = self.map.add_node(&info);
                if self.map.link(exit, info.entry) {
                    self.map.change_node(info.entry.node, |node| node.hides_counters = false);
                    new.extend(
                        (is_new || !self.map.fabric.nodes[&info.entry.node].is_switch())
                            .then_some(info.entry),
                    );
                }
            }
        }
        self.describe(&new).map(|()| new)
    }

    fn note_silence(&mut self, exit: End) {
        let far = self.map.fabric.far_end(exit);
        self.map.unlink(exit, Far::Silent);
        let Some(node) = far.map(|far| &self.map.fabric.nodes[&far.node]) else { return };
        let is_silent = |end| self.map.fabric.port(end).is_some_and(|port| port.far == Far::Silent);
        let silent_cables =
            node.ports.iter().filter(|port| port.former.is_some_and(is_silent)).count();
        if silent_cables < MAX_SILENT_CABLES {
            return;
        }
        let far_ends = node.ports.iter().filter_map(|port| port.far_end());
        let on_switches = far_ends.filter(|end| self.map.fabric.nodes[&end.node].is_switch());
        for end in on_switches.collect_vec() {
            self.map.unlink(end, Far::Silent);
        }
    }

    /// Reads the description and the LID of the node at each end.
    fn describe(&mut self, ends: &[End]) -> io::Result<()> {
        self.map.find_routes();
        let with_lid = |end: &End| match self.map.fabric.nodes[&end.node].is_switch() {
            true => End { port: 0, ..*end },
            false => *end,
        };
        let ways = ends
            .iter()
            .map(with_lid)
            .filter_map(|end| Some((end, self.map.way_to(end)?)))
            .collect_vec();
        let both = |(end, way): &(End, Vec<End>)| {
            [Attribute::NodeDescription, Attribute::PortInfo(end.port)]
                .map(|attribute| query(attribute, way))
        };
        let answers = self.channel.ask(ways.iter().flat_map(both).collect(), Asked::ManyNodes)?;
        for ((end, _), (name, port_info)) in ways.into_iter().zip(answers.iter().tuples()) {
            let name = name.data().map(|data| padded_field(data).unwrap_or_default());
            if let Some(name) =
                name.filter(|name| *name != self.map.fabric.nodes[&end.node].description)
            {
                self.map.change_node(end.node, |node| node.description = name);
            }
            if let Some(data) = port_info.data() {
                self.map.change(end, |port| port.status = mad::status(data));
            }
        }
        Ok(())
    }

    fn ask_managers(&mut self) -> io::Result<()> {
        let ports = self.map.fabric.reached().flat_map(|node| {
            (0..=u8::MAX)
                .zip(&node.ports)
                .map(|(number, port)| (End { node: node.guid, port: number }, port))
        });
        let is_own_port =
            |end: &End| (end.port == 0) == self.map.fabric.nodes[&end.node].is_switch();
        let ports = ports.filter(|(end, port)| {
            port.status.has_manager && is_own_port(end) || port.has_master_manager
        });
        for end in ports.map(|(end, _)| end).collect_vec() {
            let answer = self.ask(end, Attribute::ManagerInfo)?;
            let data = answer.as_ref().and_then(Answer::data);
            self.map.change(end, |port| {
                port.has_master_manager = data.is_some_and(mad::is_master);
                // A manager that is silent is asked again once its port reports it anew.
                port.status.has_manager &= data.is_some();
            });
        }
        Ok(())
    }
}
