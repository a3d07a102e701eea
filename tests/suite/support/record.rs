//! Moves the clock of a node's record, so that a test need not wait.

use std::fs;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::tree::Tree;

pub const MINUTE: u64 = 60;

/// Lets time pass, by moving every time in the record back.
pub fn age(tree: &Tree, seconds: u64) {
    fn shift(value: &mut Value, by: Duration) {
        match value {
            Value::String(text) => {
                *text =
                    text.parse::<Timestamp>().map_or(text.clone(), |time| (time - by).to_string())
            }
            Value::Array(items) => items.iter_mut().for_each(|item| shift(item, by)),
            Value::Object(fields) => fields.values_mut().for_each(|field| shift(field, by)),
            _ => {}
        }
    }
    let path = tree.root().at("state").0;
    let mut file: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    shift(&mut file["node"], Duration::from_secs(seconds));
    let mut crc = flate2::Crc::new();
    crc.update(file["node"].to_string().as_bytes());
    file["crc32"] = json!(crc.sum());
    fs::write(path, file.to_string()).unwrap();
}
