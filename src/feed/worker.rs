//! One adapter's thread. It has one read in flight, and a read that hangs holds up nobody else.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::port::{Context, PortSampler};
use super::schedule::{RARE, Recurring, SLOW};
use super::supervisor::Shared;
use super::tally::Interest;
use crate::model::adapter::{Identity, Role};
use crate::model::demand::{Demand, Pace, Topics};
use crate::model::ids::{AdapterId, PortNumber};
use crate::model::reading::Missing;
use crate::model::time::Moment;
use crate::model::update::{AdapterNews, News, PortNews, Update};
use crate::source::adapter::{self, AdapterDirs};
use crate::source::nldev::{DeviceIndex, Nldev};
use crate::source::node::Listed;
use crate::source::pci;

const STACK_BYTES: usize = 256 << 10;
/// A read that takes longer has "no answer".
const SILENT_AFTER: Duration = Duration::from_millis(1500);
/// For virtual functions that are folded away.
/// A thousand workers that woke at once would keep the screen's thread from the CPU.
const WORKERS_PER_TURN: u32 = 16;
const TURN: Duration = Duration::from_millis(4);
const GLANCE: Duration = Duration::from_secs(10);
/// Listing costs a firmware command per queue pair, so the more there are, the rarer it is.
const LISTING_PAUSE: Duration = Duration::from_secs(2);
const QUEUE_PAIRS_PER_PAUSE: u64 = 200;

pub enum Order {
    Demand(Arc<Demand>),
    /// Its netdevs or its name may have changed.
    Reidentify,
    /// One of its files was written.
    Hurry,
}

/// Shared with the supervisor, which speaks for a worker that is stuck.
#[derive(Default)]
struct Pulse {
    busy_since: Option<Moment>,
    is_reported_silent: bool,
    is_retired: bool,
}

fn lock(pulse: &Mutex<Pulse>) -> MutexGuard<'_, Pulse> {
    pulse.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Dropping it retires the thread. It is never joined: it may be stuck in the kernel.
pub struct Worker {
    orders: Sender<Order>,
    pulse: Arc<Mutex<Pulse>>,
}

impl Worker {
    pub fn spawn(
        shared: &Arc<Shared>,
        id: AdapterId,
        listed: Listed,
        index: Option<DeviceIndex>,
        demand: Arc<Demand>,
    ) -> std::io::Result<Self> {
        let (orders, inbox) = mpsc::channel();
        let worker = Self { orders, pulse: Arc::default() };
        let (shared, pulse) = (Arc::clone(shared), Arc::clone(&worker.pulse));
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let dirs = AdapterDirs::locate(listed.dir(&shared.root));
            let nldev = index.and_then(Nldev::open);
            let outbox = Outbox { shared, pulse, id, updates: Vec::new() };
            Sampler::new(outbox, listed.entry.name, dirs, nldev, demand).run(&inbox);
        })?;
        Ok(worker)
    }

    pub fn order(&self, order: Order) {
        // After a single look, the worker has ended.
        let _ = self.orders.send(order);
    }

    /// Calls `report` with the start of the read that is stuck, once for each.
    pub fn check_pulse(&self, now: Moment, report: impl FnOnce(Moment)) {
        let mut pulse = lock(&self.pulse);
        if let Some(since) = pulse.busy_since.filter(|&since| now.since(since) >= SILENT_AFTER)
            && !std::mem::replace(&mut pulse.is_reported_silent, true)
        {
            report(since);
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        lock(&self.pulse).is_retired = true;
    }
}

struct Outbox {
    shared: Arc<Shared>,
    pulse: Arc<Mutex<Pulse>>,
    id: AdapterId,
    updates: Vec<Update>,
}

impl Outbox {
    fn push(&mut self, news: AdapterNews) {
        self.updates.push(Update::new(self.shared.clock.now(), News::Adapter(self.id, news)));
    }

    fn push_port(&mut self, port: PortNumber, news: Option<PortNews>) {
        news.into_iter().for_each(|news| self.push(AdapterNews::Port(port, news)));
    }

    /// Sends what has been read, then notes whether more reading follows.
    fn flush(&mut self, is_busy: bool) {
        let pulse = Arc::clone(&self.pulse);
        let mut pulse = lock(&pulse);
        if std::mem::take(&mut pulse.is_reported_silent) {
            self.push(AdapterNews::Answered);
        }
        // Sent under the lock, so that nothing follows the news that the adapter is gone.
        if !self.updates.is_empty() && !pulse.is_retired {
            (self.shared.send)(&self.updates);
        }
        self.updates.clear();
        pulse.busy_since = is_busy.then(|| self.shared.clock.now());
    }
}

struct Sampler {
    outbox: Outbox,
    name: String,
    dirs: AdapterDirs,
    nldev: Option<Nldev>,
    demand: Arc<Demand>,
    identity: Option<Identity>,
    ports: Vec<PortSampler>,
    is_unselected: bool,
    is_management: bool,
    has_settled: bool,
    has_read_vpd: bool,
    identity_beat: Recurring,
    pci_beat: Recurring,
    sensors_beat: Recurring,
    totals_beat: Recurring,
    holders_beat: Recurring,
}

