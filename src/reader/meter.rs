//! Counts one port's traffic while a command runs, and marks the command's start and end.

use std::time::Duration;

use super::clock::Clock;
use super::schedule::{Backoff, Timer};
use crate::model::metering::{Count, Counts, Metering, Phase, fresh_after};
use crate::model::time::Moment;
use crate::probe::counters::traffic::TrafficCounters;

/// Readings are batched for this long, since waking the other process costs more than a read.
const BATCH_PERIOD: Duration = Duration::from_millis(250);
const SHORTEST_POLL: Duration = Duration::from_millis(1);
/// A cached counter is read this many times in each period of its cache, to see when the cache was
/// refreshed.
const POLLS_PER_CACHE: u32 = 10;
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Ready,
    Counting,
    /// The end is marked at this moment, when the cache shows the command's last traffic.
    Ending(Moment),
    Done,
}

pub struct TrafficMeter {
    counters: Option<TrafficCounters>,
    stage: Stage,
    timer: Timer,
    backoff: Backoff,
    batch_timer: Timer,
    unsent: Vec<[Option<Count>; 2]>,
}

impl TrafficMeter {
    pub fn new(counters: Option<TrafficCounters>) -> Self {
        Self {
            counters,
            stage: Stage::Ready,
            timer: Timer::default(),
            backoff: Backoff::default(),
            batch_timer: Timer::default(),
            unsent: Vec::new(),
        }
    }

    /// Returns when the meter is next due.
    pub fn run(
        &mut self,
        clock: Clock,
        Metering { interval, phase, seen_cache }: Metering,
        mut tell: impl FnMut(Counts),
    ) -> Option<Moment> {
        let (now, cache) = (clock.now(), self.cache());
        match (self.stage, phase) {
            (Stage::Done, _) | (_, Phase::Before) => return None,
            (Stage::Ready | Stage::Counting, Phase::After) => {
                self.stage = Stage::Ending(now + fresh_after(cache.max(seen_cache)));
            }
            (Stage::Ready, Phase::Running) => self.stage = Stage::Counting,
            _ => {}
        }
        if matches!(self.stage, Stage::Ending(end) if now >= end) {
            let last = self.read(clock);
            if !self.unsent.is_empty() {
                tell(self.take(Phase::Running));
            }
            self.unsent.push(last);
            tell(self.take(Phase::After));
            self.stage = Stage::Done;
            return None;
        }
        let period = match cache * POLLS_PER_CACHE > interval {
            true => (cache / POLLS_PER_CACHE).max(SHORTEST_POLL).min(interval),
            false => interval,
        };
        if self.timer.take_if_due(now, period) && self.backoff.allows(now) {
            let counts = self.read(clock);
            self.unsent.push(counts);
            if self.batch_timer.take_if_due(now, BATCH_PERIOD) {
                tell(self.take(Phase::Running));
            }
        }
        let beat = self.counters.as_ref().map(|_| clock.now().next_beat(period));
        let end = if let Stage::Ending(end) = self.stage { Some(end) } else { None };
        beat.into_iter().chain(end).min()
    }

    fn cache(&self) -> Duration {
        self.counters.as_ref().map(|counters| counters.cache).unwrap_or_default()
    }

    fn read(&mut self, clock: Clock) -> [Option<Count>; 2] {
        let Some(counters) = &mut self.counters else { return [None; 2] };
        let mut began = clock.now();
        let read = counters.read(|| {
            let took = clock.now().since(began);
            began = began + took;
            (began - took / 2, took)
        });
        let counts = read.map(|(total, (at, took))| Some(Count { at, took, total: total? }));
        if counts == [None; 2] {
            self.backoff.failed(clock.now(), SHORTEST_PAUSE, LONGEST_PAUSE);
        } else {
            self.backoff = Backoff::default();
        }
        counts
    }

    fn take(&mut self, phase: Phase) -> Counts {
        let (unit, cache) = (self.counters.as_ref().map(|counters| counters.unit), self.cache());
        Counts { phase, unit, cache, counts: std::mem::take(&mut self.unsent) }
    }
}
