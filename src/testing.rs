//! Helpers for unit tests.

use proptest::test_runner::{Config, RngSeed};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn terminal(columns: u16, rows: u16) -> vt100::Parser {
    vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0)
}

/// Checks that `docs/schemas/NAME.schema.json` is the schema of `T`. With `UPDATE_SCHEMA` set, it writes
/// the file first.
pub fn check_schema<T: JsonSchema>(name: &str) {
    // Fields may be added, so a document of this release must stay valid without them.
    let generator = SchemaSettings::draft2020_12().for_deserialize().into_generator();
    let text = format!("{:#}\n", generator.into_root_schema_for::<T>().as_value());
    let path = format!("{}/docs/schemas/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == text, "{name}: run with UPDATE_SCHEMA=1");
}
