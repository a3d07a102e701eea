//! Pause, discards and traffic by priority, from the driver of an Ethernet port's netdev.

use enumset::enum_set;

use super::cables;
use super::spec::{Cadence, Cost, DeviceKind, Spec};
use super::target::PortTarget;
use crate::decode::statistics::congestion;
use crate::decode::statistics_table::Table;
use crate::model::congestion::Statistics;
use crate::model::reading::{Missing, Reading};
use crate::model::signal::PerCable;
use crate::source::replies;

pub type Value = PerCable<Statistics>;

pub const SPEC: Spec = Spec {
    applies_to: enum_set!(DeviceKind::Physical | DeviceKind::Virtual),
    is_only_for_ethernet: true,
    is_in_last_reading: true,
    ..Spec::new(
        "pause and discards",
        Cost::Statistics,
        Cadence::Varies(|now| Some(now.pace.statistics)),
    )
};

pub fn read(port: &PortTarget) -> Reading<Value> {
    cables::each_or_failure(port, |netdev| {
        let table = port.statistics(netdev.ok_or(Missing::Unsupported)?);
        let table = table.map_err(|why| replies::explain(&port.adapter.root, why))?;
        let statistics = congestion(Table(&table));
        if statistics.counts.is_empty() { Err(Missing::Unsupported) } else { Ok(statistics) }
    })
}
