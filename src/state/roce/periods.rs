//! How far a netdev's statistics rose in each period of the last minutes.

use std::borrow::Cow;
use std::time::Duration;

use crate::model::cable::Direction;
use crate::model::roce::congestion::{Counts, Quantity, Statistic};
use crate::model::roce::lossless::Priority;
use crate::model::time::Moment;
use crate::state::link::steps::STABLE_AFTER;
use crate::state::series::{Amount, Cumulative, Retention, Rise, Series};

/// Congestion comes in bursts, so it is judged over this long at least.
const MIN_JUDGED_SPAN: Duration = Duration::from_secs(5);
/// bnxt_en refreshes its counts each second, so a shorter time tells nothing.
const MIN_RATE_SPAN: Duration = Duration::from_secs(1);

impl Cumulative for Counts {
    /// The amount holds only the statistics that rose.
    type Amount = Self;

    /// One count that fell shows a reset, which the others may hide by their rise.
    fn rise_since(&self, earlier: &Self) -> Option<Self> {
        let mut rises = Self::new();
        for (statistic, now) in self {
            if let Some(before) = earlier.get(statistic).filter(|&before| before != now) {
                rises.insert(*statistic, now.rise_since(before)?);
            }
        }
        Some(rises)
    }
}

impl Amount for Counts {
    fn add(&mut self, next: &Self) {
        next.iter().for_each(|(statistic, count)| self.entry(*statistic).or_default().add(count));
    }
}

pub type Period = Rise<Counts>;

impl Period {
    pub fn rise(&self, statistic: Statistic) -> u64 {
        self.amount.get(&statistic).copied().unwrap_or(0)
    }

    pub fn per_second(&self, statistic: Statistic) -> f64 {
        self.rise(statistic) as f64 / self.span.as_secs_f64().max(1e-3)
    }

    /// Returns a share from 0 to 1.
    pub fn paused_share(&self, direction: Direction, priority: Option<Priority>) -> f64 {
        (self.per_second(Quantity::PausedMicroseconds.of(direction, priority)) / 1e6).min(1.0)
    }

    /// Returns the share of the priority that was paused longest, or that of the whole link.
    pub fn most_paused(&self, direction: Direction) -> f64 {
        let priorities = self.amount.keys().map(|statistic| statistic.priority);
        priorities.map(|priority| self.paused_share(direction, priority)).fold(0.0, f64::max)
    }
}

/// Returns `None` if the driver does not count discards.
pub fn discards(counts: &Counts, direction: Direction, priority: Option<Priority>) -> Option<u64> {
    let of = |quantity: Quantity| counts.get(&quantity.of(direction, priority)).copied();
    let by_reason = [Quantity::BufferDiscards, Quantity::CongestionDiscards].map(of);
    of(Quantity::Discards).max(by_reason.into_iter().flatten().reduce(u64::saturating_add))
}

pub type Periods = Series<Counts>;

impl Default for Periods {
    fn default() -> Self {
        Self::new(Retention {
            max_age: STABLE_AFTER,
            min_span: MIN_JUDGED_SPAN,
            max_rises: usize::MAX,
        })
    }
}

impl Periods {
    pub fn counts(&self, quantity: Quantity) -> bool {
        self.totals.keys().any(|statistic| statistic.quantity == quantity)
    }

    pub fn has_rates(&self) -> bool {
        self.kept().iter().any(|period| period.span >= MIN_RATE_SPAN)
    }

    pub fn recent(&self, now: Moment) -> impl Iterator<Item = &Period> + Clone {
        self.within(STABLE_AFTER, now).iter()
    }

    /// Returns the periods to judge rates by. At the last look, what is left over counts too: with
    /// the period before it, or alone if it is all there is.
    pub fn sustained(&self, now: Moment, is_last_look: bool) -> Vec<Cow<'_, Period>> {
        let (whole, rest): (Vec<_>, Vec<_>) =
            self.recent(now).partition(|period| period.span >= MIN_JUDGED_SPAN);
        let rest = rest.last().filter(|_| is_last_look).and_then(|&rest| match whole.last() {
            Some(&before) => {
                let mut both = before.clone();
                both.extend(rest);
                Some(both)
            }
            None => (rest.span >= MIN_RATE_SPAN).then(|| rest.clone()),
        });
        whole.into_iter().map(Cow::Borrowed).chain(rest.map(Cow::Owned)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(readings: &[(u64, u64)]) -> Periods {
        let mut periods = Periods::default();
        for &(second, paused) in readings {
            let totals = [(Quantity::PausedMicroseconds.of(Direction::In, None), paused)];
            periods.note(Moment::START + Duration::from_secs(second), totals.into());
        }
        periods
    }

    fn shares(periods: &Periods, is_last_look: bool) -> Vec<f64> {
        let all = periods.sustained(periods.read_at.unwrap(), is_last_look);
        all.iter().map(|period| period.paused_share(Direction::In, None)).collect()
    }

    #[test]
    fn a_burst_is_spread_over_five_seconds_or_more() {
        let periods = after(&[(0, 0), (2, 120_000), (4, 120_000), (6, 120_000), (8, 920_000)]);
        assert_eq!(shares(&periods, false), [0.02]);
        assert_eq!(shares(&periods, true), [0.02, 0.115]);
        assert_eq!(shares(&after(&[(0, 0), (2, 1_000_000)]), false), [0.0; 0]);
        assert_eq!(shares(&after(&[(0, 0), (2, 1_000_000)]), true), [0.5]);
    }

    #[test]
    fn a_reset_is_no_rise_and_old_periods_are_forgotten() {
        assert_eq!(shares(&after(&[(0, 9_000_000), (9, 5), (19, 1_000_005)]), true), [0.1]);
        let long = (0..2000).map(|step| (9 * step, 9_000_000.min(9_000_000 * step)));
        let periods = after(&long.collect::<Vec<_>>());
        assert_eq!(shares(&periods, true), [0.0; 34]);
    }
}
