//! One adapter over time.

use std::collections::BTreeMap;
use std::time::Duration;

use super::event::Change;
use super::link::outage::{Cause, Outages};
use super::pcie::PcieErrors;
use super::port::Port;
use crate::model::adapter::{HealthReporter, Identity, Role, Sensor};
use crate::model::driver::Driver;
use crate::model::ids::{AdapterId, PortNumber};
use crate::model::pcie::Route;
use crate::model::reading::{Known, Missing, Reading};
use crate::model::time::Moment;
use crate::model::units::whole_age;
use crate::probe::registry::{AdapterValue, AdapterValues};
use crate::probe::update::AdapterNews;

pub type Changes = Vec<(Option<PortNumber>, Change)>;

#[derive(Clone)]
pub struct Adapter {
    pub id: AdapterId,
    pub name: String,
    pub identity: Identity,
    /// The first device of its card, which may be itself.
    pub card: AdapterId,
    pub ports: Vec<Port>,
    pub latest: AdapterValues,
    /// The reason why the adapter has no ports.
    pub unreadable: Option<Missing>,
    pub gone_since: Option<Moment>,
    pub silent_since: Option<Moment>,
    pub outages: Outages,
    pub pcie_errors: PcieErrors,
    /// When each health reporter was last seen to count an error.
    pub health_errors: BTreeMap<String, Moment>,
    /// True if this is a virtual function that is judged as a physical one is.
    pub is_chosen: bool,
    pub is_settled: bool,
    /// True if the adapter was still answering when a command's time ran out.
    pub is_cut_short: bool,
    /// True if the adapter was not there at the start.
    pub is_newcomer: bool,
    pub heard: Moment,
    /// The last acknowledgement. What happened before it is not judged.
    pub cleared_at: Option<Moment>,
    /// The last health reporters that could be read. They are kept when a read fails, as one does
    /// during a recovery.
    known_health: Vec<HealthReporter>,
    first_settled: Option<Moment>,
    /// The number of the latest demand that the adapter has answered in full.
    acknowledged_demand: u32,
    is_announced: bool,
}

/// Why what is shown of a port is not current.
#[derive(Clone, Copy)]
pub enum Staleness {
    Gone(Duration),
    Silent(Duration),
    Failing(Duration),
}

impl Staleness {
    pub fn describe(self) -> String {
        match self {
            Self::Gone(lasted) => format!("Gone {}", whole_age(lasted)),
            Self::Silent(lasted) => format!("No answer {}", whole_age(lasted)),
            Self::Failing(lasted) if lasted.as_secs() == 0 => "Unreadable".to_owned(),
            Self::Failing(lasted) => format!("Unreadable {}", whole_age(lasted)),
        }
    }
}

impl Adapter {
    pub fn new(id: AdapterId, name: &str, at: Moment, is_newcomer: bool) -> Self {
        Self {
            id,
            name: name.to_owned(),
            identity: Identity::default(),
            card: id,
            ports: Vec::new(),
            latest: AdapterValues::default(),
            unreadable: None,
            gone_since: None,
            silent_since: None,
            outages: Outages::default(),
            pcie_errors: PcieErrors::default(),
            health_errors: BTreeMap::new(),
            is_chosen: false,
            is_settled: false,
            is_cut_short: false,
            is_newcomer,
            heard: at,
            cleared_at: None,
            known_health: Vec::new(),
            first_settled: None,
            acknowledged_demand: 0,
            is_announced: !is_newcomer,
        }
    }

    /// True if the adapter has answered the demand with this number, or was read once and cannot
    /// answer now.
    pub fn has_acknowledged(&self, number: u32) -> bool {
        let cannot_answer = self.gone_since.is_some() || self.silent_since.is_some();
        self.is_settled && (self.acknowledged_demand >= number || cannot_answer)
    }

