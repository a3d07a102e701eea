//! The limits past which a counter shows a fault. docs/counters.md gives the reasons for the
//! defaults.

use std::num::NonZeroU64;
use std::time::Duration;

use serde::Deserialize;

/// A total is far above the usual one if it is this many times as large.
const FAR_ABOVE: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    /// The smallest rise that can be a fault, or `None` if no rise can be one.
    pub at_least: Option<u64>,
    /// A rise below `at_least` is enough if the counter rose in this many readings.
    pub or_readings: Option<u32>,
    /// The counter must also rise by more than this in an hour.
    pub per_hour: f64,
    /// The rise must also be more than one in this many of the port's packets.
    pub one_in: Option<u64>,
    /// The smallest total of unknown age that can count as far above the totals of similar ports.
    pub old_total: Option<u64>,
    pub source: &'static str,
}

impl Limit {
    pub const NONE: Self = Self {
        at_least: None,
        or_readings: None,
        per_hour: 0.0,
        one_in: None,
        old_total: None,
        source: "",
    };
    pub const SIGNAL: Self = Self {
        at_least: Some(10),
        or_readings: Some(3),
        per_hour: 120.0,
        old_total: Some(100),
        source: "rdma-core's error_thresholds, and a bit error rate of 1e-12",
        ..Self::NONE
    };
    /// The limit for a counter in which each count already stands for many errors.
    pub const SEVERE_SIGNAL: Self = Self {
        at_least: Some(2),
        per_hour: 1.0,
        old_total: Some(10),
        source: "NVSentinel, less the first event; rdma-core's error_thresholds",
        ..Self::NONE
    };
    pub const LINK_DOWN: Self = Self {
        at_least: Some(3),
        per_hour: 3.0 / 24.0,
        old_total: Some(20),
        source: "three drops in a day; twice rdma-core's error_thresholds",
        ..Self::NONE
    };
    pub const SHARE: Self = Self {
        at_least: Some(100),
        one_in: Some(10_000),
        source: "rdma-core's error_thresholds, and ten times the loss that Spiderpool allows RoCE",
        ..Self::NONE
    };
    pub const TIMEOUT: Self = Self {
        at_least: Some(30),
        or_readings: Some(3),
        per_hour: 3600.0,
        source: "NVSentinel",
        ..Self::NONE
    };
    pub const ANY: Self =
        Self { at_least: Some(1), source: "each one ends a connection", ..Self::NONE };
    pub const PCIE_CORRECTED: Self = Self {
        at_least: Some(10),
        per_hour: 3600.0,
        source: "PCIe's bit error rate of 1e-12, on 64 GT/s x16",
        ..Self::NONE
    };
    pub const PCIE_UNCORRECTED: Self = Self {
        at_least: Some(1),
        old_total: Some(20),
        source: "each one loses a transaction",
        ..Self::NONE
    };

    pub fn is_reached_by(&self, rise: u64, readings: u32) -> bool {
        self.at_least.is_some_and(|least| {
            rise >= least || self.or_readings.is_some_and(|needed| readings >= needed)
        })
    }

    pub fn is_exceeded_by_rate(&self, rise: u64, span: Duration) -> bool {
        rise as f64 * 3600.0 > self.per_hour * span.as_secs_f64()
    }

    /// Tests every part of the limit but `one_in`, which needs a count of packets.
    pub fn is_passed_by(&self, rise: u64, readings: u32, span: Duration) -> bool {
        self.is_reached_by(rise, readings) && self.is_exceeded_by_rate(rise, span)
    }

    /// Whether `total` is far above `usual`, which is the median of the totals of similar ports.
    pub fn is_far_above(&self, total: u64, usual: u64) -> bool {
        self.old_total.is_some_and(|least| total >= least && total / FAR_ABOVE >= usual)
    }

    /// Returns this limit, changed by the parts that a site has set.
    pub fn with(self, setting: &LimitSetting) -> Self {
        if setting.off {
            return Self::NONE;
        }
        let at_least = setting.at_least.map(NonZeroU64::get);
        let sets_rate = setting.per_hour.is_some() || setting.one_in.is_some();
        Self {
            at_least: at_least.or(self.at_least).or(sets_rate.then_some(1)),
            or_readings: self.or_readings.filter(|_| at_least.is_none()),
            per_hour: setting.per_hour.map_or(self.per_hour, |rate| rate as f64),
            // If a site sets only a rate, the other default conditions no longer apply.
            one_in: (setting.one_in.map(NonZeroU64::get))
                .or(self.one_in.filter(|_| setting.per_hour.is_none())),
            old_total: setting.old_total.map(NonZeroU64::get).or(self.old_total),
            source: "the expectation file",
        }
    }
}

/// A limit as a site writes it. What is left out keeps its default.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(deny_unknown_fields, default, expecting = "a table such as { per_hour = 600 }")]
pub struct LimitSetting {
    pub at_least: Option<NonZeroU64>,
    pub per_hour: Option<u64>,
    pub one_in: Option<NonZeroU64>,
    pub old_total: Option<NonZeroU64>,
    pub off: bool,
}
