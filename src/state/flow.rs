//! Turns counts that are taken closely into rates that are true.
//!
//! Dividing each rise by the time since the last read is not enough. A read that was delayed makes
//! a spike, and a cached counter makes a gap and then a spike. So a rate is measured from one
//! change of the counter to a later one, over a span that is much longer than the uncertainty in
//! the times of those changes. A counter that stands still means a pause only once no cache
//! explains it.

use std::time::Duration;

use crate::model::metering::{Count, fresh_after};
use crate::model::time::Moment;

/// A span is at least this many times as long as the uncertainty in the times of its two ends.
const SPAN_PER_UNCERTAINTY: u32 = 8;
/// A rise that would take more than this share of the link's capacity was saved up in a cache.
const IMPOSSIBLE_SHARE: f64 = 1.25;
/// The slowest adapters renew their counters once a second.
const LONGEST_CACHE: Duration = Duration::from_millis(1100);
/// A saved-up rise that brings this share of the earlier rate shows that there was no pause.
const CAUGHT_UP_SHARE: f64 = 0.75;
/// A span may end after this share of the interval, since a read can come a little early.
const MIN_SPAN_INTERVALS: f64 = 0.85;
/// A pause lasts at least this many intervals. One read without a rise may have fallen between two
/// renewals of a cache.
const MIN_PAUSE_INTERVALS: f64 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub from: Moment,
    pub to: Moment,
    pub per_second: f64,
}

/// A total, and when the adapter had it.
#[derive(Clone, Copy)]
struct Point {
    at: Moment,
    uncertainty: Duration,
    total: u64,
}

/// Two counts in a row that differ.
#[derive(Clone, Copy)]
struct Rise {
    before: Count,
    after: Count,
    /// True if the counter had stood still, and then rose by more than the link can carry between
    /// the two counts.
    was_saved_up: bool,
}

/// The traffic in one direction of one port. It takes a fixed amount of memory, however long it
/// runs.
pub struct Flow {
    interval: Duration,
    /// How long the counter is cached, as the driver states it.
    stated_cache: Duration,
    /// The shortest time in which a counter that saves up was seen to be renewed.
    pub seen_cache: Option<Duration>,
    /// The most that the link can carry in a second.
    capacity: Option<f64>,
    first: Count,
    last: Count,
    /// The latest rise. It waits for the next one, which may show that the counter is cached.
    held: Option<Rise>,
    /// The traffic that is not yet in a span lies between these two points.
    open: [Point; 2],
    last_rate: f64,
    /// The sum of all rises, across resets.
    pub moved: u64,
    pub was_reset: bool,
    pub last_rise: Moment,
}

impl Flow {
    pub fn new(first: Count, interval: Duration, cache: Duration, capacity: Option<f64>) -> Self {
        let start = Point { at: first.at, uncertainty: first.took / 2, total: first.total };
        Self {
            interval,
            stated_cache: cache,
            seen_cache: None,
            capacity,
            first,
            last: first,
            held: None,
            open: [start; 2],
            last_rate: 0.0,
            moved: 0,
            was_reset: false,
            last_rise: first.at,
        }
    }

    pub fn began(&self) -> Moment {
        self.first.at
    }

    pub fn lasted(&self) -> Duration {
        self.last.at.since(self.first.at)
    }

    /// Returns the least time in which the link can carry `amount`, or `seen` if that is longer. An
    /// adapter also counts what it sends to itself, so the result exceeds `seen` by no more than a
    /// cache can explain.
    pub fn least_time(&self, amount: u64, seen: Duration) -> Duration {
        let needed = self
            .capacity
            .and_then(|capacity| Duration::try_from_secs_f64(amount as f64 / capacity).ok());
        needed.unwrap_or(seen).clamp(seen, seen + LONGEST_CACHE)
    }

    pub fn cache(&self) -> Duration {
        self.stated_cache.max(self.seen_cache.unwrap_or_default())
    }

