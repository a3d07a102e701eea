//! The times that a link went down. Polling sees the long drops; `link_downed` counts them all, a
//! little later.

use std::time::Duration;

use super::steps::STABLE_AFTER;
use crate::model::time::{DAY, Moment};

/// This is far more than any limit needs. Older drops are forgotten.
pub const MAX_DROPS: usize = 64;

/// The link went down `count` times after `since`, and no later than `at`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LinkDrop {
    pub count: u64,
    pub since: Moment,
    pub at: Moment,
}

impl LinkDrop {
    /// Takes drops that follow each other together. A single drop is dated by when it was noticed,
    /// so that a long quiet time before it does not hide the drops after it.
    pub fn sum(drops: &[Self]) -> Option<Self> {
        let (first, last) = drops.first().zip(drops.last())?;
        let count = drops.iter().fold(0, |sum: u64, drop| sum.saturating_add(drop.count));
        let since = if first.count == 1 { first.at } else { first.since };
        Some(Self { count, since, at: last.at })
    }

    pub fn span(self) -> Duration {
        self.at.since(self.since)
    }
}

#[derive(Clone, Default)]
pub struct Drops {
    /// The drops that the record and this run know of, oldest first.
    all: Vec<LinkDrop>,
    /// How many of `all`, from the start, are from the record.
    recorded: usize,
    /// The falls that this run saw by polling.
    falls: Vec<Moment>,
    down_since: Option<Moment>,
    /// Falls that polling saw, and `link_downed` has yet to show.
    uncounted: u64,
    /// The last count, which the netdev may repeat at the same moment.
    counted: Option<(Moment, u64)>,
}

impl Drops {
    pub fn all(&self) -> &[LinkDrop] {
        &self.all
    }

    pub fn falls(&self) -> &[Moment] {
        &self.falls
    }

    /// Returns the drops that were noticed less than `window` before `now`.
    pub fn within(&self, window: Duration, now: Moment) -> &[LinkDrop] {
        &self.all[self.all.partition_point(|drop| now.since(drop.at) >= window)..]
    }

    /// Returns how often the link may have gone down from `start` to `end`.
    pub fn count_during(&self, start: Moment, end: Moment) -> u64 {
        let overlapping = self.all.iter().filter(|drop| drop.at >= start && drop.since <= end);
        overlapping.fold(0, |sum, drop| sum.saturating_add(drop.count))
    }

    /// Returns how often the link has gone down and come back in the last day, and from when to when.
    pub fn recent(&self, now: Moment) -> Option<(u64, [Moment; 2])> {
        let LinkDrop { count, since, at } = LinkDrop::sum(self.within(DAY, now))?;
        let count = count - u64::from(self.down_since.is_some());
        (count > 0).then_some((count, [since, at]))
    }

    /// When the link went down, if that was lately and it is not back.
    pub fn recent_fall(&self, now: Moment) -> Option<Moment> {
        self.down_since.filter(|&since| now.since(since) < STABLE_AFTER)
    }

    fn add(&mut self, drop: LinkDrop) {
        self.all.push(drop);
        let forgotten = self.all.drain(..self.all.len().saturating_sub(MAX_DROPS)).count();
        self.recorded = self.recorded.saturating_sub(forgotten);
    }

    pub fn went_down(&mut self, at: Moment) {
        self.down_since = Some(at);
        self.uncounted += 1;
        self.add(LinkDrop { count: 1, since: at, at });
        self.falls.push(at);
        self.falls.drain(..self.falls.len().saturating_sub(MAX_DROPS));
    }

    pub fn came_up(&mut self) {
        self.down_since = None;
    }

    /// `link_downed` was read, and rose by `downs`. Returns how many of those polling missed.
    pub fn counted(&mut self, at: Moment, downs: u64, is_up: bool) -> u64 {
        let before = self.counted.replace((at, downs));
        let repeated = before.filter(|(then, _)| *then == at);
        let downs = downs.saturating_sub(repeated.map_or(0, |(_, downs)| downs));
        let unseen = downs.saturating_sub(self.uncounted);
        // A link disabled by command is never counted; stop expecting that once it is back.
        self.uncounted = if is_up { 0 } else { self.uncounted.saturating_sub(downs) };
        if unseen > 0 {
            self.add(LinkDrop { count: unseen, since: before.map_or(at, |(then, _)| then), at });
        }
        unseen
    }

    /// Takes the record's drops in place of all that this run saw up to `until`.
    pub fn recall(&mut self, recorded: Vec<LinkDrop>, until: Moment) {
        // Another run may have entered drops that are later still.
        let until = recorded.last().map_or(until, |last| last.at.max(until));
        let mut own = self.all.split_off(self.recorded);
        own.retain(|drop| drop.at > until);
        (self.recorded, self.all) = (recorded.len(), [recorded, own].concat());
    }

    pub fn forget_until(&mut self, end: Moment) {
        self.recorded = self.all[..self.recorded].iter().filter(|drop| drop.at > end).count();
        self.all.retain(|drop| drop.at > end);
        self.down_since.take_if(|since| *since <= end);
    }
}
