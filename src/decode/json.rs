//! JSON from elsewhere: a recording, a snapshot, another node.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::text::printable;

/// Every string in the result is printable.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    // Controls can only come in as escapes, as DEL, or outside ASCII.
    if json.iter().all(|&byte| byte < 0x7f && byte != b'\\') {
        return serde_json::from_slice(json);
    }
    serde_json::from_value(made_printable(serde_json::from_slice(json)?))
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
