//! Keeps and replays the answers that come from netlink, the fabric and helper programs.
//!
//! A capture keeps each answer as a file of the bytes that came, and `--root` and the demo read
//! them from there. So the same decoders run on a host, a capture and the demo. docs/captures.md
//! lists the names.

use std::fmt::Arguments;

use super::root::Root;
use super::{progress, tree};
use crate::model::reading::{Missing, Reading};

const MAX_BYTES: usize = 16 << 20;
/// A file with this added to its name holds the reason why there was no reply.
const FAILURE_SUFFIX: &str = ".failed";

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
    folder.open(file).and_then(|file| file.read_at(0, MAX_BYTES)).map_err(|_| {
        folder
            .text(&format!("{file}{FAILURE_SUFFIX}"))
            .map_or(Missing::Unsupported, Missing::Because)
    })
}

/// Runs `ask` even if the root is not the host, and passes the reply on to a capture.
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
            root.dir.show_observer(|| (path(name, FAILURE_SUFFIX), why.to_string().into()));
        }
    }
    reply
}

/// Rewords `why` if it means that the capture does not hold the reply.
pub fn explain(root: &Root, why: Missing) -> Missing {
    match why {
        Missing::Unsupported if !root.is_host => {
            Missing::Because("it was not captured; run this on the node itself".to_owned())
        }
        why => why,
    }
}
