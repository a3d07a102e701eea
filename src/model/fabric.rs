//! An InfiniBand subnet: its switches, its adapters and the cables between them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::Display;

use super::cable::{Modes, is_factory_description, short_switch_name};
use super::counters::Class;
use super::ids::Guid;
use super::manager::Manager;
use super::port_errors::{ErrorCounts, FIELDS, PortErrors, spec_of};
use super::port_traffic::{PortRates, PortTraffic};
use super::rate::{Bandwidth, Rate, Speed, Width};
use super::switch_chip::panel_label;
use super::text::some_of;
use super::time::Moment;

/// A subnet of three tiers that uses every LID has about 140,000 cables.
pub const MAX_CABLES: usize = 200_000;

/// PortInfo counts the packets that came with a wrong key of each of these kinds.
pub const KEYS: [&str; 3] = ["M_Key", "P_Key", "Q_Key"];

/// One end of a cable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct End {
    pub node: Guid,
    pub port: u8,
}

#[derive(
    Clone, Copy, Debug, Display, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum NodeKind {
    Adapter,
    Router,
    Switch,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lanes {
    pub width: Width,
    pub speed: Speed,
}

impl Lanes {
    pub fn nominal(&self) -> Option<Bandwidth> {
        Some(Bandwidth(self.speed.lane_rate()? * u32::from(self.width.0)))
    }

    /// Returns the bandwidth that is left for data.
    pub fn usable(&self) -> Option<Bandwidth> {
        let (width, speed) = (Some(self.width), Some(self.speed.clone()));
        Some(Rate { nominal: self.nominal()?, width, speed }.usable())
    }
}

impl fmt::Display for Lanes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.width, self.speed)
    }
}

#[derive(Clone, Copy, Debug, Default, Display, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    /// The state was not read yet, or is not in the file.
    #[default]
    Unknown,
    Down,
    Init,
    Armed,
    Active,
}

/// What a port says of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub stage: Stage,
    /// The link's width and speed, or `None` while the link is down.
    pub lanes: Option<Lanes>,
    /// The modes that the port may train to. A saved fabric does not have them.
    pub enabled: Option<Modes>,
    /// The LID is 0 until a subnet manager assigns one. On a switch, only port 0 has a LID.
    pub lid: u16,
    pub lmc: u8,
    pub has_manager: bool,
    /// The LID of the manager that set the port up. It stays there when that manager dies.
    pub master_lid: u16,
    /// The totals, in the order of [`KEYS`].
    pub key_violations: Option<[u16; 3]>,
}

impl Status {
    pub fn is_up(&self) -> bool {
        self.lanes.is_some() || matches!(self.stage, Stage::Init | Stage::Armed | Stage::Active)
    }

    pub fn has_lid(&self, lid: u16) -> bool {
        self.lid != 0 && lid >> self.lmc == self.lid >> self.lmc
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Far {
    #[default]
    Nothing,
    /// The link is up, and what is there does not answer.
    Silent,
    Is(End),
}

impl Far {
    pub fn end(self) -> Option<End> {
        if let Self::Is(end) = self { Some(end) } else { None }
    }
}

/// The recent rise of one error counter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rise {
    /// An index into `port_errors::FIELDS`.
    pub counter: usize,
    pub count: u64,
    pub readings: u32,
    pub span: Duration,
    /// The packets that the port carried while the counter rose, or 0 if that is not known.
    pub packets: u64,
}

impl Rise {
    pub fn name(&self) -> &'static str {
        FIELDS[self.counter].0
    }

    pub fn class(&self) -> Class {
        spec_of(self.name()).class
    }

    pub fn is_over_limit(&self) -> bool {
        let spec = spec_of(self.name());
        // A node's limit for drops is for a whole day. A walk is watched, so each drop counts.
        let is_drop = spec.class == Class::LinkDown && self.count > 0;
        let is_large_share =
            spec.limit.one_in.is_none_or(|one_in| self.count.saturating_mul(one_in) > self.packets);
        is_drop || is_large_share && spec.limit.is_passed_by(self.count, self.readings, self.span)
    }
}

