//! The file of `--state`: counters, as the last run saw them. docs/formats.md describes it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::formats::json;

const FORMAT: &str = "hcatop-state";
const SCHEMA: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct StateFile {
    pub boot_id: Option<String>,
    pub devices: Vec<SavedDevice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedDevice {
    pub name: String,
    pub node_guid: Option<String>,
    pub pci_address: Option<String>,
    /// A physical function on the PCI bus, which does not come and go.
    #[serde(default)]
    pub card: bool,
    /// The PCIe error counters, by the address of each function on the route.
    pub pcie: BTreeMap<String, SavedCounters>,
    pub ports: Vec<SavedPort>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedPort {
    pub number: u32,
    pub up: bool,
    /// Whether any run since the boot saw it up.
    #[serde(default)]
    pub was_up: bool,
    /// The fastest rate that any run since the boot saw, as the kernel prints it.
    pub best_rate: Option<String>,
    pub netdev: Option<String>,
    #[serde(flatten)]
    pub counters: SavedCounters,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bit_errors: Vec<SavedBitErrors>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub congestion: Option<SavedCongestion>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedCongestion {
    /// The netdev's statistics.
    pub whole: Option<SavedTotals>,
    pub members: BTreeMap<String, SavedTotals>,
    pub notices: Option<SavedTotals>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedTotals {
    #[cfg_attr(test, schemars(with = "String"))]
    pub time: Timestamp,
    pub values: BTreeMap<String, u64>,
}

/// The bit errors of one cable, from one source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedBitErrors {
    pub member: Option<String>,
    /// True if the counts are from the link tool, and false if they are from ethtool.
    pub of_tool: bool,
    #[cfg_attr(test, schemars(with = "String"))]
    pub time: Timestamp,
    /// The seconds since the counters were cleared.
    pub seconds: Option<u64>,
    pub received_bits: Option<u64>,
    /// The counts of raw, effective and symbol errors.
    pub errors: [Option<u64>; 3],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedCounters {
    #[cfg_attr(test, schemars(with = "String"))]
    pub time: Timestamp,
    pub values: BTreeMap<String, u64>,
    /// The counters whose totals were seen to stand still.
    pub past: BTreeSet<String>,
    /// Each counter's latest rises, oldest first.
    #[serde(default)]
    pub rises: BTreeMap<String, Vec<SavedRise>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedRise {
    pub count: u64,
    /// The time of the reading before it.
    #[cfg_attr(test, schemars(with = "String"))]
    pub since: Timestamp,
    /// The packets received and sent from `since` until the counters were saved.
    pub packets: Option<[u64; 2]>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum StateFileError {
    #[error("it is damaged")]
    Damaged,
    #[error("it is not a state file, and is left as it is; name a file that does not exist yet")]
    Foreign,
    #[error("schema {0} needs a newer hcatop; this one reads {SCHEMA}")]
    Newer(u64),
}

/// The file has a checksum because a changed digit is still valid JSON, and would look like a rise.
fn checksum(node: &Value) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(node.to_string().as_bytes());
    crc.sum()
}

/// A power cut can leave only the start of a file, or only zeros.
fn starts_like_a_state_file(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(64)]);
    let after_checksum = match start.strip_prefix(r#"{"crc32":"#) {
        Some(rest) => rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ','),
        None => start.strip_prefix('{').unwrap_or("no object"),
    };
    let (found, wanted) =
        (after_checksum.trim_end_matches('\0'), format!(r#""format":"{FORMAT}""#));
    found.starts_with(&wanted) || wanted.starts_with(found) || bytes.iter().all(|&byte| byte == 0)
}

impl StateFile {
    /// An empty file is a state with nothing in it.
    pub fn parse(bytes: &[u8]) -> Result<Self, StateFileError> {
        let mut file: Value = json::parse_unchanged(bytes).unwrap_or_default();
        match file["schema"].as_u64().filter(|_| file["format"] == FORMAT) {
            Some(schema) if schema > SCHEMA => Err(StateFileError::Newer(schema)),
            Some(_) if file["crc32"] == checksum(&file["node"]) => {
                serde_json::from_value(file["node"].take()).map_err(|_| StateFileError::Damaged)
            }
            Some(_) => Err(StateFileError::Damaged),
            None if bytes.is_empty() => Ok(Self::default()),
            None if starts_like_a_state_file(bytes) => Err(StateFileError::Damaged),
            None => Err(StateFileError::Foreign),
        }
    }

    pub fn to_text(&self) -> String {
        let node = json!(self);
        let file =
            json!({ "format": FORMAT, "schema": SCHEMA, "crc32": checksum(&node), "node": node });
        format!("{file}\n")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_schema_is_that_of_the_types() {
        /// The file of `--state`.
        #[derive(schemars::JsonSchema)]
        #[expect(dead_code, reason = "only its schema is used")]
        struct State {
            format: String,
            schema: u64,
            /// The checksum of `node`, as it is written.
            crc32: u32,
            node: super::StateFile,
        }
        crate::testing::check_schema::<State>("state");
    }
}
