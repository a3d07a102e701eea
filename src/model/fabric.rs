//! An InfiniBand subnet: its switches, its adapters and the cables between them.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::Display;

use super::cable::{Modes, is_factory_description, short_switch_name};
use super::counters::Class;
use super::ids::Guid;
use super::port_errors::{ErrorCounts, FIELDS, PortErrors, spec_of};
use super::rate::{Speed, Width};
use super::text::some_of;

/// A subnet of three tiers that uses every LID has about 140,000 cables.
pub const MAX_CABLES: usize = 200_000;

const QUANTUM_2: u16 = 0xd2f2;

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

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lanes {
    pub width: Width,
    pub speed: Speed,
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
}

impl Rise {
    pub fn is_over_limit(&self, class: Class) -> bool {
        let spec = spec_of(FIELDS[self.counter].0);
        // A node's limit for drops is for a whole day. A walk is watched, so each drop counts.
        let is_drop = class == Class::LinkDown && self.count > 0;
        spec.class == class
            && (is_drop || spec.limit.is_passed_by(self.count, self.readings, self.span))
    }
}

/// What has happened to a port's present cable since the walk began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Watched {
    /// The counts are `None` until the counters have been read twice.
    pub counts: Option<ErrorCounts>,
    /// The times that the walk has found the link down.
    pub outages: u64,
    /// The latest rises of signal errors that were over their limits.
    pub rises_over_limit: Vec<Rise>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Port {
    pub guid: Option<Guid>,
    pub status: Status,
    pub far: Far,
    /// What was at the far end before the link went down or fell silent.
    pub former: Option<End>,
    pub errors: Option<PortErrors>,
    pub rises: Vec<Rise>,
    pub watched: Watched,
    pub has_master_manager: bool,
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
    /// True if the node does not answer queries for its counters, and so is no longer asked.
    pub hides_counters: bool,
}

impl Node {
    pub fn new(guid: Guid, kind: NodeKind, device_id: u16, ports: u8) -> Self {
        let ports = vec![Port::default(); usize::from(ports) + 1];
        let description = String::new();
        Self { guid, kind, device_id, description, ports, is_reached: true, hides_counters: false }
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

    pub fn panel_label(&self, port: u8) -> Option<String> {
        panel_label(self.device_id, self.ports.len() - 1, port.into())
    }
}

/// An aggregation node is the part of a switch that does SHARP's arithmetic. It looks like an
/// adapter, and has no cable.
pub fn is_aggregation_node(description: &str) -> bool {
    description.ends_with("Aggregation Node")
}

/// A switch port's name on the front panel, where that is not its number: module, cage, port, and
/// the half of a split one. The layout is that of mstflint's mlxlink_commander.cpp.
pub fn panel_label(device_id: u16, ports: usize, number: usize) -> Option<String> {
    // The last port is inside the switch.
    let index = number.checked_sub(1).filter(|_| number < ports)?;
    match (device_id, ports) {
        (QUANTUM_2, 65) => Some(format!("1/{}/{}", index / 2 + 1, index % 2 + 1)),
        (QUANTUM_2, 129) => {
            Some(format!("1/{}/{}/{}", index / 4 + 1, index / 2 % 2 + 1, index % 2 + 1))
        }
        _ => None,
    }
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
            Some(node) if !node.is_switch() && node.ports.len() <= 2 => node.name(),
            Some(node) => {
                let label =
                    node.panel_label(port).map_or(String::new(), |label| format!(" ({label})"));
                format!("{} port {port}{label}", node.name())
            }
            None => format!("{} port {port}", node.hex()),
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