/// What has happened to a port's present cable since the walk began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Watched {
    /// The counts are `None` until the counters have been read twice.
    pub counts: Option<ErrorCounts>,
    /// The times that the walk has found the link down.
    pub outages: u64,
    /// The far end that the port had before this cable, if the walk has seen another.
    pub moved_from: Option<End>,
    /// The latest rise of each counter that was over its limit.
    pub rises_over_limit: Vec<Rise>,
    /// How far each count of key violations has risen, in the order of [`KEYS`].
    pub key_violations: [u32; 3],
    pub last_violation: Moment,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Port {
    pub guid: Option<Guid>,
    pub status: Status,
    pub far: Far,
    /// What was at the far end before the link went down or fell silent.
    pub former: Option<End>,
    /// What answers beyond this port claims to be this other end, which is cabled elsewhere. The
    /// far end is then `Silent`, since nothing more can be learned of it.
    pub twin_of: Option<End>,
    /// The counters are `None` again once their node stops answering.
    pub errors: Option<PortErrors>,
    pub traffic: Option<PortTraffic>,
    pub rates: PortRates,
    pub rises: Vec<Rise>,
    pub watched: Watched,
    pub manager: Option<Manager>,
}

impl Port {
    pub fn far_end(&self) -> Option<End> {
        self.far.end()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub guid: Guid,
    pub kind: NodeKind,
    pub device_id: u16,
    /// The node description, which is empty if the node has none.
    pub description: String,
    /// The ports, indexed by their numbers. Port 0 is a switch's own, and is unused on other nodes.
    pub ports: Vec<Port>,
    /// False if the node was seen earlier, and no route leads to it now.
    pub is_reached: bool,
    /// True if the node did not answer the latest query for its error counters.
    pub hides_counters: bool,
    pub has_given_counters: bool,
    /// True if its error counters have 64 bits, and so never stick.
    pub has_wide_counters: bool,
    /// True if a saved fabric has cables to the node, and does not list the node's own ports.
    pub is_unlisted: bool,
    pub firmware: Option<Box<NodeFirmware>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeFirmware {
    pub psid: Option<String>,
    pub version: String,
}

impl Node {
    pub fn new(guid: Guid, kind: NodeKind, device_id: u16, ports: u8) -> Self {
        Self {
            guid,
            kind,
            device_id,
            description: String::new(),
            ports: vec![Port::default(); usize::from(ports) + 1],
            is_reached: true,
            hides_counters: false,
            has_given_counters: false,
            has_wide_counters: false,
            is_unlisted: false,
            firmware: None,
        }
    }

    /// Returns whether nothing but its counters differs from `other`.
    pub fn has_same_cabling(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&Port, &Port)| {
            let [of_a, of_b] = [a, b].map(|Port { guid, status, far, former, twin_of, .. }| {
                let Status { stage, lanes, enabled, lid, lmc, .. } = status;
                (guid, far, former, twin_of, stage, lanes, enabled, lid, lmc)
            });
            of_a == of_b
        };
        (&self.description, self.is_reached, self.ports.len())
            == (&other.description, other.is_reached, other.ports.len())
            && self.ports.iter().zip(&other.ports).all(is_same)
    }

    /// Returns whether a counter of the port can rise no further.
    pub fn is_stuck(&self, port: &Port, counter: usize) -> bool {
        !self.has_wide_counters
            && port.errors.as_ref().is_some_and(|errors| errors.is_at_narrow_maximum(counter))
    }

    pub fn is_switch(&self) -> bool {
        self.kind == NodeKind::Switch
    }

    pub fn is_aggregation_node(&self) -> bool {
        is_aggregation_node(&self.description)
    }

    pub fn has_own_name(&self) -> bool {
        !self.description.is_empty() && !is_factory_description(&self.description)
    }

    /// Returns the name that people use for the node, or its GUID if nobody has named it.
    pub fn name(&self) -> String {
        match self.has_own_name() {
            true => short_switch_name(&self.description).to_owned(),
            false => self.guid.hex(),
        }
    }

    /// An adapter describes itself by its host and a word for the card: `node07 mlx5_0`.
    pub fn host_and_card(&self) -> Option<(&str, &str)> {
        let (host, card) = self.description.split_once(' ')?;
        (self.kind == NodeKind::Adapter && self.has_own_name()).then_some((host, card.trim()))
    }

    /// Returns every port but port 0.
    pub fn numbered_ports(&self) -> impl Iterator<Item = (End, &Port)> {
        (0..=u8::MAX)
            .zip(&self.ports)
            .skip(1)
            .map(|(number, port)| (End { node: self.guid, port: number }, port))
    }

    /// Returns the ports that can have a LID: port 0 of a switch, and the others of any other node.
    pub fn own_ports(&self) -> impl Iterator<Item = (End, &Port)> {
        let (skipped, taken) = if self.is_switch() { (0, 1) } else { (1, usize::MAX) };
        let ports = (0..=u8::MAX).zip(&self.ports).skip(skipped).take(taken);
        ports.map(|(number, port)| (End { node: self.guid, port: number }, port))
    }

    pub fn panel_label(&self, port: u8) -> Option<String> {
        panel_label(self.device_id, self.ports.len() - 1, port.into())
    }
}

/// An aggregation node is the part of a switch that does SHARP's arithmetic. It looks like an
/// adapter, and has no cable.
pub fn is_aggregation_node(description: &str) -> bool {
    description.ends_with("Aggregation Node")
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fabric {
    pub nodes: BTreeMap<Guid, Node>,
}

impl Fabric {
    pub fn reached(&self) -> impl Iterator<Item = &Node> {
        self.nodes.values().filter(|node| node.is_reached)
    }

    /// Returns the adapters that are cabled to a switch, without the switch's own aggregation node.
    pub fn hosts_on<'a>(&'a self, switch: &'a Node) -> impl Iterator<Item = &'a Node> {
        let far = switch.ports.iter().filter_map(|port| self.far_node(port));
        far.filter(|far| !far.is_switch() && !far.is_aggregation_node())
    }

    /// Returns every manager that is known, with the master first. The lost ones come last.
    pub fn managers(&self) -> Vec<(End, Manager)> {
        let ports = self.nodes.values().flat_map(Node::own_ports);
        let mut all: Vec<_> = ports.filter_map(|(end, port)| Some((end, port.manager?))).collect();
        all.sort_by_key(|(_, manager)| (manager.state, Reverse(manager.priority)));
        all
    }

    pub fn has_silent_port(&self) -> bool {
        self.reached().flat_map(|node| &node.ports).any(|port| port.far == Far::Silent)
    }

    /// Returns the groups of ports on different nodes that have a LID in common. A port that no
    /// manager has set up may still have its LID from another subnet, and is left out.
    pub fn sharing_lids(&self) -> Vec<(u16, Vec<End>)> {
        let is_set_up = |port: &Port| port.far_end().is_some() && port.status.stage != Stage::Init;
        let mut holders = Vec::new();
        for node in self.reached() {
            let in_use = node.own_ports().filter(|(_, port)| {
                (1..0xc000).contains(&port.status.lid)
                    && (is_set_up(port) || node.is_switch() && node.ports.iter().any(is_set_up))
            });
            holders.extend(in_use.map(|(end, port)| (port.status.lid, port.status.lmc, end)));
        }
        holders.sort_unstable();
        let (mut groups, mut rest) = (Vec::new(), &holders[..]);
        while let Some(&(first, lmc, _)) = rest.first() {
            let (group, later) = rest
                .split_at(rest.iter().take_while(|(lid, ..)| lid >> lmc == first >> lmc).count());
            // The planes of one port share its LID.
            if let Some((lid, ..)) = group.iter().find(|(.., end)| end.node != group[0].2.node) {
                groups.push((*lid, group.iter().map(|(.., end)| *end).collect()));
            }
            rest = later;
        }
        groups
    }

    pub fn port(&self, end: End) -> Option<&Port> {
        self.nodes.get(&end.node)?.ports.get(usize::from(end.port))
    }

    pub fn port_mut(&mut self, end: End) -> Option<&mut Port> {
        self.nodes.get_mut(&end.node)?.ports.get_mut(usize::from(end.port))
    }

    pub fn far_end(&self, end: End) -> Option<End> {
        self.port(end)?.far_end()
    }

    pub fn far_node(&self, port: &Port) -> Option<&Node> {
        self.nodes.get(&port.far_end()?.node)
    }

    /// Returns each cable once. If one end is an adapter, that end comes first.
    pub fn cables(&self) -> impl Iterator<Item = [End; 2]> {
        self.reached().flat_map(move |node| {
            node.numbered_ports().filter_map(move |(end, port)| {
                let (far, kind) = (port.far_end()?, self.far_node(port)?.kind);
                ((node.kind, end) < (kind, far)).then_some([end, far])
            })
        })
    }

    /// Returns both ends of every cable. A link to an aggregation node is no cable.
    pub fn cabled_ports(&self) -> impl Iterator<Item = (&Node, End, &Port)> {
        self.reached().filter(|node| !node.is_aggregation_node()).flat_map(move |node| {
            // Only the last port of a switch can be inside it.
            let is_inside = move |end: End, port| {
                usize::from(end.port) + 1 == node.ports.len()
                    && self.far_node(port).is_some_and(Node::is_aggregation_node)
            };
            let cabled = node.numbered_ports().filter(|(_, port)| port.far_end().is_some());
            cabled
                .filter(move |&(end, port)| !is_inside(end, port))
                .map(move |(end, port)| (node, end, port))
        })
    }

    /// Returns the cable at a port, with its ends in the order that [`Self::cables`] gives them.
    pub fn cable_at(&self, end: End) -> Option<[End; 2]> {
        let mut ends = [end, self.far_end(end)?];
        ends.sort_by_key(|end| (self.nodes[&end.node].kind, *end));
        Some(ends)
    }

    pub fn lanes(&self, ends: [End; 2]) -> Option<&Lanes> {
        ends.into_iter().find_map(|end| self.port(end)?.status.lanes.as_ref())
    }

    /// Returns the LID to which queries about a port are sent.
    pub fn lid_of(&self, end: End) -> Option<u16> {
        let port = if self.nodes.get(&end.node)?.is_switch() { 0 } else { end.port };
        Some(self.port(End { port, ..end })?.status.lid).filter(|lid| (1..0xc000).contains(lid))
    }

    pub fn name_of(&self, guid: Guid) -> String {
        self.nodes.get(&guid).map_or_else(|| guid.hex(), Node::name)
    }

    /// Describes the first few of `ends`, and says how many more there are.
    pub fn describe_some(&self, ends: &[End]) -> String {
        some_of(&ends.iter().map(|&end| self.describe(end)).collect::<Vec<_>>())
    }

    /// Describes a cable's end as "leaf05 port 7 (1/4/1)", or as "node07 mlx5_0" for an adapter
    /// with one port.
    pub fn describe(&self, End { node, port }: End) -> String {
        match self.nodes.get(&node) {
            Some(node) if port == 0 || !node.is_switch() && node.ports.len() <= 2 => node.name(),
            Some(node) => {
                let label =
                    node.panel_label(port).map_or(String::new(), |label| format!(" ({label})"));
                format!("{} port {port}{label}", node.name())
            }
            None => format!("{} port {port}", node.hex()),
        }
    }

    /// Returns a node's name, and the shortest word for one of its ports: "1/4/1", or "7". An
    /// adapter with one port needs no such word.
    pub fn name_and_port(&self, End { node, port }: End) -> (String, Option<String>) {
        let known = self.nodes.get(&node);
        let is_plain =
            port == 0 || known.is_some_and(|node| !node.is_switch() && node.ports.len() <= 2);
        let word = || known.and_then(|node| node.panel_label(port)).unwrap_or(port.to_string());
        (self.name_of(node), (!is_plain).then(word))
    }

    /// Describes a cable's end as "leaf05 1/4/1", for a table.
    pub fn describe_briefly(&self, end: End) -> String {
        match self.name_and_port(end) {
            (name, Some(port)) => format!("{name} {port}"),
            (name, None) => name,
        }
    }

    /// Adds a cable from a file. Returns `None` if either port is missing or has another cable.
    pub fn add_cable(&mut self, [a, b]: [End; 2], lanes: Option<Lanes>) -> Option<()> {
        let is_free = |end: End, far| {
            self.port(end).is_some_and(|port| port.far_end().is_none_or(|taken| taken == far))
        };
        if a == b || a.port == 0 || b.port == 0 || !is_free(a, b) || !is_free(b, a) {
            return None;
        }
        for (end, far) in [(a, b), (b, a)] {
            let port = self.port_mut(end)?;
            port.far = Far::Is(far);
            // A cable is listed at both its ends, and one of them may lack the rate.
            port.status.lanes = lanes.clone().or(port.status.lanes.take());
        }
        Some(())
    }
}
