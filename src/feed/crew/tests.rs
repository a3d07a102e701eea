//! Jobs that hang on demand, as a sick adapter's reads do.

use std::sync::mpsc::{self, Receiver, Sender};

use super::*;

/// Says that it is there, waits until its gate is dropped, and says that it is done.
struct Gated(Receiver<()>);

impl Job for Gated {
    type Order = ();

    fn round(&mut self, _: Vec<()>, report: &mut Report) -> Option<Moment> {
        report.push(AdapterNews::Found(String::new()));
        report.checkpoint();
        let _ = self.0.recv();
        report.push(AdapterNews::Settled);
        None
    }
}

struct Rig {
    crew: Crew<Gated>,
    inbox: Receiver<Update>,
    told: Vec<String>,
}

impl Rig {
    fn new(most_threads: usize) -> Self {
        let (sender, inbox) = mpsc::channel();
        let outbox = Outbox::new(move |updates| {
            updates.iter().for_each(|update| drop(sender.send(update.clone())))
        });
        Self {
            crew: Crew::start(Clock::start(), outbox.into(), most_threads).unwrap(),
            inbox,
            told: Vec::new(),
        }
    }

    fn add(&self, adapter: u32) -> (Ticket, Sender<()>) {
        let (gate, gated) = mpsc::channel();
        (self.crew.add(AdapterId(adapter), Gated(gated)), gate)
    }

    fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        while !holds(self) {
            assert!(self.crew.0.clock.now().millis() < 40_000, "{:?}", self.told);
            self.crew.report_silence();
            self.crew.tend();
            std::thread::sleep(PATIENCE);
            self.told.extend(self.inbox.try_iter().map(|update| {
                let News::Adapter(id, news) = update.news else { panic!("{update:?}") };
                format!("{} {}", id.0, format!("{news:?}").split('(').next().unwrap())
            }));
        }
    }

    fn until_told(&mut self, wanted: &str) {
        self.until(|rig| rig.told.iter().any(|told| told == wanted));
    }
}

#[test]
fn many_stuck_jobs_hold_up_no_other_and_their_threads_end_afterwards() {
    let mut rig = Rig::new(64);
    let gates: Vec<_> = (0..20).map(|adapter| rig.add(adapter)).collect();
    drop(rig.add(20));
    rig.until_told("20 Settled");
    rig.until_told("19 Found");
    drop(gates);
    rig.until(|rig| rig.told.iter().filter(|told| told.ends_with("Settled")).count() == 21);
    rig.until(|rig| rig.crew.0.board().threads == 1);
}

#[test]
fn silence_is_told_once_and_so_is_its_end() {
    let mut rig = Rig::new(64);
    let stuck = rig.add(0);
    rig.until_told("0 Silent");
    rig.crew.report_silence();
    drop(stuck);
    rig.until_told("0 Answered");
    assert_eq!(rig.told, ["0 Found", "0 Silent", "0 Settled", "0 Answered"]);
}

#[test]
fn a_removed_job_tells_nothing_when_its_read_returns() {
    let mut rig = Rig::new(64);
    let (ticket, gate) = rig.add(0);
    rig.until_told("0 Found");
    rig.crew.remove(ticket);
    drop(gate);
    rig.until(|rig| rig.crew.0.board().has_idle_thread);
    drop(rig.add(1));
    rig.until_told("1 Settled");
    assert!(!rig.told.contains(&"0 Settled".to_owned()), "{:?}", rig.told);
}

#[test]
fn a_job_that_is_left_without_a_thread_says_so_and_runs_later() {
    let mut rig = Rig::new(1);
    let stuck = rig.add(0);
    drop(rig.add(1));
    rig.until_told("1 Unreadable");
    assert!(!rig.told.contains(&"0 Unreadable".to_owned()));
    drop(stuck);
    rig.until_told("1 Settled");
}
