//! A node's own cables in a plan, and its ports as the judge sees them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use itertools::Itertools;

use super::judge::{Doubt, Judged, Link, Place, Site, Verdict, judge};
use super::printed::{has_netdev, is_called, printed_name, slot_and_port};
use crate::model::cable::{Neighbor, is_factory_description};
use crate::model::finding::FindingId;
use crate::model::ids::{AdapterId, Guid, PortNumber};
use crate::model::plan::labels::{PortLabels, is_same_label};
use crate::model::plan::names::is_unnamed;
use crate::model::plan::rate::PlannedRate;
use crate::model::plan::{FarEnd, MAX_CABLES_OF_A_HOST, NearEnd, Plan, PlannedCable, is_same_host};
use crate::model::reading::Known;
use crate::plan::is_device_or_netdev;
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
        let planned = self.cable.destination();
        let rates =
            self.port.and_then(|(_, port)| port.rate().ok()).zip(self.cable.notes().rate.as_ref());
        if let Some((actual, rate)) = rates.filter(|_| self.shortfall.is_some()) {
            return write!(f, "is on {planned}, but runs {actual}; the plan has {rate}");
        }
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
    /// The cables of this host whose label is not known to be any of its ports.
    pub unplaced: Vec<&'a PlannedCable>,
    labels: Option<&'a PortLabels>,
}

impl<'a> Cabling<'a> {
    pub fn judge(state: &'a State, plan: &'a Plan) -> Self {
        let mut node = Node::of(state, &plan.labels);
        let own = plan.cables.iter().filter(|cable| node.owns(&cable.near)).collect_vec();
        node.has_one_cable = own.len() == 1 && !state.is_partial;
        // A device that was left out on purpose is not missing.
        let is_left_out = |cable: &PlannedCable| {
            let mut excluded = state.scan.iter().flat_map(|scan| &scan.excluded);
            let device = || plan.labels.device(&state.host, cable.near.device_and_port().0).0;
            state.is_partial || excluded.any(|name| device().ends_with(name))
        };
        let mut cabling = Self { labels: Some(&plan.labels), ..Self::default() };
        for judged in judge(&node, own) {
            if let Some((adapter, port)) = judged.port {
                // A port that is planned twice, under two names, must be right for both.
                let kept = cabling.by_port.entry((adapter.id, port.number())).or_insert(judged);
                if kept.verdict == Verdict::Right && kept.shortfall.is_none() {
                    *kept = judged;
                }
            } else if judged.verdict == Verdict::Missing && !is_left_out(judged.cable) {
                cabling.without_port.push(judged.cable);
            } else if matches!(judged.doubt, Some(Doubt::UnknownLabel)) && !state.is_partial {
                cabling.unplaced.push(judged.cable);
            }
        }
        cabling.without_port.truncate(MAX_CABLES_OF_A_HOST);
        cabling.unplaced.truncate(MAX_CABLES_OF_A_HOST);
        cabling
    }

    pub fn verdict(&self, adapter: &Adapter, port: &Port) -> Option<OwnCable<'a>> {
        self.by_port.get(&(adapter.id, port.number())).copied()
    }

    /// Returns the port's name as it is printed on the node, such as "slot 4, port 2".
    pub fn printed_name(&self, state: &State, port: DevicePort) -> Option<String> {
        printed_name(state, self.labels?, port)
    }

    /// Returns a summary such as "8 right", or "6 right, 1 unverified, no mlx5_9:1 here".
    pub fn headline(&self) -> String {
        let verdicts = self.by_port.values().map(|cable| cable.verdict);
        let unplaced = self.unplaced.iter().map(|_| Verdict::Unverified);
        let counts = verdicts.chain(unplaced).counts_by(|verdict| verdict.to_string());
        let parts = counts.iter().sorted().map(|(verdict, cables)| format!("{cables} {verdict}"));
        let absent = self.without_port.iter().map(|cable| cable.near.device_and_port());
        let absent = absent.map(|(device, port)| format!("no {device}:{port} here"));
        parts.chain(absent).pad_using(1, |_| "not in the plan".to_owned()).join(", ")
    }

    pub fn has_faults(&self) -> bool {
        let is_fault = |cable: &OwnCable| cable.verdict.is_fault() || cable.shortfall.is_some();
        !self.without_port.is_empty() || self.by_port.values().any(is_fault)
    }

    /// Returns whether the plan names no port of this host.
    pub fn is_empty(&self) -> bool {
        self.by_port.is_empty() && self.without_port.is_empty() && self.unplaced.is_empty()
    }
}

struct Node<'a> {
    state: &'a State,
    labels: &'a PortLabels,
    /// True if the plan has one cable for this host.
    has_one_cable: bool,
    ports: Vec<DevicePort<'a>>,
    by_guid: HashMap<Guid, DevicePort<'a>>,
    by_description: HashMap<&'a str, Vec<DevicePort<'a>>>,
}

