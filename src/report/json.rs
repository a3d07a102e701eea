//! What all JSON output shares. Fields are only ever added; unknown is `null`.

use serde::Serialize;
use serde_json::Number;

pub const SCHEMA: u32 = 1;

/// A JSON document of hcatop's, with the schema's version in front.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "{T}"))]
pub struct Versioned<T> {
    schema: u32,
    #[serde(flatten)]
    body: T,
}

pub fn versioned<T>(body: T) -> Versioned<T> {
    Versioned { schema: SCHEMA, body }
}

/// Formats a time as `2026-12-25T14:02:31.120Z`.
pub fn time(time: jiff::Timestamp) -> String {
    format!("{time:.3}")
}

/// Makes a JSON number that has no fraction if it is whole: `100` rather than `100.0`.
pub fn number(value: f64) -> Number {
    Number::from_f64(value)
        .filter(|_| value.fract() != 0.0)
        .unwrap_or_else(|| (value as i64).into())
}
