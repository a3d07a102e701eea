//! Tests the pool with jobs that hang on demand, as a sick adapter's reads do, under a clock that
//! the test moves.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use super::table::SILENT_AFTER;
use super::workers::BUSY_WINDOW_WHILE_COMPUTING;
use super::{Job, JobId, LONGEST_HOLD_UP, Report, WorkerPool};
use crate::model::ids::AdapterId;
use crate::model::time::Moment;
use crate::probe::update::{AdapterNews, News, PortNews, Update};
use crate::reader::clock::Clock;
use crate::reader::outbox::Outbox;

/// A job that reports `Found`, waits until its gate is dropped, and reports `Settled`.
struct Gated(Receiver<()>);

impl Job for Gated {
    type Notice = ();

    fn round(&mut self, _: Vec<()>, report: &mut Report) -> Option<Moment> {
        report.push(AdapterNews::Found(String::new()));
        report.send();
        let _ = self.0.recv();
        report.push(AdapterNews::Settled(0));
        None
    }
}

/// A job that waits twice at its gate. In between, it reports so much that the updates are sent at
/// once.
struct Flooding(Receiver<()>);

impl Job for Flooding {
    type Notice = ();

    fn round(&mut self, _: Vec<()>, report: &mut Report) -> Option<Moment> {
        let _ = self.0.recv();
        (0..100).for_each(|_| report.push(AdapterNews::Answered));
        report.send();
        let _ = self.0.recv();
        None
    }
}

/// A job that reports its link in two rounds, and waits at its gate before the second ends.
struct Changing(Receiver<()>, u8);

impl Job for Changing {
    type Notice = ();

    fn round(&mut self, _: Vec<()>, report: &mut Report) -> Option<Moment> {
        report.send_of_port(1, [PortNews::Link(Box::default())]);
        self.1 += 1;
        if self.1 == 2 {
            let _ = self.0.recv();
        }
        (self.1 < 2).then_some(Moment::START)
    }
}

struct Rig {
    clock: Clock,
    pool: WorkerPool<Gated>,
    inbox: Receiver<Update>,
    told: Vec<String>,
}

impl Rig {
    fn new(most_threads: usize) -> Self {
        let ((sender, inbox), clock) = (mpsc::channel(), Clock::manual());
        let outbox = Outbox::new(move |updates| {
            updates.iter().for_each(|update| drop(sender.send(update.clone())))
        });
        let pool = WorkerPool::start(clock, outbox.into(), most_threads).unwrap();
        Self { clock, pool, inbox, told: Vec::new() }
    }

    fn add(&self, adapter: u32) -> (JobId, Sender<()>) {
        let (gate, gated) = mpsc::channel();
        (self.pool.add(AdapterId(adapter), Gated(gated)), gate)
    }

    /// Lets the threads run, and moves the clock by `step` for as long as that takes.
    fn until(&mut self, step: Duration, holds: impl Fn(&Self) -> bool) {
        let start = Instant::now();
        while !holds(self) {
            assert!(start.elapsed().as_secs() < 60, "{:?}", self.told);
            self.clock.advance(step);
            self.pool.dispatch();
            std::thread::yield_now();
            self.told.extend(self.inbox.try_iter().map(|update| {
                let News::Adapter(id, news) = update.news else { panic!("{update:?}") };
                format!("{} {}", id.0, format!("{news:?}").split('(').next().unwrap())
            }));
        }
    }

    fn has_told(&self, wanted: &str) -> bool {
        self.told.iter().any(|told| told == wanted)
    }

    fn until_told(&mut self, wanted: &str) {
        self.until(Duration::ZERO, |rig| rig.has_told(wanted));
    }

    fn look_after(&mut self, time: Duration) {
        self.clock.advance(time);
        self.pool.dispatch();
        self.pool.report_silence();
    }
}

