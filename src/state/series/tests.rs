//! Checks the series against sums that are worked out without it.

use proptest::prelude::*;

use super::*;
use crate::model::counters::Width;
use crate::state::counters::rises::{CounterReading, Rises};
use crate::testing::seeded;

const MINUTE: Retention = Retention { max_age: seconds(60), min_span: seconds(0), max_rises: 4 };

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn at(second: u64) -> Moment {
    Moment::START + seconds(second)
}

fn rise(amount: u64, span: u64, end: u64) -> Rise<u64> {
    Rise { amount, span: seconds(span), end: at(end) }
}

/// Each reading is a second and a total.
fn after(retention: Retention, readings: &[(u64, u64)]) -> Series<u64> {
    let mut series = Series::new(retention);
    readings.iter().for_each(|&(second, total)| series.note(at(second), total));
    series
}

#[test]
fn the_first_total_is_no_rise_and_a_gap_loses_nothing() {
    assert_eq!(after(MINUTE, &[(0, 500)]).gained, None);
    let series = after(MINUTE, &[(0, 500), (1, 500), (900, 507)]);
    assert_eq!(series.kept(), [rise(7, 899, 900)]);
    assert_eq!(series.since_first(), Some(rise(7, 900, 900)));
}

#[test]
fn a_reset_is_no_rise_and_keeps_the_earlier_ones() {
    let mut series = after(MINUTE, &[(0, 10), (1, 15), (2, 3)]);
    assert_eq!(series.latest, None);
    series.note(at(3), 40);
    assert_eq!(series.kept(), [rise(5, 1, 1), rise(37, 1, 3)]);
    assert_eq!((series.gained, series.since_first()), (Some(42), None));
}

#[test]
fn nothing_is_counted_across_an_interruption() {
    let mut series = after(Retention { min_span: seconds(5), ..MINUTE }, &[(0, 0), (2, 1)]);
    series.interrupt();
    assert_eq!(series.last(), None);
    for (second, total) in [(20, 900), (23, 902), (24, 906)] {
        series.note(at(second), total);
    }
    assert_eq!(series.kept(), [rise(3, 5, 23), rise(4, 1, 24)]);
}

#[test]
fn a_window_holds_the_rises_that_ended_in_it() {
    let series = after(MINUTE, &[(0, 0), (10, 1), (50, 3), (60, 3), (70, 7)]);
    let sum = |window| Rise::sum(series.within(seconds(window), at(75)));
    assert_eq!([5, 25].map(sum), [None, Some(rise(4, 10, 70))]);
    // The rise at the tenth second is older than the series keeps.
    assert_eq!([26, 999].map(sum), [Some(rise(6, 60, 70)); 2]);
}

#[test]
fn acknowledging_keeps_the_gain_and_zeroing_does_not() {
    let mut series = after(MINUTE, &[(0, 0), (1, 5)]);
    series.acknowledge();
    assert_eq!((series.kept().len(), series.gained), (0, Some(5)));
    series.zero();
    series.note(at(3), 6);
    assert_eq!((series.gained, series.since_first()), (Some(1), Some(rise(1, 2, 3))));
}

#[test]
fn a_later_run_goes_on_from_the_saved_reading() {
    assert_eq!(after(MINUTE, &[(0, 4), (7, 10)]).last(), Some((at(7), &10)));
    let saved = Saved { totals: 10, age: seconds(600) };
    let mut series = after(MINUTE, &[(1, 13), (2, 14)]);
    series.begin_with(series.rise_from(&saved, at(3)));
    assert_eq!(series.kept(), [rise(3, 598, 1), rise(1, 1, 2)]);
    assert_eq!(after(MINUTE, &[(1, 9)]).rise_from(&saved, at(3)), None);
    // A reading that was saved after this run's first is not an earlier one.
    assert_eq!(series.rise_from(&saved, at(602)), None);
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn every_error_is_counted_once_through_gaps_wraps_and_resets(
        start in 0..2000u32,
        steps in prop::collection::vec((0..8u8, 0..200u32, 1..20u64), 1..60),
        (min_span, max_rises) in (0..30u64, 1..6usize),
    ) {
        let (max_age, min_span) = (Duration::MAX, seconds(min_span));
        let mut series = Rises::new(Retention { max_age, min_span, max_rises });
        let mut read = |second, total: u32| {
            let (value, width) = (total.into(), Width::Wraps(32));
            series.note(at(second), CounterReading { value, width, ..CounterReading::default() });
        };
        let (mut total, mut second, mut errors) = (u32::MAX - start, 0, 0);
        read(second, total);
        for (action, rise, wait) in steps {
            total = total.wrapping_add(rise);
            (errors, second) = (errors + u64::from(rise), second + wait);
            // A wrap to exactly zero looks like a reset, so that reading is made a gap.
            if action < 3 || total == 0 {
                continue;
            }
            read(second, total);
            if action == 7 {
                total = 0;
                read(second, total);
            }
        }
        read(second + 1, total.saturating_add(1));
        errors += u64::from(total < u32::MAX);

        let kept = series.kept();
        prop_assert_eq!(series.gained.map_or(0, |gained| gained.count), errors);
        prop_assert_eq!(Rise::sum(kept).map_or(0, |sum| sum.amount.count), errors);
        prop_assert!(kept.len() <= max_rises);
        prop_assert!(kept.windows(2).all(|pair| pair[0].end + pair[1].span <= pair[1].end));
    }
}
