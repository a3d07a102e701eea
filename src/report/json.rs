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

/// `2026-12-25T14:02:31.120Z`.
pub fn time(time: jiff::Timestamp) -> String {
    format!("{time:.3}")
}

/// `100` rather than `100.0`.
pub fn number(value: f64) -> Number {
    Number::from_f64(value)
        .filter(|_| value.fract() != 0.0)
        .unwrap_or_else(|| (value as i64).into())
}

#[cfg(test)]
mod tests {
    use schemars::JsonSchema;
    use schemars::generate::SchemaSettings;

    use super::Versioned;
    use crate::report::link::Links;
    use crate::report::snapshot::Snapshot;

    fn check<T: JsonSchema>(name: &str) {
        // Fields may be added, so a document of this release must stay valid without them.
        let generator = SchemaSettings::draft2020_12().for_deserialize().into_generator();
        let text = format!("{:#}\n", generator.into_root_schema_for::<Versioned<T>>().as_value());
        let path = format!("{}/docs/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(std::fs::read_to_string(path).unwrap() == text, "run with UPDATE_SCHEMA=1");
    }

    #[test]
    fn the_published_schemas_are_those_of_the_types() {
        check::<Snapshot>("snapshot");
        check::<Links>("link");
        check::<crate::report::stat::Stat>("stat");
        check::<crate::report::events::Line>("event");
        check::<crate::report::ticket::Ticket>("report");
        check::<crate::report::fabric::Document>("fabric");
        check::<crate::report::path::Document>("path");
    }
}
