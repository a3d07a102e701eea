//! Loads a `.tar`, `.tar.gz` or `.tar.xz` of a node's files into memory. Nothing is ever unpacked
//! to disk.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use lzma_rust2::XzReader;
use tar::EntryType;

use super::layout::{is_top_level, sign_of_a_node};
use super::memory::{MemoryTree, Node};
use super::node_count::NodeCount;
use super::roots::Roots;
use crate::formats::compression::{Compressed, Compression};
use crate::host::files::input;

const MAX_MEBIBYTES: u64 = 256;
const MAX_ENTRIES: usize = 200_000;
const MAX_DEPTH: usize = 64;
const MAX_NODES_NAMED: usize = 8;
const BLOCK_BYTES: usize = 512;
/// `xz -9` needs 65 MiB to unpack, and a file can ask for 1.5 GiB.
const MAX_XZ_KIBIBYTES: u32 = 130 << 10;

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error(
        "it is neither a directory nor a whole .tar, .tar.gz or .tar.xz; unpack any other archive \
         and name the directory, or open a recording with `hcatop replay`"
    )]
    Foreign,
    #[error("{0}, and name the directory")]
    Compressed(Compressed),
    #[error("it is damaged; copy it again")]
    Damaged,
    #[error("permission denied; use a user who may read it")]
    Denied,
    #[error("it takes more than {MAX_MEBIBYTES} MiB to unpack; unpack it and name the directory")]
    TooLarge,
    #[error("it holds more than {MAX_ENTRIES} files; unpack it and name the directory")]
    TooManyFiles,
    #[error("it holds {0}; pack each by itself, or unpack it and name one directory")]
    SeveralNodes(String),
}

// `#[from]` is not used, because tar's own message, which quotes the file's bytes, would be printed
// as the source.
impl From<io::Error> for ArchiveError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::PermissionDenied => Self::Denied,
            io::ErrorKind::InvalidData => Self::Damaged,
            io::ErrorKind::OutOfMemory => Self::TooLarge,
            _ => Self::Foreign,
        }
    }
}

/// A file of an archive, or a folder or a link.
struct Member {
    /// The path from the top of the archive.
    path: PathBuf,
    node: Node,
    /// A hard link's target is also a path from the top of the archive.
    is_hard_link: bool,
}

pub fn load(path: &Path) -> Result<MemoryTree, ArchiveError> {
    let parts = read(BufReader::new(input::open(path)?))?;
    let roots = Roots::find(parts.iter().flatten().map(|member| &*member.path));
    check_for_one_node(&parts, &roots)?;
    let mut tree = MemoryTree::default();
    for Member { path, node, is_hard_link } in parts.into_iter().flatten() {
        let Some((_, path)) = roots.split(&path) else { continue };
        match node {
            Node::Link(target) if is_hard_link => {
                let Some((_, target)) = roots.split(&target) else { continue };
                tree.insert(path, Node::Link(Path::new("/").join(target)));
            }
            node => tree.insert(path, node),
        }
        // One member can imply many folders, each with a long path.
        if tree.path_bytes() as u64 > MAX_MEBIBYTES << 20 {
            return Err(ArchiveError::TooLarge);
        }
    }
    Ok(tree)
}

/// The members of the archive, and those of any that `cat` has joined to it.
fn read(mut file: impl BufRead) -> Result<[Vec<Member>; 2], ArchiveError> {
    let (stream, is_compressed): (Box<dyn Read>, _) = match Compression::of(file.fill_buf()?) {
        Some(Compression::Gzip) => (Box::new(MultiGzDecoder::new(file)), true),
        Some(Compression::Xz) => {
            (Box::new(XzReader::new_mem_limit(file, true, MAX_XZ_KIBIBYTES)), true)
        }
        Some(other) => return Err(ArchiveError::Compressed(Compressed(other))),
        None => (Box::new(file), false),
    };
    // The limit on the stream covers the long names that the tar reader takes in by itself.
    let mut stream = stream.take((MAX_MEBIBYTES << 20) + (MAX_ENTRIES * 2 * BLOCK_BYTES) as u64);
    let (mut size, mut first, mut joined) = (Size::default(), Vec::new(), Vec::new());
    let whole = read_members(tar::Archive::new(&mut stream), &mut size, &mut first);
    if stream.limit() == 0 {
        return Err(ArchiveError::TooLarge);
    }
    whole?;
    // A tar ends with two blocks of zeros, of which one is read by now. Nothing else shows that a
    // plain one was cut short between two members.
    if !is_compressed && (size.entries == 0 || stream.read_exact(&mut [0; BLOCK_BYTES]).is_err()) {
        return Err(ArchiveError::Foreign);
    }
    let mut rest = tar::Archive::new(&mut stream);
    rest.set_ignore_zeros(true);
    match read_members(rest, &mut size, &mut joined) {
        // Bytes after the end that are not an archive count as padding.
        Ok(()) | Err(ArchiveError::Foreign) => Ok([first, joined]),
        Err(error) => Err(error),
    }
}

