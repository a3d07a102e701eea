//! The names at the top of a node's tree.

use std::ffi::OsStr;
use std::path::Path;

/// The file in a capture that holds its version, and the reads that failed.
pub const MANIFEST: &str = "hcatop-capture.json";
/// The folder in a capture that holds the answers that did not come from files.
pub const REPLIES: &str = "hcatop-replies";
const TOP_LEVEL: [&str; 6] = ["sys", "proc", "etc", "usr", MANIFEST, REPLIES];
/// A folder that has one of these is a node's root. Any folder may be called `sys`.
const SIGNS_OF_A_NODE: [&str; 4] = ["sys/class", "sys/bus", "sys/devices", MANIFEST];
/// A node's name is in the first of these that it has.
pub const HOST_NAME_FILES: [&str; 2] = ["proc/sys/kernel/hostname", "etc/hostname"];

pub fn is_top_level(name: &OsStr) -> bool {
    TOP_LEVEL.iter().any(|top| name == *top)
}

/// The sign that `path` starts with, if any.
pub fn sign_of_a_node(path: &Path) -> Option<&'static str> {
    SIGNS_OF_A_NODE.into_iter().find(|sign| path.starts_with(sign))
}
