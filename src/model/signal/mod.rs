//! A link's signal: its error correction (FEC), and the bit errors before and after that.

pub mod link_status;

use std::fmt;
use std::ops::Index;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::Display;

use super::cable::Module;
use super::reading::Reading;
use super::units::age;

/// A value for each cable of a port. Only a bond has several, and names them by their netdevs.
pub type PerCable<T> = Vec<(Option<String>, Reading<T>)>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fec {
    pub code: FecCode,
    /// True if the link sends again what the code cannot correct (physical layer retransmission,
    /// PLR).
    pub retransmits: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FecCode {
    Off,
    FireCode,
    /// This holds the number of symbols in a block, and how many of them are data. ethtool gives
    /// neither.
    ReedSolomon(Option<[u16; 2]>),
    LowLatency,
    Other(String),
}

impl Fec {
    /// Returns the most wrong symbols that the code corrects in one block.
    pub fn correctable(&self) -> Option<u16> {
        let FecCode::ReedSolomon(Some([all, data])) = self.code else { return None };
        Some(all.checked_sub(data)? / 2)
    }

    pub fn block_symbols(&self) -> Option<u16> {
        let FecCode::ReedSolomon(Some([all, _])) = self.code else { return None };
        Some(all)
    }
}

impl fmt::Display for Fec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.code {
            FecCode::Off => f.write_str("off"),
            FecCode::FireCode => f.write_str("Fire code"),
            FecCode::ReedSolomon(Some([all, data])) => write!(f, "RS({all},{data})"),
            FecCode::ReedSolomon(None) => f.write_str("RS"),
            FecCode::LowLatency => f.write_str("low-latency RS"),
            FecCode::Other(name) => return f.write_str(name),
        }?;
        f.write_str(if self.retransmits { "+PLR" } else { "" })
    }
}

/// Where bit errors are counted, in NVIDIA's words.
#[derive(Clone, Copy, Debug, Display, PartialEq)]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    /// Errors before FEC has corrected any.
    Raw,
    /// Errors that are left after FEC.
    Effective,
    /// Errors that are left after FEC and retransmission.
    Symbol,
}

impl Stage {
    pub const ALL: [Self; 3] = [Self::Raw, Self::Effective, Self::Symbol];
    /// The stages after FEC, with the more important one first.
    pub const AFTER_FEC: [Self; 2] = [Self::Symbol, Self::Effective];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BitErrors {
    pub count: Option<u64>,
    /// The bit error rate (BER), which is the errors for each bit received.
    pub rate: Option<f64>,
}

/// The errors of one stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ErrorRates {
    pub covers: Option<Duration>,
    /// The errors at each stage, in the order of [`Stage::ALL`].
    pub stages: [BitErrors; 3],
}

impl Index<Stage> for ErrorRates {
    type Output = BitErrors;

    fn index(&self, stage: Stage) -> &BitErrors {
        &self.stages[stage as usize]
    }
}

impl ErrorRates {
    pub fn has_rate(&self) -> bool {
        self.stages.iter().any(|stage| stage.rate.is_some())
    }

    /// Returns the highest count of the stages after FEC, or `None` if none of them is counted.
    pub fn count_after_fec(&self) -> Option<u64> {
        Stage::AFTER_FEC.iter().filter_map(|&stage| self[stage].count).max()
    }
}

/// Describes a bit error rate as "5e-10", or as "none" if it is zero.
pub fn describe_rate(rate: f64) -> String {
    if rate == 0.0 { "none".to_owned() } else { format!("{rate:.0e}") }
}

/// Describes the time that a rate covers. mlxlink gives 0 for less than a tenth of a minute.
pub fn describe_time(covers: Duration) -> String {
    if covers.is_zero() {
        "under 6 s".to_owned()
    } else {
        age(covers.max(Duration::from_millis(100)))
    }
}

/// How many FEC blocks had up to this many wrong symbols, and more than the bin before.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HistogramBin {
    pub wrong_symbols: u16,
    pub blocks: u64,
}

/// What mlxlink or mstlink says of a link.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolReport {
    pub fec: Option<Fec>,
    /// The firmware's opcode: see `LinkStatus`.
    pub status: Option<u16>,
    /// The firmware's own words for `status`.
    pub recommendation: Option<String>,
    /// How many lanes are in use.
    pub width: Option<u8>,
    /// The errors since the counters were last cleared.
    pub totals: ErrorRates,
    pub lane_errors: Vec<u64>,
    pub histogram: Vec<HistogramBin>,
    pub drops: Option<u64>,
    pub module: Option<Module>,
    /// The reason why a part of the report is missing.
    pub complaint: Option<String>,
}

/// What a netdev's driver says of a link, through ethtool. Its totals are of unknown age.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DriverReport {
    pub fec: Option<Fec>,
    pub corrected_bits: Option<u64>,
    pub uncorrectable_blocks: Option<u64>,
    pub symbol_errors: Option<u64>,
    pub received_bits: Option<u64>,
    pub lane_errors: Vec<u64>,
    /// Why the link is down: ethtool's state and its substate, or 0 for none.
    pub down_reason: Option<[u8; 2]>,
}

impl DriverReport {
    /// Returns the error count of each stage. A block that could not be corrected had at least one
    /// wrong bit.
    pub fn counts(&self) -> [Option<u64>; 3] {
        [self.corrected_bits, self.uncorrectable_blocks, self.symbol_errors]
    }
}

/// The firmware's record of the last time that a link went down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastDrop {
    /// The end whose receiver gave up first.
    pub by: Option<LinkEnd>,
    pub local_reason: Option<String>,
    pub remote_reason: Option<String>,
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Serialize, Deserialize)]
#[strum(serialize_all = "lowercase")]
pub enum LinkEnd {
    Local,
    Remote,
}
