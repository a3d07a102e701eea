//! A node's own cables in a plan, and its ports as the judge sees them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use itertools::Itertools;

use super::judge::{Doubt, Judged, Link, Place, Site, Verdict, judge};
use crate::model::cable::{Neighbor, is_factory_description};
use crate::model::ids::{AdapterId, Guid, PortNumber};
use crate::model::plan::{MAX_CABLES_OF_A_HOST, NearEnd, Plan, PlannedCable, is_same_host};
use crate::model::reading::Known;
use crate::model::select::Pattern;
use crate::rules::node::likeness::DevicePort;
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::port::Port;

pub type OwnCable<'a> = Judged<'a, DevicePort<'a>>;

impl<'a> OwnCable<'a> {
    /// Returns the actual far end, if the cable is wrong.
    pub fn misplaced_on(&self) -> Option<&'a Neighbor> {
        let (_, port) = self.port?;
        port.latest.neighbor.known().filter(|_| self.verdict == Verdict::Wrong)
    }
}

impl fmt::Display for OwnCable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let planned = &self.cable.far;
        match (self.misplaced_on(), self.doubt) {
            (Some(actual), _) => write!(f, "is on {actual}, belongs on {planned}"),
            (_, Some(why)) => write!(f, "belongs on {planned}, not verified: {why}"),
            _ if self.verdict == Verdict::Right => write!(f, "is on {planned}, as planned"),
            _ => write!(f, "has no link, belongs on {planned}"),
        }
    }
}

#[derive(Default)]
pub struct Cabling<'a> {
    by_port: HashMap<(AdapterId, PortNumber), OwnCable<'a>>,
    /// The cables of this host whose adapter or port is not there.
    pub without_port: Vec<&'a PlannedCable>,
}

impl<'a> Cabling<'a> {
    pub fn judge(state: &'a State, plan: &'a Plan) -> Self {
        let node = Node::of(state);
        let own = plan.cables.iter().filter(|cable| node.owns(&cable.near)).collect();
        // A device that was left out on purpose is not missing.
        let is_left_out = |cable: &PlannedCable| {
            let mut excluded = state.scan.iter().flat_map(|scan| &scan.excluded);
            state.is_partial || excluded.any(|name| cable.near.device_and_port().0.ends_with(name))
        };
        let mut cabling = Self::default();
        for judged in judge(&node, own) {
            if let Some((adapter, port)) = judged.port {
                // A port that is planned twice, under two names, must be right for both.
                let kept = cabling.by_port.entry((adapter.id, port.number())).or_insert(judged);
                if kept.verdict == Verdict::Right {
                    *kept = judged;
                }
            } else if judged.verdict == Verdict::Missing && !is_left_out(judged.cable) {
                cabling.without_port.push(judged.cable);
            }
        }
        cabling.without_port.truncate(MAX_CABLES_OF_A_HOST);
        cabling
    }

    pub fn verdict(&self, adapter: &Adapter, port: &Port) -> Option<OwnCable<'a>> {
        self.by_port.get(&(adapter.id, port.number())).copied()
    }

    /// Returns a summary such as "8 right", or "6 right, 1 unverified, no mlx5_9:1 here".
    pub fn headline(&self) -> String {
        let counts = self.by_port.values().counts_by(|cable| cable.verdict.to_string());
        let parts = counts.iter().sorted().map(|(verdict, cables)| format!("{cables} {verdict}"));
        let absent = self.without_port.iter().map(|cable| cable.near.device_and_port());
        let absent = absent.map(|(device, port)| format!("no {device}:{port} here"));
        parts.chain(absent).pad_using(1, |_| "not in the plan".to_owned()).join(", ")
    }

    pub fn has_faults(&self) -> bool {
        !self.without_port.is_empty() || self.by_port.values().any(|cable| cable.verdict.is_fault())
    }

    /// Returns whether the plan names no port of this host.
    pub fn is_empty(&self) -> bool {
        self.by_port.is_empty() && self.without_port.is_empty()
    }
}

