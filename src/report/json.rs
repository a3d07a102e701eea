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

    use super::Versioned;
    use crate::report::link::Links;
    use crate::report::snapshot::Snapshot;
    use crate::testing::check_schema;

    fn check<T: JsonSchema>(name: &str) {
        check_schema::<Versioned<T>>(name);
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
        check::<crate::report::findings::Check>("check");
        check::<crate::report::neighbors::Neighbors>("neighbors");
        check::<crate::report::topology::json::Document>("topo");
        check::<crate::report::processes::Document>("procs");
        check::<crate::report::comparison::Document>("compare");
        check::<crate::report::wait::Readiness>("wait");
        check::<crate::report::field::Document>("get");
    }
}
