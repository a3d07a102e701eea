//! Samples one adapter. It has one read of the driver in flight.

use std::sync::Arc;
use std::time::Duration;

use super::context::Context;
use super::finder::Finder;
use super::plan::{Device, ReadPlan};
use super::pool::{Job, Report};
use super::port::PortSampler;
use super::probes::{Conditions, ProbeRunner};
use super::schedule::Timer;
use crate::model::adapter::{Identity, Role};
use crate::model::ids::{AdapterId, PortNumber};
use crate::model::pci::PcieLink;
use crate::model::rate::Bandwidth;
use crate::model::time::Moment;
use crate::probe::demand::Demand;
use crate::probe::registry::{AdapterValue, Probe};
use crate::probe::spec::{Cost, DeviceKind, RARE};
use crate::probe::target::{AdapterTarget, PortTarget};
use crate::probe::update::{AdapterNews, PortNews};
use crate::source::adapter_dirs::AdapterDirs;
use crate::source::nldev::{DeviceIndex, Nldev};
use crate::source::node::ListedDevice;
use crate::source::{adapter, pci};

/// A device may be listed a moment before its ports are.
const UNTIL_IDENTIFIED: Duration = Duration::from_secs(1);
/// The pause between looks for a helper's answer grows with the wait, within these bounds.
const HELPER_POLL: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(100)];

#[derive(Clone)]
pub enum Notice {
    Demand(Arc<Demand>),
    /// Its netdevs or its name may have changed.
    Reidentify,
    /// One of its files was written.
    FileWritten,
    /// The netdev may be any of the node's.
    NetdevChanged(Arc<str>),
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Starting,
    /// Everything has been read once, but for what helpers still owe.
    AwaitsHelpers,
    Settled,
}

pub struct AdapterSampler {
    context: Arc<Context>,
    finder: Arc<Finder>,
    device: Device,
    name: String,
    dirs: AdapterDirs,
    nldev: Option<Arc<Nldev>>,
    demand: Arc<Demand>,
    identity_timer: Timer,
    /// `None` until it has been identified.
    probes: Option<ProbeRunner<AdapterTarget>>,
    ports: Vec<PortSampler>,
    stage: Stage,
    /// Its label says so.
    manages_switch: bool,
    /// Of the narrowest link on its route.
    pcie_rate: Option<Bandwidth>,
    /// When anything but a meter is next due.
    next_read: Option<Moment>,
}

impl Job for AdapterSampler {
    type Notice = Notice;

    fn round(&mut self, notices: Vec<Notice>, report: &mut Report) -> Option<Moment> {
        let has_notices = !notices.is_empty();
        notices.into_iter().for_each(|notice| self.take(notice));
        let next_count = self.meter(report);
        let is_early = self.next_read.is_some_and(|next| self.context.clock.now() < next);
        if has_notices || next_count.is_none() || !is_early {
            self.next_read = self.read(report);
        }
        self.next_read.into_iter().chain(next_count).min()
    }
}

impl AdapterSampler {
    /// Makes no driver call.
    pub fn new(
        (context, finder): (Arc<Context>, Arc<Finder>),
        id: AdapterId,
        listed: &ListedDevice,
        index: Option<DeviceIndex>,
        demand: Arc<Demand>,
    ) -> Self {
        Self {
            device: Device { id, kind: Some(DeviceKind::Physical), stands_alone: false },
            name: listed.entry.name.clone(),
            dirs: AdapterDirs::locate(listed.dir()),
            nldev: Nldev::open(&context.root, &listed.entry.name, index).map(Arc::new),
            context,
            finder,
            demand,
            identity_timer: Timer::default(),
            probes: None,
            ports: Vec::new(),
            stage: Stage::Starting,
            manages_switch: false,
            pcie_rate: None,
            next_read: None,
        }
    }