    pub fn apply(&mut self, at: Moment, news: AdapterNews, changes: &mut Changes) {
        if !matches!(news, AdapterNews::Silent(_)) {
            self.heard = self.heard.max(at);
        }
        match news {
            AdapterNews::Found(name) => self.note_found(at, name, changes),
            AdapterNews::Identity(identity) => {
                // An adapter is announced only now, since until now it might have turned out to be
                // unselected.
                if !std::mem::replace(&mut self.is_announced, true) {
                    changes.push((None, Change::Added));
                }
                self.set_identity(*identity);
            }
            AdapterNews::Unreadable(why) => self.unreadable = self.ports.is_empty().then_some(why),
            AdapterNews::Unselected { .. } => {}
            AdapterNews::Port(number, news) => {
                if let Some(port) = self.ports.iter_mut().find(|port| port.number() == number) {
                    let failure = port
                        .failing
                        .as_ref()
                        .filter(|failure| failure.counts(at))
                        .map(|failure| failure.since);
                    changes.extend(
                        port.apply(at, news).into_iter().map(|change| (Some(number), change)),
                    );
                    if let Some(since) = failure.filter(|_| port.failing.is_none()) {
                        self.outages.ended(Cause::Failing, since, at);
                    }
                }
            }
            AdapterNews::Value(value) => {
                match &*value {
                    AdapterValue::Pci(Ok(details)) => self.pcie_errors.note(at, &details.route),
                    AdapterValue::Health(Ok(reporters)) => self.note_health(at, reporters, changes),
                    _ => {}
                }
                self.latest.set(*value);
            }
            AdapterNews::Settled(number) => {
                (self.is_settled, self.is_cut_short) = (true, false);
                self.first_settled.get_or_insert(at);
                self.acknowledged_demand = number;
            }
            AdapterNews::Silent(since) => {
                if self.silent_since.replace(since).is_none() {
                    changes.push((None, Change::Unresponsive(Missing::NoAnswer)));
                }
            }
            AdapterNews::Answered => {
                if let Some(since) = self.silent_since.take() {
                    // The first look has reads that are slow on a healthy card, such as its label.
                    if self.first_settled.is_some_and(|settled| settled <= since) {
                        self.outages.ended(Cause::Silent, since, at);
                    }
                    changes.push((None, Change::Responsive));
                }
            }
            AdapterNews::Gone => {
                (self.gone_since, self.silent_since, self.is_settled) = (Some(at), None, true);
                self.ports.iter_mut().for_each(Port::unplug);
                changes.extend(self.is_announced.then_some((None, Change::Removed)));
            }
        }
    }

    fn note_health(&mut self, at: Moment, reporters: &[HealthReporter], changes: &mut Changes) {
        // A card with two ports has a `tx` for each.
        let pairs = reporters.iter().zip(self.known_health.iter());
        for (now, before) in pairs.filter(|(now, before)| now.name == before.name) {
            if now.errors > before.errors {
                self.health_errors.insert(now.name.clone(), at);
            }
            if now.errors > before.errors || now.is_in_error != before.is_in_error {
                changes.push((None, Change::Health(now.clone())));
            }
        }
        self.known_health = reporters.to_vec();
    }

    fn note_found(&mut self, at: Moment, name: String, changes: &mut Changes) {
        let former = std::mem::replace(&mut self.name, name);
        if let Some(since) = self.gone_since.take() {
            self.outages.ended(Cause::Gone, since, at);
            (self.is_announced, self.is_newcomer) = (false, true);
        } else if former != self.name && self.is_announced {
            changes.push((None, Change::Renamed(former)));
        }
        self.is_settled = false;
    }

    fn set_identity(&mut self, identity: Identity) {
        let mut former = std::mem::take(&mut self.ports);
        for info in &identity.ports {
            let kept = former.iter().position(|port| port.number() == info.number);
            let mut port =
                kept.map_or_else(|| Port::new(info.clone()), |index| former.remove(index));
            if port.info.netdev() != info.netdev() {
                port.counters.forget_netdev();
                port.congestion.whole.interrupt();
            }
            port.info = info.clone();
            port.counters.driver = Driver::of(&identity);
            self.ports.push(port);
        }
        (self.identity, self.unreadable) = (identity, None);
    }

