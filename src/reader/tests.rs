//! Tests what is read when, under a clock that the test moves. The periods are those of
//! docs/architecture.md.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use itertools::Itertools;

use super::adapter::{AdapterSampler, Notice};
use super::clock::Clock;
use super::context::Context;
use super::finder::Finder;
use super::outbox::Outbox;
use super::plan::{Device, ReadPlan};
use super::pool::{Job, Report};
use super::probes::{Conditions, ProbeRunner};
use super::process::Reader;
use crate::host::node;
use crate::host::root::Root;
use crate::host::tree::Dir;
use crate::host::tree::memory::{MemoryTree, Node};
use crate::model::ids::AdapterId;
use crate::model::reading::{Missing, Reading};
use crate::model::select::Selection;
use crate::model::time::{Moment, Pace};
use crate::probe::demand::Demand;
use crate::probe::registry::{Probe, Probes, Target};
use crate::probe::spec::{Cost, DeviceKind, HELPER_TIMEOUT};

const SECOND: Duration = Duration::from_secs(1);
const DEVICE: &str = "sys/class/infiniband/mlx5_0";
const FILES: [(&str, &str); 10] = [
    ("ports/1/link_layer", "InfiniBand"),
    ("ports/1/state", "4: ACTIVE"),
    ("ports/1/phys_state", "5: LinkUp"),
    ("ports/1/rate", "400 Gb/sec (4X NDR)"),
    ("ports/1/sm_sl", "0"),
    ("ports/1/counters/port_rcv_data", "0"),
    ("ports/1/counters/port_rcv_packets", "0"),
    ("ports/1/counters/port_xmit_wait", "0"),
    ("ports/1/counters/link_downed", "0"),
    ("device/hwmon/hwmon0/temp1_input", "50000"),
];

fn root_of(tree: MemoryTree) -> Root {
    Root { dir: Dir::in_memory(tree), is_host: false, ..Root::host() }
}

/// One adapter, and when each of its files was read.
struct Rig {
    context: Arc<Context>,
    clock: Clock,
    sampler: AdapterSampler,
    reads: Arc<Mutex<Vec<(&'static str, Moment)>>>,
    state: Arc<Mutex<&'static str>>,
}

impl Rig {
    fn new(demand: Demand) -> Self {
        Self::on(MemoryTree::default(), demand)
    }

    fn on(mut tree: MemoryTree, demand: Demand) -> Self {
        let clock = Clock::manual();
        let (reads, state) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new("4: ACTIVE")));
        for (path, text) in FILES {
            let (reads, state) = (Arc::clone(&reads), Arc::clone(&state));
            let read = move || {
                reads.lock().unwrap().push((path, clock.now()));
                (if path.ends_with("/state") { *state.lock().unwrap() } else { text }).into()
            };
            tree.insert(format!("{DEVICE}/{path}"), Node::Generated(Box::new(read)));
        }
        let (root, outbox) = (root_of(tree), Arc::new(Outbox::new(|_| {})));
        let listed = node::list(&root).unwrap().remove(0);
        let context = Arc::new(Context::new(root, Selection::default(), clock, outbox));
        let shared = (Arc::clone(&context), Arc::new(Finder::new(Arc::clone(&context))));
        let sampler = AdapterSampler::new(shared, AdapterId(0), &listed, None, demand.into());
        Self { context, clock, sampler, reads, state }
    }

    fn monitoring(probes: Probes) -> Self {
        Self::new(Demand::paced(probes, Pace::monitoring(SECOND)))
    }

    /// Runs each round when the sampler asks for it. Returns whether it asks for more.
    fn run_until(&mut self, seconds: u64, mut notices: Vec<Notice>) -> bool {
        while self.clock.now() < Moment::START + Duration::from_secs(seconds) {
            let mut report = Report::new(self.clock, AdapterId(0), &|updates| updates.clear());
            let Some(next) = self.sampler.round(std::mem::take(&mut notices), &mut report) else {
                return false;
            };
            self.clock.advance(next.since(self.clock.now()));
        }
        true
    }

    fn seconds_of(&self, file: &str) -> Vec<i64> {
        let reads = self.reads.lock().unwrap();
        let of_file = reads.iter().filter(|(path, _)| path.ends_with(&format!("/{file}")));
        of_file.map(|(_, at)| at.millis() / 1000).collect()
    }
}