impl Sampler {
    fn new(
        outbox: Outbox,
        name: String,
        dirs: AdapterDirs,
        nldev: Option<Nldev>,
        demand: Arc<Demand>,
    ) -> Self {
        let [identity_beat, pci_beat, sensors_beat, totals_beat, holders_beat] = Default::default();
        Self {
            outbox,
            name,
            dirs,
            nldev,
            demand,
            identity: None,
            ports: Vec::new(),
            is_unselected: false,
            is_management: false,
            has_settled: false,
            has_read_vpd: false,
            identity_beat,
            pci_beat,
            sensors_beat,
            totals_beat,
            holders_beat,
        }
    }

    fn run(mut self, inbox: &Receiver<Order>) {
        let clock = self.outbox.shared.clock;
        loop {
            self.outbox.flush(true);
            self.identify();
            self.read_ports();
            self.read_slow_things();
            self.read_usage();
            if !std::mem::replace(&mut self.has_settled, true) {
                self.outbox.push(AdapterNews::Settled);
            }
            self.outbox.flush(false);
            if self.demand.pace.is_none() {
                return;
            }
            let (now, pace) = (clock.now(), self.interest(None).pace);
            let wake = now.next_beat(pace.link).min(now.next_beat(pace.sample));
            let turn = TURN * (self.outbox.id.0 / WORKERS_PER_TURN);
            let lag = Duration::from_micros((turn.as_micros() % pace.link.as_micros()) as u64);
            match inbox.recv_timeout(wake.since(now) + lag) {
                Ok(order) => {
                    [order].into_iter().chain(inbox.try_iter()).for_each(|it| self.obey(it))
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Demand(demand) => self.demand = demand,
            Order::Reidentify => {
                self.identity_beat.make_due();
                self.ports.iter_mut().for_each(PortSampler::look_for_counters);
            }
            Order::Hurry => self.ports.iter_mut().for_each(PortSampler::hurry),
        }
    }

    /// What is wanted of one port or, for `None`, of the adapter.
    fn interest(&self, port: Option<PortNumber>) -> Interest {
        let Demand { mut topics, pace, focus, ref shown_functions } = *self.demand;
        let id = self.outbox.id;
        let focus = focus.filter(|it| it.adapter == id && (port.is_none() || port == it.port));
        let mut pace = pace.unwrap_or(Pace::monitoring(Pace::DEFAULT_INTERVAL));
        let role = self.identity.as_ref().map(|identity| identity.role);
        if self.is_unselected {
            pace = Pace::monitoring(RARE);
        } else if let Some(Role::Virtual(_)) = role {
            // The cable, its errors, the label and the slot are the physical function's.
            topics -= Topics::ERRORS | Topics::NEIGHBOR | Topics::SENSORS;
            if self.demand.pace.is_some() {
                topics -= Topics::VPD;
            }
            let is_shown = shown_functions.as_ref().is_none_or(|shown| shown.contains(&id));
            let period = pace.sample.max(if is_shown { Pace::DEFAULT_INTERVAL } else { GLANCE });
            pace = Pace { sample: period, link: period, cabling: false, ..pace };
            if !is_shown {
                topics &= Topics::LINK | Topics::ADDRESSES | Topics::HOLDERS;
            }
        }
        topics |= focus.map_or(Topics::empty(), |focus| focus.topics);
        if self.is_management || role == Some(Role::SwitchManagement) {
            // Their firmware logs an error for each counter read.
            topics -= Topics::TRAFFIC | Topics::ERRORS | Topics::ALL_COUNTERS | Topics::NEIGHBOR;
        }
        Interest { topics, pace, is_focused: focus.is_some() }
    }

    fn identify(&mut self) {
        let shared = Arc::clone(&self.outbox.shared);
        // A device may be listed a moment before its ports are.
        let period = if self.identity.is_none() && !self.is_unselected {
            Duration::from_secs(1)
        } else {
            RARE * 2
        };
        if !self.identity_beat.ring(shared.clock.now(), period) {
            return;
        }
        let mut identity = match adapter::identity(&self.dirs) {
            Ok(identity) => identity,
            Err(why) if shared.selection.wants(|selector| selector.matches_name(&self.name)) => {
                // It may have been located in the middle of a rename.
                self.dirs = AdapterDirs::locate(self.dirs.class.clone());
                self.outbox.push(AdapterNews::Unreadable(why));
                return;
            }
            Err(_) => Identity::default(),
        };
        let dropped = shared.selection.narrow(&self.name, &mut identity);
        let wholly = identity.ports.is_empty();
        if self.identity.is_none() && !self.is_unselected && (wholly || !dropped.is_empty()) {
            let ports = dropped.iter().map(|port| port.describe(&self.name)).collect();
            self.outbox.push(AdapterNews::Unselected { ports, wholly });
        }
        if wholly {
            self.is_unselected = self.identity.is_none();
            return;
        }
        if std::mem::take(&mut self.is_unselected) {
            // A selector names it after all: its netdev has appeared.
            self.outbox.push(AdapterNews::Found(self.name.clone()));
            self.has_settled = false;
        }
        if self.identity.as_ref() != Some(&identity) {
            self.adopt(identity);
        }
    }

    fn adopt(&mut self, identity: Identity) {
        let mut former = std::mem::take(&mut self.ports);
        for info in &identity.ports {
            let kept = former.iter().position(|port| port.info.number == info.number);
            let new = || PortSampler::new(&self.dirs, info.clone());
            let mut port = kept.map_or_else(new, |index| former.remove(index));
            port.info = info.clone();
            if info.is_ethernet() || self.demand.topics.contains(Topics::ADDRESSES) {
                port.follow_netdev(&self.dirs);
            }
            self.ports.push(port);
        }
        self.outbox.push(AdapterNews::Identity(Box::new(identity.clone())));
        self.identity = Some(identity);
        self.outbox.flush(true);
    }

    /// Calls `read` for each port, with what that port's reads need.
    fn each_port(&mut self, read: impl Fn(&mut PortSampler, &Context, &mut Outbox)) {
        let shared = Arc::clone(&self.outbox.shared);
        for index in 0..self.ports.len() {
            let context = Context {
                clock: shared.clock,
                device: &self.name,
                nldev: self.nldev.as_ref(),
                services: &*shared.root.services,
                interest: self.interest(Some(self.ports[index].info.number)),
            };
            read(&mut self.ports[index], &context, &mut self.outbox);
        }
    }

    fn read_ports(&mut self) {
        self.each_port(|port, context, outbox| {
            let number = port.info.number;
            if port.has_counters_open() {
                // Counters are read first and told last: see `PortSampler::read_counters`.
                let counters = port.read_counters(context);
                outbox.push_port(number, port.read_link(context));
                outbox.push_port(number, counters);
            } else {
                outbox.push_port(number, port.read_link(context));
                outbox.flush(true);
                outbox.push_port(number, port.read_counters(context));
            }
            outbox.flush(true);
        });
    }

    fn read_usage(&mut self) {
        let (shared, Interest { topics, pace, .. }) =
            (Arc::clone(&self.outbox.shared), self.interest(None));
        let (now, services, nldev) =
            (shared.clock.now(), &shared.root.services, self.nldev.as_ref());
        let is_listed = topics.contains(Topics::HOLDERS);
        if !is_listed {
            self.holders_beat.make_due();
        }
        let is_wanted = self.identity.is_some() && (is_listed || topics.contains(Topics::TOTALS));
        if !is_wanted || !self.totals_beat.ring(now, if is_listed { pace.sample } else { SLOW }) {
            return;
        }
        let totals = services.totals(&self.name, nldev).ok();
        self.outbox.push(AdapterNews::Totals(totals));
        let queue_pairs = totals.map_or(0, |totals| totals.queue_pairs);
        let period = LISTING_PAUSE * (1 + queue_pairs / QUEUE_PAIRS_PER_PAUSE).min(60) as u32;
        if is_listed && self.holders_beat.ring(now, period) {
            self.outbox.push(AdapterNews::Holders(services.holders(&self.name, nldev)));
        }
    }

    /// Slowest last, so that a deadline costs the least.
    fn read_slow_things(&mut self) {
        if self.identity.is_none() {
            return;
        }
        let (now, Interest { topics, pace, .. }) =
            (self.outbox.shared.clock.now(), self.interest(None));
        if topics.contains(Topics::RAW) {
            let ports = self.ports.iter().map(|port| port.info.number);
            self.outbox.push(AdapterNews::Raw(adapter::raw(&self.dirs, ports)));
        }
        if let Some(function) = &self.dirs.pci
            && topics.contains(Topics::PCI)
            && self.pci_beat.ring(now, pace.pcie)
        {
            self.outbox.push(AdapterNews::Pci(Box::new(pci::details(function))));
        }
        if topics.contains(Topics::SENSORS) && self.sensors_beat.ring(now, SLOW * 2) {
            self.outbox.push(AdapterNews::Sensors(adapter::sensors(&self.dirs)));
        }
        for read in [PortSampler::ask_neighbor, PortSampler::read_tables, PortSampler::read_module]
        {
            self.each_port(|port, context, outbox| {
                outbox.push_port(port.info.number, read(port, context));
                outbox.flush(true);
            });
        }
        if topics.contains(Topics::VPD) && !std::mem::replace(&mut self.has_read_vpd, true) {
            let vpd = self.dirs.pci.as_ref().map_or(Err(Missing::Unsupported), pci::vpd);
            self.is_management = vpd.as_ref().is_ok_and(|vpd| vpd.switch_management);
            self.outbox.push(AdapterNews::Vpd(vpd));
        }
    }
}
