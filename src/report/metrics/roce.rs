//! The metrics of a RoCE netdev's pause, priorities and lossless settings.

use super::samples::{Labels, Metrics};
use crate::model::roce::congestion::{Quantity, Statistic};
use crate::model::roce::lossless::Priority;
use crate::rules::node::netdev::Netdev;

/// Returns the metric's name, its help, and how many of the driver's units make one of the
/// metric's.
fn metric(quantity: Quantity) -> Option<(&'static str, &'static str, f64)> {
    use Quantity::*;
    Some(match quantity {
        Bytes => ("priority_bytes_total", "Bytes in a priority, RDMA or not", 1.0),
        Packets => ("priority_packets_total", "Packets in a priority, RDMA or not", 1.0),
        PauseFrames => ("pause_frames_total", "Pause frames", 1.0),
        PausedMicroseconds => {
            ("paused_seconds_total", "Time paused: rx by the switch, tx by this host", 1e6)
        }
        Discards => ("discards_total", "Packets that the port discarded", 1.0),
        BufferDiscards => ("buffer_discards_total", "Discards for lack of buffer", 1.0),
        CongestionDiscards => {
            ("congestion_discards_total", "Discards for congestion in the host", 1.0)
        }
        Marks => ("ecn_marks_total", "Packets that this adapter marked with ECN", 1.0),
        StormWarnings => ("pause_storm_warnings_total", "Times that it came close to a storm", 1.0),
        StormErrors => ("pause_storm_errors_total", "Times that it gave up pausing", 1.0),
        StalledReadSeconds => {
            ("pcie_read_stalled_seconds_total", "Seconds in which reads stalled over 30%", 1.0)
        }
        StalledWriteSeconds => {
            ("pcie_write_stalled_seconds_total", "Seconds in which writes stalled over 30%", 1.0)
        }
        // The port's own counters and node_exporter already export these.
        RdmaBytes | PlainBytes | Notices => return None,
    })
}

impl Metrics {
    pub fn netdev(&mut self, netdev: Netdev) {
        let (number, member) = (netdev.port.number().to_string(), netdev.member_name());
        let netdev_labels = [
            ("device", &*netdev.adapter.name),
            ("port", &number),
            ("member", member.unwrap_or_default()),
        ];
        let mut add = |name, help, labels: Labels, value: Option<f64>| {
            self.add(name, help, &[&netdev_labels, labels].concat(), value);
        };
        let counts = netdev.statistics().into_iter().flat_map(|statistics| &statistics.counts);
        for (Statistic { quantity, direction, priority }, &count) in counts {
            let Some((name, help, units)) = metric(*quantity) else { continue };
            let priority = priority.map_or("link".to_owned(), |priority| priority.to_string());
            let labels = [("direction", direction.rx_or_tx()), ("priority", &priority)];
            add(name, help, &labels, Some(count as f64 / units));
        }
        for priority in Priority::each() {
            let is_on = netdev.pfc().ok().map(|pfc| pfc.contains(priority).into());
            add(
                "pfc_enabled",
                "Whether the priority has PFC",
                &[("priority", &priority.to_string())],
                is_on,
            );
        }
        let Ok(settings) = netdev.settings() else { return };
        add("mtu_bytes", "The netdev's MTU", &[], settings.mtu.map(f64::from));
        add(
            "routable_gid",
            "Whether the port has a routable GID",
            &[],
            settings.has_routable_gid.map(f64::from),
        );
        if let Some(trust) = settings.trust {
            add(
                "trust_info",
                "What gives packets their priority",
                &[("trust", &trust.to_string())],
                Some(1.0),
            );
        }
    }
}