#[test]
fn each_probe_keeps_its_own_cadence_and_what_is_not_wanted_is_not_read() {
    let mut rig = Rig::monitoring(Probe::Link | Probe::Traffic | Probe::Errors | Probe::Sensors);
    rig.run_until(40, Vec::new());
    assert_eq!(rig.seconds_of("port_rcv_data"), (0..40).collect_vec());
    assert_eq!(rig.seconds_of("port_rcv_packets"), [0, 30]);
    assert_eq!(rig.seconds_of("link_downed"), [0, 9, 18, 27, 36]);
    assert_eq!(rig.seconds_of("temp1_input"), [0, 18, 36]);
    // The state is read every 400 ms, and after the four later counts of link downs. Two of those
    // reads coincide.
    assert_eq!(rig.seconds_of("state").len(), 100 + 2);
    assert!(rig.seconds_of("sm_sl").is_empty() && rig.seconds_of("port_xmit_wait").is_empty());
}

#[test]
fn between_samples_an_active_port_costs_one_query_and_any_other_port_two() {
    let mut rig = Rig::monitoring(Probe::Link.into());
    rig.run_until(4, Vec::new());
    assert_eq!(rig.seconds_of("state").len(), 10);
    // Each of these is the first query of its second.
    assert_eq!(rig.seconds_of("phys_state"), [0, 1, 2, 3]);
    *rig.state.lock().unwrap() = "1: DOWN";
    rig.run_until(6, Vec::new());
    let since_the_fall =
        |file| rig.seconds_of(file).into_iter().filter(|second| *second >= 4).count();
    assert_eq!(since_the_fall("phys_state"), since_the_fall("state"));
}

/// Returns a rig whose port has an IPoIB netdev, of whose changes the kernel tells.
fn with_netdev(operstate: &str, pace: Pace) -> Rig {
    let mut tree = MemoryTree::default();
    tree.insert(format!("{DEVICE}/device/net/ib0/operstate"), Node::File(operstate.into()));
    let rig = Rig::on(tree, Demand::paced(Probe::Link | Probe::Addresses, pace));
    rig.context.hears_netdevs.store(true, Ordering::Relaxed);
    rig
}

#[test]
fn a_link_is_polled_little_only_while_its_netdev_would_tell_of_a_drop() {
    let queries_in_9_s = |mut rig: Rig| {
        rig.run_until(9, Vec::new());
        rig.seconds_of("state").len()
    };
    let unheard = with_netdev("up", Pace::on_screen(SECOND));
    unheard.context.hears_netdevs.store(false, Ordering::Relaxed);
    assert_eq!(queries_in_9_s(unheard), 42);
    assert_eq!(queries_in_9_s(with_netdev("up", Pace::on_screen(SECOND))), 5);
    assert_eq!(queries_in_9_s(with_netdev("down", Pace::on_screen(SECOND))), 42);
    assert_eq!(queries_in_9_s(with_netdev("up", Pace::cabling(SECOND))), 90);
}

#[test]
fn links_are_polled_while_the_kernel_may_hold_back_news_after_another_netdevs_change() {
    let mut rig = with_netdev("up", Pace::on_screen(SECOND));
    rig.run_until(3, Vec::new());
    rig.run_until(9, vec![Notice::NetdevChanged("eth7".into())]);
    // One query comes with the news, and then one at each multiple of 215 ms until 4.2 s.
    assert_eq!(rig.seconds_of("state"), [0, 2, 3, 3, 3, 3, 3, 3, 4, 6, 8]);
}

