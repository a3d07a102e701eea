//! Parses JSON from elsewhere, such as a recording, a snapshot, a stored file or another node.

use serde::de::{DeserializeOwned, Error};
use serde_json::Value;

use crate::model::text::printable;

/// An object of seven bytes can take 700 in memory, so a limit on the text alone is not enough.
/// The snapshot of a node with 1,280 ports has less than a tenth of each of these.
const MAX_CONTAINERS: usize = 250_000;
const MAX_VALUES: usize = 2_000_000;

/// Parses `json`, and makes every string in the result printable.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    check_size(json)?;
    // Controls can only come in as escapes, as DEL, or outside ASCII.
    let is_plain = |text: &&str| text.is_ascii() && !text.contains('\\') && !text.contains('\x7f');
    match str::from_utf8(json).ok().filter(is_plain) {
        Some(text) => serde_json::from_str(text),
        None => serde_json::from_value(made_printable(serde_json::from_slice(json)?)),
    }
}

/// Leaves the strings as they are, for JSON whose text is made printable where it is used.
pub fn parse_unchanged<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    check_size(json).and_then(|()| serde_json::from_slice(json))
}

fn check_size(json: &[u8]) -> serde_json::Result<()> {
    if json.len() <= MAX_CONTAINERS {
        return Ok(());
    }
    let (mut containers, mut values, mut is_in_string) = (0, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, is_in_string) {
            (b'"', _) => is_in_string = !is_in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'{' | b'[', false) => containers += 1,
            (b',', false) => values += 1,
            _ => {}
        }
    }
    match containers > MAX_CONTAINERS || values > MAX_VALUES {
        true => Err(Error::custom(format_args!(
            "it has more than {MAX_CONTAINERS} objects and lists, or {MAX_VALUES} values"
        ))),
        false => Ok(()),
    }
}

fn made_printable(value: Value) -> Value {
    match value {
        Value::String(text) => printable(text.as_bytes()).into(),
        Value::Array(items) => items.into_iter().map(made_printable).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, value)| (printable(key.as_bytes()), made_printable(value)))
            .collect(),
        other => other,
    }
}
