//! An hour of receive and transmit rates, in bounded memory.

use std::collections::VecDeque;
use std::time::Duration;

use crate::model::time::Moment;

pub const KEPT_FOR: Duration = Duration::from_secs(3600);
/// This many samples are kept as they came. Older ones are merged.
const RECENT_POINTS: usize = 320;
const MERGED_SECONDS: f32 = 10.0;

/// The mean rates over `seconds` up to `end`. A rate that is NaN is unknown.
#[derive(Clone, Copy)]
struct Point {
    end: Moment,
    seconds: f32,
    rates: [f32; 2],
}

#[derive(Clone, Default)]
pub struct History {
    older: VecDeque<Point>,
    recent: VecDeque<Point>,
}

impl History {
    pub fn push(&mut self, end: Moment, span: Duration, rates: [Option<f64>; 2]) {
        let rates = rates.map(|rate| rate.map_or(f32::NAN, |rate| rate as f32));
        if self.recent.len() == RECENT_POINTS
            && let Some(point) = self.recent.pop_front()
        {
            self.merge(point);
        }
        self.recent.push_back(Point { end, seconds: span.as_secs_f32(), rates });
        while self.older.front().is_some_and(|point| end.since(point.end) > KEPT_FOR) {
            self.older.pop_front();
        }
    }

    fn merge(&mut self, point: Point) {
        match self.older.back_mut() {
            Some(last)
                if last.seconds < MERGED_SECONDS
                    && point.end.since(last.end).as_secs_f32() < point.seconds + MERGED_SECONDS =>
            {
                let seconds = last.seconds + point.seconds;
                for (mean, rate) in last.rates.iter_mut().zip(point.rates) {
                    let weighted = (*mean * last.seconds + rate * point.seconds) / seconds;
                    // `max` picks the known one of the two.
                    *mean = if weighted.is_nan() { mean.max(rate) } else { weighted };
                }
                (last.end, last.seconds) = (point.end, seconds);
            }
            _ => self.older.push_back(point),
        }
    }

    pub fn latest(&self) -> Option<Moment> {
        self.recent.back().map(|point| point.end)
    }

    /// The highest rate in either direction, in the `span` before `end`.
    pub fn peak(&self, end: Moment, span: Duration) -> f64 {
        let (start, mut peak) = (end - span, 0.0_f32);
        let points = self.recent.iter().rev().chain(self.older.iter().rev());
        for Point { rates: [rx, tx], .. } in points.take_while(|point| point.end > start) {
            // `max` skips NaN.
            peak = peak.max(*rx).max(*tx);
        }
        peak.into()
    }

    /// The longest time that one rate stands for, in the `span` before `end`.
    pub fn longest_sample(&self, end: Moment, span: Duration) -> Duration {
        let within = self.recent.iter().rev().take_while(|point| point.end > end - span);
        Duration::from_secs_f32(within.map(|point| point.seconds).fold(0.0, f32::max).round())
    }

    /// Returns the mean rates in `count` slices of `slice` each, oldest first. The last slice ends
    /// at `end`.
    pub fn slices(&self, end: Moment, slice: Duration, count: usize) -> Vec<[Option<f64>; 2]> {
        let slice = slice.as_secs_f64();
        let mut sums = vec![[(0.0, 0.0); 2]; count];
        for point in self.older.iter().chain(&self.recent).rev() {
            // `near` and `far` are the sample's two ends, counted in slices before `end`.
            let near = end.since(point.end).as_secs_f64() / slice;
            let far = near + f64::from(point.seconds) / slice;
            if near >= count as f64 {
                break;
            }
            for (index, sum) in
                sums.iter_mut().enumerate().take(far.ceil() as usize).skip(near as usize)
            {
                let weight = far.min(index as f64 + 1.0) - near.max(index as f64);
                for ((weighted_sum, total_weight), rate) in
                    sum.iter_mut().zip(point.rates).filter(|(_, rate)| !rate.is_nan())
                {
                    *weighted_sum += f64::from(rate) * weight;
                    *total_weight += weight;
                }
            }
        }
        // A slice that a sample covers only slightly stays unknown.
        let mean = |(sum, weight): (f64, f64)| (weight > 0.1).then(|| sum / weight);
        sums.into_iter().rev().map(|both| both.map(mean)).collect()
    }

    #[cfg(test)]
    pub fn points(&self) -> usize {
        self.older.len() + self.recent.len()
    }
}
