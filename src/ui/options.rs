//! How the screen is set up: where its data comes from, its units and its look.

use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;

use super::theme::Look;
use crate::model::firmware::catalogue::Catalogue;
use crate::model::units::{quantity, short};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Live,
    Replay,
    /// Updates come from elsewhere, and cannot be paused or sped up.
    Following,
}

pub struct Options {
    pub interval: Duration,
    pub units: Units,
    pub asks_neighbors: bool,
    pub look: Look,
    pub mode: Mode,
    pub is_simulated: bool,
    pub zone: TimeZone,
    pub firmware_data: Arc<Catalogue>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Units {
    Bits,
    Bytes,
}

impl Units {
    /// Returns how many of these units make one byte, and the unit's symbol.
    pub fn scale(self) -> (f64, &'static str) {
        match self {
            Self::Bits => (8.0, "b/s"),
            Self::Bytes => (1.0, "B/s"),
        }
    }

    /// Formats a rate in Gb/s or GB/s, without the unit, for a column whose title has it.
    pub fn giga(self, bytes_per_second: f64) -> String {
        short(bytes_per_second * self.scale().0 / 1e9)
    }

    /// Returns the unit of [`Self::giga`], which is "Gb/s" or "GB/s".
    pub fn giga_unit(self) -> String {
        format!("G{}", self.scale().1)
    }

    /// Formats a rate with the unit that suits its size, such as "1.29 Mb/s".
    pub fn rate(self, bytes_per_second: f64) -> String {
        let (per_byte, unit) = self.scale();
        quantity(bytes_per_second * per_byte, unit)
    }
}
