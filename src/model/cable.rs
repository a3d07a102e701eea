//! The cable in a port, what is at its far end, and where it should be.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::ids::{Guid, PortNumber};
use super::rate::{Speed, Width};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Neighbor {
    /// The node description, or LLDP's system name.
    pub name: Option<String>,
    pub port: RemotePort,
    pub guid: Option<Guid>,
    /// The widths and speeds of this end and of the far end. Only InfiniBand reports them.
    pub ends: Option<[Abilities; 2]>,
    /// The port's name on the switch's front panel, where the model is known.
    pub panel_label: Option<String>,
}

impl Neighbor {
    /// Returns the name that people use: `leaf04` for `MF0;leaf04:MQM9701/U1`, or the GUID if
    /// nobody has named the node.
    pub fn short_name(&self) -> String {
        match (&self.name, self.guid) {
            (Some(name), Some(guid)) if is_factory_description(name) => guid.hex(),
            (Some(name), _) => short_switch_name(name).to_owned(),
            (None, Some(guid)) => guid.hex(),
            (None, None) => "an unnamed node".to_owned(),
        }
    }

    /// Returns the port with its front panel label, such as "7 (1/4/1)".
    pub fn labelled_port(&self) -> String {
        let label = self.panel_label.as_ref().map_or(String::new(), |label| format!(" ({label})"));
        format!("{}{label}", self.port)
    }

    /// Returns the best width and speed that both ends have enabled or, if `is_enabled` is false,
    /// that both support.
    pub fn common(&self, is_enabled: bool) -> Option<(Width, Speed)> {
        let ends = self.ends.as_ref()?.each_ref();
        let [near, far] = ends.map(|end| if is_enabled { &end.enabled } else { &end.supported });
        let width = near.widths.iter().filter(|width| far.widths.contains(width)).max()?;
        let speed = near.speeds.iter().filter(|speed| far.speeds.contains(speed)).max()?;
        Some((*width, speed.clone()))
    }
}

impl fmt::Display for Neighbor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.short_name(), self.port)
    }
}

/// Cuts off a name that is far longer than any real one. A node's description has 64 bytes.
///
/// A name is repeated in many findings, so a huge one in a file would fill the memory.
pub fn shortened(name: &str) -> &str {
    const MAX_NAME_BYTES: usize = 128;
    (0..=MAX_NAME_BYTES).rev().find_map(|end| name.get(..end.min(name.len()))).unwrap_or_default()
}

/// Whether a node description is the one that every unit of its model is shipped with.
pub fn is_factory_description(description: &str) -> bool {
    description.contains("Mellanox Technologies")
}

/// Managed switches describe themselves as `MF0;NAME:MODEL/U1`.
pub fn short_switch_name(description: &str) -> &str {
    let named = description.split_once(';').and_then(|(_, rest)| rest.rsplit_once(':'));
    named.map_or(description, |(name, _)| name)
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RemotePort {
    Number(PortNumber),
    /// An Ethernet switch's interface: "Ethernet1/3".
    Name(String),
}

impl RemotePort {
    /// Compares two ports, ignoring the letter case of their names.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Name(name), Self::Name(other)) => name.eq_ignore_ascii_case(other),
            _ => self == other,
        }
    }

    pub fn parse(text: &str) -> Self {
        text.parse().map_or_else(|_| Self::Name(text.to_owned()), Self::Number)
    }
}

impl fmt::Display for RemotePort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => shortened(name).fmt(f),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Abilities {
    pub supported: Modes,
    pub enabled: Modes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Modes {
    pub widths: Vec<Width>,
    pub speeds: Vec<Speed>,
}

/// A cable's plug or a transceiver, from its EEPROM.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Module {
    /// The form factor, such as "QSFP28".
    pub form: String,
    pub vendor: Option<String>,
    pub part_number: Option<String>,
    pub serial_number: Option<String>,
    /// The version of the firmware that the module runs. A passive cable has none.
    pub firmware: Option<String>,
    /// Only a cable with fixed plugs has a length, since a transceiver does not know its fibre.
    pub length_metres: Option<f64>,
    pub celsius: Option<f64>,
    /// The light on each lane. The list is empty for a copper cable.
    pub lanes: Vec<LaneLight>,
    pub limits: ModuleLimits,
}

/// The lowest and highest values that a module allows: its own alarm thresholds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModuleLimits {
    pub celsius: Option<[f64; 2]>,
    pub rx_dbm: Option<[f64; 2]>,
    pub tx_dbm: Option<[f64; 2]>,
}

impl ModuleLimits {
    /// A module that sets no limits leaves both at zero.
    pub fn range(low: f64, high: f64) -> Option<[f64; 2]> {
        (low < high).then_some([low, high])
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, Serialize, Deserialize,
)]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    In,
    Out,
}

impl Direction {
    pub const BOTH: [Self; 2] = [Self::In, Self::Out];

    pub fn rx_or_tx(self) -> &'static str {
        if self == Self::In { "rx" } else { "tx" }
    }
}

impl Module {
    /// Returns each lane's light in dBm. The list is empty if the module does not measure light.
    pub fn light(&self, direction: Direction) -> Vec<f64> {
        let level = |lane: &LaneLight| match direction {
            Direction::In => lane.rx_milliwatts,
            Direction::Out => lane.tx_milliwatts,
        };
        self.lanes.iter().filter_map(level).map(dbm).collect()
    }

    pub fn light_limits(&self, direction: Direction) -> Option<[f64; 2]> {
        match direction {
            Direction::In => self.limits.rx_dbm,
            Direction::Out => self.limits.tx_dbm,
        }
    }
}

/// The least that a module can report is 0.1 µW.
pub const NO_LIGHT_DBM: f64 = -40.0;

/// Converts to dBm, rounded to a thousandth as mlxlink prints it.
pub fn dbm(milliwatts: f64) -> f64 {
    // Adding zero turns -0 into 0.
    ((10_000.0 * milliwatts.log10()).round() / 1000.0).max(NO_LIGHT_DBM) + 0.0
}

pub fn milliwatts(dbm: f64) -> f64 {
    10_f64.powf(dbm / 10.0)
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LaneLight {
    pub rx_milliwatts: Option<f64>,
    pub tx_milliwatts: Option<f64>,
}
