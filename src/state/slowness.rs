//! Whether an adapter answers slowly, judged from the times of its samples.
//!
//! Each counter in `counters/` costs a driver call, and they are read one after another. So the gap
//! between two of one round is the time of a call, in a recording as on a live node.

use std::time::Duration;

use itertools::Itertools;

use super::event::Change;
use crate::model::counters::{Group, Sample};

/// If a call takes this long, one sample of a port no longer fits in a second.
pub const SLOW_CALL: Duration = Duration::from_millis(250);
/// This many calls in a row must be slow, since the scheduler may delay a single one.
pub const CALLS_IN_A_ROW: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct Slowness {
    slow_calls: usize,
    /// The quickest call of the latest round.
    quickest: Duration,
}

impl Slowness {
    pub fn note(&mut self, round: &[Sample]) -> Option<Change> {
        let calls = round.iter().filter(|sample| sample.id.group == Group::Standard);
        let times = calls.tuple_windows().map(|(before, after)| after.at.since(before.at));
        let quickest = times.clone().min()?;
        let slow_calls = if quickest >= SLOW_CALL { self.slow_calls + times.count() } else { 0 };
        let before = std::mem::replace(self, Self { slow_calls, quickest }).call_time();
        (before.is_some() != self.call_time().is_some()).then(|| Change::Slow(self.call_time()))
    }

    /// How long a call takes, if that is too long.
    pub fn call_time(self) -> Option<Duration> {
        (self.slow_calls >= CALLS_IN_A_ROW).then_some(self.quickest)
    }
}
