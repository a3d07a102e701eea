//! Monotonic time. Wall-clock time appears only in what is printed.

use std::ops::Add;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Microseconds since the feed started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment(u64);

impl Moment {
    pub const START: Self = Self(0);

    pub fn from_millis(millis: i64) -> Self {
        Self(u64::try_from(millis).unwrap_or(0).saturating_mul(1000))
    }

    pub fn millis(self) -> i64 {
        (self.0 / 1000) as i64
    }

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }

    /// The next whole multiple of `period`. All samplers share these, so that their updates
    /// arrive together and cost one redraw.
    pub fn next_beat(self, period: Duration) -> Self {
        let period = (period.as_micros() as u64).max(1);
        Self((self.0 / period + 1) * period)
    }
}

impl Add<Duration> for Moment {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_micros() as u64))
    }
}
