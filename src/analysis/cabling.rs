//! Holds a node's cables to a plan.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use itertools::Itertools;

use crate::model::cable::{Neighbor, RemotePort, is_factory_description};
use crate::model::ids::{AdapterId, PortNumber};
use crate::model::order::Ordered;
use crate::model::plan::{FarEnd, MAX_CABLES_OF_A_HOST, NearEnd, Plan, PlannedCable, is_same_host};
use crate::model::reading::{Known, Missing};
use crate::model::select::Pattern;
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::port::Port;

static NEEDS_NUMBER: LazyLock<Missing> = LazyLock::new(|| {
    Missing::Because(
        "the plan must give the switch port's number, as ibnetdiscover prints it".to_owned(),
    )
});

#[derive(Clone, Copy, Debug)]
pub enum Verdict<'a> {
    Right(&'a FarEnd),
    Wrong(&'a FarEnd, &'a Neighbor),
    Missing(&'a FarEnd),
    /// The link is up, but the far end is not known.
    Unverified(&'a FarEnd, &'a Missing),
}

impl<'a> Verdict<'a> {
    fn of(port: &'a Port, planned: &'a FarEnd) -> Self {
        match &port.latest.neighbor {
            _ if !port.link.is_up() && port.link.state.is_ok() => Self::Missing(planned),
            Ok(actual) if planned.matches(actual) => Self::Right(planned),
            Ok(actual) if actual.guid.is_some() && matches!(planned.port, RemotePort::Name(_)) => {
                Self::Unverified(planned, &NEEDS_NUMBER)
            }
            Ok(actual) => Self::Wrong(planned, actual),
            Err(why) => Self::Unverified(planned, why),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Right(_) => "right",
            Self::Wrong(..) => "wrong",
            Self::Missing(_) => "missing",
            Self::Unverified(..) => "unverified",
        }
    }

    pub fn planned(self) -> &'a FarEnd {
        let (Self::Right(far)
        | Self::Wrong(far, _)
        | Self::Missing(far)
        | Self::Unverified(far, _)) = self;
        far
    }
}

impl fmt::Display for Verdict<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Right(planned) => write!(f, "is on {planned}, as planned"),
            Self::Wrong(planned, actual) => write!(f, "is on {actual}, belongs on {planned}"),
            Self::Missing(planned) => write!(f, "has no link, belongs on {planned}"),
            Self::Unverified(planned, why) => {
                write!(f, "belongs on {planned}, not verified: {why}")
            }
        }
    }
}

#[derive(Default)]
pub struct Cabling<'a> {
    verdicts: HashMap<(AdapterId, PortNumber), Verdict<'a>>,
    /// Cables of this host whose adapter or port is not there.
    pub homeless: Vec<&'a PlannedCable>,
}

impl<'a> Cabling<'a> {
    pub fn judge(state: &'a State, plan: &'a Plan) -> Self {
        let present =
            || state.ports().filter(|(it, _)| it.gone_since.is_none() && !it.identity.is_smi);
        let by_guid: HashMap<_, _> =
            present().filter_map(|it| Some((it.1.info.guid?, it))).collect();
        let by_description = present()
            .filter_map(|it| Some(((&**it.0.identity.node_desc.known()?, it.1.number()), it)))
            .into_group_map();
        let mut cabling = Self::default();
        let mut described = Vec::new();
        for cable in plan.cables.iter() {
            let found = match &cable.near {
                NearEnd::Named { host, .. } if !is_same_host(host, &state.host) => continue,
                NearEnd::Named { device, port, .. } => present()
                    .find(|it| it.1.number() == *port && is_called(it.0, device))
                    .or_else(|| present().find(|it| has_netdev(it.1, device))),
                NearEnd::Discovered { port_guid, node_desc, port } => {
                    let found = by_guid.get(port_guid).copied();
                    let key = (node_desc.as_str(), *port);
                    let is_ours =
                        || by_description.contains_key(&key) || names_host(node_desc, state);
                    if found.is_none() && !is_factory_description(node_desc) && is_ours() {
                        described.push((key, cable));
                    }
                    let Some(found) = found else { continue };
                    Some(found)
                }
            };
            cabling.assign(found, cable);
        }
        // A description identifies a replaced card, but only if it is unique on both sides.
        let mentions = described.iter().counts_by(|(key, _)| *key);
        for (key, cable) in described.into_iter().filter(|(key, _)| mentions[key] == 1) {
            match by_description.get(&key).map(Vec::as_slice) {
                Some(&[found]) => cabling.assign(Some(found), cable),
                Some(_) => {}
                None => cabling.assign(None, cable),
            }
        }
        // What was left out on purpose is not missing.
        let excluded = || state.scan.iter().flat_map(|scan| &scan.excluded);
        let is_excluded = |cable: &PlannedCable| {
            excluded().any(|name| cable.near.device_and_port().0.ends_with(name))
        };
        cabling.homeless.retain(|cable| !state.is_partial && !is_excluded(cable));
        cabling.homeless.truncate(MAX_CABLES_OF_A_HOST);
        cabling
    }

