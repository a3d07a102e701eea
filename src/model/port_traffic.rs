//! The traffic of a port in a fabric: the totals of PortCountersExtended, and rates.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The data counters count words of four bytes, at any link width.
pub const BYTES_PER_WORD: f64 = 4.0;
/// The counters' names in the kernel, in the order of the attribute.
pub const NAMES: [&str; 4] =
    ["port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets"];

/// The values of a port's traffic counters, in the order of [`NAMES`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PortTraffic(pub [u64; NAMES.len()]);

/// A port's rates, each for one second. A rate is `None` unless its counter was read twice and
/// still answers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PortRates {
    pub sent_bytes: Option<f32>,
    pub received_bytes: Option<f32>,
    /// The packets of both directions.
    pub packets: Option<f32>,
    /// The ticks in which the port had data, and could not send it.
    pub wait_ticks: Option<f32>,
    pub discards: Option<f32>,
    /// The time that the rates of bytes are the means of.
    pub span: Duration,
}
