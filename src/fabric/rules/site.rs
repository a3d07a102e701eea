//! A fabric's ports as the judge of cables sees them.

use std::borrow::Cow;
use std::collections::HashMap;

use itertools::Itertools;

use crate::model::cable::{Neighbor, RemotePort, short_switch_name};
use crate::model::fabric::{End, Fabric, Far, Node};
use crate::model::ids::{Guid, PortNumber};
use crate::model::plan::{ADAPTER, FarEnd, NearEnd, PlannedCable, SWITCH, is_same_host};
use crate::rules::cabling::{Doubt, Link, Place, Site};

pub struct FabricSite<'a> {
    fabric: &'a Fabric,
    /// The key is a switch's or a host's name, in lower case and without its domain.
    by_name: HashMap<String, Vec<&'a Node>>,
    by_port_guid: HashMap<Guid, End>,
    has_silent_port: bool,
}

impl<'a> FabricSite<'a> {
    pub fn of(fabric: &'a Fabric) -> Self {
        let named = fabric.reached().filter(|node| node.has_own_name());
        let of_adapters =
            fabric.reached().filter(|node| !node.is_switch()).flat_map(Node::numbered_ports);
        let mut ports = fabric.reached().flat_map(|node| &node.ports);
        Self {
            fabric,
            by_name: named.into_group_map_by(|node| name_key(&node.description)),
            by_port_guid: of_adapters.filter_map(|(end, port)| Some((port.guid?, end))).collect(),
            has_silent_port: ports.any(|port| port.far == Far::Silent),
        }
    }

    fn nodes_like(&self, name: &str) -> impl Iterator<Item = &'a Node> {
        self.by_name.get(&name_key(name)).into_iter().flatten().copied()
    }

    fn nodes_called(&self, name: &str) -> impl Iterator<Item = &'a Node> {
        self.nodes_like(name).filter(move |node| {
            node.description.eq_ignore_ascii_case(name) || is_same_host(&node.name(), name)
        })
    }

    fn node(&self, guid: Option<Guid>, name: Option<&str>) -> Option<&'a Node> {
        let by_guid = guid.and_then(|guid| self.fabric.nodes.get(&guid));
        by_guid
            .filter(|node| node.is_reached)
            .or_else(|| self.nodes_called(name?).exactly_one().ok())
    }

    fn planned_end(&self, far: &FarEnd) -> Option<End> {
        let node = self.node(far.guid, far.name.as_deref())?;
        let mut ends = node.numbered_ports().map(|(end, _)| end);
        ends.find(|end| far.is_at_port(&number(*end), node.panel_label(end.port).as_deref()))
    }
}

impl<'a> Site<'a> for FabricSite<'a> {
    type Port = End;

    fn port_named(&self, host: &str, device: &str, number: PortNumber) -> Option<End> {
        let is_planned_card = |node: &&Node| {
            node.host_and_card().is_some_and(|(own_host, card)| {
                is_same_host(own_host, host) && card.eq_ignore_ascii_case(device)
            })
        };
        let node = match device {
            SWITCH | ADAPTER => self.node(Guid::parse(host), Some(host)),
            _ => self.nodes_like(host).filter(is_planned_card).exactly_one().ok(),
        };
        end_of(node?, number)
    }

    fn port_with_guid(&self, guid: Guid, number: PortNumber) -> Option<End> {
        let of_node = || end_of(self.node(Some(guid), None)?, number);
        self.by_port_guid.get(&guid).copied().or_else(of_node)
    }

    fn ports_described(&self, description: &str, number: PortNumber) -> Vec<End> {
        self.nodes_called(description).filter_map(|node| end_of(node, number)).collect()
    }

    fn guid(&self, end: End) -> Option<Guid> {
        self.fabric.port(end)?.guid.or(Some(end.node))
    }

    fn link(&self, end: End) -> Link<'a> {
        match self.fabric.port(end).map_or(Far::Nothing, |port| port.far) {
            Far::Nothing => Link::Down,
            Far::Silent => Link::Unknown(Doubt::FarEndSilent),
            Far::Is(far) => {
                let node = &self.fabric.nodes[&far.node];
                Link::To(Cow::Owned(Neighbor {
                    name: Some(node.description.clone()),
                    port: number(far),
                    guid: Some(node.guid),
                    ends: None,
                    panel_label: node.panel_label(far.port),
                }))
            }
        }
    }

    /// A fabric can also look at the switch port where the cable belongs.
    fn search(&self, cable: &PlannedCable, near: Place<End>) -> (Option<End>, Option<Doubt<'a>>) {
        let planned = self.planned_end(&cable.far);
        let port = planned.and_then(|end| self.fabric.port(end));
        let doubt = match (near, port.and_then(|port| self.fabric.far_node(port))) {
            _ if port.is_some_and(|port| port.far == Far::Silent) => Doubt::FarEndSilent,
            (Place::At(end), _) => return (Some(end), None),
            (Place::Ambiguous, Some(_)) => Doubt::SharedDescription,
            (_, Some(node)) if may_be_planned(node, &cable.near) => Doubt::OtherAdapterName,
            (_, Some(_)) => return (None, None),
            _ if port.is_none() && self.has_silent_port => Doubt::BehindSilentNode,
            _ => return (planned, None),
        };
        (planned, Some(doubt))
    }
}

fn name_key(name: &str) -> String {
    short_switch_name(name).split(['.', ' ']).next().unwrap_or(name).to_ascii_lowercase()
}

fn end_of(node: &Node, number: PortNumber) -> Option<End> {
    Some(End { node: node.guid, port: number.try_into().ok()? })
}

fn number(end: End) -> RemotePort {
    RemotePort::Number(end.port.into())
}

/// The plan may say `mlx5_0` while the card calls itself `HCA-1`, or has no name yet.
fn may_be_planned(node: &Node, near: &NearEnd) -> bool {
    let NearEnd::Named { host, device, .. } = near else { return false };
    let Some((own_host, card)) = node.host_and_card() else { return !node.is_switch() };
    let [own_style, planned_style] =
        [card, device].map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
    own_host.starts_with("localhost")
        || is_same_host(own_host, host) && !own_style.eq_ignore_ascii_case(planned_style)
}
