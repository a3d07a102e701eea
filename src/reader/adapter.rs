//! Samples one adapter, with at most one read of the driver in flight.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::context::Context;
use super::finder::Finder;
use super::identifier::Identifier;
use super::plan::{Device, ReadPlan};
use super::pool::{Job, Report};
use super::port::PortSampler;
use super::probes::{Conditions, ProbeRunner};
use crate::host::nldev::{DeviceIndex, Nldev};
use crate::host::node::ListedDevice;
use crate::model::adapter::Identity;
use crate::model::ids::{AdapterId, PortNumber};
use crate::model::pcie::PcieLink;
use crate::model::rate::Bandwidth;
use crate::model::time::{DAY, Moment};
use crate::probe::demand::{Demand, Extent};
use crate::probe::registry::{AdapterValue, Probe};
use crate::probe::spec::{Cost, DeviceKind};
use crate::probe::target::{AdapterTarget, PortTarget};
use crate::probe::update::{AdapterNews, PortNews};

/// The longest time between two whole rounds. Only the links are read more often.
const WHOLE_ROUND_PERIOD: Duration = Duration::from_secs(1);
/// Two readings that are closer than this say little about the traffic.
const SHORTEST_RATE_SPAN: Duration = Duration::from_millis(500);
/// The pause between checks for a helper's answer grows with the wait, within these bounds.
const SHORTEST_HELPER_POLL: Duration = Duration::from_millis(2);
const LONGEST_HELPER_POLL: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub enum Notice {
    Demand(Arc<Demand>),
    /// The adapter's netdevs or its name may have changed.
    Reidentify,
    /// One of the adapter's files was written.
    FileWritten,
    /// This netdev has changed. It may belong to any adapter of the node.
    NetdevChanged(Arc<str>),
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Starting,
    /// Everything has been read once, but some helpers have not answered yet.
    AwaitsHelpers,
    Settled,
}

pub struct AdapterSampler {
    context: Arc<Context>,
    identifier: Identifier,
    device: Device,
    nldev: Option<Arc<Nldev>>,
    demand: Arc<Demand>,
    /// The adapter's own probes, or `None` until it has been identified.
    probes: Option<ProbeRunner<AdapterTarget>>,
    ports: Vec<PortSampler>,
    stage: Stage,
    /// True if the card's VPD marks it as an NVSwitch management function.
    manages_switch: bool,
    /// The bandwidth of the narrowest PCIe link on the adapter's route.
    pcie_rate: Option<Bandwidth>,
    first_round: Option<Moment>,
    /// The time when anything other than a traffic meter is next due.
    next_read: Option<Moment>,
    /// Until this time only the links are read, unless one of them has news.
    next_whole_round: Moment,
}

impl Job for AdapterSampler {
    type Notice = Notice;

    fn round(&mut self, notices: Vec<Notice>, report: &mut Report) -> Option<Moment> {
        let has_notices = !notices.is_empty();
        notices.into_iter().for_each(|notice| self.handle(notice));
        let next_count = self.meter(report);
        let is_early = self.next_read.is_some_and(|next| self.context.clock.now() < next);
        if has_notices || next_count.is_none() || !is_early {
            self.next_read = self.read(report);
        }
        let if_open = self.demand.is_open.then(|| self.context.clock.now() + DAY);
        // A job that has no next round ends, and could not take the next demand.
        self.next_read.into_iter().chain(next_count).min().or(if_open)
    }
}

impl AdapterSampler {
    /// Creates the sampler without any driver call.
    pub fn new(
        (context, finder): (Arc<Context>, Arc<Finder>),
        id: AdapterId,
        listed: &ListedDevice,
        index: Option<DeviceIndex>,
        demand: Arc<Demand>,
    ) -> Self {
        Self {
            device: Device {
                id,
                kind: Some(DeviceKind::Physical),
                stands_alone: false,
                is_new: true,
                is_peer: false,
            },
            identifier: Identifier::new((Arc::clone(&context), finder), id, listed),
            nldev: Nldev::open(&context.root, &listed.entry.name, index).map(Arc::new),
            context,
            demand,
            probes: None,
            ports: Vec::new(),
            stage: Stage::Starting,
            manages_switch: false,
            pcie_rate: None,
            first_round: None,
            next_read: None,
            next_whole_round: Moment::START,
        }
    }