    fn take(&mut self, notice: Notice) {
        match notice {
            Notice::Demand(demand) => {
                if demand.recounts != self.demand.recounts && demand.metering.is_some() {
                    // The last look at a command, which waits to hear that it is over.
                    self.ports.iter_mut().for_each(PortSampler::read_everything_anew);
                    self.probes.iter_mut().for_each(|probes| probes.make_due(Probe::Pci));
                    self.stage = Stage::Starting;
                } else if demand.recounts != self.demand.recounts {
                    self.ports.iter_mut().for_each(PortSampler::recount);
                }
                self.demand = demand;
            }
            Notice::Reidentify => {
                self.relocate();
                self.identity_timer.make_due();
                self.ports.iter_mut().for_each(PortSampler::look_for_counters);
            }
            Notice::FileWritten => self.ports.iter_mut().for_each(PortSampler::make_link_due),
            Notice::NetdevChanged(name) => {
                let carried = self.ports.iter_mut().filter(|port| port.is_carried_by(&name));
                carried.for_each(PortSampler::note_netdev_change);
            }
        }
    }

    /// It may have been located in the middle of a rename.
    fn relocate(&mut self) {
        self.dirs = AdapterDirs::locate(self.dirs.class.clone());
    }

    fn plan(&self, port: Option<PortNumber>) -> ReadPlan {
        ReadPlan::of(&self.demand, self.device, port)
    }

    /// Returns when the next read is due.
    fn read(&mut self, report: &mut Report) -> Option<Moment> {
        if self.demand.pace.is_some() || self.stage == Stage::Starting {
            self.read_all(report);
        } else {
            self.run_probes(Cost::Helper, report);
        }
        let now = self.context.clock.now();
        if self.ports.iter().any(|port| port.is_behind) {
            return Some(now);
        }
        let of_ports = self.ports.iter().map(|port| port.probes.waiting_since());
        let waiting_since =
            self.probes.iter().map(ProbeRunner::waiting_since).chain(of_ports).max().flatten();
        if self.stage != Stage::Settled {
            self.stage =
                if waiting_since.is_some() { Stage::AwaitsHelpers } else { Stage::Settled };
            // A helper's silence must not be taken for the adapter's.
            report.push(if waiting_since.is_some() {
                AdapterNews::Answered
            } else {
                AdapterNews::Settled
            });
        }
        let poll =
            waiting_since.map(|since| now + now.since(since).clamp(HELPER_POLL[0], HELPER_POLL[1]));
        let plan = self.plan(None);
        let periods = self
            .ports
            .iter()
            .map(|port| port.link_period(plan, now))
            .chain([plan.pace.sample])
            .chain(plan.pace.bytes);
        periods.filter(|_| plan.is_paced).map(|period| now.next_beat(period)).chain(poll).min()
    }

    /// Returns when the next count is due.
    fn meter(&mut self, report: &mut Report) -> Option<Moment> {
        self.demand.metering?;
        let run = |port: &mut PortSampler| {
            let number = port.number();
            let plan = ReadPlan::of(&self.demand, self.device, Some(number));
            port.meter(self.context.clock, plan, |counts| {
                report.push(AdapterNews::Port(number, PortNews::Metered(counts)));
                report.send();
            })
        };
        self.ports.iter_mut().filter_map(run).min()
    }

    fn read_all(&mut self, report: &mut Report) {
        self.identify(report);
        self.run_probes(Cost::Files, report);
        // Opens the meters, so that the mark at a command's start costs no more than a read.
        self.meter(report);
        self.read_links_and_counters(report);
        self.look_for_other_half(report);
        for cost in [Cost::Helper, Cost::Driver, Cost::SlowDriver, Cost::Statistics] {
            self.run_probes(cost, report);
        }
    }

