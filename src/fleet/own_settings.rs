//! A node's own expectation file, which the node sends to `fleet --once` as one line.

use serde::{Deserialize, Serialize};

use crate::formats::expectations;
use crate::model::expectation::Expectations;
use crate::model::text::printable;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sent {
    ExpectationFile(Vec<u8>),
    /// The node has a file, and this is why it cannot be used.
    ExpectationError(String),
}

impl Sent {
    /// Returns `None` for any other line of the node's output.
    pub fn of_line(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }

    pub fn parse(self) -> Result<Expectations, String> {
        match self {
            Self::ExpectationFile(bytes) => expectations::parse(&bytes)
                .map_err(|why| format!("cannot use its expectation file: {why}")),
            Self::ExpectationError(why) => Err(printable(why.as_bytes())),
        }
    }
}
