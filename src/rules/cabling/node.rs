//! The verdicts on a node's own cables in a plan.

use std::collections::HashMap;
use std::fmt;

use itertools::Itertools;

use super::judge::{Doubt, Judged, Verdict, judge};
use super::node_site::NodeSite;
use super::printed::printed_name;
use crate::model::cable::{Neighbor, RemotePort};
use crate::model::ids::{AdapterId, PortNumber};
use crate::model::plan::labels::PortLabels;
use crate::model::plan::{MAX_CABLES_OF_A_HOST, Plan, PlannedCable};
use crate::model::reading::Known;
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
            // If the plan goes by the front panel, the reader needs the actual port's name there too.
            (Some(actual), _) if matches!(self.cable.far.port, RemotePort::Name(_)) => {
                let (switch, port) = (actual.short_name(), actual.labelled_port());
                write!(f, "is on {switch} port {port}, belongs on {planned}")
            }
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
        let site = NodeSite::of(state, plan);
        // A device that was left out on purpose is not missing.
        let is_left_out = |cable: &PlannedCable| {
            let mut excluded = state.scan.iter().flat_map(|scan| &scan.excluded);
            let device = || plan.labels.device(&state.host, cable.near.device_and_port().0).0;
            // A discovered end has the host's name before the device's.
            state.is_partial || excluded.any(|name| device().ends_with(name))
        };
        let mut cabling = Self { labels: Some(&plan.labels), ..Self::default() };
        for judged in judge(&site, site.cables.clone()) {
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