    /// Forgets the card's own errors and outages up to `end`. Its ports keep theirs.
    pub fn forget_faults_until(&mut self, end: Moment) {
        self.cleared_at = Some(end);
        self.pcie_errors.forget_until(end);
        self.outages.forget_until(end);
        self.health_errors.retain(|_, at| *at > end);
    }

    pub fn driver(&self) -> Option<Driver> {
        self.ports.first()?.counters.driver
    }

    /// Whether a link that is down or degraded here is a fault.
    pub fn is_judged(&self) -> bool {
        self.is_physical() || self.is_chosen
    }

    pub fn route(&self) -> Option<&Route> {
        self.latest.pci.known().map(|details| &details.route)
    }

    /// The text of a file that the classic tools print, by its path from the device.
    pub fn raw(&self, path: &str) -> Option<&Reading<String>> {
        self.latest.raw.known()?.get(path)
    }

    /// The version that is flashed and does not run yet.
    pub fn pending_firmware(&self) -> Option<&str> {
        self.latest.firmware.known()?.pending()
    }

    pub fn sensors(&self) -> &[Sensor] {
        self.latest.sensors.as_deref().unwrap_or_default()
    }

    pub fn role(&self) -> Role {
        match self.latest.vpd.known() {
            Some(vpd) if vpd.switch_management => Role::Management,
            _ => self.identity.role,
        }
    }

    pub fn is_physical(&self) -> bool {
        self.role() == Role::Physical
    }

    /// Returns the port's name, such as `mlx5_0:1`.
    pub fn label(&self, port: &Port) -> String {
        format!("{}:{}", self.name, port.number())
    }

    /// The best short name there is for the card.
    pub fn model(&self) -> Option<String> {
        let identity = &self.identity;
        let product = || Some(identity.pci.as_ref()?.product.known()?.id.to_string());
        identity.model.clone().or_else(product).or_else(|| identity.hca_type.known().cloned())
    }

    pub fn staleness(&self, port: &Port, now: Moment) -> Option<Staleness> {
        let gone = self.gone_since.map(|since| Staleness::Gone(now.since(since)));
        let silent = self.silent_since.map(|since| Staleness::Silent(now.since(since)));
        let failing =
            port.failing.as_ref().map(|failure| Staleness::Failing(now.since(failure.since)));
        gone.or(silent).or(failing)
    }

    /// Whether a reporter leaves its error state when the trouble is over. mlx5's `fw` has no
    /// recovery, and so stays in error for good after a single error.
    pub fn can_recover(&self, reporter: &HealthReporter) -> bool {
        reporter.name != "fw" || self.driver() == Some(Driver::BnxtRe)
    }

    /// Whether devlink has health reporters for the adapter, and none of them says that it is sick.
    pub fn is_healthy_by_devlink(&self) -> bool {
        let is_sick =
            |reporter: &HealthReporter| reporter.is_in_error && self.can_recover(reporter);
        self.latest.health.as_ref().is_ok_and(|all| !all.is_empty() && !all.iter().any(is_sick))
    }

    /// How long a driver call takes, if that is too long.
    pub fn slow_call_time(&self) -> Option<Duration> {
        self.ports.iter().find_map(|port| port.slowness.call_time())
    }

    pub fn is_slow(&self) -> bool {
        self.is_cut_short || self.slow_call_time().is_some()
    }

    /// Why the adapter as a whole cannot be read.
    pub fn error(&self) -> Option<String> {
        let failing = self.ports.iter().find_map(|port| Some(&port.failing.as_ref()?.why));
        let silent = self.silent_since.map(|_| &Missing::NoAnswer);
        self.unreadable.as_ref().or(silent).or(failing).map(ToString::to_string)
    }

    /// The port's state, or why it is not known.
    pub fn describe(&self, port: &Port, now: Moment) -> String {
        self.staleness(port, now).map_or_else(|| port.link.describe(), Staleness::describe)
    }
}
