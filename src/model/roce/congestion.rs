//! What an Ethernet driver counts of pause, discards and each priority's traffic.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use itertools::iproduct;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::lossless::{Priorities, Priority};
use crate::model::cable::Direction;

/// A read of a port's statistics costs mlx5 twenty firmware commands or more, under a lock that all
/// of the kernel's networking shares. So two reads are at least this far apart.
pub const BETWEEN_READS: Duration = Duration::from_secs(2);

/// What a statistic counts. The names are in JSON, metrics and stored files, so none is ever
/// renamed.
#[derive(
    Clone,
    Copy,
    Debug,
    Display,
    VariantArray,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "snake_case")]
pub enum Quantity {
    Bytes,
    Packets,
    PauseFrames,
    PausedMicroseconds,
    Discards,
    /// mlx5 tells some discards apart by their reason. They may be among `Discards` too.
    BufferDiscards,
    CongestionDiscards,
    /// Packets that this adapter marked with ECN, because its own buffer filled up.
    Marks,
    RdmaBytes,
    /// The netdev's own traffic, such as TCP.
    PlainBytes,
    /// Congestion notices (CNPs).
    Notices,
    /// The adapter could not receive for a long time.
    StormWarnings,
    /// The adapter could not receive for so long that it stopped pausing, and so may have lost
    /// packets.
    StormErrors,
    /// Seconds in which PCIe held the adapter up for more than 30% of the time.
    StalledReadSeconds,
    StalledWriteSeconds,
}

impl Quantity {
    /// Returns the statistic of this quantity. Without a priority, the statistic covers the whole
    /// link.
    pub fn of(self, direction: Direction, priority: Option<Priority>) -> Statistic {
        Statistic { quantity: self, direction, priority }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Statistic {
    pub quantity: Quantity,
    /// A pause has the direction of its frames, so a pause that is `In` holds up this port's
    /// sending.
    pub direction: Direction,
    pub priority: Option<Priority>,
}

impl Statistic {
    /// Parses a name that `to_string` gives.
    pub fn named(name: &str) -> Option<Self> {
        let (way, rest) = name.split_once('_')?;
        let of_priority = rest.strip_prefix("prio").and_then(|rest| rest.split_once('_'));
        let (priority, rest) = match of_priority {
            Some((number, rest)) => (Some(Priority::new(number.parse().ok()?)?), rest),
            None => (None, rest),
        };
        let mut all = iproduct!(Direction::BOTH, Quantity::VARIANTS);
        let (direction, quantity) = all.find(|(direction, quantity)| {
            direction.rx_or_tx() == way && quantity.to_string() == rest
        })?;
        Some(quantity.of(direction, priority))
    }
}

/// Prints a statistic's name, such as `rx_prio3_paused_microseconds`.
impl fmt::Display for Statistic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let priority = self.priority.map_or(String::new(), |priority| format!("prio{priority}_"));
        write!(f, "{}_{priority}{}", self.direction.rx_or_tx(), self.quantity)
    }
}

/// The value of each statistic. A statistic that the driver does not count is absent.
pub type Counts = BTreeMap<Statistic, u64>;

pub fn by_name(counts: &Counts) -> BTreeMap<String, u64> {
    counts.iter().map(|(statistic, count)| (statistic.to_string(), *count)).collect()
}

/// Names from a later release are left out.
pub fn from_names(named: &BTreeMap<String, u64>) -> Counts {
    named.iter().filter_map(|(name, count)| Some((Statistic::named(name)?, *count))).collect()
}

/// One reading of one netdev.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    pub counts: Counts,
    /// How much of the last second PCIe held up the adapter's reads, and its writes.
    pub stalled_percent: [Option<u8>; 2],
    /// The priorities that have PFC, if the driver shows that by which statistics it lists.
    pub pfc: Option<Priorities>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_statistic_is_found_by_its_name() {
        let paused = Quantity::PausedMicroseconds.of(Direction::In, Priority::new(3));
        assert_eq!(paused.to_string(), "rx_prio3_paused_microseconds");
        for (quantity, direction, priority) in
            iproduct!(Quantity::VARIANTS, Direction::BOTH, Priority::each_and_none())
        {
            let statistic = quantity.of(direction, priority);
            assert_eq!(Statistic::named(&statistic.to_string()), Some(statistic));
        }
        assert_eq!(["rx_prio8_bytes", "rx_news", ""].map(Statistic::named), [None; 3]);
    }
}
