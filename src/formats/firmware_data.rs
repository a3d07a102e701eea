//! The files of firmware data: hcatop's own, and the one that a site may add.

use std::sync::LazyLock;

use super::toml_file;
use crate::model::firmware::catalogue::Catalogue;

const SCHEMA: u32 = 1;

pub fn built_in() -> &'static Catalogue {
    static BUILT_IN: LazyLock<Catalogue> = LazyLock::new(|| {
        toml::from_str(include_str!("../../assets/firmware.toml")).expect("the tests read it")
    });
    &BUILT_IN
}

pub fn parse(bytes: &[u8]) -> Result<Catalogue, String> {
    toml_file::parse(bytes, SCHEMA)
}
