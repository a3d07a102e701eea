//! When to read again.

use std::time::{Duration, Instant};

use crate::model::time::Moment;

/// Error counters and the rate: a rise shows within ten seconds.
pub const SLOW: Duration = Duration::from_secs(9);
/// What rarely changes, or is not on screen.
pub const RARE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub struct Clock(Instant);

impl Clock {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn now(self) -> Moment {
        Moment::START + self.0.elapsed()
    }
}

/// Something that recurs on the beats of a period, which may change between calls.
#[derive(Default)]
pub struct Recurring {
    last: Option<Moment>,
    /// Brings the beats forward, to spread many things over one period.
    offset: Duration,
}

impl Recurring {
    pub fn offset(offset: Duration) -> Self {
        Self { last: None, offset }
    }

    /// Whether it is time; if so, it counts as done.
    pub fn ring(&mut self, now: Moment, period: Duration) -> bool {
        let is_due = |last: Moment| now + self.offset >= (last + self.offset).next_beat(period);
        let rings = self.last.is_none_or(is_due);
        if rings {
            self.last = Some(now);
        }
        rings
    }

    pub fn make_due(&mut self) {
        self.last = None;
    }
}

/// Leaves a failing file alone for longer and longer: each try may log a firmware error.
#[derive(Default)]
pub struct Backoff {
    until: Moment,
    pause: Duration,
}

impl Backoff {
    pub fn allows(&self, now: Moment) -> bool {
        now >= self.until
    }

    pub fn failed(&mut self, now: Moment, shortest: Duration, longest: Duration) {
        self.pause = (self.pause * 2).clamp(shortest, longest);
        self.until = now + self.pause;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds_when(mut act: impl FnMut(Moment) -> bool) -> Vec<u64> {
        (0..30).filter(|&second| act(Moment::START + Duration::from_secs(second))).collect()
    }

    #[test]
    fn an_offset_spreads_reads_without_lengthening_any_gap() {
        let mut recurring = Recurring::offset(Duration::from_secs(4));
        assert_eq!(seconds_when(|now| recurring.ring(now, SLOW)), [0, 5, 14, 23]);
    }

    #[test]
    fn pauses_double_up_to_the_longest() {
        let mut backoff = Backoff::default();
        let tries = seconds_when(|now| {
            let tries = backoff.allows(now);
            if tries {
                backoff.failed(now, Duration::from_secs(1), Duration::from_secs(8));
            }
            tries
        });
        assert_eq!(tries, [0, 1, 3, 7, 15, 23]);
    }
}
