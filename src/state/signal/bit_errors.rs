//! A link's bit error rates, over the times that it is judged by.

use std::time::Duration;

use crate::model::signal::{BitErrors, ErrorRates, Stage};
use crate::model::time::Moment;
use crate::state::series::{Amount, Cumulative, Retention, Rise, Saved, Series};

/// The shorter of the two times over which UFM judges a link.
const RECENT_SPAN: Duration = Duration::from_secs(12 * 60);
/// Some drivers refresh their counters only once a second, so a rate needs this long.
const MIN_RATE_SPAN: Duration = Duration::from_secs(5);
const RETENTION: Retention =
    Retention { max_age: RECENT_SPAN, min_span: MIN_RATE_SPAN, max_rises: usize::MAX };
/// mlxlink gives its time in tenths of a minute.
pub const CLOCK_STEP: Duration = Duration::from_secs(6);

/// What a link has counted, since its counters were cleared or between two readings.
#[derive(Clone, Copy, Default)]
pub struct BitCounts {
    /// How long the link counted, by the card's own clock.
    pub millis: Option<u64>,
    pub received_bits: Option<u64>,
    /// The errors are in the order of `Stage`.
    pub errors: [Option<u64>; 3],
}

impl BitCounts {
    /// Combines each count that both have. Returns `None` if `combine` does for any.
    fn zip_with(&self, other: &Self, combine: fn(u64, u64) -> Option<u64>) -> Option<Self> {
        let pair = |first: Option<u64>, second: Option<u64>| match first.zip(second) {
            Some((first, second)) => combine(first, second).map(Some),
            None => Some(None),
        };
        let stage = |stage: usize| pair(self.errors[stage], other.errors[stage]);
        Some(Self {
            millis: pair(self.millis, other.millis)?,
            received_bits: pair(self.received_bits, other.received_bits)?,
            errors: [stage(0)?, stage(1)?, stage(2)?],
        })
    }

    pub fn has_errors_counted(&self) -> bool {
        self.errors.iter().any(Option::is_some)
    }
}

impl Cumulative for BitCounts {
    type Amount = Self;

    fn rise_since(&self, earlier: &Self) -> Option<Self> {
        self.zip_with(earlier, u64::checked_sub)
    }
}

impl Amount for BitCounts {
    fn add(&mut self, next: &Self) {
        *self = self.zip_with(next, u64::checked_add).unwrap_or_default();
    }
}

pub fn rates(errors: [Option<u64>; 3], bits: Option<f64>, covers: Option<Duration>) -> ErrorRates {
    let stage = |count: Option<u64>| {
        let rate = count.zip(bits).map(|(count, bits)| count as f64 / bits);
        BitErrors { count, rate: rate.filter(|rate| rate.is_finite()) }
    };
    ErrorRates { covers, stages: errors.map(stage) }
}

fn rates_of(rise: Rise<BitCounts>, bits_a_second: Option<f64>) -> Option<ErrorRates> {
    let BitCounts { millis, received_bits, errors } = rise.amount;
    // A recording may start with a reading that is older than its first line.
    let by_card = millis.map(Duration::from_millis).filter(|&time| time > rise.span + CLOCK_STEP);
    let covers = by_card.unwrap_or(rise.span);
    let counted = received_bits.filter(|&bits| bits > 0).map(|bits| bits as f64);
    let bits = counted.or(bits_a_second.map(|rate| rate * covers.as_secs_f64()));
    (!covers.is_zero()).then(|| rates(errors, bits, Some(covers)))
}

#[derive(Clone)]
pub struct ErrorHistory {
    pub series: Series<BitCounts>,
    /// The raw rate at the start, and the moment from which later errors are set against it.
    baseline: Option<(f64, Moment)>,
    /// The last run's counts, and the rise from them to the first reading.
    last_run: Option<(BitCounts, Rise<BitCounts>)>,
}

impl Default for ErrorHistory {
    fn default() -> Self {
        Self { series: Series::new(RETENTION), baseline: None, last_run: None }
    }
}

impl ErrorHistory {
    /// Takes in a reading. `raw_so_far` is the raw rate up to these counts, if the source knows it.
    pub fn note(
        &mut self,
        at: Moment,
        counts: BitCounts,
        raw_so_far: Option<f64>,
        bits_a_second: Option<f64>,
    ) {
        if counts.rise_since(&self.series.totals).is_none() {
            *self = Self::default();
        }
        // A report that has lost its counts is a gap in the series.
        if counts.has_errors_counted() || !self.series.totals.has_errors_counted() {
            self.series.note(at, counts);
        }
        if self.baseline.is_none() {
            let watched =
                self.whole(bits_a_second).filter(|rates| rates.covers >= Some(MIN_RATE_SPAN));
            let watched = watched.and_then(|rates| rates[Stage::Raw].rate);
            self.baseline = raw_so_far.filter(|&raw| raw > 0.0).or(watched).map(|raw| (raw, at));
        }
    }

    pub fn resume(&mut self, saved: &Saved<BitCounts>, now: Moment) {
        self.last_run = self.series.rise_from(saved, now).map(|rise| (saved.totals, rise));
    }

    /// Returns the raw rate up to the last run, if that is known, and the rates since.
    pub fn since_last_run(&self, bits_a_second: Option<f64>) -> Option<(Option<f64>, ErrorRates)> {
        let (then, mut rise) = self.last_run?;
        rise.extend(&self.series.since_first()?);
        let by_age = then.millis.zip(bits_a_second).map(|(age, rate)| age as f64 / 1e3 * rate);
        let bits = then.received_bits.map(|bits| bits as f64).or(by_age);
        Some((rates(then.errors, bits, None)[Stage::Raw].rate, rates_of(rise, bits_a_second)?))
    }

    /// Returns the rates since the first reading.
    pub fn whole(&self, bits_a_second: Option<f64>) -> Option<ErrorRates> {
        rates_of(self.series.since_first()?, bits_a_second)
    }

    /// Returns the rates of about the last twelve minutes.
    pub fn recent(&self, bits_a_second: Option<f64>) -> Option<ErrorRates> {
        rates_of(Rise::sum(self.series.kept())?, bits_a_second)
    }

    /// Returns the raw rate at the start, and the rates of the recent time after that.
    pub fn trend(&self, bits_a_second: Option<f64>) -> Option<(f64, ErrorRates)> {
        let ((raw, start), kept) = (self.baseline?, self.series.kept());
        let later = &kept[kept.partition_point(|rise| rise.start() < start)..];
        Some((raw, rates_of(Rise::sum(later)?, bits_a_second)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_without_counts_loses_no_errors_and_a_clearing_starts_anew() {
        let mut history = ErrorHistory::default();
        let readings = [(0, Some(10)), (10, None), (20, Some(14)), (30, Some(1)), (40, Some(3))];
        let recent = readings.map(|(second, raw)| {
            let counts = BitCounts { errors: [raw, None, None], ..BitCounts::default() };
            history.note(Moment::from_millis(second * 1000), counts, None, None);
            history.recent(None)?[Stage::Raw].count
        });
        assert_eq!(recent, [None, None, Some(4), None, Some(2)]);
    }
}
