//! The state of one node.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::adapter::Adapter;
use super::event::{Change, Event};
use super::gpu::AllGpuTraffic;
use super::held::Recalled;
use super::kernel::{KernelLog, PendingMessage};
use super::port::Port;
use super::roce::periods::Periods;
use super::signal::Signal;
use super::timeline::Timeline;
use super::walked::Walked;
use crate::model::adapter::Role;
use crate::model::address::NetdevAddress;
use crate::model::gpu::GpuSurvey;
use crate::model::ids::AdapterId;
use crate::model::scan::{Scan, Unregistered};
use crate::model::select::Selector;
use crate::model::time::Moment;
use crate::model::walk::WalkNews;
use crate::probe::update::{AdapterNews, News, Update};

/// How long a removed adapter stays on screen.
const GONE_SHOWN_FOR: Duration = Duration::from_secs(24 * 3600);
/// Only this many removed adapters are kept, since virtual functions can come and go under ever new
/// names.
const MAX_GONE_ADAPTERS: usize = 64;
/// An adapter that is quiet for this long has no answer.
pub const SILENCE_TIMEOUT: Duration = Duration::from_secs(2);
/// The reader sends the time every second, so it has stopped if it is quiet for this long.
pub const READER_SILENCE_TIMEOUT: Duration = Duration::from_secs(3);

/// A kernel message waits at most this long for a slow adapter to be identified.
const MAX_MESSAGE_WAIT: Duration = Duration::from_secs(2);

/// The ports of one device that no selector names.
#[derive(Clone)]
pub struct Unselected {
    pub device: String,
    /// Each port's description, such as "mlx5_0:1 (ib0)".
    pub ports: Vec<String>,
    pub is_physical: bool,
}

#[derive(Clone, Default)]
pub struct State {
    pub host: String,
    /// The time of the latest update.
    pub now: Moment,
    /// The scan is `None` until the node has been looked at.
    pub scan: Option<Scan>,
    /// The survey is `None` until the GPUs have been looked for.
    pub survey: Option<GpuSurvey>,
    pub gpu_traffic: AllGpuTraffic,
    pub timeline: Timeline,
    pub kernel_log: KernelLog,
    /// The fabric is `None` until a walk is asked for.
    pub walked: Option<Walked>,
    pub unselected: BTreeMap<AdapterId, Unselected>,
    /// Whether selectors leave some of the node out.
    pub is_partial: bool,
    /// The selectors that leave some of the node out, if they are known.
    pub selectors: Vec<Selector>,
    /// True if the reader has sent nothing for a while, so that all that is known is old.
    pub has_reader_stopped: bool,
    /// The longest time in which the reader sent nothing, if that was too long.
    pub longest_pause: Option<Duration>,
    /// When the node was booted, if that is known.
    pub booted: Option<Moment>,
    pub recalled: Recalled,
    /// When the user of this run last acknowledged the alerts.
    pub acknowledged_at: Option<Moment>,
    /// With selectors, this also has the cards that are read only to compare the selected ones with.
    pub whole: Option<Box<State>>,
    /// The moment from which errors are counted.
    pub baseline: Moment,
    pub(super) adapters: BTreeMap<AdapterId, Adapter>,
    /// Most nodes have no virtual function, and then none is looked for.
    pub(super) has_had_functions: bool,
    /// The adapters in the natural order of their names.
    order: Vec<AdapterId>,
    clock: (Moment, Timestamp),
    /// When an adapter was last read to its end.
    pub last_settled: Moment,
}

impl State {
    pub fn new(host: String) -> Self {
        Self { host, ..Self::default() }
    }

    /// Returns what changed, including each port's first state.
    pub fn apply(&mut self, update: Update) -> Vec<Event> {
        if let Some(whole) = &mut self.whole
            && !matches!(
                update.news,
                News::Adapter(_, AdapterNews::Unselected { is_compared: true, .. })
            )
        {
            whole.apply(update.clone());
        }
        let mut events = self.apply_news(update);
        let is_due = |first: &PendingMessage| {
            self.now.since(first.heard) >= MAX_MESSAGE_WAIT
                || self.is_settled(self.now, MAX_MESSAGE_WAIT)
        };
        if self.kernel_log.pending.first().is_some_and(is_due) {
            events.extend(self.report_pending_messages());
        }
        events
    }