    fn identify(&mut self, report: &mut Report) {
        let is_awaited = self.probes.is_none() && self.device.kind.is_some();
        let period = if is_awaited { UNTIL_IDENTIFIED } else { RARE * 2 };
        if !self.identity_timer.take_if_due(self.context.clock.now(), period) {
            return;
        }
        let (selection, name) = (Arc::clone(&self.context.selection), self.name.clone());
        let read = if self.demand.is_outline { adapter::outline } else { adapter::identity };
        let identity = read(&self.dirs);
        let matches =
            self.finder.matches((self.device.id, &name), &self.dirs, identity.as_ref().ok());
        let mut identity = match identity {
            Ok(identity) => Identity { matches, ..identity },
            Err(why) if !matches.is_empty() || selection.wants(|it| it.matches_name(&name)) => {
                log::warn!("{name}: cannot be identified ({why}); retrying in {period:?}");
                self.relocate();
                return report.push(AdapterNews::Unreadable(why));
            }
            Err(_) => Identity::default(),
        };
        let dropped = match self.demand.judges_links() && self.is_of_a_selected_link(&identity) {
            true => Vec::new(),
            false => selection.narrow(&name, &mut identity),
        };
        let wholly = identity.ports.is_empty();
        if is_awaited && (wholly || !dropped.is_empty()) {
            let ports: Vec<_> = dropped.iter().map(|port| port.describe(&name)).collect();
            ports.iter().for_each(|port| log::info!("{port}: skipped: not selected"));
            report.push(AdapterNews::Unselected {
                ports,
                wholly,
                is_physical: identity.role == Role::Physical,
            });
        }
        if wholly {
            self.device.kind.take_if(|_| self.probes.is_none());
            return;
        }
        if self.device.kind.is_none() {
            // A selector names it after all: its netdev has appeared.
            report.push(AdapterNews::Found(name));
            self.stage = Stage::Starting;
        }
        let known = self.probes.as_ref().map(|probes| &probes.target);
        if known.is_none_or(|known| known.identity != identity) {
            report.push(AdapterNews::Identity(Box::new(identity.clone())));
            report.send();
        } else if known
            .is_some_and(|known| known.dirs.class.location() == self.dirs.class.location())
        {
            return;
        }
        self.adopt(identity);
    }

    /// A link and its planes are judged together, whichever of them a selector takes.
    fn is_of_a_selected_link(&self, own: &Identity) -> bool {
        let (selection, folder) = (&self.context.selection, self.dirs.device.join("infiniband"));
        let is_taken = |name: &str, device: &Identity| {
            device
                .ports
                .iter()
                .any(|port| selection.wants(|it| it.matches_port(name, device, port)))
        };
        if is_taken(&self.name, own) {
            return own.is_smi;
        }
        let is_selected = |name: &str| {
            let dirs = AdapterDirs::locate(folder.join(name));
            adapter::identity(&dirs).is_ok_and(|other| {
                (own.is_smi || other.is_smi)
                    && is_taken(
                        name,
                        &Identity { matches: self.finder.look_at(&dirs, &other), ..other },
                    )
            })
        };
        let others = folder.list().unwrap_or_default().into_iter().map(|entry| entry.name);
        others
            .filter(|name| *name != self.name && !selection.excludes(name, None))
            .any(|name| is_selected(&name))
    }

    fn classify(&mut self, identity: &Identity) {
        let selectors = &self.context.selection.selectors;
        self.device.stands_alone = matches!(identity.role, Role::Virtual(parent)
            if self.demand.pace.is_some()
                && (selectors.iter().any(|selector| selector.names(&self.name, identity))
                    || !pci::has_rdma_device(&self.context.root.dir, parent)));
        self.device.kind = Some(match identity.role {
            Role::Virtual(_) if self.device.stands_alone || !selectors.is_empty() => {
                DeviceKind::Virtual
            }
            Role::Virtual(_) => DeviceKind::UnjudgedVirtual,
            _ if identity.is_smi => DeviceKind::Smi,
            Role::Physical if !self.manages_switch => DeviceKind::Physical,
            _ => DeviceKind::SwitchManagement,
        });
    }

