//! Tells the reader when the command starts and ends, and collects the readings in between.
//!
//! Every wait here is short and bounded, so that no adapter or GPU holds the command up.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::cli::output::note;
use crate::cli::session::Session;
use crate::model::metering::{Metering, Phase, Unit, fresh_after};
use crate::model::roce::congestion::BETWEEN_READS;
use crate::model::time::{Moment, Pace};
use crate::probe::demand::{Demand, Extent};
use crate::probe::registry::{Probe, Probes};
use crate::probe::update::{AdapterNews, News, PortNews, Update};
use crate::reader::wait::Wait;
use crate::report::trace::Trace;
use crate::rules::verdict::Judge;
use crate::state::State;
use crate::state::metered::MeteredPorts;
use crate::state::part::PortKey;

/// The longest wait for an adapter that does not answer at all.
const METER_TIMEOUT: Duration = Duration::from_secs(1);
/// The longest wait for adapters that answer slowly, and for NVML to load.
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const CHECK_EVERY: Duration = Duration::from_millis(20);
const JUDGE_EVERY: Duration = Duration::from_secs(1);
/// The kernel caches hardware counters for 10 ms, so a reading that soon would repeat the first.
const MIN_READING_GAP: Duration = Duration::from_millis(25);

/// Builds the reader's demand for each phase.
#[derive(Clone)]
pub struct Demands {
    pub probes: Probes,
    pub interval: Duration,
    /// The observed time for which a driver caches its counters, in microseconds. It is shared with
    /// the thread that marks the end.
    pub seen_cache: Arc<AtomicU64>,
}

impl Demands {
    pub fn during(&self, phase: Phase) -> Demand {
        let traffic_probes = Probe::Traffic | Probe::TransmitWait | Probe::Gpus | Probe::GpuLinks;
        let probes = traffic_probes | self.probes;
        let pace = Pace { statistics: BETWEEN_READS, ..Pace::monitoring(Pace::DEFAULT_INTERVAL) };
        let pace = if probes.contains(Probe::ToolSignal) { pace.watching_signals() } else { pace };
        let seen_cache = Duration::from_micros(self.seen_cache.load(Ordering::Relaxed));
        Demand {
            metering: Some(Metering { interval: self.interval, phase, seen_cache }),
            ..Demand::paced(probes | Probe::AllCounters.only_if(phase == Phase::Before), pace)
        }
    }
}

pub struct Meters {
    pub ports: MeteredPorts,
    pub trace: Option<Trace>,
    demands: Demands,
    pub judge: Judge,
    is_reader_gone: bool,
}

impl Meters {
    pub fn new(demands: Demands, judge: Judge) -> Self {
        let ports = MeteredPorts::new(demands.interval);
        Self { ports, trace: None, demands, judge, is_reader_gone: false }
    }

    pub fn look_first(&mut self, session: &mut Session) {
        let first_look = Wait::for_first_look(session.demand.probes);
        self.wait(
            session,
            Wait { silence_timeout: METER_TIMEOUT, timeout: LONGEST_WAIT, ..first_look },
            |_, _| false,
        );
        session.state.give_up(session.reader.clock.now(), METER_TIMEOUT);
        // The reader's own timestamps are precise only to the millisecond, so the clock is set
        // here.
        let (now, time) = (session.now(), jiff::Timestamp::now());
        session.state.apply(Update { at: now, news: News::Clock(time) });
    }

    pub fn mark_start(&mut self, session: &mut Session) {
        session.reader.demand(&self.demands.during(Phase::Running));
        let awaits_gpus = session.state.gpu_traffic.is_read;
        self.wait_for_mark(session, Phase::Running, awaits_gpus, METER_TIMEOUT);
        let gpus = &mut session.state.gpu_traffic;
        gpus.marked_start = gpus.phase == Some(Phase::Running);
    }

