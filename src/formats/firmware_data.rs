//! The files of firmware data: hcatop's own, and the one that a site may add.

use std::sync::{Arc, LazyLock};

use super::toml_file;
use crate::model::firmware::catalogue::{Catalogue, Psid};

const SCHEMA: u32 = 1;

pub fn built_in() -> &'static Arc<Catalogue> {
    static BUILT_IN: LazyLock<Arc<Catalogue>> = LazyLock::new(|| {
        Arc::new(
            toml::from_str(include_str!("../../assets/firmware.toml")).expect("the tests read it"),
        )
    });
    &BUILT_IN
}

pub fn parse(bytes: &[u8]) -> Result<Catalogue, String> {
    let site: Catalogue = toml_file::parse(bytes, SCHEMA)?;
    for (Psid(psid), board) in &site.boards {
        let chip = board.chip.or_else(|| built_in().board(psid)?.chip);
        if let Some((newest, chip)) = board.newest.zip(chip)
            && newest.chip != chip
        {
            return Err(format!(
                "{psid} has newest = \"{newest}\", but this card's versions start with {chip}"
            ));
        }
    }
    Ok(site)
}
