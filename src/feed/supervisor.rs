//! Finds the node's adapters, follows them through hot-plug and renames, and keeps a worker on
//! each. It reads nothing that reaches a driver, so it is never stuck.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::schedule::{Clock, RARE, Recurring};
use super::worker::{Order, Worker};
use crate::model::demand::{Demand, Topics};
use crate::model::ids::{AdapterId, Guid};
use crate::model::select::Selection;
use crate::model::update::{Absence, AdapterNews, News, Scan, Update};
use crate::source::changes::{self, DirWatcher, Uevent};
use crate::source::nldev::{self, DeviceIndex};
use crate::source::node::{self, Listed};
use crate::source::pci;
use crate::source::root::Root;

const HEARTBEAT: Duration = Duration::from_secs(1);
/// In case no event tells of a change.
const RESCAN: Duration = Duration::from_secs(3);
const CLOCK_STEP_MS: u64 = 20;
const DEVICE_NODES: &str = "/dev/infiniband";

pub type Deliver = Arc<dyn Fn(&[Update]) + Send + Sync>;

pub struct Shared {
    pub root: Root,
    pub selection: Selection,
    pub clock: Clock,
    pub send: Deliver,
}

pub enum Message {
    Demand(Demand),
    Uevent(Uevent),
    Written(PathBuf),
}

/// What an adapter is known by when it returns, or under another name.
#[derive(PartialEq)]
enum Mark {
    Parent(PathBuf),
    Guid(Guid),
    Name(String),
}

struct Slot {
    mark: Mark,
    listed: Listed,
    index: Option<DeviceIndex>,
    /// `None` while the adapter is gone.
    worker: Option<Worker>,
    /// Where its files are, if writes to them can be watched.
    watched: Option<PathBuf>,
}

pub struct Supervisor {
    shared: Arc<Shared>,
    demand: Arc<Demand>,
    /// Indexed by `AdapterId`.
    slots: Vec<Slot>,
    scan: Option<Scan>,
    watcher: Option<DirWatcher>,
    bus_beat: Recurring,
    /// The wall-clock time of `Moment::START`, in milliseconds, as last told.
    epoch: Option<i64>,
    surveyor: Option<Sender<Arc<Demand>>>,
}

impl Supervisor {
    pub fn new(shared: Shared, demand: Demand) -> Self {
        let (shared, demand) = (Arc::new(shared), Arc::new(demand));
        let bus_beat = Recurring::default();
        Self {
            shared,
            demand,
            slots: Vec::new(),
            scan: None,
            watcher: None,
            bus_beat,
            epoch: None,
            surveyor: None,
        }
    }

    /// Starts the first reads. For a demand without a pace, that is all there is to do.
    pub fn start(&mut self) {
        self.tell_time();
        self.rescan();
        if self.demand.topics.contains(Topics::GPUS) {
            self.surveyor =
                Some(super::surveyor::spawn(Arc::clone(&self.shared), Arc::clone(&self.demand)));
        }
    }

    /// Never returns. `listen` runs on a thread of its own, and passes on new demands.
    pub fn run(mut self, listen: impl FnOnce(Sender<Message>) + Send + 'static) {
        let (sender, inbox) = mpsc::channel();
        let [for_demands, for_uevents] = [sender.clone(), sender.clone()];
        std::thread::spawn(move || listen(for_demands));
        if self.shared.root.is_host {
            let report = move |event| for_uevents.send(Message::Uevent(event)).is_ok();
            std::thread::spawn(move || changes::listen_for_uevents(report));
        }
        self.watcher = Some(DirWatcher::new(move |path| drop(sender.send(Message::Written(path)))));
        self.start();
        self.serve(&inbox);
    }