    fn handle(&mut self, notice: Notice) {
        self.next_whole_round = Moment::START;
        match notice {
            Notice::Demand(demand) => {
                if demand.renewal != self.demand.renewal {
                    self.renew(&demand);
                }
                self.demand = demand;
            }
            Notice::Reidentify => {
                self.identifier.start_afresh();
                self.ports.iter_mut().for_each(PortSampler::look_for_counters);
            }
            Notice::FileWritten => self.ports.iter_mut().for_each(PortSampler::make_link_due),
            Notice::NetdevChanged(name) => {
                let now = self.context.clock.now();
                self.ports.iter_mut().for_each(|port| port.note_netdev_change(&name, now));
            }
        }
    }

    fn renew(&mut self, demand: &Demand) {
        // `stat` holds back its command's exit code until this reading is done.
        let is_urgent = demand.metering.is_some();
        if demand.renewal.extent != Extent::Nothing {
            self.ports.iter_mut().for_each(|port| port.renew(demand.renewal, is_urgent));
            self.probes.iter_mut().for_each(|probes| probes.renew(demand.renewal));
        }
        for port in &mut self.ports {
            port.probes.read_again(demand.extras_of(self.device.id, Some(port.number())));
        }
        self.stage = Stage::Starting;
    }

    fn plan(&self, port: Option<PortNumber>) -> ReadPlan {
        ReadPlan::of(&self.demand, self.device, port)
    }

    /// Returns when the next read is due.
    fn read(&mut self, report: &mut Report) -> Option<Moment> {
        let began = self.context.clock.now();
        if began < self.next_whole_round && !self.read_links(|_| true, report) {
            return self.next_beat(self.context.clock.now());
        }
        if self.demand.pace.is_some() || self.stage == Stage::Starting {
            self.read_all(report);
        } else {
            self.run_probes(Cost::Helper, report);
        }
        let now = self.context.clock.now();
        self.device.is_new &=
            began.since(*self.first_round.get_or_insert(began)) < SHORTEST_RATE_SPAN;
        self.next_whole_round = Moment::START;
        if self.ports.iter().any(|port| port.is_behind) {
            return Some(now);
        }
        let wanted = self.plan(None).probes;
        let of_ports = self.ports.iter().filter_map(|port| port.probes.waiting_since(wanted));
        let own = self.probes.as_ref().and_then(|probes| probes.waiting_since(wanted));
        let waiting_since = of_ports.chain(own).max();
        if self.stage != Stage::Settled {
            // A helper's silence must not be taken for the adapter's.
            let (stage, news) = match waiting_since {
                Some(_) => (Stage::AwaitsHelpers, AdapterNews::Answered),
                None => (Stage::Settled, AdapterNews::Settled(self.demand.renewal.number)),
            };
            self.stage = stage;
            report.push(news);
        }
        let poll = waiting_since
            .map(|since| now + now.since(since).clamp(SHORTEST_HELPER_POLL, LONGEST_HELPER_POLL));
        let ReadPlan { pace, is_paced, .. } = self.plan(None);
        if is_paced && poll.is_none() {
            let beats = pace.bytes.into_iter().chain([pace.sample, WHOLE_ROUND_PERIOD]);
            let turns =
                self.ports.iter().map(|port| port.next_statistics).filter(|turn| *turn > began);
            let due = beats.map(|period| began.next_beat(period)).chain(turns);
            self.next_whole_round = due.min().unwrap_or(began);
        }
        self.next_beat(now).into_iter().chain(poll).min()
    }

    /// Returns when the links or the samples are next due, whichever is sooner.
    fn next_beat(&self, now: Moment) -> Option<Moment> {
        let plan = Some(self.plan(None)).filter(|plan| plan.is_paced)?;
        let links = self.ports.iter().map(|port| port.link_period(plan, now));
        links
            .chain([plan.pace.sample])
            .chain(plan.pace.bytes)
            .map(|period| now.next_beat(period))
            .min()
    }

    /// Returns when the next count is due.
    fn meter(&mut self, report: &mut Report) -> Option<Moment> {
        self.demand.metering?;
        let run = |port: &mut PortSampler| {
            let number = port.number();
            let plan = ReadPlan::of(&self.demand, self.device, Some(number));
            port.meter(plan, |counts| {
                report.send_of_port(number, [PortNews::Metered(counts)]);
            })
        };
        self.ports.iter_mut().filter_map(run).min()
    }

    fn read_all(&mut self, report: &mut Report) {
        self.identify(report);
        self.run_probes(Cost::Files, report);
        // This opens the meters, so that the mark at a command's start costs no more than a read.
        self.meter(report);
        self.read_links_and_counters(report);
        self.look_for_other_half(report);
        for cost in [Cost::Helper, Cost::Driver, Cost::SlowDriver, Cost::Statistics] {
            self.run_probes(cost, report);
        }
    }

