//! A tree in memory: an archive's contents, or the demo's simulated node.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

pub enum Node {
    Dir(BTreeSet<OsString>),
    File(Vec<u8>),
    Link(PathBuf),
    /// A file whose contents are made anew for each read, as in sysfs.
    Generated(Box<dyn Fn() -> Vec<u8> + Send + Sync>),
}

/// A tree of files. Its paths are relative to the root, and lead through no link.
#[derive(Default)]
pub struct MemoryTree {
    nodes: HashMap<PathBuf, Node>,
    path_bytes: usize,
}

impl MemoryTree {
    pub fn insert(&mut self, path: impl Into<PathBuf>, node: Node) {
        let path = path.into();
        for place in path.ancestors() {
            let Some((parent, name)) = place.parent().zip(place.file_name()) else { break };
            let parent = self.nodes.entry(parent.into()).or_insert(Node::Dir(BTreeSet::new()));
            let is_new = matches!(parent, Node::Dir(names) if !names.contains(name));
            match parent {
                Node::Dir(names) if is_new => names.insert(name.into()),
                _ => break,
            };
            self.path_bytes += place.as_os_str().len();
        }
        if !matches!((self.nodes.get(&path), &node), (Some(Node::Dir(_)), Node::Dir(_))) {
            self.nodes.insert(path, node);
        }
    }

    /// The length of all paths together.
    pub fn path_bytes(&self) -> usize {
        self.path_bytes
    }

    pub fn read_link(&self, path: &Path) -> Option<PathBuf> {
        match self.nodes.get(path)? {
            Node::Link(target) => Some(target.clone()),
            _ => None,
        }
    }

    /// Returns each name in a directory, and whether it is a link.
    pub fn list(&self, path: &Path) -> io::Result<Vec<(OsString, bool)>> {
        let typed = |name: &OsString| (name.clone(), self.read_link(&path.join(name)).is_some());
        match self.nodes.get(path) {
            Some(Node::Dir(names)) => Ok(names.iter().map(typed).collect()),
            _ => Err(io::Error::from_raw_os_error(libc::ENOENT)),
        }
    }

    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        Err(io::Error::from_raw_os_error(match self.nodes.get(path) {
            Some(Node::File(bytes)) => return Ok(bytes.clone()),
            Some(Node::Generated(generate)) => return Ok(generate()),
            Some(Node::Dir(_)) => libc::EISDIR,
            Some(Node::Link(_)) => libc::ELOOP,
            None => libc::ENOENT,
        }))
    }
}