    /// Returns the state that has every card that is read.
    pub fn widest(&self) -> &Self {
        self.whole.as_deref().unwrap_or(self)
    }

    /// Makes a change to this state, and to `whole` if there is one.
    pub fn change_both(&mut self, mut change: impl FnMut(&mut Self)) {
        self.whole.iter_mut().for_each(|whole| change(whole));
        change(self);
    }

    fn report_pending_messages(&mut self) -> Vec<Event> {
        let pending = std::mem::take(&mut self.kernel_log.pending).into_iter();
        let events = pending.flat_map(|PendingMessage { heard, message, is_earlier }| {
            self.events_of(message, if is_earlier { Moment::START } else { heard }, is_earlier)
        });
        let events: Vec<_> = events.collect();
        events.iter().for_each(|event| self.timeline.record(event));
        events
    }

    fn apply_walk(&mut self, at: Moment, news: WalkNews) -> Vec<Event> {
        let (time, adapter) = (self.wall_time(at), AdapterId::NONE);
        let event = |(device, port, change)| Event { at, time, adapter, device, port, change };
        let events: Vec<_> =
            self.walked.get_or_insert_default().apply(at, news).into_iter().map(event).collect();
        events.iter().for_each(|event| self.timeline.record(event));
        events
    }

    /// Goes on after a gap in a recording. It keeps the past events, and forgets the adapters and
    /// GPUs.
    fn resume_after_break(&mut self, since: Moment) -> Vec<Event> {
        let (time, change) = (self.wall_time(since), Change::Gap(self.now.since(since)));
        let (adapter, device) = (AdapterId::NONE, String::new());
        let event = Event { at: since, time, adapter, device, port: None, change };
        self.timeline.record(&event);
        // No counter is compared across the gap, so even a short one can hide a fault.
        self.longest_pause = self.longest_pause.max(Some(self.now.since(since)));
        (self.adapters, self.order, self.unselected, self.scan, self.survey) = Default::default();
        self.booted = None;
        vec![event]
    }

    fn apply_news(&mut self, Update { at, news }: Update) -> Vec<Event> {
        let before = self.now;
        let pause = Some(at.since(self.now))
            .filter(|pause| *pause > READER_SILENCE_TIMEOUT && self.scan.is_some());
        self.longest_pause = self.longest_pause.max(pause);
        (self.now, self.has_reader_stopped) = (self.now.max(at), false);
        match news {
            News::Clock(time) => self.clock = (at, time),
            News::Uptime(uptime) => self.booted = Some(at.earlier_by(uptime)),
            News::Read(..) | News::Lookup(_) => {}
            News::Tick => {
                let is_old = |since| at.since(since) > GONE_SHOWN_FOR;
                self.forget(|adapter| {
                    adapter
                        .gone_since
                        .is_some_and(|since| is_old(since) || adapter.ports.is_empty())
                });
            }
            News::Scanned(scan) => {
                self.scan = Some(scan);
                self.choose_functions(|_| true);
            }
            News::Surveyed(survey) => self.survey = Some(*survey),
            News::GpuLinks(round) => self.gpu_traffic.apply(round),
            News::KernelLog(earlier) => self.kernel_log.begin(at, earlier),
            News::Logged(messages) => self.kernel_log.extend(at, messages),
            News::Walked(news) => return self.apply_walk(at, *news),
            News::Resumed => return self.resume_after_break(before),
            News::Adapter(id, news) => return self.apply_to_adapter(id, at, news),
        }
        Vec::new()
    }

