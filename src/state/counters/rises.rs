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
    fn of(rises: &[Rise<Counted>]) -> Option<Self> {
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

    /// Returns the rises of earlier runs and of this one, since the link last came up.
    pub fn since_repair(&self) -> impl Iterator<Item = &Rise<Counted>> {
        let repair = self.kept().iter().rposition(|rise| rise.amount.is_excused);
        let earlier = self.earlier.iter().filter(move |_| repair.is_none());
        earlier.chain(&self.kept()[repair.map_or(0, |place| place + 1)..])
    }

    pub fn all(&self, now: Moment) -> Option<Run> {
        Run::of(self.within(STABLE_AFTER, now))
    }

    /// Returns the largest run that passes `limit`. Where packets were not counted, a share is
    /// taken of `full_rate`, the packets a second that would fill the link.
    pub fn over(&self, limit: &Limit, full_rate: f64, now: Moment) -> Option<Run> {
        let is_fast = |run: &Run| {
            let counted = run.packets.map(|packets| packets as f64);
            let packets = counted.unwrap_or(full_rate * run.span.as_secs_f64());
            limit.is_exceeded_by_rate(run.count, run.span)
                && limit.one_in.is_none_or(|one_in| run.count as f64 * one_in as f64 > packets)
        };
        let is_left_out = |Rise { amount, .. }: &Rise<Counted>| {
            amount.is_excused || limit.one_in.is_some() && amount.packets_after.is_none()
        };
        // A rise that was large enough by itself has been judged.
        let judged =
            self.earlier.iter().rposition(|rise| limit.is_reached_by(rise.amount.count, 1));
        let earlier = &self.earlier[judged.map_or(0, |place| place + 1)..];
        let (all, new) = ([earlier, self.within(STABLE_AFTER, now)].concat(), earlier.len());
        let ends = (new..all.len()).flat_map(|last| (0..=last).map(move |first| (first, last)));
        let runs = ends.filter_map(|(first, last)| {
            // Earlier runs add to the amount, but only while the errors come as fast as before.
            let of_this_run = &all[first.max(new)..=last];
            Run::of(of_this_run)
                .filter(|run| !of_this_run.iter().any(is_left_out) && is_fast(run))?;
            Run::of(&all[first..=last])
        });
        let passes = |run: &Run| limit.is_reached_by(run.count, run.readings) && is_fast(run);
        runs.filter(passes).max_by_key(|run| run.count)
    }
}