#[test]
fn a_new_demand_is_met_at_once_and_a_change_of_the_link_reads_the_tables_again() {
    let mut rig = Rig::monitoring(Probe::Link.into());
    rig.run_until(4, Vec::new());
    let demand = Demand::for_recording(SECOND);
    rig.run_until(7, vec![Notice::Demand(demand.into())]);
    *rig.state.lock().unwrap() = "2: INIT";
    rig.run_until(9, Vec::new());
    assert_eq!(rig.seconds_of("sm_sl"), [4, 7]);
    assert_eq!(rig.seconds_of("port_xmit_wait"), [4, 5, 6, 7, 8]);
}

#[test]
fn a_folded_function_is_asked_for_its_rate_once_a_minute_and_at_once_when_it_is_shown() {
    let mut tree = MemoryTree::default();
    let uevent = Node::File(b"PCI_SLOT_NAME=0000:11:00.1".to_vec());
    tree.insert(format!("{DEVICE}/device/uevent"), uevent);
    tree.insert(format!("{DEVICE}/device/physfn"), Node::Link("../0000:11:00.0".into()));
    tree.insert("sys/bus/pci/devices/0000:11:00.0/infiniband/mlx5_9/fw_ver", Node::File(vec![]));
    let shown =
        Demand::paced(Probe::Link | Probe::Traffic | Probe::AllCounters, Pace::monitoring(SECOND));
    let mut rig = Rig::on(tree, Demand { shown_functions: Some(Vec::new()), ..shown.clone() });
    rig.run_until(70, Vec::new());
    rig.run_until(71, vec![Notice::Demand(shown.into())]);
    assert_eq!(
        rig.seconds_of("state").into_iter().dedup().collect_vec(),
        [0, 10, 20, 30, 40, 50, 60, 70]
    );
    assert_eq!(rig.seconds_of("port_rcv_data"), [0, 1, 10, 20, 30, 40, 50, 60, 70]);
    assert_eq!(rig.seconds_of("rate"), [0, 60, 70]);
    assert_eq!(rig.seconds_of("link_downed"), [70]);
}

#[test]
fn a_single_look_reads_each_file_once_and_ends() {
    let mut rig = Rig::new(Demand::once(Probe::Link | Probe::AllCounters | Probe::Sensors));
    assert!(!rig.run_until(60, Vec::new()));
    for file in ["state", "rate", "port_xmit_wait", "link_downed", "temp1_input"] {
        assert_eq!(rig.seconds_of(file), [0], "{file}");
    }
}

/// A target whose probes wait for an answer that the test sends.
struct Scripted {
    answers: Mutex<Receiver<Reading<u32>>>,
}

impl Target for Scripted {
    type Value = Reading<u32>;
    const PROBES: &[Probe] = &[Probe::Neighbor, Probe::Totals, Probe::ToolSignal];

    fn read(&self, _: Probe) -> Option<Self::Value> {
        self.answers.lock().unwrap().recv().ok()
    }

    fn failed(_: Probe, why: Missing) -> Option<Self::Value> {
        Some(Err(why))
    }

    fn missing(value: &Self::Value) -> Option<&Missing> {
        value.as_ref().err()
    }

    fn failed_part(_: &Self::Value) -> Option<&Missing> {
        None
    }
}

struct Bench {
    runner: ProbeRunner<Scripted>,
    now: Conditions,
    cost: Cost,
    answer: Sender<Reading<u32>>,
}

impl Bench {
    fn new(probe: Probe) -> Self {
        let (answer, answers) = mpsc::channel();
        let device = Device {
            is_peer: false,
            id: AdapterId(0),
            kind: Some(DeviceKind::Physical),
            stands_alone: false,
            is_new: false,
        };
        let plan =
            ReadPlan::of(&Demand::paced(probe.into(), Pace::monitoring(SECOND)), device, None);
        let now = Conditions {
            clock: Clock::manual(),
            plan,
            is_ethernet: false,
            is_link_up: true,
            is_active: true,
        };
        let runner =
            ProbeRunner::new(Arc::new(Scripted { answers: answers.into() }), String::new());
        Self { runner, now, cost: probe.spec().cost, answer }
    }