    /// Takes the last readings. The demand for `Phase::After` must have been sent already.
    pub fn mark_end(&mut self, session: &mut Session, started: Moment) {
        let timeout = fresh_after(self.ports.longest_cache()).min(LONGEST_WAIT) + METER_TIMEOUT;
        let awaits_gpus = session.state.gpu_traffic.marked_start;
        self.wait_for_mark(session, Phase::After, awaits_gpus, timeout);
        std::thread::sleep((started + MIN_READING_GAP).since(session.now()));
        // Every counter is read once more, to be compared with the first look.
        session.demand = self.demands.during(Phase::After);
        session.demand.probes |= Probe::AllCounters;
        let last_look = session.renew(session.now(), Extent::Everything);
        let last_look = Wait { silence_timeout: METER_TIMEOUT, timeout: LONGEST_WAIT, ..last_look };
        self.wait(session, last_look, |_, _| false);
        session.reader.stop();
        let (state, trace) = (&session.state, &mut self.trace);
        self.ports.finish(&mut |key, unit, way, span| {
            if let (Some(trace), Some(unit)) = (trace.as_mut(), unit) {
                trace.traffic(state, key, unit, way, span);
            }
        });
    }

    /// Waits until the meters that are not known to be stuck have come to `phase`.
    fn wait_for_mark(
        &mut self,
        session: &mut Session,
        phase: Phase,
        awaits_gpus: bool,
        timeout: Duration,
    ) {
        let is_marked = |meters: &Self, state: &State| {
            let answering = state.ports().filter(|(adapter, _)| {
                adapter.gone_since.is_none()
                    && adapter.silent_since.is_none()
                    && !adapter.identity.is_smi
            });
            let mut metered = answering.filter(|(_, port)| port.counters.read_at.is_some());
            let has_reached_phase =
                |key| meters.ports.ports.get(&key).is_some_and(|meter| meter.phase >= phase);
            metered.all(|(adapter, port)| has_reached_phase((adapter.id, port.number())))
                && (!awaits_gpus || state.gpu_traffic.phase == Some(phase))
        };
        if !is_marked(self, &session.state) {
            self.wait(session, Wait::until(session.now() + timeout), is_marked);
        }
    }

    /// Applies updates until the wait is over. If the reader is gone the wait ends, but the user's
    /// command goes on.
    fn wait(
        &mut self,
        session: &mut Session,
        wait: Wait,
        has_enough: impl Fn(&Self, &State) -> bool,
    ) {
        let Ok(_) = session.wait::<Infallible>(wait, |session, timeout| {
            self.advance(session, timeout);
            Ok(self.is_reader_gone || has_enough(self, &session.state))
        });
    }

    /// Waits up to `timeout` for updates from the reader, and applies them.
    pub fn advance(&mut self, session: &mut Session, timeout: Duration) {
        if self.is_reader_gone {
            return std::thread::sleep(timeout.min(CHECK_EVERY));
        }
        let (ports, trace) = (&mut self.ports, &mut self.trace);
        let mut has_events = false;
        let heard = session.advance_by(timeout, &mut |state, update| {
            if let News::Adapter(id, AdapterNews::Port(number, PortNews::Metered(counts))) =
                update.news
            {
                let (key, unit) = ((id, number), counts.unit.unwrap_or(Unit::Bytes));
                return ports.add(key, counts, capacity(state, key), &mut |way, span| {
                    trace.iter_mut().for_each(|trace| trace.traffic(state, key, unit, way, span));
                });
            }
            let events = match trace {
                Some(trace) => trace.apply(state, update),
                None => state.apply(update),
            };
            has_events |= !events.is_empty();
        });
        let seen_cache = self.ports.unstated_cache().as_micros() as u64;
        self.demands.seen_cache.store(seen_cache, Ordering::Relaxed);
        let state = &mut session.state;
        if let Err(gone) = heard {
            note(gone);
            (self.is_reader_gone, state.has_reader_stopped) = (true, true);
        }
        if !self.ports.ports.is_empty() {
            self.judge.watch(state, has_events, JUDGE_EVERY);
        }
    }
}

/// Returns the port's nominal rate in bytes per second.
fn capacity(state: &State, key: PortKey) -> Option<f64> {
    let (_, port) = state.port(key)?;
    Some(port.rate().ok()?.nominal.bytes_per_second())
}
