//! The timers that decide when to read again.

use std::time::Duration;

use crate::model::time::Moment;

/// Comes due at the whole multiples of a period, which may change between calls.
#[derive(Default)]
pub struct Timer {
    last: Option<Moment>,
    /// The timer comes due this much earlier, to spread many reads over one period.
    offset: Duration,
}

impl Timer {
    pub fn offset(offset: Duration) -> Self {
        Self { last: None, offset }
    }

    /// Returns whether the timer is due. If it is, the work counts as done.
    pub fn take_if_due(&mut self, now: Moment, period: Duration) -> bool {
        let is_due = |last: Moment| now + self.offset >= (last + self.offset).next_beat(period);
        let is_time = self.last.is_none_or(is_due);
        if is_time {
            self.last = Some(now);
        }
        is_time
    }

    /// Like `take_if_due`, for work that is due only at first and after `make_due`.
    pub fn take_once(&mut self, now: Moment) -> bool {
        self.last.replace(now).is_none()
    }

    pub fn make_due(&mut self) {
        self.last = None;
    }

    pub fn was_done_since(&self, since: Moment) -> bool {
        self.last >= Some(since)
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

    pub fn has_failed(&self) -> bool {
        !self.pause.is_zero()
    }

    /// Notes a failure, and returns the pause before the next try.
    pub fn failed(&mut self, now: Moment, shortest: Duration, longest: Duration) -> Duration {
        self.pause = (self.pause * 2).clamp(shortest, longest);
        self.until = now + self.pause;
        self.pause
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
        let mut timer = Timer::offset(Duration::from_secs(4));
        assert_eq!(
            seconds_when(|now| timer.take_if_due(now, Duration::from_secs(9))),
            [0, 5, 14, 23]
        );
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