    fn after(&mut self, time: Duration) -> Option<Reading<u32>> {
        let mut told = None;
        self.now.clock.advance(time);
        self.runner.run(self.cost, self.now, |value| told = Some(value));
        told
    }

    fn next_value(&mut self) -> Reading<u32> {
        loop {
            match self.after(Duration::ZERO) {
                Some(value) => return value,
                None => std::thread::yield_now(),
            }
        }
    }
}

#[test]
fn a_helper_that_hangs_has_no_answer_once_and_is_still_heard_when_it_returns() {
    let mut bench = Bench::new(Probe::Neighbor);
    assert_eq!((bench.after(SECOND), bench.after(HELPER_TIMEOUT - SECOND)), (None, None));
    assert!(bench.runner.waiting_since(Probes::all()).is_some());
    assert_eq!(bench.after(SECOND), Some(Err(Missing::Because("no answer in 4 s".into()))));
    assert_eq!((bench.after(SECOND * 60), bench.runner.waiting_since(Probes::all())), (None, None));
    bench.answer.send(Ok(7)).unwrap();
    assert_eq!(bench.next_value(), Ok(7));
}

#[test]
fn an_answer_from_before_the_link_went_down_is_dropped() {
    let mut bench = Bench::new(Probe::Neighbor);
    bench.after(SECOND);
    bench.runner.note_link_step(false);
    [1, 2].into_iter().for_each(|far_end| bench.answer.send(Ok(far_end)).unwrap());
    assert_eq!(bench.next_value(), Ok(2));
}

#[test]
fn unasked_the_link_tool_runs_once_for_a_stuck_link_and_once_after_it_comes_up() {
    let mut bench = Bench::new(Probe::ToolSignal);
    let mut runs_in = |seconds: u32, is_up: fn(u32) -> bool| {
        let starts = |&second: &u32| {
            bench.runner.note_cables(bench.now.clock.now(), is_up(second));
            bench.after(SECOND);
            let is_running = bench.runner.waiting_since(Probes::all()).is_some();
            is_running && bench.answer.send(Ok(1)).is_ok() && bench.next_value().is_ok()
        };
        (1..=seconds).filter(starts).collect_vec()
    };
    assert_eq!(runs_in(100, |_| true), [0; 0]);
    assert_eq!(runs_in(100, |_| false), [5]);
    assert_eq!(runs_in(100, |_| true), [20]);
    assert_eq!(runs_in(100, |second| second % 4 == 0), [0; 0]);
}

#[test]
fn a_failing_probe_is_left_alone_for_longer_and_longer() {
    let mut bench = Bench::new(Probe::Totals);
    let answers = [vec![Err(Missing::Failed(libc::EIO)); 3], vec![Ok(1); 3]].concat();
    answers.into_iter().for_each(|answer| bench.answer.send(answer).unwrap());
    let tries = (0..17).filter(|_| bench.after(SECOND).is_some()).collect_vec();
    assert_eq!(tries, [0, 2, 6, 14, 15, 16]);
}

#[test]
fn a_panic_in_any_thread_of_the_reader_reaches_the_user() {
    let mut tree = MemoryTree::default();
    let broken = Node::Generated(Box::new(|| panic!("the\x1b[2Jcause")));
    tree.insert(format!("{DEVICE}/ports/1/state"), broken);
    let demand = Demand::once(Probe::Link.into());
    let reader = Reader::spawn(root_of(tree), Default::default(), demand, None).unwrap();
    let mut updates = reader.updates().unwrap();
    let ended = (0..30).find_map(|_| updates.next(Some(SECOND)).err()).unwrap().to_string();
    assert!(
        ended.contains("panicked at src/reader/tests.rs") && ended.contains("cause"),
        "{ended}"
    );
    assert!(!ended.contains('\x1b'));
}
