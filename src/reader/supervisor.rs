//! The reader's main thread: scans the node, follows its events and keeps the pool going. It reads
//! nothing that reaches a driver, so it is never stuck.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::adapter::Notice;
use super::context::Context;
use super::devices::DeviceTable;
use super::finder::Finder;
use super::pool::LONGEST_HOLD_UP;
use super::scan::Scanner;
use super::schedule::Timer;
use super::walking::Walking;
use super::{gpus, kernel_log};
use crate::host::changes::{DirWatcher, KernelEvent, KernelListener};
use crate::host::system;
use crate::model::time::Moment;
use crate::probe::demand::Demand;
use crate::probe::registry::Probe;
use crate::probe::update::{News, Update};

const HEARTBEAT_PERIOD: Duration = Duration::from_secs(1);
/// The devices are listed this often, in case no event tells of a change.
const RESCAN_PERIOD: Duration = Duration::from_secs(5);
/// A jump of the wall clock is reported if it is larger than this.
const CLOCK_STEP_MS: u64 = 20;
const DEVICE_NODES: &str = "/dev/infiniband";

pub enum Message {
    Demand(Arc<Demand>),
    Kernel(KernelEvent),
    Written(PathBuf),
}

pub struct Supervisor {
    context: Arc<Context>,
    devices: DeviceTable,
    scanner: Scanner,
    finder: Arc<Finder>,
    watcher: Option<DirWatcher>,
    /// The wall-clock time of `Moment::START`, in milliseconds, as it was last sent.
    epoch: Option<i64>,
    gpu_reader: Option<Sender<Arc<Demand>>>,
    walking: Option<Walking>,
}

impl Supervisor {
    pub fn new(context: Context, demand: Demand) -> io::Result<Self> {
        let context = Arc::new(context);
        let finder = Arc::new(Finder::new(Arc::clone(&context)));
        Ok(Self {
            devices: DeviceTable::new(Arc::clone(&context), Arc::clone(&finder), Arc::new(demand))?,
            scanner: Scanner::new(Arc::clone(&context), Arc::clone(&finder)),
            context,
            finder,
            watcher: None,
            epoch: None,
            gpu_reader: None,
            walking: None,
        })
    }

    /// Reads everything once. `is_over` waits for up to the given time.
    pub fn look(&mut self, mut is_over: impl FnMut(Duration) -> bool) {
        self.start();
        let (pool, clock) = (&self.devices.pool, self.context.clock);
        let mut heartbeat = Timer::default();
        heartbeat.take_if_due(clock.now(), HEARTBEAT_PERIOD);
        let until = |wake: Option<Moment>| {
            let beat = clock.now().next_beat(HEARTBEAT_PERIOD);
            wake.map_or(beat, |wake| wake.min(beat)).since(clock.now())
        };
        while !is_over(until(pool.dispatch())) {
            pool.report_silence();
            if heartbeat.take_if_due(clock.now(), HEARTBEAT_PERIOD) {
                self.context.tell(News::Tick);
            }
        }
    }

    /// Never returns. `listen` runs on a thread of its own, and passes on new demands.
    pub fn run(&mut self, listen: impl FnOnce(Sender<Message>) + Send + 'static) {
        let (sender, inbox) = mpsc::channel();
        let [for_demands, for_kernel] = [sender.clone(), sender.clone()];
        std::thread::spawn(move || listen(for_demands));
        if self.context.root.is_host
            && let Ok(listener) = KernelListener::open()
        {
            let report = move |event| for_kernel.send(Message::Kernel(event)).is_ok();
            std::thread::spawn(move || listener.listen(report));
            self.context.hears_netdevs.store(true, Ordering::Relaxed);
        }
        self.watcher = Some(DirWatcher::new(move |path| drop(sender.send(Message::Written(path)))));
        self.start();
        self.serve(&inbox);
    }

