//! How far a set of counts rose in each of the last minutes' periods.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::time::Duration;

use super::steps::STABLE_AFTER;
use crate::model::cable::Direction;
use crate::model::congestion::{Counts, Quantity, Statistic};
use crate::model::lossless::Priority;
use crate::model::time::Moment;

/// Congestion comes in bursts, so it is judged over this long at least.
const SUSTAINED: Duration = Duration::from_secs(5);
/// bnxt_en refreshes its counts each second, so a shorter time tells nothing.
const SHORTEST: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq)]
pub struct Period {
    pub end: Moment,
    pub span: Duration,
    /// Only what rose.
    pub rises: Counts,
}

impl Period {
    pub fn rise(&self, statistic: Statistic) -> u64 {
        self.rises.get(&statistic).copied().unwrap_or(0)
    }

    pub fn per_second(&self, statistic: Statistic) -> f64 {
        self.rise(statistic) as f64 / self.span.as_secs_f64().max(1e-3)
    }

    /// From 0 to 1.
    pub fn paused_share(&self, direction: Direction, priority: Option<Priority>) -> f64 {
        (self.per_second(Quantity::PausedMicroseconds.of(direction, priority)) / 1e6).min(1.0)
    }

    /// The share of the priority that was paused longest, or that of the whole link.
    pub fn most_paused(&self, direction: Direction) -> f64 {
        let priorities = self.rises.keys().map(|statistic| statistic.priority);
        priorities.map(|priority| self.paused_share(direction, priority)).fold(0.0, f64::max)
    }

    /// Takes in the period that follows it.
    fn extend(&mut self, next: &Self) {
        (self.end, self.span) = (next.end, self.span + next.span);
        add(&mut self.rises, &next.rises);
    }
}

pub fn add(sums: &mut Counts, more: &Counts) {
    for (statistic, count) in more {
        let sum = sums.entry(*statistic).or_default();
        *sum = sum.saturating_add(*count);
    }
}

/// `None` if the driver does not count them.
pub fn discards(counts: &Counts, direction: Direction, priority: Option<Priority>) -> Option<u64> {
    let of = |quantity: Quantity| counts.get(&quantity.of(direction, priority)).copied();
    let by_reason = [Quantity::BufferDiscards, Quantity::CongestionDiscards].map(of);
    of(Quantity::Discards).max(by_reason.into_iter().flatten().reduce(u64::saturating_add))
}

#[derive(Clone, Default)]
pub struct Periods {
    /// The latest reading.
    pub totals: Counts,
    pub read_at: Option<Moment>,
    /// Between the last two readings.
    pub latest: Option<Period>,
    /// Since the baseline.
    pub gained: Counts,
    /// Oldest first. Each grows until it is sustained.
    kept: VecDeque<Period>,
}

impl Periods {
    pub fn note(&mut self, at: Moment, totals: Counts) {
        let before = std::mem::replace(&mut self.totals, totals);
        if let Some(then) = self.read_at.replace(at) {
            self.compare(&before, at.since(then));
        }
    }

    /// Takes the rise up to the latest reading, from one that was made `span` before it.
    pub fn compare(&mut self, before: &Counts, span: Duration) {
        let in_both =
            self.totals.iter().filter_map(|(it, now)| Some((*it, *now, *before.get(it)?)));
        // One count that fell shows a reset, which the others may hide by their rise.
        let rises = in_both.map(|(it, now, before)| Some((it, now.checked_sub(before)?)));
        self.latest =
            rises.collect::<Option<Counts>>().zip(self.read_at).map(|(mut rises, end)| {
                rises.retain(|_, rise| *rise > 0);
                Period { end, span, rises }
            });
        let Some(new) = &self.latest else { return };
        add(&mut self.gained, &new.rises);
        self.kept.retain(|period| new.end.since(period.end) < STABLE_AFTER);
        match self.kept.back_mut().filter(|last| last.span < SUSTAINED) {
            Some(last) => last.extend(new),
            None => self.kept.push_back(new.clone()),
        }
    }

    /// The next reading gives no rise.
    pub fn interrupt(&mut self) {
        (self.read_at, self.latest) = (None, None);
    }

    pub fn zero(&mut self) {
        self.gained.clear();
        self.acknowledge();
    }

    pub fn acknowledge(&mut self) {
        self.kept.clear();
    }

    pub fn counts(&self, quantity: Quantity) -> bool {
        self.totals.keys().any(|statistic| statistic.quantity == quantity)
    }

    pub fn has_rates(&self) -> bool {
        self.kept.iter().any(|period| period.span >= SHORTEST)
    }

    pub fn recent(&self, now: Moment) -> impl Iterator<Item = &Period> + Clone {
        self.kept.iter().filter(move |period| now.since(period.end) < STABLE_AFTER)
    }

    /// Those to judge rates by. At the last look, what is left over counts too: with the period
    /// before it, or alone if it is all there is.
    pub fn sustained(&self, now: Moment, is_last_look: bool) -> Vec<Cow<'_, Period>> {
        let (whole, rest): (Vec<_>, Vec<_>) = self.recent(now).partition(|it| it.span >= SUSTAINED);
        let rest = rest.last().filter(|_| is_last_look).and_then(|&rest| match whole.last() {
            Some(&before) => {
                let mut both = before.clone();
                both.extend(rest);
                Some(both)
            }
            None => (rest.span >= SHORTEST).then(|| rest.clone()),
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
