//! A RoCE netdev's settings and statistics, as `show --json` prints them.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::model::roce::congestion::by_name;
use crate::model::roce::lossless::Priorities;
use crate::rules::node::likeness::DevicePort;
use crate::rules::node::netdev::Netdev;

#[derive(Serialize, Deserialize, Default, PartialEq)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Lossless {
    pub mtu: Option<u32>,
    /// The priorities that have PFC.
    pub pfc: Option<Vec<u8>>,
    /// Whether pause of the whole link is obeyed.
    pub rx_pause: Option<bool>,
    /// Whether pause of the whole link is sent.
    pub tx_pause: Option<bool>,
    /// `dscp` or `pcp`.
    pub trust: Option<String>,
    /// The priority of each DSCP value.
    pub dscp_map: BTreeMap<String, u8>,
    /// The priorities on which ECN marks are answered with CNPs.
    pub ecn_np: Option<Vec<u8>>,
    /// The priorities on which CNPs slow the sending down.
    pub ecn_rp: Option<Vec<u8>>,
    /// The traffic class that is forced on all RDMA traffic.
    pub traffic_class: Option<u8>,
    /// The default traffic class of rdma_cm.
    pub default_traffic_class: Option<u8>,
    pub routable_gid: Option<bool>,
}

impl Lossless {
    /// Returns the port's settings. A bond has settings only if all its members have the same.
    pub fn of_port(port: DevicePort) -> Option<Self> {
        Netdev::all_of(port).map(Self::of).all_equal_value().ok()?
    }

    pub fn of(netdev: Netdev) -> Option<Self> {
        let settings = netdev.settings().ok()?;
        Some(Self {
            mtu: settings.mtu,
            pfc: netdev.pfc().ok().map(Priorities::numbers),
            rx_pause: settings.link_pause.map(|[rx, _]| rx),
            tx_pause: settings.link_pause.map(|[_, tx]| tx),
            trust: settings.trust.map(|trust| trust.to_string()),
            dscp_map: settings
                .dscp_map
                .iter()
                .map(|(dscp, priority)| (dscp.to_string(), priority.number()))
                .collect(),
            ecn_np: settings.ecn.map(|[answers, _]| answers.numbers()),
            ecn_rp: settings.ecn.map(|[_, slows]| slows.numbers()),
            traffic_class: settings.forced_class,
            default_traffic_class: settings.default_class,
            routable_gid: settings.has_routable_gid,
        })
    }
}

pub fn statistics(netdev: Netdev) -> BTreeMap<String, u64> {
    netdev.statistics().map(|statistics| by_name(&statistics.counts)).unwrap_or_default()
}