    fn start(&mut self) {
        self.send_time();
        if self.devices.demand().judges_links() {
            let uptime = system::uptime(&self.context.root);
            uptime.into_iter().for_each(|uptime| self.context.tell(News::Uptime(uptime)));
        }
        self.finder.sought().into_iter().for_each(|news| self.context.tell(news));
        self.rescan();
        let demand = self.devices.demand();
        if demand.probes.contains(Probe::Gpus) {
            let (context, unrelated) = (Arc::clone(&self.context), self.scanner.unrelated.clone());
            self.gpu_reader = Some(gpus::spawn(context, Arc::clone(demand), unrelated));
        }
        if demand.probes.contains(Probe::KernelLog) {
            kernel_log::spawn(Arc::clone(&self.context), demand.pace.is_some());
        }
    }

    fn serve(&mut self, inbox: &Receiver<Message>) {
        let clock = self.context.clock;
        let [mut heartbeat, mut rescan]: [Timer; 2] = Default::default();
        rescan.take_if_due(clock.now(), RESCAN_PERIOD);
        loop {
            // The pool is looked at this long after each round of samples, so one wake-up does both.
            let next_heartbeat = clock.now().next_beat(HEARTBEAT_PERIOD) + LONGEST_HOLD_UP;
            let wake =
                self.devices.pool.dispatch().map_or(next_heartbeat, |due| due.min(next_heartbeat));
            match inbox.recv_timeout(wake.since(clock.now())) {
                Ok(first) => {
                    let messages = [first].into_iter().chain(inbox.try_iter());
                    if messages
                        .fold(false, |needs_rescan, message| self.handle(message) | needs_rescan)
                    {
                        self.scanner.bus_timer.make_due();
                        self.rescan();
                        self.devices.notify_all(&Notice::Reidentify);
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            let now = clock.now();
            if heartbeat.take_if_due(now, HEARTBEAT_PERIOD) {
                self.send_time();
                self.devices.pool.report_silence();
                // No event tells that a port has been given a LID.
                if self.finder.awaits_lid() {
                    self.devices.notify_all(&Notice::Reidentify);
                }
            }
            if rescan.take_if_due(
                now,
                if self.devices.is_empty() { HEARTBEAT_PERIOD } else { RESCAN_PERIOD },
            ) {
                self.rescan();
            }
        }
    }

    /// Returns whether devices may have come or gone.
    fn handle(&mut self, message: Message) -> bool {
        match message {
            Message::Demand(demand) => {
                log::info!("now wanted: {:?}", demand.probes);
                let running = self.walking.take();
                self.walking =
                    demand.walk.as_ref().map(|walk| Walking::follow(running, walk, &self.context));
                self.gpu_reader.iter().for_each(|sender| drop(sender.send(Arc::clone(&demand))));
                self.devices.set_demand(demand);
                false
            }
            Message::Kernel(KernelEvent::Removed(name)) => {
                self.devices.remove(&name);
                true
            }
            Message::Kernel(KernelEvent::Hotplug) => true,
            Message::Kernel(KernelEvent::Link(netdev)) => {
                self.devices.notify_all(&Notice::NetdevChanged(netdev.into()));
                false
            }
            Message::Written(path) => !self.devices.notify_owner_of(&path),
        }
    }

    fn send_time(&mut self) {
        let (now, wall) = (self.context.clock.now(), jiff::Timestamp::now().as_millisecond());
        let epoch = wall - now.millis();
        match jiff::Timestamp::from_millisecond(wall) {
            Ok(time) if self.epoch.is_none_or(|told| told.abs_diff(epoch) > CLOCK_STEP_MS) => {
                self.epoch = Some(epoch);
                self.context.outbox.push([Update::new(now, News::Clock(time))]);
            }
            _ => self.context.tell(News::Tick),
        }
    }

    fn rescan(&mut self) {
        let root = &self.context.root;
        if let Some(watcher) = &mut self.watcher {
            let nodes = root.is_host.then(|| PathBuf::from(DEVICE_NODES));
            root.class().watchable().iter().chain(&nodes).for_each(|dir| watcher.watch(dir));
        }
        self.scanner.scan(&mut self.devices, self.watcher.as_mut());
    }
}
