//! Runs a whole walk on a simulated fabric, by a clock that only the walk moves.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::demo::cluster::{OWN_HOST, adapter};
use crate::demo::load::{self, Load};
use crate::demo::wire::{Changing, Simulator};
use crate::fabric::rules::Survey;
use crate::fabric::walk::{Client, run};
use crate::host::mad::{self, Query};
use crate::host::wire::Wire;
use crate::model::fabric::{End, Fabric};
use crate::model::port_errors::PortErrors;
use crate::model::port_traffic::PortTraffic;
use crate::model::time::Moment;
use crate::model::walk::{Attention, Goal, Walk, WalkNews};
use crate::rules::Criteria;
use crate::state::walked::Walked;

/// An unanswered query takes this long, as on a real port.
const TIMEOUT: Duration = Duration::from_millis(400);

type Change = (f64, Box<dyn FnOnce(&mut Fabric) + Send>);

#[derive(Default)]
struct Record {
    elapsed: Duration,
    sent: Vec<(f64, Query)>,
}

pub struct Scenario {
    pub fabric: Fabric,
    changes: Vec<Change>,
    loads: HashMap<End, Load>,
    /// Each counter rises by this much in a second, between two times.
    rises: Vec<(End, usize, f64, [f64; 2])>,
    record: Arc<Mutex<Record>>,
}

pub struct Outcome {
    pub walked: Walked,
    pub events: Vec<(f64, String)>,
    pub sent: Vec<(f64, Query)>,
}

impl Scenario {
    pub fn of(fabric: Fabric) -> Self {
        let (changes, loads, rises, record) = Default::default();
        Self { fabric, changes, loads, rises, record }
    }

    pub fn at(mut self, second: f64, change: impl FnOnce(&mut Fabric) + Send + 'static) -> Self {
        self.changes.push((second, Box::new(change)));
        self
    }

    pub fn load(mut self, ends: impl IntoIterator<Item = End>, gbps: f64, lost_gbps: f64) -> Self {
        self.loads.extend(ends.into_iter().map(|end| (end, Load { gbps, lost_gbps })));
        self
    }

    pub fn rise(mut self, end: End, counter: usize, per_second: f64, times: [f64; 2]) -> Self {
        self.rises.push((end, counter, per_second, times));
        self
    }

    /// Runs `fabric --for`.
    pub fn period(self, seconds: u64) -> Outcome {
        let period = Duration::from_secs(seconds);
        let mut outcome = self.run(Goal::Period(period), Attention::default(), f64::MAX);
        outcome.walked.period = Some(period);
        outcome
    }

    pub fn once(self) -> Outcome {
        self.run(Goal::Errors, Attention::default(), f64::MAX)
    }

    pub fn run(self, goal: Goal, attention: Attention, until: f64) -> Outcome {
        let record = Arc::clone(&self.record);
        let simulator = Simulator::new(self, adapter(OWN_HOST, 0));
        let wire = TimedWire { simulator, record: Arc::clone(&record), start: Instant::now() };
        let outcome = Outcome { walked: Walked::default(), events: Vec::new(), sent: Vec::new() };
        let mut screen = Screen { outcome, record, attention, until };
        let most_per_second = Walk::USUAL_PER_SECOND;
        let walk = Walk { device: String::new(), port: 1, most_per_second, goal, attention };
        run(&walk, Ok(Box::new(wire)), &mut screen);
        let sent = std::mem::take(&mut screen.record.lock().unwrap().sent);
        Outcome { sent, ..screen.outcome }
    }
}

fn seconds(record: &Mutex<Record>) -> f64 {
    record.lock().unwrap().elapsed.as_secs_f64()
}

impl Changing for Scenario {
    fn now(&mut self) -> &Fabric {
        let now = seconds(&self.record);
        let due = self.changes.extract_if(.., |(second, _)| *second <= now);
        due.for_each(|(_, change)| change(&mut self.fabric));
        &self.fabric
    }

    fn counters(&mut self, end: End) -> (PortErrors, PortTraffic) {
        let (now, ends) = (seconds(&self.record), [end, self.fabric.far_end(end).unwrap_or(end)]);
        let loads = ends.map(|end| (end, self.loads.get(&end).copied().unwrap_or_default()));
        let (mut errors, traffic) = load::counters(loads, now);
        for &(_, counter, per_second, [from, to]) in self.rises.iter().filter(|rise| rise.0 == end)
        {
            errors.0[counter] += (per_second * (now.clamp(from, to) - from)) as u64;
        }
        (errors, traffic)
    }
}

struct TimedWire {
    simulator: Simulator<Scenario>,
    record: Arc<Mutex<Record>>,
    start: Instant,
}

impl Wire for TimedWire {
    fn send(&mut self, query: &Query) -> io::Result<()> {
        let now = seconds(&self.record);
        self.record.lock().unwrap().sent.push((now, query.clone()));
        self.simulator.send(query)
    }

    fn receive(&mut self) -> io::Result<Option<Vec<u8>>> {
        let packet = self.simulator.receive()?;
        if !packet.as_deref().is_some_and(mad::is_reply) {
            self.pause(TIMEOUT);
        }
        Ok(packet)
    }

    fn now(&self) -> Instant {
        self.start + self.record.lock().unwrap().elapsed
    }

    fn pause(&mut self, time: Duration) {
        self.record.lock().unwrap().elapsed += time;
    }
}

struct Screen {
    outcome: Outcome,
    record: Arc<Mutex<Record>>,
    attention: Attention,
    until: f64,
}

impl Client for Screen {
    fn tell(&mut self, news: WalkNews) {
        let now = seconds(&self.record);
        if now < self.until {
            let changes = self.outcome.walked.apply(Moment::from_millis((now * 1e3) as i64), news);
            let events =
                changes.into_iter().map(|(name, _, change)| (now, format!("{name}: {change}")));
            self.outcome.events.extend(events);
        }
    }

    fn attention(&mut self) -> Option<Attention> {
        (seconds(&self.record) < self.until).then_some(self.attention)
    }
}

impl Outcome {
    pub fn survey(&self) -> Survey {
        Survey::of(&self.walked, &Criteria::default())
    }

    /// Returns each finding as "warning id: message".
    pub fn findings(&self) -> Vec<String> {
        let all = self.survey().verdict.findings.all;
        all.iter().map(|one| format!("{} {}: {}", one.severity, one.id, one.message)).collect()
    }

    /// Asserts that there is one finding for each text, and that it starts with that text.
    #[track_caller]
    pub fn finds<const N: usize>(&self, starts: [&str; N]) {
        let findings = self.findings();
        let is_same = findings.iter().zip(starts).all(|(found, start)| found.starts_with(start));
        assert!(findings.len() == N && is_same, "{findings:#?}");
    }
}