impl<'a> Node<'a> {
    fn of(state: &'a State, labels: &'a PortLabels) -> Self {
        let is_present =
            |adapter: &Adapter| adapter.gone_since.is_none() && !adapter.identity.is_smi;
        let ports = state.ports().filter(|(adapter, _)| is_present(adapter)).collect_vec();
        let with_guid = |&member @ (_, port): &DevicePort<'a>| Some((port.info.guid?, member));
        let described = |&member @ (adapter, _): &DevicePort<'a>| {
            Some((&**adapter.identity.node_desc.known()?, member))
        };
        Self {
            state,
            labels,
            has_one_cable: false,
            by_guid: ports.iter().filter_map(with_guid).collect(),
            by_description: ports.iter().filter_map(described).into_group_map(),
            ports,
        }
    }

    fn owns(&self, near: &NearEnd) -> bool {
        match near {
            NearEnd::Named { host, .. } | NearEnd::Printed { node: host, .. } => {
                is_same_host(host, &self.state.host)
            }
            NearEnd::Discovered { port_guid, node_desc, port } => {
                // A description is the host's name and a word for the card: `node07 HCA-1`.
                let host = node_desc.split(' ').next().unwrap_or_default();
                let is_described = is_same_host(host, &self.state.host)
                    || !self.ports_described(node_desc, *port).is_empty();
                self.by_guid.contains_key(port_guid)
                    || is_described && !is_factory_description(node_desc)
            }
        }
    }

    fn port_called(&self, device: &str, number: PortNumber) -> Option<DevicePort<'a>> {
        let ports = || self.ports.iter().copied();
        ports()
            .find(|port| is_called(*port, device, number))
            .or_else(|| ports().find(|port| has_netdev(*port, device)))
    }

    fn port_labelled(&self, label: &str) -> Option<DevicePort<'a>> {
        let (device, number) = self.labels.device(&self.state.host, label);
        self.port_called(&device, number).or_else(|| self.port_in_slot(label))
    }

    fn port_in_slot(&self, label: &str) -> Option<DevicePort<'a>> {
        label.get(..4).filter(|start| start.eq_ignore_ascii_case("slot"))?;
        self.ports.iter().copied().find(|port| {
            slot_and_port(self.state, *port).is_some_and(|name| is_same_label(&name, label))
        })
    }

    /// Returns whether the label stands for a certain device, which may then be missing.
    fn is_known(&self, label: &str) -> bool {
        let (device, _) = self.labels.device(&self.state.host, label);
        // A sheet may also list the Ethernet cables of cards that have no RDMA device.
        let is_plain_netdev = device.starts_with(['e', 'E']) && !device.contains('_');
        self.labels.find(&self.state.host, label).is_some()
            || is_device_or_netdev(&device.to_ascii_lowercase()) && !is_plain_netdev
    }
}

impl<'a> Site<'a> for Node<'a> {
    type Port = DevicePort<'a>;

    fn port_named(&self, _: &str, device: &str, number: PortNumber) -> Option<Self::Port> {
        let labelled = || match self.labels.find(&self.state.host, device) {
            Some(known) => self.port_called(&known.device, known.port),
            None => self.port_in_slot(device),
        };
        self.port_called(device, number).or_else(|| labelled().filter(|_| number == 1))
    }

    /// Where a host has one port and one cable, the port's name does not matter.
    fn port_printed(&self, _: &str, label: &str) -> Option<Self::Port> {
        let only = || self.ports.iter().copied().exactly_one().ok();
        self.port_labelled(label)
            .or_else(|| only().filter(|_| self.has_one_cable && !self.is_known(label)))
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

    /// A node cannot recognise a switch by its cables, as a whole fabric can.
    fn may_be_switch(&self, planned: &FarEnd, actual: &Neighbor) -> bool {
        actual.guid.is_some()
            && actual.name.as_deref().is_none_or(is_unnamed)
            && planned.name.as_deref().is_some_and(|name| !is_unnamed(name))
    }

    fn shortfall(&self, (_, port): Self::Port, planned: &PlannedRate) -> Option<FindingId> {
        planned.shortfall(&port.rate().ok()?)
    }

    /// A node sees no further than its own ports.
    fn search(
        &self,
        cable: &PlannedCable,
        near: Place<Self::Port>,
    ) -> (Option<Self::Port>, Option<Doubt<'a>>) {
        match (near, &cable.near) {
            (Place::At(port), _) => (Some(port), None),
            (Place::Ambiguous, _) => (None, Some(Doubt::SharedDescription)),
            (Place::Absent, NearEnd::Printed { node, port: label }) => {
                let leads_there = |(_, port): &DevicePort| {
                    port.latest.neighbor.known().is_some_and(|actual| cable.far.matches(actual))
                };
                let port = self.ports.iter().copied().find(leads_there);
                let is_misnumbered = port.is_some() && self.labels.is_usual_number(node, label);
                match !self.is_known(label) || is_misnumbered {
                    true => (port, Some(Doubt::UnknownLabel)),
                    false => (None, None),
                }
            }
            (Place::Absent, _) => (None, None),
        }
    }
}
