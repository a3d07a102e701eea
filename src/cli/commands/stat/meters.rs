//! Takes the reader through a command's start and end, and gathers what it tells meanwhile.
//!
//! Every wait here is short and bounded, so that no adapter or GPU holds the command up.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::analysis::findings::{Criteria, needed_probes, probes_over_time};
use crate::analysis::verdict::window::Window;
use crate::analysis::verdict::{Hints, Verdict};
use crate::cli::output::note;
use crate::cli::session::Session;
use crate::model::congestion::BETWEEN_READS;
use crate::model::metering::{Metering, Phase, Unit, fresh_after};
use crate::model::time::{Moment, Pace};
use crate::probe::demand::Demand;
use crate::probe::registry::{Probe, Probes};
use crate::probe::update::{AdapterNews, News, PortNews, Update};
use crate::report::trace::Trace;
use crate::state::State;
use crate::state::metered::MeteredPorts;
use crate::state::part::PortKey;

/// For an adapter that says nothing.
const PATIENCE: Duration = Duration::from_secs(1);
/// For adapters that answer slowly, and for NVML to load.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const CHECK_EVERY: Duration = Duration::from_millis(20);
const JUDGE_EVERY: Duration = Duration::from_secs(1);
/// The kernel keeps hardware counters for 10 ms, so a look that soon would see the first again.
const BETWEEN_LOOKS: Duration = Duration::from_millis(25);

/// What is asked of the reader in each phase.
#[derive(Clone)]
pub struct Demands {
    pub probes: Probes,
    pub interval: Duration,
    /// In microseconds. It is shared with the thread that marks the end.
    pub seen_cache: Arc<AtomicU64>,
}

impl Demands {
    pub fn during(&self, phase: Phase) -> Demand {
        let own = Probe::Traffic | Probe::TransmitWait | Probe::Gpus | Probe::GpuLinks;
        let probes = needed_probes() | probes_over_time() | own | self.probes;
        let pace = Pace { statistics: BETWEEN_READS, ..Pace::monitoring(Pace::DEFAULT_INTERVAL) };
        let pace = if probes.contains(Probe::ToolSignal) { pace.watching_signals() } else { pace };
        let seen_cache = Duration::from_micros(self.seen_cache.load(Ordering::Relaxed));
        Demand {
            metering: Some(Metering { interval: self.interval, phase, seen_cache }),
            ..Demand::paced(probes | Probe::AllCounters.only_if(phase == Phase::Before), pace)
        }
    }

    /// Every counter once more, to be set against the first look.
    fn last_look(&self) -> Demand {
        let after = self.during(Phase::After);
        Demand { probes: after.probes | Probe::AllCounters, recounts: 1, ..after }
    }
}

pub struct Meters {
    pub session: Session,
    pub ports: MeteredPorts,
    pub trace: Option<Trace>,
    demands: Demands,
    criteria: Criteria,
    window: Window,
    judged_at: Moment,
    /// How many adapters have answered the last look.
    settled: usize,
    is_reader_gone: bool,
}

impl Meters {
    pub fn new(session: Session, demands: Demands, criteria: Criteria) -> Self {
        let (trace, window, judged_at, settled, is_reader_gone) = Default::default();
        let ports = MeteredPorts::new(demands.interval);
        Self {
            session,
            ports,
            trace,
            demands,
            criteria,
            window,
            judged_at,
            settled,
            is_reader_gone,
        }
    }

    pub fn look_first(&mut self) {
        self.wait(LONGEST_WAIT, |Self { session, .. }| {
            let state = &session.state;
            state.is_settled(session.now(), PATIENCE) && state.gpu_traffic.is_read
        });
        let now = self.session.now();
        self.session.state.give_up(now, PATIENCE);
        // The reader's own stamps are to the millisecond.
        let (now, time) = (self.session.now(), jiff::Timestamp::now());
        self.session.state.apply(Update { at: now, news: News::Clock(time) });
    }

    pub fn mark_start(&mut self) {
        self.session.reader.demand(&self.demands.during(Phase::Running));
        let awaits_gpus = self.session.state.gpu_traffic.is_read;
        let has_gpus = |it: &Self| it.session.state.gpu_traffic.phase == Some(Phase::Running);
        self.wait(PATIENCE, |it| it.are_all_at(Phase::Running) && (!awaits_gpus || has_gpus(it)));
        self.session.state.gpu_traffic.marked_start = has_gpus(self);
    }

