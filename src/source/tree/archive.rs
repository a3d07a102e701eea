//! A `.tar.gz` of a node's files, loaded into memory. Nothing is ever unpacked to disk.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use flate2::read::GzDecoder;
use tar::EntryType;

use super::memory::{MemoryTree, Node};
use crate::source::capture::manifest;

const MAX_MEBIBYTES: u64 = 256;
const MAX_ENTRIES: usize = 200_000;
const MAX_DEPTH: usize = 64;
const TOP_LEVEL: [&str; 5] = ["sys", "proc", "etc", "usr", manifest::NAME];

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error(
        "it is neither a directory nor a whole .tar.gz; unpack any other archive and name the \
         directory, or open a recording with `hcatop replay`"
    )]
    Foreign,
    #[error("permission denied; use a user who may read it")]
    Denied,
    #[error("it unpacks to more than {MAX_MEBIBYTES} MiB; unpack it and name the directory")]
    TooLarge,
    #[error("it holds more than {MAX_ENTRIES} files; unpack it and name the directory")]
    TooManyFiles,
}

// Not `#[from]`: tar's own message, which quotes the file's bytes, would be printed as the source.
impl From<io::Error> for ArchiveError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::PermissionDenied { Self::Denied } else { Self::Foreign }
    }
}

pub fn load(path: &Path) -> Result<MemoryTree, ArchiveError> {
    let limit = MAX_MEBIBYTES << 20;
    // The limit on the stream covers the long names that the tar reader takes in by itself.
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(path)?).take(2 * limit));
    let mut tree = MemoryTree::default();
    let mut unpacked = 0u64;
    for (count, entry) in archive.entries()?.enumerate() {
        let mut entry = entry?;
        unpacked = unpacked.saturating_add(entry.size());
        if unpacked > limit {
            return Err(ArchiveError::TooLarge);
        }
        if count >= MAX_ENTRIES {
            return Err(ArchiveError::TooManyFiles);
        }
        let Some(path) = inside(&entry.path()?) else { continue };
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        let node = match entry.header().entry_type() {
            EntryType::Directory => Node::Dir(BTreeSet::new()),
            EntryType::Symlink => Node::Link(target),
            EntryType::Link => Node::Link(Path::new("/").join(inside(&target).unwrap_or_default())),
            _ => {
                let mut bytes = Vec::new();
                entry.read_to_end(&mut bytes)?;
                Node::File(bytes)
            }
        };
        tree.insert(path, node);
    }
    Ok(tree)
}

/// An entry's path from the node's root, which may be the archive's top or one folder down.
fn inside(path: &Path) -> Option<PathBuf> {
    let names: Vec<_> = (path.components())
        .filter(|component| !matches!(component, Component::RootDir | Component::CurDir))
        .collect();
    let is_top = |name: &Component| TOP_LEVEL.iter().any(|top| name.as_os_str() == *top);
    let top = names.iter().take(2).position(is_top)?;
    let is_sane = names.len() <= MAX_DEPTH && !names.contains(&Component::ParentDir);
    is_sane.then(|| names[top..].iter().collect())
}
