//! The processes and kernel modules that hold an adapter's queue pairs and memory.

use std::time::Duration;

use enumset::EnumSet;

use super::procfs;
use crate::host::replies;
use crate::model::reading::{Missing, Reading};
use crate::model::usage::Holder;
use crate::probe::spec::{Cadence, Cost, ONLY_IN_CAPTURES, Situation, Spec};
use crate::probe::target::AdapterTarget;

pub type Value = Vec<Holder>;

pub const SPEC: Spec = Spec {
    applies_to: EnumSet::all(),
    kept_in: ONLY_IN_CAPTURES,
    ..Spec::new("processes", Cost::SlowDriver, Cadence::Varies(period))
};

/// Listing costs a firmware command per queue pair, so the period lets it take about a fiftieth of
/// the time.
fn period(now: &Situation) -> Option<Duration> {
    let seconds = (now.last_read_took * 50).as_secs().clamp(2, 120);
    Some(Duration::from_secs(seconds).max(now.pace.sample))
}

pub fn read(AdapterTarget { root, nldev, .. }: &AdapterTarget) -> Reading<Value> {
    let listed = nldev.as_ref().map_or(Err(Missing::Unsupported), |nldev| nldev.holders());
    let mut holders = listed.map_err(|why| match why {
        Missing::Unsupported if root.is_host => {
            Missing::Because("RDMA netlink is not available; it needs Linux 4.16".to_owned())
        }
        why => replies::explain(root, why),
    })?;
    for holder in &mut holders {
        holder.process = holder.pid().map(|pid| procfs::describe(root, pid)).unwrap_or_default();
    }
    Ok(holders)
}