    fn identify(&mut self, report: &mut Report) {
        let is_awaited = self.probes.is_none() && self.device.kind.is_some();
        let Some(identity) = self.identifier.read(&self.demand, is_awaited, report) else { return };
        if identity.ports.is_empty() {
            self.device.kind.take_if(|_| self.probes.is_none());
            return;
        }
        let Identifier { name, dirs, .. } = &self.identifier;
        if self.device.kind.is_none() || self.device.is_peer && !self.identifier.is_peer {
            // A selector names the device after all, because its netdev has appeared.
            report.push(AdapterNews::Found(name.clone()));
            (self.stage, self.probes, self.ports) = (Stage::Starting, None, Vec::new());
        }
        let known = self.probes.as_ref().map(|probes| &probes.target);
        if known.is_none_or(|known| known.identity != identity) {
            report.push(AdapterNews::Identity(Box::new(identity.clone())));
            report.send();
        } else if known.is_some_and(|known| known.dirs.class.location() == dirs.class.location()) {
            return;
        }
        self.set_identity(identity);
    }

    fn set_identity(&mut self, identity: Identity) {
        self.device = self.identifier.classify(&identity, &self.demand, self.manages_switch);
        let adapter = Arc::new(AdapterTarget {
            root: Arc::clone(&self.context.root),
            selection: Arc::clone(&self.context.selection),
            name: self.identifier.name.clone(),
            dirs: self.identifier.dirs.clone(),
            identity,
            nldev: self.nldev.clone(),
            may_have_other_half: false,
            first_pci_details: OnceLock::new(),
        });
        let mut former = std::mem::take(&mut self.ports);
        for info in &adapter.identity.ports {
            let target = Arc::new(PortTarget::new(Arc::clone(&adapter), info.clone()));
            let kept = former.iter().position(|port| port.number() == info.number);
            let new = || {
                PortSampler::new(
                    Arc::clone(&self.context),
                    Arc::clone(&target),
                    !self.demand.is_capture,
                )
            };
            let mut port = kept.map_or_else(new, |index| former.remove(index));
            port.probes.target = target;
            if info.is_ethernet() || self.demand.probes.contains(Probe::Addresses) {
                port.follow_netdev();
            }
            self.ports.push(port);
        }
        let new = || ProbeRunner::new(Arc::clone(&adapter), adapter.name.clone());
        self.probes.get_or_insert_with(new).target = Arc::clone(&adapter);
    }

    fn run_probes(&mut self, cost: Cost, report: &mut Report) {
        let (clock, plan) = (self.context.clock, self.plan(None));
        let Some(probes) = &mut self.probes else { return };
        let conditions =
            Conditions { clock, plan, is_ethernet: false, is_link_up: false, is_active: false };
        probes.run(cost, conditions, |value| {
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
            port.run_probes(cost, plan, |value| report.send_of_port(number, [value.into()]));
        }
    }

    /// A port that is faster than its PCIe link may have a second one, whose device is not selected.
    fn look_for_other_half(&mut self, report: &mut Report) {
        let fastest = self.ports.iter().filter_map(PortSampler::data_rate).max();
        if let Some(probes) =
            self.probes.as_mut().filter(|probes| !probes.target.may_have_other_half)
            && !self.context.selection.selectors.is_empty()
            && self.pcie_rate.is_some_and(|pcie| fastest > Some(pcie))
        {
            Arc::make_mut(&mut probes.target).may_have_other_half = true;
            probes.make_due(Probe::Pci);
            self.run_probes(Cost::Files, report);
        }
    }

    /// Returns whether any link had news.
    fn read_links(&mut self, is_wanted: fn(&PortSampler) -> bool, report: &mut Report) -> bool {
        let mut has_news = false;
        for port in self.ports.iter_mut().filter(|port| is_wanted(port)) {
            let plan = ReadPlan::of(&self.demand, self.device, Some(port.number()));
            let news = port.read_link(plan);
            has_news |= news.is_some();
            report.send_of_port(port.number(), news);
        }
        has_news
    }

    fn read_links_and_counters(&mut self, report: &mut Report) {
        // In the first round every link is read before any counter, so that the states are known
        // even if time runs out.
        self.read_links(|port| !port.has_counters_open(), report);
        for port in &mut self.ports {
            let plan = ReadPlan::of(&self.demand, self.device, Some(port.number()));
            let is_first_round = !port.has_counters_open();
            // Counters are read before the link, and sent after it: see
            // `PortSampler::read_counters`.
            let counters = port.read_counters(plan);
            if port.has_counters_open() {
                let link = (!is_first_round).then(|| port.read_link(plan));
                report.send_of_port(port.number(), link.flatten().into_iter().chain(counters));
            }
        }
    }
}
