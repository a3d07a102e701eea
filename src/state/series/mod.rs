//! How far counters rise over time.
//!
//! A reading that fails is not noted, so the next good one holds all that rose in the gap. A reset
//! gives no rise, and the series goes on from the new totals.

#[cfg(test)]
mod tests;

use std::time::Duration;

use crate::model::time::Moment;

/// One reading of a counter, or of several counters that are read and reset together.
pub trait Cumulative: Clone + Default {
    type Amount: Amount;

    /// Returns `None` if the counters were reset between the two readings. A wrap is a rise.
    fn rise_since(&self, earlier: &Self) -> Option<Self::Amount>;
}

/// How far counters rose between two readings.
pub trait Amount: Clone {
    fn add(&mut self, next: &Self);

    fn is_worth_keeping(&self) -> bool {
        true
    }

    /// Returns false if the two amounts are judged differently, so that their sum has no meaning.
    fn can_join(&self, _next: &Self) -> bool {
        true
    }
}

impl Cumulative for u64 {
    type Amount = Self;

    fn rise_since(&self, earlier: &Self) -> Option<Self> {
        self.checked_sub(*earlier)
    }
}

impl Amount for u64 {
    fn add(&mut self, next: &Self) {
        *self = self.saturating_add(*next);
    }

    fn is_worth_keeping(&self) -> bool {
        *self > 0
    }
}

/// What was counted in the `span` before `end`. The span may begin before this run did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rise<A> {
    pub amount: A,
    pub span: Duration,
    pub end: Moment,
}

impl<A: Amount> Rise<A> {
    pub fn start(&self) -> Moment {
        self.end.earlier_by(self.span)
    }

    /// Sums `rises`, which are in order of time. The span includes the time between them.
    pub fn sum(rises: &[Self]) -> Option<Self> {
        let (first, later) = rises.split_first()?;
        let (mut amount, end) = (first.amount.clone(), rises.last()?.end);
        later.iter().for_each(|rise| amount.add(&rise.amount));
        Some(Self { amount, span: first.span + end.since(first.end), end })
    }

    /// Adds the next rise. Any time between the two is left out, since nothing is known of it.
    pub fn extend(&mut self, next: &Self) {
        self.amount.add(&next.amount);
        (self.span, self.end) = (self.span + next.span, next.end);
    }
}

/// Which rises a series keeps. No window can reach further back than they do.
#[derive(Clone, Copy)]
pub struct Retention {
    pub max_age: Duration,
    /// A rise is extended by the next ones until it spans this long.
    pub min_span: Duration,
    /// Beyond this many rises, the oldest two are joined.
    pub max_rises: usize,
}

impl Retention {
    pub const NONE: Self = Self { max_age: Duration::ZERO, min_span: Duration::ZERO, max_rises: 0 };
}

/// An earlier run's last reading, and how long ago it was made.
pub struct Saved<T> {
    pub totals: T,
    pub age: Duration,
}

#[derive(Clone)]
pub struct Series<T: Cumulative> {
    /// The totals at the last good reading.
    pub totals: T,
    /// When `totals` were read. It is `None` before the first reading and after an interruption.
    pub read_at: Option<Moment>,
    /// The rise between the last two readings.
    pub latest: Option<Rise<T::Amount>>,
    /// The sum of all rises since the series was zeroed, across resets and interruptions.
    pub gained: Option<T::Amount>,
    /// The reading that the series started from, unless the counters were reset after it.
    first: Option<(Moment, T)>,
    kept: Vec<Rise<T::Amount>>,
    retention: Retention,
}

impl<T: Cumulative> Series<T> {
    pub fn new(retention: Retention) -> Self {
        let (totals, read_at, latest, gained, first, kept) = Default::default();
        Self { totals, read_at, latest, gained, first, kept, retention }
    }

