//! How long a fault counts after it was last seen. docs/verdict.md has the table.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A fault that passes by itself counts for this long, so that every caller gets to see it. A
/// reading that is younger than this is fresh enough to compare with.
pub const RECENT: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Lasting {
    /// Each run can see for itself whether the fault is still there.
    WhileSeen,
    /// The fault counts for a quarter of an hour.
    Briefly,
    /// The fault holds through idle times and reboots, since a drained node is idle.
    UntilRepair,
}

/// The rise that made a fault. It is kept so that a caller with other limits can judge it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct JudgedRise {
    pub counter: String,
    pub count: u64,
    /// The number of readings in which the counter rose.
    pub readings: u32,
    pub milliseconds: u64,
}

impl JudgedRise {
    pub fn new(counter: &str, count: u64, readings: u32, span: Duration) -> Self {
        Self { counter: counter.to_owned(), count, readings, milliseconds: span.as_millis() as u64 }
    }

    pub fn span(&self) -> Duration {
        Duration::from_millis(self.milliseconds)
    }
}
