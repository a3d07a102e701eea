//! Traffic that is counted closely for the length of one command.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::time::Moment;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metering {
    pub interval: Duration,
    pub phase: Phase,
    /// How long counters were seen to be cached. The last count waits for that too.
    pub seen_cache: Duration,
}

/// The phase of the metered command. At each change of phase, every counter is read at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Phase {
    Before,
    Running,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unit {
    Bytes,
    /// Packets are used if the driver counts no bytes.
    Packets,
}

/// One reading of a total that only rises.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Count {
    /// The moment halfway through the read.
    pub at: Moment,
    pub took: Duration,
    pub total: u64,
}

/// A batch of one port's counts. The first count of a port's first batch is from the command's
/// start. The batch of `Phase::After` has one count, from its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub phase: Phase,
    /// The unit is `None` if the port counts no traffic.
    pub unit: Option<Unit>,
    /// How old a value may be, because the kernel or the adapter keeps it for that long.
    pub cache: Duration,
    /// Pairs of the received and the sent total. A total is `None` if its counter failed or is
    /// stuck at its maximum.
    pub counts: Vec<[Option<Count>; 2]>,
}

/// After this long, a counter that is cached for `cache` has surely been read anew. The kernel
/// counts in jiffies, which last up to 10 ms, and rounds up twice.
pub fn fresh_after(cache: Duration) -> Duration {
    if cache.is_zero() { cache } else { cache + cache / 10 + Duration::from_millis(20) }
}
