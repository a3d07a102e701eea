//! Recordings: a feed's updates as lines of JSON. docs/formats.md describes the format.
//!
//! An update is stored under the model's own names, so those are part of the format: a field may
//! be added with a default, and none renamed. Counters, which are nearly all of it, are stored as
//! rises.

pub mod player;
pub mod reader;
pub mod writer;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::model::counter::{CounterId, Sample};
use crate::model::ids::{AdapterId, PortNumber};

const FORMAT: &str = "hcatop-recording";
const SCHEMA: u32 = 1;

/// The first line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    format: String,
    schema: u32,
    pub host: String,
    pub interval_ms: u64,
    /// Whether selectors left some of the node out.
    pub partial: bool,
    pub simulated: bool,
}

impl Header {
    pub fn new(host: String, interval_ms: u64, partial: bool, simulated: bool) -> Self {
        Self { format: FORMAT.to_owned(), schema: SCHEMA, host, interval_ms, partial, simulated }
    }
}

/// What both ends remember of the lines so far.
#[derive(Default)]
struct Context {
    /// The time of the last line, in milliseconds.
    time: i64,
    /// Counters are numbered as they first appear.
    names: Vec<CounterId>,
    numbers: HashMap<CounterId, usize>,
    values: HashMap<(AdapterId, PortNumber, usize), u64>,
}

impl Context {
    fn remember(&mut self, adapter: AdapterId, port: PortNumber, samples: &[Sample]) {
        for Sample { id, value, .. } in samples {
            let number = self.numbers.get(id).copied().unwrap_or_else(|| {
                self.names.push(id.clone());
                *self.numbers.entry(id.clone()).or_insert(self.names.len() - 1)
            });
            self.values.extend(value.iter().map(|&value| ((adapter, port, number), value)));
        }
    }
}
