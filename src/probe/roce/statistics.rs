//! Pause, discards and traffic by priority, from the driver of an Ethernet port's netdev.

use enumset::enum_set;

use super::statistic_names::congestion;
use crate::host::ethtool::table::Table;
use crate::host::replies;
use crate::model::reading::{Missing, Reading};
use crate::model::roce::congestion::Statistics;
use crate::model::signal::PerCable;
use crate::probe::cables;
use crate::probe::spec::{Cadence, Cost, DeviceKind, Spec};
use crate::probe::target::PortTarget;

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
