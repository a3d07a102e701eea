//! What a plan says of a cable besides its ends: where they are, its label, its rate and its row.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;
use smol_str::SmolStr;

use super::rate::PlannedRate;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Notes {
    pub label: Option<SmolStr>,
    /// Where the near end and the far end are.
    pub locations: [Location; 2],
    pub rate: Option<PlannedRate>,
    /// True if the row has a rate that could not be read.
    pub has_unread_rate: bool,
    pub row: Option<Row>,
}

impl Notes {
    pub const NONE: &Self = &Self {
        label: None,
        locations: [Location::NONE; 2],
        rate: None,
        has_unread_rate: false,
        row: None,
    };

    /// Returns the notes of a cable whose plan has no rows, and may give a rate.
    pub fn of_rate(rate: Option<PlannedRate>) -> Option<Box<Self>> {
        rate.is_some().then(|| Box::new(Self { rate, ..Self::default() }))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Location {
    pub rack: Option<SmolStr>,
    /// The height in the rack, without its `U`.
    pub unit: Option<SmolStr>,
}

impl Location {
    pub const NONE: Self = Self { rack: None, unit: None };

    /// Writes a port with its other name and this location, such as
    /// "leaf01 port 7 (1/4/1, rack A07, U12)".
    pub fn describe(&self, port: impl fmt::Display, other_name: Option<&str>) -> String {
        let rack = self.rack.as_ref().map(|rack| match rack.to_lowercase().starts_with("rack") {
            true => rack.to_string(),
            false => format!("rack {rack}"),
        });
        let unit = self.unit.as_ref().map(|unit| format!("U{unit}"));
        match [other_name.map(str::to_owned), rack, unit].into_iter().flatten().join(", ") {
            more if more.is_empty() => port.to_string(),
            more => format!("{port} ({more})"),
        }
    }
}

/// The header of a table of cables. Its titles are printable.
#[derive(Debug, Default, PartialEq)]
pub struct Header {
    /// The name of the sheet, in a workbook.
    pub sheet: Option<String>,
    pub titles: Vec<String>,
}

/// A cable's own row, which the worklist repeats.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub header: Arc<Header>,
    /// The cells are joined by zero bytes, which saves memory. They are not yet printable.
    cells: Box<str>,
}

impl Row {
    pub fn new(header: &Arc<Header>, cells: &[impl AsRef<str>]) -> Self {
        let cells = cells.iter().take(header.titles.len()).map(AsRef::as_ref).join("\0");
        Self { header: Arc::clone(header), cells: cells.into() }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.split('\0')
    }
}
