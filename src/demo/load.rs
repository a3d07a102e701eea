//! The counters of a simulated link that carries a steady load.

use crate::model::fabric::End;
use crate::model::port_errors::{PortErrors, WAIT};
use crate::model::port_traffic::{BYTES_PER_WORD, PortTraffic};

const PACKET_BYTES: f64 = 4096.0;
/// The load swings by this share around its mean, so that a chart has something to show.
const SWING: f64 = 0.06;

/// What one end of a link sends, and what it loses to waiting.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub gbps: f64,
    pub lost_gbps: f64,
}

/// Returns a number from 0 to 1 that differs from port to port.
pub fn spread(end: End) -> f64 {
    let mixed = (end.node.0 ^ u64::from(end.port) << 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed >> 54) as f64 / 1024.0
}

/// Returns the counters of the first end after some seconds. A tick of waiting is eight bytes.
pub fn counters(ends: [(End, Load); 2], seconds: f64) -> (PortErrors, PortTraffic) {
    let [sent, received] = ends.map(|(end, load)| {
        let swing = SWING * 2.0 * (1.0 + (seconds / 2.0 + 6.0 * spread(end)).sin());
        load.gbps * 1e9 / 8.0 * (seconds + swing)
    });
    let mut errors = PortErrors::default();
    errors.0[WAIT] = (ends[0].1.lost_gbps * 1e9 / 64.0 * seconds) as u64;
    let [words, packets] = [BYTES_PER_WORD, PACKET_BYTES];
    let totals = [sent / words, received / words, sent / packets, received / packets];
    (errors, PortTraffic(totals.map(|total| total as u64)))
}
