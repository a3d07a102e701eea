//! Link rates: a width in lanes times a speed per lane.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

/// A bandwidth in megabits a second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Bandwidth(pub u32);

impl Bandwidth {
    pub fn gbps(self) -> f64 {
        f64::from(self.0) / 1000.0
    }

    pub fn bytes_per_second(self) -> f64 {
        f64::from(self.0) * 1e6 / 8.0
    }
}

impl fmt::Display for Bandwidth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} Gb/s", self.gbps())
    }
}

/// A number of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Width(pub u8);

impl fmt::Display for Width {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}X", self.0)
    }
}

/// The speed of one lane. The slowest comes first.
#[derive(
    Clone, Debug, Display, EnumString, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Speed {
    Sdr,
    Ddr,
    Qdr,
    Fdr10,
    Fdr,
    Edr,
    Hdr,
    Ndr,
    Xdr,
    #[strum(default)]
    Other(String),
}

/// The nominal rate of one lane at each speed, in Mb/s. A walk reads FDR10 as QDR, and the two are
/// equal here.
pub const LANE_RATES: [(Speed, u32); 9] = [
    (Speed::Sdr, 2_500),
    (Speed::Ddr, 5_000),
    (Speed::Qdr, 10_000),
    (Speed::Fdr10, 10_000),
    (Speed::Fdr, 14_000),
    (Speed::Edr, 25_000),
    (Speed::Hdr, 50_000),
    (Speed::Ndr, 100_000),
    (Speed::Xdr, 200_000),
];

impl Speed {
    pub fn lane_rate(&self) -> Option<u32> {
        LANE_RATES.iter().find(|(known, _)| known == self).map(|(_, rate)| *rate)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    /// The figure that the kernel prints.
    pub nominal: Bandwidth,
    pub width: Option<Width>,
    pub speed: Option<Speed>,
}

impl Rate {
    /// Returns the bandwidth that is left for data. Up to FDR the nominal figure includes the line
    /// code: 8b/10b, then 64b/66b on lanes of 14.0625 Gb/s.
    pub fn usable(&self) -> Bandwidth {
        let (kept, of) = match self.speed {
            Some(Speed::Sdr | Speed::Ddr | Speed::Qdr) => (8, 10),
            Some(Speed::Fdr) => (75, 77),
            _ => (1, 1),
        };
        Bandwidth((u64::from(self.nominal.0) * kept / of) as u32)
    }

    /// Returns the width and the speed as far as they are known, such as "4X NDR".
    pub fn lanes(&self) -> String {
        match (&self.width, &self.speed) {
            (Some(width), Some(speed)) => format!("{width} {speed}"),
            (Some(width), None) => width.to_string(),
            (None, _) => String::new(),
        }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.width {
            Some(_) => write!(f, "{} ({})", self.nominal, self.lanes()),
            None => self.nominal.fmt(f),
        }
    }
}
