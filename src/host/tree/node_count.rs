//! Finds which nodes an archive holds. Reading two as one would show a node that never existed.
//!
//! The nodes may be in folders of their own, in archives that were joined, or appended at one path.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::layout::{HOST_NAME_FILES, MANIFEST, sign_of_a_node};
use super::memory::Node;
use crate::model::text::printable;

const MAX_NAME_BYTES: usize = 255;

#[derive(Default)]
pub struct NodeCount {
    /// The index of the archive that is being read, among those that were joined.
    part: u32,
    /// The folders, by the index of their archive and by path.
    folders: BTreeMap<(u32, PathBuf), Folder>,
}

impl NodeCount {
    pub fn next_archive(&mut self) {
        self.part += 1;
    }

    /// Notes one member. `path` is relative to `root`, the folder that holds `sys/`.
    pub fn note(&mut self, root: &Path, path: &Path, node: &Node) {
        self.folders.entry((self.part, root.to_owned())).or_default().note(path, node);
    }

    /// Describes each node, as in "node07 (in a/)".
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for ((part, root), folder) in self.folders.iter().filter(|(_, folder)| folder.is_node) {
            let place = match printable(root.as_os_str().as_bytes()) {
                folder if folder.is_empty() => "at the top".to_owned(),
                folder => format!("in {folder}/"),
            };
            let joined = if *part > 0 { " of an archive joined to the first" } else { "" };
            for (index, name) in folder.names().into_iter().enumerate() {
                let appended = if index > 0 { "appended " } else { "" };
                let place = format!("{appended}{place}{joined}");
                names.push(name.map_or(format!("one {place}"), |name| format!("{name} ({place})")));
            }
        }
        names
    }
}

/// What tells one node from another.
#[derive(Clone, Copy, PartialEq)]
enum Identifier {
    HostName,
    NodeGuid,
    /// An adapter's system image GUID, or the target of its link.
    Adapter,
    /// Each capture has its own manifest, even where redaction has made two nodes alike.
    Manifest,
}

impl Identifier {
    fn of(path: &Path, node: &Node) -> Option<(Self, String)> {
        let (identifier, bytes) = match node {
            Node::Link(target) if path.parent() == Some(Path::new("sys/class/infiniband")) => {
                (Self::Adapter, target.as_os_str().as_bytes())
            }
            Node::File(bytes) => {
                let identifier = match () {
                    () if HOST_NAME_FILES.iter().any(|file| path == Path::new(file)) => {
                        Self::HostName
                    }
                    () if path == Path::new(MANIFEST) => Self::Manifest,
                    () if path.ends_with("node_guid") => Self::NodeGuid,
                    () if path.ends_with("sys_image_guid") => Self::Adapter,
                    () => return None,
                };
                (identifier, &bytes[..])
            }
            _ => return None,
        };
        Some((identifier, printable(bytes[..bytes.len().min(MAX_NAME_BYTES)].trim_ascii())))
    }
}

#[derive(Default)]
struct Folder {
    is_node: bool,
    /// The values that each identifying file has had, in order.
    identifiers: BTreeMap<PathBuf, (Identifier, Vec<String>)>,
    /// How often `sys/class` itself was listed.
    class_entries: u32,
    /// `host_names` counts the host names seen so far. `last_adapter` is that count at the time of
    /// the last adapter.
    host_names: u32,
    last_adapter: Option<u32>,
    /// Whether adapters came both before and after a host name. In one node's archive they all come
    /// together.
    has_more_adapters: bool,
}

impl Folder {
    fn note(&mut self, path: &Path, node: &Node) {
        self.is_node |= sign_of_a_node(path).is_some();
        self.class_entries += u32::from(path == Path::new("sys/class"));
        let Some((identifier, value)) = Identifier::of(path, node) else { return };
        self.host_names += u32::from(identifier == Identifier::HostName);
        let (_, values) =
            self.identifiers.entry(path.to_owned()).or_insert((identifier, Vec::new()));
        // A GUID that changes counts as a change, and must not count twice.
        if identifier == Identifier::NodeGuid && values.last().is_none_or(|last| *last == value) {
            let last = self.last_adapter.replace(self.host_names);
            self.has_more_adapters |= last.is_some_and(|last| last != self.host_names);
        }
        if identifier == Identifier::Manifest || values.last() != Some(&value) {
            values.push(value);
        }
    }

    /// The values of each file with this identifier that was replaced by a different one.
    fn changed(&self, identifier: Identifier) -> impl Iterator<Item = &Vec<String>> {
        let files = self.identifiers.values();
        files
            .filter(move |(kind, values)| *kind == identifier && values.len() > 1)
            .map(|(_, values)| values)
    }

    /// Whether the folder holds several nodes. One changed file does not prove that, since it may
    /// be a newer copy. Nor does a whole second tree of the same node.
    fn holds_several(&self) -> bool {
        let count = |identifier| self.changed(identifier).count();
        let changes = count(Identifier::HostName).min(1)
            + count(Identifier::NodeGuid)
            + count(Identifier::Adapter)
            + count(Identifier::Manifest);
        changes > 1 || changes == 1 && (self.class_entries > 1 || self.has_more_adapters)
    }

    /// Returns a name, where one is known, for each node in the folder.
    fn names(&self) -> Vec<Option<String>> {
        if !self.holds_several() {
            let host =
                HOST_NAME_FILES.iter().find_map(|file| self.identifiers.get(Path::new(file)));
            return vec![host.and_then(|(_, names)| names.last().cloned())];
        }
        match (self.changed(Identifier::HostName).last(), self.changed(Identifier::NodeGuid).next())
        {
            (Some(hosts), _) => hosts.iter().cloned().map(Some).collect(),
            (_, Some(guids)) => {
                guids.iter().map(|guid| Some(format!("one with GUID {guid}"))).collect()
            }
            _ => vec![None; 2],
        }
    }
}
