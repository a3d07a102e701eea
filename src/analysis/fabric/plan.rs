//! Holds a whole fabric's cables to a plan.

use std::collections::HashMap;

use itertools::Itertools;
use serde::Serialize;
use strum::Display;

use super::finding::Finding;
use crate::analysis::findings::FindingId as Id;
use crate::model::cable::{Neighbor, RemotePort, short_switch_name, shortened};
use crate::model::fabric::{End, Fabric, Far, MAX_CABLES, Node};
use crate::model::ids::Guid;
use crate::model::plan::{FarEnd, NearEnd, Plan, PlannedCable, is_same_host};

/// In the device column of a plan: the host column names a switch, or an adapter by its GUID.
pub const SWITCH: &str = "switch";
pub const ADAPTER: &str = "adapter";

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Right,
    Wrong,
    Missing,
    Unverified,
}

pub struct Planned {
    pub verdict: Verdict,
    /// The ends as the plan has them.
    pub near: String,
    pub far: String,
    /// The port that stands for it in the fabric, if any does.
    pub end: Option<End>,
    /// Why it could not be verified.
    pub doubt: Option<&'static str>,
}

struct Index<'a> {
    fabric: &'a Fabric,
    /// By a description, a switch's name or a host's name, in lower case and without its domain.
    by_name: HashMap<String, Vec<&'a Node>>,
    by_port_guid: HashMap<Guid, End>,
    has_silence: bool,
}

fn key(name: &str) -> String {
    short_switch_name(name).split(['.', ' ']).next().unwrap_or(name).to_ascii_lowercase()
}

impl<'a> Index<'a> {
    fn of(fabric: &'a Fabric) -> Self {
        let named = fabric.reached().filter(|node| node.has_own_name());
        let adapters =
            fabric.reached().filter(|node| !node.is_switch()).flat_map(Node::numbered_ports);
        Self {
            fabric,
            by_name: named.into_group_map_by(|node| key(&node.description)),
            by_port_guid: adapters.filter_map(|(end, port)| Some((port.guid?, end))).collect(),
            has_silence: fabric
                .reached()
                .flat_map(|it| &it.ports)
                .any(|port| port.far == Far::Silent),
        }
    }

    fn only(&self, name: &str, is_it: impl Fn(&Node) -> bool) -> Option<&'a Node> {
        self.by_name.get(&key(name))?.iter().copied().filter(|node| is_it(node)).exactly_one().ok()
    }

    fn node(&self, guid: Option<Guid>, name: Option<&str>) -> Option<&'a Node> {
        let by_guid =
            guid.and_then(|guid| self.fabric.nodes.get(&guid)).filter(|node| node.is_reached);
        let is_called = |node: &Node, name: &str| {
            node.description.eq_ignore_ascii_case(name) || is_same_host(&node.name(), name)
        };
        by_guid.or_else(|| self.only(name?, |node| is_called(node, name.unwrap_or_default())))
    }

    fn near(&self, near: &NearEnd) -> Option<End> {
        let (node, port) = match near {
            NearEnd::Discovered { port_guid, .. } if self.by_port_guid.contains_key(port_guid) => {
                return Some(self.by_port_guid[port_guid]);
            }
            NearEnd::Discovered { port_guid, node_desc, port } => {
                (self.node(Some(*port_guid), Some(node_desc)), port)
            }
            NearEnd::Named { host, device, port } if [SWITCH, ADAPTER].contains(&&**device) => {
                (self.node(Guid::parse(host), Some(host)), port)
            }
            NearEnd::Named { host, device, port } => {
                let is_it = |(own, card): (&str, &str)| {
                    is_same_host(own, host) && card.eq_ignore_ascii_case(device)
                };
                (self.only(host, |node| node.host_and_card().is_some_and(is_it)), port)
            }
        };
        Some(End { node: node?.guid, port: u8::try_from(*port).ok()? })
    }

    fn far(&self, far: &FarEnd) -> Option<End> {
        let node = self.node(far.guid, far.name.as_deref())?;
        node.numbered_ports().map(|(end, _)| end).find(|&end| self.is_at(far, end))
    }

    /// By the port's number, or by its name on the front panel.
    fn is_at(&self, planned: &FarEnd, end: End) -> bool {
        let node = &self.fabric.nodes[&end.node];
        let port = match &planned.port {
            RemotePort::Name(_) => RemotePort::Name(node.panel_label(end.port).unwrap_or_default()),
            RemotePort::Number(_) => RemotePort::Number(end.port.into()),
        };
        let (name, guid) = (Some(node.description.clone()), Some(node.guid));
        planned.port.is_same(&port)
            && planned.matches(&Neighbor { name, port, guid, ends: None, panel_label: None })
    }

    fn judge(
        &self,
        PlannedCable { near, far, .. }: &PlannedCable,
    ) -> (Verdict, Option<End>, Option<&'static str>) {
        let (own, planned) = (self.near(near), self.far(far));
        let unverified = |end, why| (Verdict::Unverified, end, Some(why));
        match own.and_then(|end| self.fabric.port(end)).map_or(Far::Nothing, |port| port.far) {
            Far::Is(actual) if self.is_at(far, actual) => return (Verdict::Right, own, None),
            Far::Is(actual)
                if matches!(far.port, RemotePort::Name(_))
                    && self.fabric.nodes[&actual.node].panel_label(actual.port).is_none() =>
            {
                return unverified(own, "the plan must give the switch port's number");
            }
            Far::Is(_) => return (Verdict::Wrong, own, None),
            Far::Silent => return unverified(own, "the far end does not answer"),
            Far::Nothing => {}
        }
        let there = planned.and_then(|end| self.fabric.port(end));
        // The plan says mlx5_0, and the card calls itself HCA-1, or has no name yet.
        let may_be_it = |node: &Node| match (near, node.host_and_card()) {
            (NearEnd::Named { host, device, .. }, Some((own, card))) => {
                own.starts_with("localhost")
                    || is_same_host(own, host) && !is_same_style(card, device)
            }
            (_, named) => {
                named.is_none() && !node.is_switch() && matches!(near, NearEnd::Named { .. })
            }
        };
        match there {
            Some(port) if port.far == Far::Silent => {
                unverified(planned, "the far end does not answer")
            }
            Some(port) if own.is_none() && self.fabric.far_node(port).is_some_and(may_be_it) => {
                unverified(planned, "the adapter that is there does not go by the plan's name")
            }
            None if self.has_silence && own.is_none() => {
                unverified(None, "it may be behind a node that does not answer")
            }
            _ => (
                Verdict::Missing,
                own.or(planned.filter(|&end| self.fabric.far_end(end).is_none())),
                None,
            ),
        }
    }
}

