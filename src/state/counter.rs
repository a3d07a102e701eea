//! One counter over time.
//!
//! A rate needs two good samples in a row, the second no lower than the first.

use std::time::Duration;

use super::rises::{RiseContext, Rises};
use super::steps::STABLE_AFTER;
use crate::model::counter::Spec;
use crate::model::counter::traffic::Measure;
use crate::model::reading::{Missing, Reading};
use crate::model::time::Moment;

/// Samples closer than this give a rate that is mostly timing noise.
const SHORTEST_SPAN: Duration = Duration::from_millis(40);

#[derive(Clone)]
pub struct Counter {
    pub spec: Spec,
    /// If the port's traffic is measured by it.
    pub measure: Option<Measure>,
    /// The last that could be read.
    pub value: Option<u64>,
    /// Why the latest read failed.
    pub missing: Option<Missing>,
    /// Since the baseline, across resets.
    pub gained: u64,
    /// Per second.
    pub rate: Option<f64>,
    /// The start of the time that `rate` is the mean of.
    pub rate_since: Option<Moment>,
    /// Of an error counter.
    pub rises: Rises,
    /// What it stood at when it was first read, unless it was reset since.
    pub old_total: u64,
    /// Whether that is known to be past: it was seen to stand still, or was acknowledged.
    pub is_old_total_past: bool,
    /// When it was first read, or last seen to rise.
    still_since: Option<Moment>,
    anchor: Option<(Moment, u64)>,
}

impl Counter {
    pub fn new(spec: Spec) -> Self {
        let (value, missing, rate, rate_since, rises, anchor) = Default::default();
        let (gained, old_total, is_old_total_past) = (0, 0, false);
        Self {
            spec,
            measure: None,
            value,
            missing,
            gained,
            rate,
            rate_since,
            rises,
            old_total,
            is_old_total_past,
            still_since: None,
            anchor,
        }
    }

    pub fn is_saturated(&self) -> bool {
        self.value.is_some_and(|value| self.spec.is_saturated(value))
    }

    /// A full counter stands still whatever happens.
    pub fn has_stood_still(&self, now: Moment) -> bool {
        let is_read = self.missing.is_none() && !self.is_saturated();
        is_read && self.still_since.is_some_and(|since| now.since(since) >= STABLE_AFTER)
    }

    pub fn read_at(&self) -> Option<Moment> {
        self.anchor.map(|(at, _)| at)
    }

    pub fn reading(&self) -> Reading<u64> {
        self.missing.clone().map_or(self.value.ok_or(Missing::NoAnswer), Err)
    }

    /// Returns the time since the sample that the rate is measured from.
    pub fn advance(&mut self, value: u64, now: RiseContext) -> Option<Duration> {
        let rise = self.value.and_then(|old| self.spec.rise(old, value)).unwrap_or(0);
        self.gained = self.gained.saturating_add(rise);
        self.still_since = self.still_since.filter(|_| rise == 0).or(Some(now.at));
        if self.spec.class.is_error() {
            self.rises.note(rise, now);
        }
        match self.value {
            None => self.old_total = value,
            Some(old) if value < old => self.old_total = 0,
            Some(_) => {}
        }
        (self.value, self.missing) = (Some(value), None);
        let span = self.anchor.map(|(then, _)| now.at.since(then));
        if span.is_some_and(|span| span < SHORTEST_SPAN) {
            return None;
        }
        self.rate_since = self.read_at();
        let rise = self.anchor.replace((now.at, value)).and_then(|(_, old)| value.checked_sub(old));
        let rate = rise.zip(span).map(|(rise, span)| rise as f64 / span.as_secs_f64());
        self.rate = rate.filter(|_| !self.is_saturated());
        span
    }

    /// The next sample gives no rate.
    pub fn interrupt(&mut self) {
        (self.anchor, self.rate) = (None, None);
    }

    pub fn acknowledge(&mut self) {
        self.rises.clear();
        self.is_old_total_past = true;
    }
}
