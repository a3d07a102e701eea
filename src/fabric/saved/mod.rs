//! Reads a whole fabric from a file: saved output of `ibnetdiscover`, `iblinkinfo` or
//! `hcatop fabric --json`.

mod discovered;
mod error;
pub mod json;
mod link_info;
mod port_list;

#[cfg(test)]
mod tests;

use std::borrow::Cow;

pub use self::error::FabricError;
use self::error::Limit;
use crate::formats::pasted;
use crate::model::fabric::Fabric;
use crate::plan::ibnetdiscover::{self, Entry};

/// This many bytes at the start of a file tell whether it is a saved fabric.
pub const TELLING_BYTES: usize = 64 << 10;

fn start_of(bytes: &[u8]) -> Cow<'_, str> {
    pasted::as_seen(&bytes[..bytes.len().min(TELLING_BYTES)])
}

/// Returns whether a file starts like what `hcatop fabric --json` prints.
pub fn is_json(bytes: &[u8]) -> bool {
    let keys = ["\"silent_ports\"", "\"absent\":", "\"nodes\":[],\"links\""];
    json::find(&start_of(bytes)).is_some_and(|text| keys.iter().any(|key| text.contains(key)))
}

/// Returns whether a file starts like a saved fabric of any form.
pub fn is_fabric(bytes: &[u8]) -> bool {
    is_json(bytes)
        || link_info::is_output(&start_of(bytes))
        || ibnetdiscover::entries(&start_of(bytes))
            .any(|(_, entry)| matches!(entry, Entry::Cable(_)))
}

/// Returns whether the first entry is one of `ibnetdiscover --ports`.
fn is_port_list(text: &str) -> bool {
    let first = ibnetdiscover::entries(text).find(|(_, entry)| !matches!(entry, Entry::Start(_)));
    matches!(first, Some((_, Entry::Cable(_) | Entry::EmptyPort(..))))
}

pub fn parse(bytes: &[u8]) -> Result<Fabric, FabricError> {
    let text = pasted::as_seen(bytes);
    let fabric = match json::find(&text) {
        Some(document) => json::parse(document)?,
        None if text.trim().is_empty() => return Err(FabricError::Blank),
        None if is_port_list(&text) => port_list::parse(&text)?,
        None if link_info::is_output(&text) => link_info::parse(&text)?,
        None => discovered::parse(&text)?,
    };
    match fabric.cables().count() {
        0 => Err(FabricError::NoCable),
        cables => Limit::Cables.check(cables).map(|()| fabric),
    }
}
