//! Recordings, which hold the reader's updates as lines of JSON. docs/recordings.md describes the
//! format.
//!
//! An update is stored as [`records`], whose types are the format and stand apart from the model.
//! Counters, which are nearly all of it, are stored as rises.

pub mod decoder;
pub mod excerpt;
pub mod folder;
pub mod gaps;
pub mod history;
mod node_size;
pub mod player;
pub mod reader;
pub mod recorder;
pub mod records;
mod rises;
pub mod sequence;
pub mod writer;

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

const FORMAT: &str = "hcatop-recording";
const SCHEMA: u32 = 1;

/// The first line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Header {
    format: String,
    schema: u32,
    /// The version of hcatop that wrote it. Those before 0.2.0 name none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub host: String,
    pub interval_ms: u64,
    /// Whether selectors left some of the node out.
    pub partial: bool,
    pub simulated: bool,
    /// The file that this one goes on from without a break. Up to its first tick, it only repeats
    /// what that one ended with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    follows: Option<String>,
}

impl Header {
    pub fn new(host: String, interval_ms: u64, partial: bool, simulated: bool) -> Self {
        Self {
            format: FORMAT.to_owned(),
            schema: SCHEMA,
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
            host,
            interval_ms,
            partial,
            simulated,
            follows: None,
        }
    }
}
