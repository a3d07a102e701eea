//! Answers that do not come from files: from netlink, the fabric and helper programs.
//!
//! A capture keeps each as a file of the bytes that came, and `--root` and the demo read them from
//! there. So the same decoders run on all three. docs/captures.md lists the names.

use std::fmt::Arguments;

use super::root::Root;
use super::{progress, tree};
use crate::model::reading::{Missing, Reading};

const MOST_BYTES: usize = 16 << 20;
/// A file with this added to its name holds the reason why there was no reply.
const FAILED: &str = ".failed";

fn path(name: Arguments, ending: &str) -> String {
    format!("{}/{name}{ending}", tree::REPLIES)
}

/// Runs `ask` on the host. Anywhere else the reply is the one that was kept, if any was.
pub fn get(
    root: &Root,
    name: Arguments,
    ask: impl FnOnce() -> Reading<Vec<u8>>,
) -> Reading<Vec<u8>> {
    if root.is_host {
        return fresh(root, name, ask);
    }
    let path = path(name, "");
    let (folder, file) = path.rsplit_once('/').unwrap_or_default();
    let folder = root.dir.join(folder);
    folder.open(file).and_then(|file| file.read_at(0, MOST_BYTES)).map_err(|_| {
        folder.text(&format!("{file}{FAILED}")).map_or(Missing::Unsupported, Missing::Because)
    })
}

/// Runs `ask` wherever the root is.
pub fn fresh(
    root: &Root,
    name: Arguments,
    ask: impl FnOnce() -> Reading<Vec<u8>>,
) -> Reading<Vec<u8>> {
    let reply = ask();
    progress::note();
    match &reply {
        Ok(bytes) => {
            log::debug!("asked {name}: {} bytes", bytes.len());
            root.dir.show_observer(|| (path(name, ""), bytes.clone()));
        }
        Err(why) => {
            log::debug!("asked {name}: {why}");
            root.dir.show_observer(|| (path(name, FAILED), why.to_string().into()));
        }
    }
    reply
}

/// Puts into words that a reply was not kept.
pub fn explain(root: &Root, why: Missing) -> Missing {
    match why {
        Missing::Unsupported if !root.is_host => {
            Missing::Because("it was not captured; run this on the node itself".to_owned())
        }
        why => why,
    }
}
