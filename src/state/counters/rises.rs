//! An error counter's recent rises, and whether they pass a limit.
//!
//! Any run of readings may pass the limit, so that a quiet time before a fault does not hide the
//! fault.

use std::time::Duration;

use crate::model::counters::{Limit, Width};
use crate::model::time::Moment;
use crate::state::link::steps::STABLE_AFTER;
use crate::state::series::{Amount, Cumulative, Rise, Series};

/// How many packets a port had moved at some moment. Only the difference of two has a meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PacketMark {
    /// Counts the resets and failures of the packet counters, across which nothing is known.
    pub breaks: u32,
    pub received: u64,
    pub sent: u64,
}

impl PacketMark {
    /// Returns the mark of a time before the first reading, after which `moved` packets were
    /// received and sent.
    pub fn before_first_reading(moved: [u64; 2]) -> Self {
        let [received, sent] = moved.map(u64::wrapping_neg);
        // The first reading has no earlier one, and so counts as a break.
        Self { breaks: 1, received, sent }
    }

    /// Returns the packets received and sent since `earlier`.
    pub fn moved_since(self, earlier: Self) -> Option<[u64; 2]> {
        let received = self.received.wrapping_sub(earlier.received);
        (self.breaks == earlier.breaks).then(|| [received, self.sent.wrapping_sub(earlier.sent)])
    }
}

/// One reading of a counter, with the state of its port at that time.
#[derive(Clone, Copy, Default)]
pub struct CounterReading {
    pub value: u64,
    pub width: Width,
    pub is_up: bool,
    pub packets: PacketMark,
}

impl Cumulative for CounterReading {
    type Amount = Counted;

    fn rise_since(&self, earlier: &Self) -> Option<Counted> {
        Some(Counted {
            count: self.width.rise(earlier.value, self.value)?,
            packets_before: earlier.packets,
            packets_after: None,
            is_excused: !earlier.is_up,
            is_between_runs: false,
        })
    }
}

/// How far a counter rose, and what its port did meanwhile.
#[derive(Clone, Copy, Debug)]
pub struct Counted {
    pub count: u64,
    pub packets_before: PacketMark,
    /// This mark is `None` until the packet counters are next read.
    pub packets_after: Option<PacketMark>,
    /// The link was down at the reading before, and errors are normal while it trains.
    pub is_excused: bool,
    /// True if the two readings were made by different runs.
    pub is_between_runs: bool,
}

impl Amount for Counted {
    fn add(&mut self, next: &Self) {
        self.count.add(&next.count);
        self.packets_after = next.packets_after;
        self.is_excused &= next.is_excused;
    }

    fn is_worth_keeping(&self) -> bool {
        self.count > 0
    }

    fn can_join(&self, next: &Self) -> bool {
        self.is_excused == next.is_excused
    }
}

/// Rises that follow each other, taken together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    pub count: u64,
    pub readings: u32,
    pub span: Duration,
    pub first_seen: Moment,
    pub last_seen: Moment,
    /// Packets are counted in the busier direction, since the end that counts an RDMA read's
    /// losses sends little.
    pub packets: Option<u64>,
    /// All of the run came while the link was coming up.
    pub is_excused: bool,
}

impl Run {
    pub fn of(rises: &[Rise<Counted>]) -> Option<Self> {
        let Rise { amount, span, end } = Rise::sum(rises)?;
        let moved = amount.packets_after.and_then(|after| after.moved_since(amount.packets_before));
        Some(Self {
            count: amount.count,
            readings: rises.len() as u32,
            span,
            first_seen: rises[0].end,
            last_seen: end,
            packets: moved.map(|[received, sent]| received.max(sent)),
            is_excused: amount.is_excused,
        })
    }

    pub fn per_second(&self) -> f64 {
        self.count as f64 / self.span.as_secs_f64().max(1e-3)
    }
}

pub type Rises = Series<CounterReading>;

impl Rises {
    pub fn note_packets(&mut self, packets: PacketMark) {
        let waiting = self.amounts_mut().rev().take_while(|rise| rise.packets_after.is_none());
        waiting.for_each(|rise| rise.packets_after = Some(packets));
    }

    /// Returns the sum of the latest minutes' rises.
    pub fn all(&self, now: Moment) -> Option<Run> {
        Run::of(self.within(STABLE_AFTER, now))
    }

    /// Returns the largest run that passes the test, and that ended less than `window` before
    /// `now`.
    pub fn over(&self, test: &RiseTest, window: Duration, now: Moment) -> Option<Run> {
        let all = self.kept();
        let lasts = all.len() - self.within(window, now).len()..all.len();
        let runs = lasts.flat_map(|last| {
            let end = all[last].end;
            let recent = all.partition_point(|rise| end.since(rise.end) >= STABLE_AFTER);
            // Older rises add to the amount, unless one was large enough to be judged by itself.
            let judged = all[..recent].iter().rposition(|rise| test.is_large(rise));
            let left_out = all[..=last].iter().rposition(|rise| test.leaves_out(rise));
            let firsts = judged.max(left_out).map_or(0, |place| place + 1)..=last;
            // They do so only while the errors come as fast as before.
            let stays_fast = move |first: &usize| {
                *first >= recent
                    || Run::of(&all[recent..=last]).is_some_and(|run| test.is_fast(&run))
            };
            firsts.filter(stays_fast).filter_map(move |first| Run::of(&all[first..=last]))
        });
        runs.filter(|run| test.passes(run)).max_by_key(|run| run.count)
    }

    /// Returns the rises that each pass the test by themselves.
    pub fn each_over(&self, test: &RiseTest) -> Vec<&Rise<Counted>> {
        let passes = |rise: &&Rise<Counted>| {
            !test.leaves_out(rise) && Run::of(&[**rise]).is_some_and(|run| test.passes(&run))
        };
        self.kept().iter().filter(passes).collect()
    }
}

/// Decides which rises are a fault.
pub struct RiseTest<'a> {
    pub limit: Limit,
    /// The packets a second that would fill the link. Where packets were not counted, a share is
    /// taken of these.
    pub full_rate: f64,
    /// Returns true for a rise that has a known, harmless cause.
    pub is_explained: &'a dyn Fn(&Rise<Counted>) -> bool,
}

impl RiseTest<'_> {
    fn leaves_out(&self, rise: &Rise<Counted>) -> bool {
        rise.amount.is_excused
            || self.limit.one_in.is_some() && rise.amount.packets_after.is_none()
            || (self.is_explained)(rise)
    }

    fn is_large(&self, rise: &Rise<Counted>) -> bool {
        self.limit.is_reached_by(rise.amount.count, 1)
    }

    fn is_fast(&self, run: &Run) -> bool {
        let counted = run.packets.map(|packets| packets as f64);
        let packets = counted.unwrap_or(self.full_rate * run.span.as_secs_f64());
        self.limit.is_exceeded_by_rate(run.count, run.span)
            && self.limit.one_in.is_none_or(|one_in| run.count as f64 * one_in as f64 > packets)
    }

    fn passes(&self, run: &Run) -> bool {
        self.limit.is_reached_by(run.count, run.readings) && self.is_fast(run)
    }
}