    fn apply_to_adapter(&mut self, id: AdapterId, at: Moment, news: AdapterNews) -> Vec<Event> {
        let mut changes = Vec::new();
        match &news {
            AdapterNews::Found(name) => self.insert_by_name(id, name, at),
            AdapterNews::Unselected { ports, wholly, is_physical, .. } => {
                if let Some(adapter) = self.adapters.get(&id).filter(|_| !ports.is_empty()) {
                    let (device, is_physical) = (adapter.name.clone(), *is_physical);
                    self.unselected
                        .insert(id, Unselected { device, ports: ports.clone(), is_physical });
                }
                self.forget(|adapter| *wholly && adapter.id == id);
            }
            AdapterNews::Settled(_) => self.last_settled = at,
            AdapterNews::Gone => {
                self.unselected.remove(&id);
                self.make_room_for_gone();
            }
            _ => {}
        }
        let is_identity = matches!(news, AdapterNews::Identity(_));
        let Some(adapter) = self.adapters.get_mut(&id) else { return Vec::new() };
        adapter.apply(at, news, &mut changes);
        let adapter = &self.adapters[&id];
        let event = |(port, change): (_, Change)| Event {
            at,
            time: self.wall_time(at),
            adapter: id,
            device: adapter.name.clone(),
            port,
            change,
        };
        let events: Vec<_> = changes.into_iter().map(event).collect();
        let is_news = |event: &&Event| match event.change {
            Change::State(None, _) => adapter.is_newcomer,
            ref change => !change.is_first_sight(),
        };
        events.iter().filter(is_news).for_each(|event| self.timeline.record(event));
        if is_identity {
            let is_virtual = matches!(adapter.role(), Role::Virtual(_));
            self.has_had_functions |= is_virtual;
            self.choose_functions(|other| other.id == id || !is_virtual);
            if !is_virtual && self.may_share_a_card(id) {
                self.join_hardware();
            }
        }
        events
    }

    /// Decides, for the virtual functions among `which`, whether they are judged: those that are
    /// named, and those whose parent is not here to be judged instead.
    fn choose_functions(&mut self, which: impl Fn(&Adapter) -> bool) {
        let physical = || {
            self.adapters
                .values()
                .filter(|adapter| adapter.is_physical() && !adapter.ports.is_empty())
        };
        let has_excluded = self.scan.as_ref().is_some_and(|scan| !scan.excluded.is_empty());
        let choices =
            self.adapters.values().filter(|adapter| which(adapter)).filter_map(|adapter| {
                let Role::Virtual(parent) = adapter.role() else { return None };
                let is_named = self
                    .selectors
                    .iter()
                    .any(|selector| selector.names(&adapter.name, &adapter.identity));
                // The parent may be one of those that are excluded.
                let is_parent = |other: &Adapter| has_excluded || other.stands_for(parent);
                Some((adapter.id, is_named || !physical().any(is_parent)))
            });
        for (id, is_chosen) in choices.collect::<Vec<_>>() {
            self.adapters.entry(id).and_modify(|function| function.is_chosen = is_chosen);
        }
    }

    /// Forgets one removed adapter if there are too many. Physical cards are the last to be
    /// forgotten.
    fn make_room_for_gone(&mut self) {
        let gone = || self.adapters.values().filter(|adapter| adapter.gone_since.is_some());
        if gone().count() >= MAX_GONE_ADAPTERS {
            let is_card =
                |adapter: &Adapter| adapter.is_physical() && adapter.identity.pci.is_some();
            let first = gone()
                .min_by_key(|adapter| (is_card(adapter), adapter.gone_since))
                .map(|adapter| adapter.id);
            self.forget(|adapter| Some(adapter.id) == first);
        }
    }

    /// Adds the adapter if it is new, and sorts it into `order` under this name.
    fn insert_by_name(&mut self, id: AdapterId, name: &str, at: Moment) {
        let is_newcomer = self.scan.is_some();
        self.order.retain(|&other| other != id);
        let index = (self.order)
            .partition_point(|other| natord::compare(&self.adapters[other].name, name).is_le());
        self.order.insert(index, id);
        self.adapters.entry(id).or_insert_with(|| Adapter::new(id, name, at, is_newcomer));
    }

