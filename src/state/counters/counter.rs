//! One counter of a port or a PCIe function: its value, its rate and its rises.
//!
//! A rate needs two good samples in a row, the second no lower than the first.

use std::time::Duration;

use super::rises::{CounterReading, PacketMark, Rises};
use crate::model::counters::Spec;
use crate::model::counters::traffic::Measure;
use crate::model::reading::{Missing, Reading};
use crate::model::time::{DAY, Moment};
use crate::state::link::steps::STABLE_AFTER;
use crate::state::series::Retention;

/// Samples closer than this give a rate that is mostly timing noise.
const MIN_RATE_SPAN: Duration = Duration::from_millis(40);
const ERROR_RETENTION: Retention =
    Retention { max_age: DAY, min_span: Duration::ZERO, max_rises: 32 };

#[derive(Clone)]
pub struct Counter {
    pub spec: Spec,
    /// The part of the port's traffic that this counter measures.
    pub measure: Option<Measure>,
    /// Why the latest read failed.
    pub missing: Option<Missing>,
    /// The counter's rise per second.
    pub rate: Option<f64>,
    /// The start of the time that `rate` is the mean of.
    pub rate_since: Option<Moment>,
    /// Only an error counter keeps its single rises.
    pub rises: Rises,
    /// What the counter stood at when it was first read, unless it was reset since.
    pub old_total: u64,
    /// True if `old_total` no longer matters, because of a repair or an acknowledgement.
    pub is_old_total_past: bool,
    /// When the counter was first read, or last seen to rise.
    pub still_since: Option<Moment>,
    /// True once the counter has been compared with the record.
    pub is_resumed: bool,
    /// The sample that the next rate is measured from.
    rate_start: Option<(Moment, u64)>,
}

impl Counter {
    pub fn new(spec: Spec) -> Self {
        Self {
            spec,
            measure: None,
            missing: None,
            rate: None,
            rate_since: None,
            rises: Rises::new(if spec.class.is_error() {
                ERROR_RETENTION
            } else {
                Retention::NONE
            }),
            old_total: 0,
            is_old_total_past: false,
            still_since: None,
            is_resumed: false,
            rate_start: None,
        }
    }

    /// Returns the last value that could be read.
    pub fn value(&self) -> Option<u64> {
        self.rises.last().map(|(_, reading)| reading.value)
    }

    /// Returns the rise since the baseline, across resets.
    pub fn gained(&self) -> u64 {
        self.rises.gained.map_or(0, |gained| gained.count)
    }

    pub fn is_saturated(&self) -> bool {
        self.value().is_some_and(|value| self.spec.is_saturated(value))
    }

    /// Whether the counter has not risen for `STABLE_AFTER`. A counter that is stuck at its maximum
    /// does not count, since it cannot rise.
    pub fn has_stood_still(&self, now: Moment) -> bool {
        let is_read = self.missing.is_none() && !self.is_saturated();
        is_read && self.still_since.is_some_and(|since| now.since(since) >= STABLE_AFTER)
    }

    pub fn read_at(&self) -> Option<Moment> {
        self.rate_start.map(|(at, _)| at)
    }

    pub fn reading(&self) -> Reading<u64> {
        self.missing.clone().map_or(self.value().ok_or(Missing::NoAnswer), Err)
    }

    /// Takes in a sample, and returns the time since the sample that the rate is measured from.
    pub fn note(
        &mut self,
        at: Moment,
        value: u64,
        is_up: bool,
        packets: PacketMark,
    ) -> Option<Duration> {
        match self.value() {
            None => self.old_total = value,
            Some(old) if value < old => self.old_total = 0,
            Some(_) => {}
        }
        self.missing = None;
        self.rises.note(at, CounterReading { value, width: self.spec.width, is_up, packets });
        if self.still_since.is_none() || self.rises.latest.is_some_and(|rise| rise.amount.count > 0)
        {
            self.still_since = Some(at);
        }
        self.measure_rate(at, value)
    }

    fn measure_rate(&mut self, at: Moment, value: u64) -> Option<Duration> {
        let span = self.rate_start.map(|(then, _)| at.since(then));
        if span.is_some_and(|span| span < MIN_RATE_SPAN) {
            return None;
        }
        self.rate_since = self.read_at();
        let rise = self.rate_start.replace((at, value)).and_then(|(_, old)| value.checked_sub(old));
        let rate = rise.zip(span).map(|(rise, span)| rise as f64 / span.as_secs_f64());
        self.rate = rate.filter(|_| !self.is_saturated());
        span
    }

    /// Makes the next sample give no rate. It still gives a rise.
    pub fn interrupt_rate(&mut self) {
        (self.rate_start, self.rate) = (None, None);
    }

    pub fn forget_until(&mut self, end: Moment) {
        self.rises.forget_until(end);
        self.is_old_total_past |= end >= Moment::START;
    }
}
