//! Reads a link's FEC and bit errors from its netdev's driver. This needs no root, but a read costs
//! mlx5 at least twenty firmware commands.

use enumset::enum_set;

use super::driver_reply::{down_link, live_link};
use crate::host::ethtool::table::Table;
use crate::host::ethtool::{self, Query};
use crate::host::netlink::message::Attributes;
use crate::host::netlink::socket::Family;
use crate::model::reading::{Missing, Reading};
use crate::model::roce::congestion::BETWEEN_READS;
use crate::model::signal::{DriverReport, PerCable};
use crate::probe::cables;
use crate::probe::spec::{Cadence, Cost, DeviceKind, LinkRule, RARE, Spec};
use crate::probe::target::PortTarget;

pub type Value = PerCable<DriverReport>;

/// These numbers are those of include/uapi/linux/ethtool_netlink.h.
const LINK_STATE: Query = ("link-state", 6, 0);
const FEC: Query = ("fec", 29, WITH_STATISTICS);
const WITH_STATISTICS: u32 = 4;

pub const SPEC: Spec = Spec {
    applies_to: enum_set!(DeviceKind::Physical),
    link_rule: LinkRule::AfterEachChange,
    ..Spec::new(
        "ethtool's statistics",
        Cost::Statistics,
        Cadence::Varies(|now| Some(if now.is_signal_watched() { BETWEEN_READS } else { RARE })),
    )
};

pub fn read(port: &PortTarget) -> Reading<Value> {
    cables::each_or_failure(port, |netdev| of_netdev(port, netdev.ok_or(Missing::Unsupported)?))
}

/// IPoIB has only the driver's own statistics.
fn of_netdev(port: &PortTarget, netdev: &str) -> Reading<DriverReport> {
    let family = Family::named("ethtool");
    let ask = |query| match port.info.is_ethernet() {
        true => ethtool::ask(&port.adapter.root, &family, netdev, query),
        false => Vec::new(),
    };
    if let Some(down) = down_link(Attributes(&ask(LINK_STATE))) {
        return Ok(down);
    }
    let (fec, statistics) = (ask(FEC), port.statistics(netdev));
    match live_link(Attributes(&fec), Table(statistics.as_ref().map_or(&[], |table| table))) {
        report if report == DriverReport::default() => statistics.and(Err(Missing::Unsupported)),
        report => Ok(report),
    }
}