    pub fn note(&mut self, at: Moment, totals: T) {
        let before = std::mem::replace(&mut self.totals, totals);
        let Some(then) = self.read_at.replace(at) else {
            self.first = Some((at, self.totals.clone()));
            return;
        };
        let amount = self.totals.rise_since(&before);
        self.latest = amount.map(|amount| Rise { amount, span: at.since(then), end: at });
        match self.latest.clone() {
            Some(rise) => self.keep(rise),
            None => self.first = None,
        }
    }

    fn keep(&mut self, rise: Rise<T::Amount>) {
        let Retention { max_age, min_span, max_rises } = self.retention;
        self.gain(&rise.amount);
        self.kept.retain(|old| rise.end.since(old.end) < max_age);
        if max_rises == 0 || !rise.amount.is_worth_keeping() {
            return;
        }
        match self.kept.last_mut() {
            Some(last) if last.span < min_span => last.extend(&rise),
            _ => self.kept.push(rise),
        }
        if self.kept.len() > max_rises {
            let oldest = &self.kept[..2];
            let joined = Rise::sum(oldest).filter(|_| oldest[0].amount.can_join(&oldest[1].amount));
            self.kept.splice(..1 + usize::from(joined.is_some()), joined);
        }
    }

    fn gain(&mut self, amount: &T::Amount) {
        match &mut self.gained {
            Some(gained) => gained.add(amount),
            None => self.gained = Some(amount.clone()),
        }
    }

    /// Makes the next reading a new start, for when it may be of another cable or card.
    pub fn interrupt(&mut self) {
        (self.read_at, self.latest, self.first) = (None, None, None);
    }

    /// Forgets the kept rises, so that no window holds them.
    pub fn acknowledge(&mut self) {
        self.kept.clear();
    }

    /// Forgets the rises that ended by `end`.
    pub fn forget_until(&mut self, end: Moment) {
        self.kept.retain(|rise| rise.end > end);
    }

    /// Forgets all that rose, and starts again from the last reading.
    pub fn zero(&mut self) {
        self.acknowledge();
        self.gained = None;
        self.first = self.last().map(|(at, totals)| (at, totals.clone()));
    }

    /// Returns the kept rises, oldest first.
    pub fn kept(&self) -> &[Rise<T::Amount>] {
        &self.kept
    }

    /// Lets the owner complete the kept amounts with what it learned after the reading.
    pub fn amounts_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut T::Amount> {
        self.kept.iter_mut().map(|rise| &mut rise.amount)
    }

    /// Returns the kept rises that ended less than `window` before `now`, oldest first.
    pub fn within(&self, window: Duration, now: Moment) -> &[Rise<T::Amount>] {
        &self.kept[self.kept.partition_point(|rise| now.since(rise.end) >= window)..]
    }

    /// Returns the rise from the first reading to the last, unless there was a reset between them.
    pub fn since_first(&self) -> Option<Rise<T::Amount>> {
        let ((start, first), end) = self.first.as_ref().zip(self.read_at)?;
        Some(Rise { amount: self.totals.rise_since(first)?, span: end.since(*start), end })
    }

    /// Returns the time of the first reading, unless the counters were reset after it.
    pub fn started(&self) -> Option<Moment> {
        self.first.as_ref().map(|(at, _)| *at)
    }

    /// Returns the last good reading, which is what a later run needs to go on from.
    pub fn last(&self) -> Option<(Moment, &T)> {
        Some((self.read_at?, &self.totals))
    }

    /// Returns the rise from an earlier run's last reading to this run's first.
    pub fn rise_from(&self, saved: &Saved<T>, now: Moment) -> Option<Rise<T::Amount>> {
        let (end, first) = self.first.as_ref()?;
        let span = saved.age.checked_sub(now.since(*end))?;
        Some(Rise { amount: first.rise_since(&saved.totals)?, span, end: *end })
    }

    /// Takes in rises that came before the first reading. They must be in order of time.
    pub fn begin_with(&mut self, rises: impl IntoIterator<Item = Rise<T::Amount>>) {
        self.kept.splice(..0, rises.into_iter().filter(|rise| rise.amount.is_worth_keeping()));
    }
}