    fn adopt(&mut self, identity: Identity) {
        self.classify(&identity);
        let adapter = Arc::new(AdapterTarget {
            root: Arc::clone(&self.context.root),
            selection: Arc::clone(&self.context.selection),
            name: self.name.clone(),
            dirs: self.dirs.clone(),
            identity,
            nldev: self.nldev.clone(),
            may_have_other_half: false,
        });
        let mut former = std::mem::take(&mut self.ports);
        self.ports.reserve_exact(adapter.identity.ports.len());
        for info in &adapter.identity.ports {
            let target = Arc::new(PortTarget::new(Arc::clone(&adapter), info.clone()));
            let kept = former.iter().position(|port| port.number() == info.number);
            let new = || PortSampler::new(Arc::clone(&target), !self.demand.is_capture);
            let mut port = kept.map_or_else(new, |index| former.remove(index));
            port.probes.target = target;
            if info.is_ethernet() || self.demand.probes.contains(Probe::Addresses) {
                port.follow_netdev();
            }
            self.ports.push(port);
        }
        let new = || ProbeRunner::new(Arc::clone(&adapter), self.name.clone());
        self.probes.get_or_insert_with(new).target = Arc::clone(&adapter);
    }

    fn run_probes(&mut self, cost: Cost, report: &mut Report) {
        let (clock, plan) = (self.context.clock, self.plan(None));
        let Some(probes) = &mut self.probes else { return };
        let now = Conditions { clock, plan, is_ethernet: false, is_link_up: false };
        probes.run(cost, now, |value| {
            match &value {
                AdapterValue::Pci(Ok(details)) => {
                    self.pcie_rate = details.route.narrowest_link().map(PcieLink::bandwidth);
                }
                AdapterValue::Vpd(Ok(label)) if label.switch_management => {
                    self.manages_switch = true;
                    if self.device.kind == Some(DeviceKind::Physical) {
                        self.device.kind = Some(DeviceKind::SwitchManagement);
                    }
                }
                _ => {}
            }
            report.push(value.into());
            report.send();
        });
        for port in &mut self.ports {
            let (number, plan) =
                (port.number(), ReadPlan::of(&self.demand, self.device, Some(port.number())));
            port.run_probes(cost, clock, plan, |value| {
                report.push(AdapterNews::Port(number, value.into()));
                report.send();
            });
        }
    }

    /// A port that is faster than its PCIe link may have a second one, whose device is not selected.
    fn look_for_other_half(&mut self, report: &mut Report) {
        let fastest = self.ports.iter().filter_map(PortSampler::data_rate).max();
        if let Some(probes) = self.probes.as_mut().filter(|it| !it.target.may_have_other_half)
            && !self.context.selection.selectors.is_empty()
            && self.pcie_rate.is_some_and(|pcie| fastest > Some(pcie))
        {
            Arc::make_mut(&mut probes.target).may_have_other_half = true;
            probes.make_due(Probe::Pci);
            self.run_probes(Cost::Files, report);
        }
    }

    fn read_links_and_counters(&mut self, report: &mut Report) {
        let clock = self.context.clock;
        let plan =
            |port: &PortSampler| ReadPlan::of(&self.demand, self.device, Some(port.number()));
        let mut tell = |number, news: [Option<PortNews>; 2]| {
            news.into_iter().flatten().for_each(|it| report.push(AdapterNews::Port(number, it)));
            report.send();
        };
        // At first sight every link comes before any counter, so that a deadline costs no state.
        for port in self.ports.iter_mut().filter(|port| !port.has_counters_open()) {
            tell(port.number(), [port.read_link(clock, plan(port)), None]);
        }
        for port in &mut self.ports {
            let (is_first_sight, plan) = (!port.has_counters_open(), plan(port));
            // Counters are read first and told last: see `PortSampler::read_counters`.
            let counters = port.read_counters(clock, plan);
            if port.has_counters_open() {
                let link = (!is_first_sight).then(|| port.read_link(clock, plan));
                tell(port.number(), [link.flatten(), counters]);
            }
        }
    }
}