#[test]
fn many_stuck_jobs_hold_up_no_other_and_their_threads_end_afterwards() {
    let mut rig = Rig::new(64);
    let gates: Vec<_> = (0..20).map(|adapter| rig.add(adapter)).collect();
    drop(rig.add(20));
    rig.until_told("0 Found");
    assert_eq!(rig.pool.threads(), 1);
    rig.until(LONGEST_HOLD_UP, |rig| rig.has_told("20 Settled") && rig.has_told("19 Found"));
    drop(gates);
    (0..20).for_each(|adapter| rig.until_told(&format!("{adapter} Settled")));
    rig.until(Duration::ZERO, |rig| rig.pool.threads() == 1);
}

#[test]
fn a_job_that_computes_is_given_longer_than_one_that_sleeps_but_not_for_ever() {
    for (cpu, time_given) in
        [(Duration::ZERO, LONGEST_HOLD_UP), (LONGEST_HOLD_UP, BUSY_WINDOW_WHILE_COMPUTING)]
    {
        let mut rig = Rig::new(64);
        let _gates = [rig.add(0), rig.add(1)];
        rig.until_told("0 Found");
        while rig.pool.threads() == 1 {
            rig.clock.spend(LONGEST_HOLD_UP, cpu);
            rig.pool.dispatch();
        }
        assert_eq!(rig.clock.now(), Moment::START + time_given);
    }
}

#[test]
fn a_send_that_is_blocked_is_no_reason_for_more_threads() {
    let (clock, (sent, sends)) = (Clock::manual(), mpsc::channel());
    // The other process takes long to make room.
    let outbox = Outbox::new(move |_| {
        clock.advance(4 * LONGEST_HOLD_UP);
        let _ = sent.send(());
    });
    let pool = WorkerPool::start(clock, outbox.into(), 64).unwrap();
    let (gate, gated) = mpsc::channel();
    pool.add(AdapterId(0), Flooding(gated));
    pool.add(AdapterId(1), Flooding(mpsc::channel().1));
    gate.send(()).unwrap();
    sends.recv().unwrap();
    pool.dispatch();
    assert_eq!(pool.threads(), 1);
    drop(gate);
}

#[test]
fn a_links_change_is_sent_before_its_round_ends_and_its_first_state_is_not() {
    let (sent, sends) = mpsc::channel();
    let outbox = Outbox::new(move |updates| _ = sent.send(updates.len()));
    let pool = WorkerPool::start(Clock::manual(), outbox.into(), 1).unwrap();
    let (_gate, gated) = mpsc::channel();
    pool.add(AdapterId(0), Changing(gated, 0));
    assert_eq!(sends.recv_timeout(Duration::from_secs(60)), Ok(2));
}

#[test]
fn silence_is_told_once_and_so_is_its_end() {
    let mut rig = Rig::new(64);
    let stuck = rig.add(0);
    rig.until_told("0 Found");
    rig.look_after(SILENT_AFTER);
    rig.look_after(SILENT_AFTER);
    drop(stuck);
    rig.until_told("0 Answered");
    assert_eq!(rig.told, ["0 Found", "0 Silent", "0 Settled", "0 Answered"]);
}

#[test]
fn a_read_that_is_only_slow_is_no_silence() {
    let mut rig = Rig::new(64);
    let slow = rig.add(0);
    rig.until_told("0 Found");
    rig.look_after(SILENT_AFTER - LONGEST_HOLD_UP);
    drop(slow);
    rig.until_told("0 Settled");
    assert_eq!(rig.told, ["0 Found", "0 Settled"]);
}

#[test]
fn a_removed_job_tells_nothing_when_its_read_returns() {
    let mut rig = Rig::new(1);
    let (job, gate) = rig.add(0);
    rig.until_told("0 Found");
    rig.pool.remove(job);
    drop((gate, rig.add(1)));
    rig.until_told("1 Settled");
    assert!(!rig.has_told("0 Settled"), "{:?}", rig.told);
}

#[test]
fn a_job_that_is_left_without_a_thread_says_so_and_runs_later() {
    let mut rig = Rig::new(1);
    let stuck = rig.add(0);
    drop(rig.add(1));
    rig.until_told("0 Found");
    rig.look_after(SILENT_AFTER);
    rig.until_told("1 Unreadable");
    assert!(!rig.has_told("0 Unreadable"));
    drop(stuck);
    rig.until_told("1 Settled");
}