    fn serve(&mut self, inbox: &Receiver<Message>) {
        let clock = self.shared.clock;
        let [mut heartbeat, mut rescan]: [Recurring; 2] = Default::default();
        rescan.ring(clock.now(), RESCAN);
        loop {
            match inbox.recv_timeout(clock.now().next_beat(HEARTBEAT).since(clock.now())) {
                Ok(first) => {
                    let messages = [first].into_iter().chain(inbox.try_iter());
                    if messages.fold(false, |moved, message| self.handle(message) | moved) {
                        self.bus_beat.make_due();
                        self.rescan();
                        self.workers().for_each(|worker| worker.order(Order::Reidentify));
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            let now = clock.now();
            if heartbeat.ring(now, HEARTBEAT) {
                self.tell_time();
                for (id, slot) in (0..).map(AdapterId).zip(&self.slots) {
                    let report = |since| self.send(News::Adapter(id, AdapterNews::Silent(since)));
                    slot.worker.iter().for_each(|worker| worker.check_pulse(now, report));
                }
            }
            if rescan.ring(now, if self.workers().next().is_some() { RESCAN } else { HEARTBEAT }) {
                self.rescan();
            }
        }
    }

    /// Returns whether devices may have come or gone.
    fn handle(&mut self, message: Message) -> bool {
        match message {
            Message::Demand(demand) => {
                self.demand = Arc::new(demand);
                self.surveyor.iter().for_each(|it| drop(it.send(Arc::clone(&self.demand))));
                self.workers().for_each(|it| it.order(Order::Demand(Arc::clone(&self.demand))));
                false
            }
            Message::Uevent(Uevent::Removed(name)) => {
                self.retire(|slot| slot.listed.entry.name == name);
                true
            }
            Message::Uevent(Uevent::Other) => true,
            Message::Written(path) => {
                let owns =
                    |slot: &&Slot| slot.watched.as_ref().is_some_and(|dir| path.starts_with(dir));
                let owner = self.slots.iter().filter(owns).find_map(|slot| slot.worker.as_ref());
                owner.inspect(|worker| worker.order(Order::Hurry)).is_none()
            }
        }
    }

    fn workers(&self) -> impl Iterator<Item = &Worker> {
        self.slots.iter().filter_map(|slot| slot.worker.as_ref())
    }

    fn send(&self, news: News) {
        (self.shared.send)(&[Update::new(self.shared.clock.now(), news)]);
    }

    fn tell_time(&mut self) {
        let (now, wall) = (self.shared.clock.now(), jiff::Timestamp::now().as_millisecond());
        let epoch = wall - now.millis();
        match jiff::Timestamp::from_millisecond(wall) {
            Ok(time) if self.epoch.is_none_or(|told| told.abs_diff(epoch) > CLOCK_STEP_MS) => {
                self.epoch = Some(epoch);
                (self.shared.send)(&[Update::new(now, News::Clock(time))]);
            }
            _ => self.send(News::Tick),
        }
    }

    fn retire(&mut self, is_gone: impl Fn(&Slot) -> bool) {
        for id in 0..self.slots.len() {
            if is_gone(&self.slots[id]) && self.slots[id].worker.take().is_some() {
                self.send(News::Adapter(AdapterId(id as u32), AdapterNews::Gone));
            }
        }
    }

    fn rescan(&mut self) {
        let shared = Arc::clone(&self.shared);
        let Shared { root, selection, .. } = &*shared;
        if let Some(watcher) = &mut self.watcher {
            let nodes = root.is_host.then(|| PathBuf::from(DEVICE_NODES));
            root.class().watchable().iter().chain(&nodes).for_each(|dir| watcher.watch(dir));
        }
        let listing = node::list(root);
        let all = listing.as_deref().unwrap_or_default();
        let is_excluded = |listed: &&Listed| {
            !selection.excluded.is_empty()
                && selection.excludes(&listed.entry.name, listed.pci_address(root))
        };
        let (excluded, included): (Vec<_>, Vec<_>) = all.iter().partition(is_excluded);
        let names: Vec<_> = included.iter().map(|listed| &*listed.entry.name).collect();
        let named = self.demand.pace.is_none().then(|| selection.exact_names(&names)).flatten();
        let (wanted, passed_over): (Vec<&Listed>, Vec<&Listed>) =
            (included.iter()).partition(|listed| {
                named.as_ref().is_none_or(|named| named.contains(&&*listed.entry.name))
            });
        if self.reconcile(&wanted) {
            self.bus_beat.make_due();
        }

        let mut scan = self.scan.clone().unwrap_or_default();
        let wants_bus = self.demand.topics.contains(Topics::UNREGISTERED) && named.is_none();
        if self.bus_beat.ring(shared.clock.now(), RARE) && (wants_bus || all.is_empty()) {
            let registered: HashSet<_> = all.iter().filter_map(|it| it.pci_address(root)).collect();
            scan.unregistered = pci::unregistered(&root.dir, &registered);
            scan.unregistered.retain(|idle| {
                !selection.excludes("", Some(idle.function.address))
                    && selection.wants(|selector| selector.matches_function(&idle.function))
            });
        }
        scan.passed_over = passed_over.iter().map(|listed| listed.entry.name.clone()).collect();
        scan.excluded = excluded.iter().map(|listed| listed.entry.name.clone()).collect();
        scan.absence = included.is_empty().then(|| match &listing {
            Err(why) => Absence::ClassUnreadable(why.clone()),
            Ok(all) if !all.is_empty() => Absence::AllExcluded,
            Ok(_) if !scan.unregistered.is_empty() => Absence::DriverNotLoaded,
            Ok(_) => node::absence(root),
        });
        if self.scan.as_ref() != Some(&scan) {
            self.send(News::Scanned(scan.clone()));
            self.scan = Some(scan);
        }
    }

    /// Gives each listed device a slot and a worker. Returns whether anything changed.
    fn reconcile(&mut self, listing: &[&Listed]) -> bool {
        let root = &self.shared.root;
        let wants_netlink =
            self.demand.topics.intersects(Topics::LINK | Topics::ALL_COUNTERS | Topics::HOLDERS)
                && !self.demand.topics.contains(Topics::FILES);
        let indexes =
            match wants_netlink && root.is_host && root.dir.is_sysfs() && !listing.is_empty() {
                true => nldev::device_indexes().unwrap_or_default(),
                false => HashMap::new(),
            };
        let by_name: HashMap<_, _> = listing.iter().map(|it| (&*it.entry.name, *it)).collect();
        // A new index under an old name is a replug that no event told of.
        let is_unchanged = |slot: &Slot| {
            let name = &*slot.listed.entry.name;
            by_name.get(name) == Some(&&slot.listed)
                && slot.index.zip(indexes.get(name)).is_none_or(|(old, new)| old == *new)
        };
        let running = self.slots.iter().filter(|slot| slot.worker.is_some());
        let (kept, lost): (Vec<_>, Vec<_>) = running.partition(|slot| is_unchanged(slot));
        let kept: HashSet<_> = kept.iter().map(|slot| slot.listed.entry.name.clone()).collect();
        let changed = !lost.is_empty() || kept.len() < listing.len();

        let mut claimed = HashSet::new();
        for listed in listing.iter().filter(|listed| !kept.contains(&listed.entry.name)) {
            let (mark, index) = (self.mark(listed), indexes.get(&listed.entry.name).copied());
            let is_its_own = |(id, slot): &(usize, &Slot)| {
                slot.mark == mark
                    && !claimed.contains(id)
                    && (slot.worker.is_none() || !is_unchanged(slot))
            };
            let former = self.slots.iter().enumerate().find(is_its_own).map(|(id, _)| id);
            let slot = Slot { mark, listed: (*listed).clone(), index, worker: None, watched: None };
            claimed.insert(self.fill(former, slot));
        }
        self.retire(|slot| !is_unchanged(slot));
        changed
    }

    fn mark(&self, listed: &Listed) -> Mark {
        // A single look needs no marks, and must touch no device that it was not asked about.
        let guid = || {
            let dir = self.demand.pace.map(|_| listed.dir(&self.shared.root))?;
            dir.read("node_guid", Guid::parse).ok().filter(|guid| guid.0 != 0).map(Mark::Guid)
        };
        listed
            .parent()
            .map(Mark::Parent)
            .or_else(guid)
            .unwrap_or(Mark::Name(listed.entry.name.clone()))
    }

    /// Starts a worker in `slot`, which replaces `former` or is added. Returns its place.
    fn fill(&mut self, former: Option<usize>, mut slot: Slot) -> usize {
        let place = former.unwrap_or(self.slots.len());
        let id = AdapterId(place as u32);
        if let Some(former) = self.slots.get_mut(place) {
            let was_replugged = former.index.zip(slot.index).is_some_and(|(old, new)| old != new);
            if former.worker.take().is_some() && was_replugged {
                self.send(News::Adapter(id, AdapterNews::Gone));
            }
        }
        self.send(News::Adapter(id, AdapterNews::Found(slot.listed.entry.name.clone())));
        if let Some(watcher) = &mut self.watcher
            && !self.shared.root.dir.is_sysfs()
        {
            let ports = slot.listed.dir(&self.shared.root).join("ports");
            slot.watched = ports.watchable();
            let numbers = ports.numbered().unwrap_or_default().into_iter();
            numbers
                .filter_map(|it| ports.join(it.to_string()).watchable())
                .for_each(|it| watcher.watch(&it));
        }
        let demand = Arc::clone(&self.demand);
        match Worker::spawn(&self.shared, id, slot.listed.clone(), slot.index, demand) {
            Ok(worker) => slot.worker = Some(worker),
            Err(error) => self.send(News::Adapter(id, AdapterNews::Unreadable(error.into()))),
        }
        match self.slots.get_mut(place) {
            Some(former) => *former = slot,
            None => self.slots.push(slot),
        }
        place
    }
}
