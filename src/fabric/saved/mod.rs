//! Reads a whole fabric from a file: saved `ibnetdiscover` output, or what `hcatop fabric --json`
//! printed.

mod discovered;
mod error;
pub mod json;

#[cfg(test)]
mod tests;

pub use self::error::FabricError;
use self::error::Limit;
use crate::formats::pasted;
use crate::model::fabric::Fabric;

pub fn parse(bytes: &[u8]) -> Result<Fabric, FabricError> {
    let text = pasted::as_seen(bytes);
    let fabric = match json::find(&text) {
        Some(document) => json::parse(document)?,
        None if text.trim().is_empty() => return Err(FabricError::Blank),
        None => discovered::parse(&text)?,
    };
    match fabric.cables().count() {
        0 => Err(FabricError::NoCable),
        cables => Limit::Cables.check(cables).map(|()| fabric),
    }
}