    fn forget(&mut self, should_forget: impl Fn(&Adapter) -> bool) {
        let before = self.adapters.len();
        self.adapters.retain(|_, adapter| !should_forget(adapter));
        if self.adapters.len() != before {
            self.order.retain(|id| self.adapters.contains_key(id));
            self.join_hardware();
        }
    }

    pub fn wall_time(&self, at: Moment) -> Timestamp {
        let (then, time) = self.clock;
        let later = time.checked_add(at.since(then)).unwrap_or(time);
        later.checked_sub(then.since(at)).unwrap_or(time)
    }

    pub fn uptime(&self) -> Option<Duration> {
        self.booted.map(|booted| self.now.since(booted))
    }

    pub fn kernel_release(&self) -> Option<&String> {
        self.devices().find_map(|adapter| adapter.latest.kernel_release.as_ref().ok())
    }

    /// Returns the addresses of all the host's netdevs, if they were read.
    pub fn ip_addresses(&self) -> Option<&Vec<NetdevAddress>> {
        self.devices().find_map(|adapter| adapter.latest.ip_addresses.as_ref().ok())
    }

    /// Returns the adapters that are on the PCI bus, but have no RDMA device.
    pub fn unregistered(&self) -> std::slice::Iter<'_, Unregistered> {
        self.scan.as_ref().map(|scan| scan.unregistered.iter()).unwrap_or_default()
    }

    pub fn has_gpus(&self) -> bool {
        self.survey.as_ref().is_some_and(|survey| !survey.gpus.is_empty())
    }

    pub fn is_virtual_machine(&self) -> bool {
        self.survey.as_ref().is_some_and(|survey| survey.is_virtual_machine)
    }

    pub fn adapter(&self, id: AdapterId) -> Option<&Adapter> {
        self.adapters.get(&id)
    }

    /// Every device, also those that have no port to show.
    pub fn devices(&self) -> impl Iterator<Item = &Adapter> {
        self.order.iter().map(|id| &self.adapters[id])
    }

    pub fn device_count(&self) -> usize {
        self.order.len()
    }

    pub fn adapters(&self) -> impl Iterator<Item = &Adapter> {
        self.devices().filter(|adapter| !adapter.ports.is_empty())
    }

    pub fn ports(&self) -> impl Iterator<Item = (&Adapter, &Port)> {
        self.adapters().flat_map(|adapter| adapter.ports.iter().map(move |port| (adapter, port)))
    }

    /// Counts errors from now on. The adapters' own counters are not touched.
    pub fn zero_counters(&mut self) {
        self.baseline = self.now;
        self.gpu_traffic.zero();
        for port in self.ports_mut() {
            port.counters.zero();
            port.signals.all_mut().for_each(Signal::zero);
            port.congestion.all_mut().for_each(Periods::zero);
        }
    }

    /// Acknowledges alerts: forgets drops, old errors, earlier best rates and removed adapters.
    pub fn acknowledge(&mut self) {
        self.whole.iter_mut().for_each(|whole| whole.acknowledge());
        let now = self.now;
        self.forget_gone_until(now);
        self.adapters_mut().for_each(|adapter| adapter.forget_faults_until(now));
        self.ports_mut().for_each(|port| port.acknowledge(now));
        self.kernel_log.acknowledge();
        self.recalled =
            Recalled { is_from_file: self.recalled.is_from_file, ..Recalled::default() };
        (self.longest_pause, self.acknowledged_at) = (None, Some(now));
    }

    /// Forgets the adapters that were removed up to `end`.
    pub fn forget_gone_until(&mut self, end: Moment) {
        self.forget(|adapter| adapter.gone_since.is_some_and(|since| since <= end));
    }

    pub fn adapters_mut(&mut self) -> impl Iterator<Item = &mut Adapter> {
        self.adapters.values_mut()
    }

    fn ports_mut(&mut self) -> impl Iterator<Item = &mut Port> {
        self.adapters.values_mut().flat_map(|adapter| &mut adapter.ports)
    }
}