/// The size of all members read so far, including those that are not kept.
#[derive(Default)]
struct Size {
    entries: usize,
    bytes: u64,
}

fn read_members(
    mut archive: tar::Archive<impl Read>,
    size: &mut Size,
    members: &mut Vec<Member>,
) -> Result<(), ArchiveError> {
    for entry in archive.entries()? {
        let mut entry = entry?;
        let names = entry.path_bytes().len() + entry.link_name_bytes().map_or(0, |name| name.len());
        size.entries += 1;
        size.bytes = size.bytes.saturating_add(entry.size()).saturating_add(names as u64);
        if size.bytes > MAX_MEBIBYTES << 20 {
            return Err(ArchiveError::TooLarge);
        }
        if size.entries > MAX_ENTRIES {
            return Err(ArchiveError::TooManyFiles);
        }
        // Most of a sosreport is logs and the output of commands, which no node's tree needs.
        let may_be_needed = |path: &PathBuf| path.iter().any(is_top_level);
        let Some(path) = relative_path(&entry.path()?).filter(may_be_needed) else { continue };
        let target = entry.link_name()?.unwrap_or_default().into_owned();
        let kind = entry.header().entry_type();
        let node = match kind {
            EntryType::Directory => Node::Dir(BTreeSet::new()),
            EntryType::Symlink => Node::Link(target),
            EntryType::Link => Node::Link(relative_path(&target).unwrap_or_default()),
            _ => {
                let mut bytes = Vec::with_capacity(entry.size() as usize);
                entry.read_to_end(&mut bytes)?;
                Node::File(bytes)
            }
        };
        members.push(Member { path, node, is_hard_link: kind == EntryType::Link });
    }
    Ok(())
}

/// Removes a leading `/` or `./`. Returns `None` if the path has `..`, or is deeper or longer than
/// any path of a node.
fn relative_path(path: &Path) -> Option<PathBuf> {
    let names: Vec<_> = (path.components())
        .filter(|component| !matches!(component, Component::RootDir | Component::CurDir))
        .take(MAX_DEPTH + 1)
        .collect();
    let is_sane = names.len() <= MAX_DEPTH
        && path.as_os_str().len() <= libc::PATH_MAX as usize
        && !names.contains(&Component::ParentDir);
    is_sane.then(|| names.iter().collect())
}

fn check_for_one_node(parts: &[Vec<Member>; 2], roots: &Roots) -> Result<(), ArchiveError> {
    // Two archives that have no sign of a node in common are parts of one node, such as its
    // `sys/class` and its `sys/devices`.
    let [first_signs, joined_signs] = parts.each_ref().map(|part| {
        let mut signs = BTreeSet::new();
        signs.extend(part.iter().filter_map(|member| sign_of_a_node(roots.split(&member.path)?.1)));
        signs
    });
    let mut nodes = NodeCount::default();
    for part in parts {
        for member in part {
            roots.split(&member.path).inspect(|(root, path)| nodes.note(root, path, &member.node));
        }
        if !first_signs.is_disjoint(&joined_signs) {
            nodes.next_archive();
        }
    }
    Err(ArchiveError::SeveralNodes(match &nodes.names()[..] {
        [] | [_] => return Ok(()),
        [first, second] => format!("two nodes, {first} and {second}"),
        all if all.len() <= MAX_NODES_NAMED => format!("{} nodes: {}", all.len(), all.join(", ")),
        all => format!("{} nodes, among them {}", all.len(), all[..MAX_NODES_NAMED].join(", ")),
    }))
}
