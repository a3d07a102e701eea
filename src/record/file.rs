//! The record as a file: one line of JSON with a checksum.

use serde_json::{Value, json};

use super::types::Record;
use super::version_1;
use crate::formats::json;

const FORMAT: &str = "hcatop-state";
const SCHEMA: u64 = 2;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum RecordError {
    #[error("it is damaged")]
    Damaged,
    #[error("it is not a state file, and is left as it is; name a file that does not exist yet")]
    Foreign,
    #[error("schema {0} needs a newer hcatop; this one reads {SCHEMA}")]
    Newer(u64),
}

/// The file has a checksum because a changed digit is still valid JSON, and would look like a rise.
pub(super) fn checksum(text: impl AsRef<[u8]>) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(text.as_ref());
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

impl Record {
    /// An empty file is a record with nothing in it.
    pub fn parse(bytes: &[u8]) -> Result<Self, RecordError> {
        let mut file: Value = json::parse_unchanged(bytes).unwrap_or_default();
        match file["schema"].as_u64().filter(|_| file["format"] == FORMAT) {
            Some(schema) if schema > SCHEMA => Err(RecordError::Newer(schema)),
            Some(schema) if file["crc32"] == checksum(file["node"].to_string()) => {
                let read = if schema == 1 { version_1::migrate } else { serde_json::from_value };
                read(file["node"].take()).map_err(|_| RecordError::Damaged)
            }
            Some(_) => Err(RecordError::Damaged),
            None if bytes.is_empty() => Ok(Self::default()),
            None if starts_like_a_state_file(bytes) => Err(RecordError::Damaged),
            None => Err(RecordError::Foreign),
        }
    }

    pub fn to_text(&self) -> String {
        let node = json!(self);
        let file = json!({ "format": FORMAT, "schema": SCHEMA, "crc32": checksum(node.to_string()), "node": node });
        format!("{file}\n")
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_published_schema_is_that_of_the_types() {
        /// The record of a node.
        #[derive(schemars::JsonSchema)]
        #[expect(dead_code, reason = "only its schema is used")]
        struct State {
            format: String,
            schema: u64,
            /// The checksum of `node`, as it is written.
            crc32: u32,
            node: super::Record,
        }
        crate::testing::check_schema::<State>("state");
    }
}