    fn assign(&mut self, found: Option<(&'a Adapter, &'a Port)>, cable: &'a PlannedCable) {
        match found {
            Some((adapter, port)) => {
                let key = (adapter.id, port.number());
                let verdict = Verdict::of(port, &cable.far);
                // A port that is planned twice, under two names, must be right for both.
                match (self.verdicts.get(&key), &cable.near) {
                    (None, _) | (Some(Verdict::Right(_)), NearEnd::Named { .. }) => {
                        self.verdicts.insert(key, verdict);
                    }
                    _ => {}
                }
            }
            None => self.homeless.push(cable),
        }
    }

    pub fn verdict(&self, adapter: &Adapter, port: &Port) -> Option<Verdict<'a>> {
        self.verdicts.get(&(adapter.id, port.number())).copied()
    }

    /// "8 right", "6 right, 1 unverified, no mlx5_9:1 here".
    pub fn headline(&self) -> String {
        let counts =
            self.verdicts.values().counts_by(|verdict| verdict.name()).into_iter().ordered();
        let parts = counts.map(|(verdict, cables)| format!("{cables} {verdict}"));
        let absent = self.homeless.iter().map(|cable| cable.near.device_and_port());
        let absent = absent.map(|(device, port)| format!("no {device}:{port} here"));
        parts.chain(absent).pad_using(1, |_| "not in the plan".to_owned()).join(", ")
    }

    pub fn has_faults(&self) -> bool {
        let is_fault =
            |verdict: &Verdict| matches!(verdict, Verdict::Wrong(..) | Verdict::Missing(_));
        !self.homeless.is_empty() || self.verdicts.values().any(is_fault)
    }

    /// Whether the plan names no port of this host.
    pub fn is_empty(&self) -> bool {
        self.verdicts.is_empty() && self.homeless.is_empty()
    }
}

fn is_called(adapter: &Adapter, device: &str) -> bool {
    let has_address = |address| Pattern::Exact(device.to_owned()).matches_address(address);
    // As `fabric --csv` knows it: `HCA-1`.
    let card = adapter.identity.node_desc.known().and_then(|it| it.split_once(' '));
    adapter.name.eq_ignore_ascii_case(device)
        || card
            .is_some_and(|(_, card)| card.starts_with("HCA-") && card.eq_ignore_ascii_case(device))
        || adapter.identity.pci_address().is_some_and(has_address)
}

fn has_netdev(port: &Port, name: &str) -> bool {
    port.info.netdevs.iter().any(|netdev| netdev.eq_ignore_ascii_case(name))
}

/// Descriptions are the host's name and a word for the card: `node07 HCA-1`, `node07 mlx5_0`.
fn names_host(description: &str, state: &State) -> bool {
    description.split(' ').next().is_some_and(|host| is_same_host(host, &state.host))
}