/// `mlx5_0` and `mlx5_3`, but not `HCA-1`.
fn is_same_style(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
    a.eq_ignore_ascii_case(b)
}

fn describe(near: &NearEnd) -> String {
    let (device, port) = near.device_and_port();
    match near {
        NearEnd::Named { host, .. } if device == SWITCH => {
            format!("{} port {port}", shortened(host))
        }
        NearEnd::Named { host, .. } => format!("{} {device}:{port}", shortened(host)),
        NearEnd::Discovered { .. } => format!("{} port {port}", short_switch_name(device)),
    }
}

/// Refuses a plan that no subnet can match. Its findings would fill the memory.
pub fn check_size(plan: &Plan) -> Result<(), String> {
    let fits = plan.cables.len() + plan.between_switches.len() <= MAX_CABLES;
    fits.then_some(()).ok_or_else(|| {
        format!("the plan has more than {MAX_CABLES} cables; give each subnet a plan of its own")
    })
}

/// Why the plan, or a part of it, was not used.
pub fn gap(plan: &Plan, planned: &[Planned]) -> Option<String> {
    let unread = |line| format!("line {line} of the plan is not as ibnetdiscover prints it");
    let empty = || planned.is_empty().then(|| "the plan has no cable".to_owned());
    check_size(plan).err().or(plan.unread_line.map(unread)).or_else(empty)
}

pub fn judge(fabric: &Fabric, plan: &Plan) -> Vec<Planned> {
    if check_size(plan).is_err() {
        return Vec::new();
    }
    let index = Index::of(fabric);
    let is_a_cable =
        |it: &&PlannedCable| !it.near.device_and_port().0.ends_with("Aggregation Node");
    let planned = |cable: &PlannedCable| {
        let (verdict, end, doubt) = index.judge(cable);
        Planned { verdict, near: describe(&cable.near), far: cable.far.to_string(), end, doubt }
    };
    plan.cables.iter().chain(&*plan.between_switches).filter(is_a_cable).map(planned).collect()
}

pub fn finding(
    fabric: &Fabric,
    Planned { verdict, near, far, end, .. }: &Planned,
) -> Option<Finding> {
    let (id, message, action) = match (verdict, end.and_then(|end| fabric.far_end(end))) {
        (Verdict::Wrong, Some(actual)) => (
            Id::CableWrong,
            format!("{near} is on {}, and belongs on {far}.", fabric.describe(actual)),
            "Move the cable.",
        ),
        (Verdict::Missing, _) => (
            Id::CableMissing,
            format!("{near} has no link, and belongs on {far}."),
            "Plug it in, and seat both ends.",
        ),
        _ => return None,
    };
    Some(Finding::at(id, end.as_slice(), message, action).with("planned", &**far))
}
