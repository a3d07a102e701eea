//! A whole fabric from a file: saved `ibnetdiscover` output, or what `hcatop fabric --json` printed.

mod error;
pub mod ibnetdiscover;
pub mod json;

pub use self::error::FabricError;
use crate::model::fabric::Fabric;

pub fn parse(bytes: &[u8]) -> Result<Fabric, FabricError> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    match text.trim_start().starts_with('{') {
        true => json::parse(&text),
        false => ibnetdiscover::parse(&text),
    }
}