    /// Takes in the next count. `emit` gets the spans in order, each some time after its end.
    pub fn add(&mut self, count: Count, emit: &mut dyn FnMut(Span)) {
        let before = self.last;
        if count.total < before.total {
            self.finish(emit);
            let fresh = Self::new(count, self.interval, self.cache(), self.capacity);
            *self = Self { first: self.first, moved: self.moved, was_reset: true, ..fresh };
            return;
        }
        self.last = count;
        if count.total == before.total {
            return;
        }
        let rise = count.total - before.total;
        let gap = count.at.since(before.at) + (count.took + before.took) / 2;
        let most = self.capacity.map(|capacity| capacity * IMPOSSIBLE_SHARE * gap.as_secs_f64());
        let was_saved_up =
            before.at > self.last_rise && most.is_some_and(|most| rise as f64 > most);
        let period = count.at.since(self.last_rise);
        if was_saved_up && self.held.is_some() && period <= LONGEST_CACHE {
            self.seen_cache = Some(self.seen_cache.map_or(period, |seen| seen.min(period)));
        }
        (self.moved, self.last_rise) = (self.moved.saturating_add(rise), count.at);
        if let Some(held) = self.held.replace(Rise { before, after: count, was_saved_up }) {
            self.add_to_span(held, emit);
        }
    }

    /// Emits the spans that are left, up to the last count.
    pub fn finish(&mut self, emit: &mut dyn FnMut(Span)) {
        if let Some(held) = self.held.take() {
            self.add_to_span(held, emit);
        }
        let is_still = self.last.at.since(self.open[1].at) > fresh_after(self.cache());
        if !(is_still && self.pause_until(self.last.at, emit))
            && self.open[0].total != self.open[1].total
        {
            // The rest is too short to measure exactly, so it gets its longest possible time. That
            // avoids a false peak.
            let [from, to] = self.open;
            let mut length = self.length(from, to) + from.uncertainty + to.uncertainty;
            if from.at != self.first.at {
                length = length.max(self.interval);
            }
            let length = self.least_time(to.total - from.total, length);
            let per_second = (to.total - from.total) as f64 / length.as_secs_f64();
            if per_second.is_finite() && per_second > self.last_rate {
                emit(Span { from: from.at, to: to.at, per_second });
            }
        }
    }

    fn add_to_span(
        &mut self,
        Rise { before, after, was_saved_up }: Rise,
        emit: &mut dyn FnMut(Span),
    ) {
        let cache = self.cache();
        let age = after.at.since(before.at).min(cache) / 2;
        let end =
            Point { at: after.at - age, uncertainty: after.took / 2 + age, total: after.total };
        let rise = (after.total - before.total) as f64;
        let mut resumed = before.at - fresh_after(cache);
        if let Some(capacity) = self.capacity.filter(|_| was_saved_up) {
            let needed = Duration::try_from_secs_f64(rise / capacity).unwrap_or(Duration::MAX);
            let since_last = end.at.since(self.open[1].at);
            let as_before = self.last_rate * CAUGHT_UP_SHARE * since_last.as_secs_f64();
            let has_caught_up = as_before > 0.0 && rise >= as_before;
            resumed = resumed
                .min(end.at - if has_caught_up { since_last } else { needed.min(since_last) });
        }
        if resumed > self.open[1].at + self.interval.mul_f64(MIN_PAUSE_INTERVALS) {
            self.pause_until(resumed, emit);
        }
        self.open[1] = end;
        if end.at.since(self.open[0].at) >= self.shortest_span() {
            self.close(emit);
        }
    }

    fn shortest_span(&self) -> Duration {
        let [from, to] = self.open;
        let sure = ((from.uncertainty + to.uncertainty) * SPAN_PER_UNCERTAINTY)
            .max(self.interval.mul_f64(MIN_SPAN_INTERVALS));
        self.least_time(to.total - from.total, sure)
    }