    /// The demand for `Phase::After` has gone out already.
    pub fn mark_end(&mut self, started: Moment) {
        let cache = self.ports.longest_cache();
        self.wait(fresh_after(cache).min(LONGEST_WAIT) + PATIENCE, |it| {
            let gpus = &it.session.state.gpu_traffic;
            it.are_all_at(Phase::After) && (!gpus.marked_start || gpus.phase == Some(Phase::After))
        });
        std::thread::sleep((started + BETWEEN_LOOKS).since(self.session.now()));
        self.settled = 0;
        self.session.reader.demand(&self.demands.last_look());
        let has_ended =
            |key: &PortKey| self.ports.ports.get(key).is_some_and(|it| it.phase == Phase::After);
        let answering = self.session.state.adapters().filter(|it| it.gone_since.is_none());
        let answering =
            answering.filter(|it| it.ports.iter().any(|port| has_ended(&(it.id, port.number()))));
        let answering = answering.count();
        self.wait(LONGEST_WAIT, |it| it.settled >= answering);
        self.session.reader.stop();
        let (state, trace) = (&self.session.state, &mut self.trace);
        self.ports.finish(&mut |key, unit, way, span| {
            trace
                .iter_mut()
                .zip(unit)
                .for_each(|(it, unit)| it.traffic(state, key, unit, way, span));
        });
    }

    pub fn verdict(&mut self) -> Verdict {
        let (state, criteria) = (&self.session.state, &self.criteria);
        let findings = std::mem::take(&mut self.window).close(state, criteria);
        Verdict::of(state, criteria, findings, Hints::without_for("the command ended too soon"))
    }

    /// Of the ports that are metered and not known to be stuck.
    fn are_all_at(&self, phase: Phase) -> bool {
        let answering = self.session.state.ports().filter(|(it, _)| {
            it.gone_since.is_none() && it.silent_since.is_none() && !it.identity.is_smi
        });
        let mut metered = answering.filter(|(_, port)| port.counters.read_at.is_some());
        metered.all(|(adapter, port)| {
            self.ports.ports.get(&(adapter.id, port.number())).is_some_and(|it| it.phase >= phase)
        })
    }

    fn wait(&mut self, longest: Duration, is_done: impl Fn(&Self) -> bool) {
        let end = self.session.now() + longest;
        while !is_done(self) && !self.is_reader_gone && self.session.now() < end {
            self.advance(CHECK_EVERY);
        }
    }

    /// Waits up to `timeout` for the reader, and takes in what it tells.
    pub fn advance(&mut self, timeout: Duration) {
        if self.is_reader_gone {
            return std::thread::sleep(timeout.min(CHECK_EVERY));
        }
        let (ports, trace, settled) = (&mut self.ports, &mut self.trace, &mut self.settled);
        let mut has_events = false;
        let heard = self.session.advance_by(timeout, &mut |state, update| {
            match update.news {
                News::Adapter(id, AdapterNews::Port(number, PortNews::Metered(counts))) => {
                    let (key, unit) = ((id, number), counts.unit.unwrap_or(Unit::Bytes));
                    ports.add(key, counts, capacity(state, key), &mut |way, span| {
                        trace.iter_mut().for_each(|it| it.traffic(state, key, unit, way, span));
                    });
                    return;
                }
                News::Adapter(_, AdapterNews::Settled) => *settled += 1,
                _ => {}
            }
            let events = match trace {
                Some(trace) => trace.apply(state, update),
                None => state.apply(update),
            };
            has_events |= !events.is_empty();
        });
        let seen_cache = self.ports.unstated_cache().as_micros() as u64;
        self.demands.seen_cache.store(seen_cache, Ordering::Relaxed);
        let state = &mut self.session.state;
        if let Err(gone) = heard {
            note(gone);
            (self.is_reader_gone, state.has_reader_stopped) = (true, true);
        }
        let is_due = has_events || state.now.since(self.judged_at) >= JUDGE_EVERY;
        if is_due && !self.ports.ports.is_empty() {
            self.window.look(state, &self.criteria);
            self.judged_at = state.now;
        }
    }
}

/// Bytes a second.
fn capacity(state: &State, key: PortKey) -> Option<f64> {
    Some(state.port(key)?.1.rate().ok()?.nominal.bytes_per_second())
}
