//! JSON from elsewhere: a recording, a snapshot, another node.

use serde::de::{DeserializeOwned, Error};
use serde_json::Value;

use crate::model::text::printable;

/// Every string in the result is printable.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    // Controls can only come in as escapes, as DEL, or outside ASCII.
    let is_plain = |text: &&str| text.is_ascii() && !text.contains('\\') && !text.contains('\x7f');
    if let Some(text) = str::from_utf8(json).ok().filter(is_plain) {
        return serde_json::from_str(text);
    }
    // `from_value` would add a second copy of each type's parser, some 130 kB.
    let rewritten = serde_json::to_string(&made_printable(serde_json::from_slice(json)?))?;
    serde_json::from_str(&rewritten).map_err(|error| {
        // The line and column are not those of the user's file.
        let message = error.to_string();
        Error::custom(message.rsplit_once(" at line ").map_or(&*message, |(what, _)| what))
    })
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