struct Node<'a> {
    host: &'a str,
    ports: Vec<DevicePort<'a>>,
    by_guid: HashMap<Guid, DevicePort<'a>>,
    by_description: HashMap<&'a str, Vec<DevicePort<'a>>>,
}

impl<'a> Node<'a> {
    fn of(state: &'a State) -> Self {
        let is_present =
            |adapter: &Adapter| adapter.gone_since.is_none() && !adapter.identity.is_smi;
        let ports = state.ports().filter(|(adapter, _)| is_present(adapter)).collect_vec();
        let with_guid = |&member @ (_, port): &DevicePort<'a>| Some((port.info.guid?, member));
        let described = |&member @ (adapter, _): &DevicePort<'a>| {
            Some((&**adapter.identity.node_desc.known()?, member))
        };
        Self {
            host: &state.host,
            by_guid: ports.iter().filter_map(with_guid).collect(),
            by_description: ports.iter().filter_map(described).into_group_map(),
            ports,
        }
    }

    fn owns(&self, near: &NearEnd) -> bool {
        match near {
            NearEnd::Named { host, .. } => is_same_host(host, self.host),
            NearEnd::Discovered { port_guid, node_desc, port } => {
                // A description is the host's name and a word for the card: `node07 HCA-1`.
                let host = node_desc.split(' ').next().unwrap_or_default();
                let is_described = is_same_host(host, self.host)
                    || !self.ports_described(node_desc, *port).is_empty();
                self.by_guid.contains_key(port_guid)
                    || is_described && !is_factory_description(node_desc)
            }
        }
    }
}

impl<'a> Site<'a> for Node<'a> {
    type Port = DevicePort<'a>;

    fn port_named(&self, _: &str, device: &str, number: PortNumber) -> Option<Self::Port> {
        let ports = || self.ports.iter().copied();
        ports()
            .find(|(adapter, port)| port.number() == number && is_called(adapter, device))
            .or_else(|| ports().find(|(_, port)| has_netdev(port, device)))
    }

    fn port_with_guid(&self, guid: Guid, _: PortNumber) -> Option<Self::Port> {
        self.by_guid.get(&guid).copied()
    }

    fn ports_described(&self, description: &str, number: PortNumber) -> Vec<Self::Port> {
        let ports = self.by_description.get(description).into_iter().flatten().copied();
        ports.filter(|(_, port)| port.number() == number).collect()
    }

    fn guid(&self, (_, port): Self::Port) -> Option<Guid> {
        port.info.guid
    }

    fn link(&self, (_, port): Self::Port) -> Link<'a> {
        match &port.latest.neighbor {
            _ if !port.link.is_up() && port.link.state.is_ok() => Link::Down,
            Ok(neighbor) => Link::To(Cow::Borrowed(neighbor)),
            Err(why) => Link::Unknown(Doubt::FarEndUnknown(why)),
        }
    }

    /// A node sees no further than its own ports.
    fn search(
        &self,
        _: &PlannedCable,
        near: Place<Self::Port>,
    ) -> (Option<Self::Port>, Option<Doubt<'a>>) {
        match near {
            Place::At(port) => (Some(port), None),
            Place::Ambiguous => (None, Some(Doubt::SharedDescription)),
            Place::Absent => (None, None),
        }
    }
}

fn is_called(adapter: &Adapter, device: &str) -> bool {
    let has_address = |address| Pattern::Exact(device.to_owned()).matches_address(address);
    // `fabric --csv` names a card by the word in its description, such as `HCA-1`.
    let card = adapter.identity.node_desc.known().and_then(|text| text.split_once(' '));
    adapter.name.eq_ignore_ascii_case(device)
        || card
            .is_some_and(|(_, card)| card.starts_with("HCA-") && card.eq_ignore_ascii_case(device))
        || adapter.identity.pci_address().is_some_and(has_address)
}

fn has_netdev(port: &Port, name: &str) -> bool {
    port.info.netdevs.iter().any(|netdev| netdev.eq_ignore_ascii_case(name))
}