    /// Emits a pause from the last rise to `end`. Returns false if that time is too short to be
    /// sure of a pause.
    fn pause_until(&mut self, end: Moment, emit: &mut dyn FnMut(Span)) -> bool {
        if self.open[0].total != self.open[1].total {
            let earliest = self.open[1].at.max(self.open[0].at + self.shortest_span());
            if earliest > end {
                return false;
            }
            self.open[1].at = earliest;
            self.close(emit);
        }
        if end > self.open[0].at {
            emit(Span { from: self.open[0].at, to: end, per_second: 0.0 });
            self.last_rate = 0.0;
        }
        self.open = [Point { at: end, uncertainty: self.last.took / 2, ..self.open[1] }; 2];
        true
    }

    fn close(&mut self, emit: &mut dyn FnMut(Span)) {
        let [from, to] = self.open;
        self.last_rate = (to.total - from.total) as f64 / self.length(from, to).as_secs_f64();
        emit(Span { from: from.at, to: to.at, per_second: self.last_rate });
        self.open = [to; 2];
    }

    /// Returns the time that a rise took. A cached rise took at least one renewal of the cache, and
    /// the first count may be almost one renewal old.
    fn length(&self, from: Point, to: Point) -> Duration {
        let (length, cache) = (to.at.since(from.at), self.cache());
        match from.at == self.first.at && length < cache * SPAN_PER_UNCERTAINTY {
            true => cache * length.div_duration_f64(cache).ceil().max(1.0) as u32,
            false => length.max(cache),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MS: Duration = Duration::from_millis(1);
    /// The bytes a second of a 100 Gb/s link.
    const LINK: f64 = 12.5e9;

    fn at(micros: u64) -> Moment {
        Moment::START + Duration::from_micros(micros)
    }

    /// Reads `counter` at each of `times`, in microseconds.
    fn spans(
        cache: Duration,
        times: impl IntoIterator<Item = u64>,
        counter: impl Fn(u64) -> u64,
    ) -> Vec<Span> {
        let took = Duration::from_micros(20);
        let mut counts =
            times.into_iter().map(|micros| Count { at: at(micros), took, total: counter(micros) });
        let (mut flow, mut spans) =
            (Flow::new(counts.next().unwrap(), MS, cache, Some(LINK)), vec![]);
        counts.for_each(|count| flow.add(count, &mut |span| spans.push(span)));
        flow.finish(&mut |span| spans.push(span));
        spans
    }

    fn every_ms(from: u64, to: u64) -> impl Iterator<Item = u64> {
        (from..=to).map(|millis| millis * 1000)
    }

    #[track_caller]
    fn assert_steady(spans: &[Span], rate: f64, within: f64) {
        assert!(spans.len() > 5, "{spans:?}");
        assert!(spans.iter().all(|span| span.per_second < rate * (1.0 + within)), "{spans:?}");
        assert!(spans[1..].iter().all(|span| span.per_second > rate * (1.0 - within)), "{spans:?}");
    }

    #[test]
    fn a_counter_that_the_kernel_caches_has_no_gaps_or_spikes() {
        for start in [0, 3, 9] {
            let slow = spans(MS * 10, every_ms(start, 305), |micros| micros / 12_000 * 12_000 * 50);
            assert_steady(&slow, 50e6, 0.21);
        }
    }

    #[test]
    fn a_cache_that_nobody_states_is_found_out() {
        for period in [10_000, 100_000, 1_000_000] {
            let times = every_ms(7, period / 100 + 5);
            assert_steady(
                &spans(Duration::ZERO, times, |micros| micros / period * period * 5000),
                5e9,
                0.06,
            );
        }
    }

    #[test]
    fn a_cache_a_little_longer_than_the_interval_makes_no_gap() {
        let spans = spans(Duration::ZERO, every_ms(0, 60), |micros| micros / 1200 * 1200 * 9000);
        assert!(spans.iter().all(|span| (4e9..LINK).contains(&span.per_second)), "{spans:?}");
    }

    #[test]
    fn only_a_lasting_rate_is_above_the_links() {
        let leaps = spans(Duration::ZERO, every_ms(0, 60), |micros| micros / 1100 * 1100 * 12_000);
        assert!(
            leaps.len() > 5 && leaps.iter().all(|span| span.per_second <= LINK * 1.001),
            "{leaps:?}"
        );
        let looped_back = spans(Duration::ZERO, every_ms(0, 9000), |micros| micros * 20_000);
        assert_steady(&looped_back, 20e9, 0.001);
    }

    #[test]
    fn a_real_stall_of_a_few_milliseconds_shows() {
        let busy = |micros: u64| micros.min(20_000) + micros.saturating_sub(25_000);
        let spans = spans(Duration::ZERO, every_ms(0, 50), |micros| busy(micros) * 12_000);
        let stalls: Vec<_> = spans.iter().filter(|span| span.per_second == 0.0).collect();
        assert_eq!(stalls, [&Span { from: at(20_000), to: at(25_000), per_second: 0.0 }]);
        assert!(
            spans.iter().all(|span| span.per_second == 0.0 || (span.per_second - 12e9).abs() < 1.0)
        );
    }

    #[test]
    fn a_real_stall_shows_through_a_cache() {
        let busy = |micros: u64| micros.min(200_000) + micros.saturating_sub(500_000);
        let spans =
            spans(MS * 10, every_ms(0, 700), |micros| busy(micros / 10_000 * 10_000) * 5000);
        let stalls: Vec<_> = spans.iter().filter(|span| span.per_second == 0.0).collect();
        assert_eq!(stalls.len(), 1);
        assert!((MS * 270..=MS * 300).contains(&stalls[0].to.since(stalls[0].from)), "{stalls:?}");
        assert!(spans.iter().all(|span| span.per_second <= 5e9 * 1.01));
    }

    #[test]
    fn a_read_that_was_held_up_makes_no_spike() {
        let count = |at_us, took_ms, value_at: u64| Count {
            at: at(at_us),
            took: MS * took_ms,
            total: value_at * 1000,
        };
        let mut flow = Flow::new(count(0, 0, 0), MS, Duration::ZERO, Some(LINK));
        let mut rates = Vec::new();
        // The second read took 20 ms, and the counter was read at its very start.
        for sample in [count(11_000, 20, 1000), count(21_500, 0, 21_500), count(22_500, 0, 22_500)]
        {
            flow.add(sample, &mut |span| rates.push(span.per_second.round()));
        }
        flow.finish(&mut |span| rates.push(span.per_second.round()));
        assert_eq!(rates, [1e9, 1e9]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn spans_are_in_order_and_never_hold_more_than_was_counted(
            cache in prop_oneof![Just(0u32), 1..30u32],
            steps in prop::collection::vec((1..20_000u64, 0..3000u64, prop_oneof![Just(0), 0..100_000_000u64]), 1..80),
        ) {
            let mut count = Count { at: at(0), took: Duration::ZERO, total: 0 };
            let (mut flow, mut spans) = (Flow::new(count, MS, MS * cache, Some(LINK)), Vec::new());
            for (gap, took, rise) in steps {
                let [gap, took] = [gap, took].map(Duration::from_micros);
                count = Count { at: count.at + gap, took, total: count.total + rise };
                flow.add(count, &mut |span| spans.push(span));
            }
            flow.finish(&mut |span| spans.push(span));
            prop_assert_eq!(flow.moved, count.total);
            prop_assert!(spans.windows(2).all(|pair| pair[0].to == pair[1].from));
            let area: f64 = spans.iter().map(|span| span.per_second * span.to.since(span.from).as_secs_f64()).sum();
            prop_assert!(area <= count.total as f64 * 1.000_001);
        }
    }
}
