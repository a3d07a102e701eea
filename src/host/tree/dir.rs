//! A place in a tree, and the reading of what is there.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::memory::MemoryTree;
use super::store::{ATTRIBUTE_BYTES, Observer, Opened, Seen, Store, Tree, joined};
use crate::host::attribute;
use crate::model::reading::Reading;
use crate::model::text::printable;

/// The kernel follows this many links in one path.
const MAX_LINKS: u32 = 40;

/// Follows `relative` from the link-free path `at`. `..` stops at the root, and an absolute link
/// starts there.
fn resolve(
    mut at: PathBuf,
    relative: &Path,
    read_link: &dyn Fn(&Path) -> Option<PathBuf>,
    links: &mut u32,
) -> Option<PathBuf> {
    for component in relative.components() {
        match component {
            Component::RootDir => at.clear(),
            Component::ParentDir => drop(at.pop()),
            Component::Normal(name) => {
                at.push(name);
                if let Some(target) = read_link(&at) {
                    *links = links.checked_sub(1)?;
                    at.pop();
                    at = resolve(at, &target, read_link, links)?;
                }
            }
            Component::CurDir | Component::Prefix(_) => {}
        }
    }
    Some(at)
}

/// A place in a tree, which need not exist.
#[derive(Clone)]
pub struct Dir {
    tree: Arc<Tree>,
    /// The path from the root, or `None` if its links form a loop.
    path: Option<PathBuf>,
}

impl Dir {
    pub fn host() -> Self {
        Self::on_disk("/".into(), false)
    }

    pub fn confined(base: PathBuf) -> Self {
        Self::on_disk(base, true)
    }

    fn on_disk(base: PathBuf, confined: bool) -> Self {
        let kind = rustix::fs::statfs(base.join("sys")).map(|stats| stats.f_type);
        let is_sysfs = kind == Ok(libc::SYSFS_MAGIC as _);
        Self::top(Store::Disk { base, confined, is_sysfs })
    }

    pub fn in_memory(tree: MemoryTree) -> Self {
        Self::top(Store::Memory(tree))
    }

    fn top(store: Store) -> Self {
        let tree = Tree { store: Arc::new(store), errors: BTreeMap::new(), observer: None };
        Self { tree: Arc::new(tree), path: Some(PathBuf::new()) }
    }

    pub fn fail_reads(&mut self, errors: BTreeMap<PathBuf, i32>) {
        Arc::make_mut(&mut self.tree).errors = errors;
    }

    pub fn observe(&mut self, observer: Observer) {
        Arc::make_mut(&mut self.tree).observer = Some(observer);
    }

    /// Shows the observer, if there is one, a file that is not in the tree: its path and bytes.
    pub fn show_observer(&self, file: impl FnOnce() -> (String, Vec<u8>)) {
        if self.tree.observer.is_some() {
            let (path, bytes) = file();
            self.tree.observe(Path::new(&path), || Seen::Bytes { offset: 0, bytes });
        }
    }

    /// Whether a kernel is behind the files, so that reading one may cost a firmware command.
    pub fn is_sysfs(&self) -> bool {
        matches!(*self.tree.store, Store::Disk { is_sysfs: true, .. })
    }

    /// Whether links are followed here and not by the kernel. They also are under an observer,
    /// which must see each link.
    fn is_confined(&self) -> bool {
        self.tree.observer.is_some()
            || !matches!(*self.tree.store, Store::Disk { confined: false, .. })
    }

    pub fn root(&self) -> Self {
        self.at(Some(PathBuf::new()))
    }

    fn at(&self, path: Option<PathBuf>) -> Self {
        Self { tree: Arc::clone(&self.tree), path }
    }

    fn path(&self) -> io::Result<&Path> {
        self.path.as_deref().ok_or(io::Error::from_raw_os_error(libc::ELOOP))
    }

    pub fn join(&self, relative: impl AsRef<Path>) -> Self {
        self.at(self.path.as_deref().and_then(|path| match self.is_confined() {
            true => {
                let read_link = |place: &Path| self.tree.read_link(place);
                resolve(path.to_owned(), relative.as_ref(), &read_link, &mut { MAX_LINKS })
            }
            false => Some(joined(path, relative)),
        }))
    }

    /// Like `join`, for an entry of this directory's listing, which already says whether it is a
    /// link.
    pub fn enter(&self, entry: &Entry) -> Self {
        match entry.is_link {
            true => self.join(&entry.raw),
            false => self.at(self.path.as_deref().map(|path| joined(path, &entry.raw))),
        }
    }

    /// Returns the same place by a path without links, provided that no folder above it is a link.
    pub fn real(&self) -> Self {
        let link = self
            .path
            .as_ref()
            .filter(|_| !self.is_confined())
            .and_then(|path| Some((path.parent()?.to_owned(), self.tree.read_link(path)?)));
        // In sysfs, a link's target has no links in it.
        link.map_or_else(
            || self.clone(),
            |(parent, target)| self.at(resolve(parent, &target, &|_| None, &mut 0)),
        )
    }

    /// This place and those above it, each with its name.
    pub fn ancestors(&self) -> impl Iterator<Item = (&str, Self)> {
        let paths = self.path.iter().flat_map(|path| path.ancestors());
        paths.filter_map(|path| Some((path.file_name()?.to_str()?, self.at(Some(path.into())))))
    }

    pub fn location(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Returns the directory's path on this machine, if it is an ordinary one that can be watched.
    pub fn watchable(&self) -> Option<PathBuf> {
        self.place_on_disk().filter(|_| !self.is_sysfs())
    }

    /// Returns the directory's path on this machine, unless the tree is in memory.
    pub fn place_on_disk(&self) -> Option<PathBuf> {
        match &*self.tree.store {
            Store::Disk { base, .. } => Some(base.join(self.path.as_ref()?)),
            _ => None,
        }
    }

    /// Returns the target of the link `name` in this directory.
    pub fn link(&self, name: impl AsRef<Path>) -> Option<PathBuf> {
        self.tree.read_link(&joined(self.path.as_ref()?, name))
    }

    pub fn link_name(&self, name: &str) -> Option<String> {
        Some(printable(self.link(name)?.file_name()?.as_bytes()))
    }

    /// Lists the directory's entries in natural order.
    pub fn list(&self) -> Reading<Vec<Entry>> {
        let names = self.tree.list(self.path()?)?;
        let named =
            |(raw, is_link): (OsString, _)| Entry { name: printable(raw.as_bytes()), raw, is_link };
        let mut entries: Vec<_> = names.into_iter().map(named).collect();
        entries.sort_by(|a, b| natord::compare(&a.name, &b.name));
        if self.tree.observer.is_some() {
            self.observe_listing(self.path()?, &entries);
        }
        Ok(entries)
    }

    /// Shows the observer each folder of a listing. A name, such as a netdev's or a NUMA node's, is
    /// evidence even if nothing in its folder is read.
    fn observe_listing(&self, path: &Path, entries: &[Entry]) {
        let folders = entries
            .iter()
            .filter(|entry| !entry.is_link)
            .map(|entry| path.join(&entry.raw))
            .filter(|path| self.tree.is_dir(path));
        folders
            .chain([path.to_owned()])
            .for_each(|folder| self.tree.observe(&folder, || Seen::Dir));
    }

    /// The entries whose names are numbers, in order.
    pub fn numbered(&self) -> Reading<Vec<u32>> {
        Ok(self.list()?.iter().filter_map(|entry| entry.name.parse().ok()).collect())
    }

    pub fn open(&self, relative: impl AsRef<Path>) -> io::Result<Opened> {
        let relative = relative.as_ref();
        let open = |path: &Path| self.tree.open(path, self.is_confined());
        let name = relative.file_name().ok_or(io::Error::from_raw_os_error(libc::EISDIR))?;
        let path = match name == relative.as_os_str() {
            true => joined(self.path()?, name),
            false => joined(self.join(relative.parent().unwrap_or(relative)).path()?, name),
        };
        match open(&path) {
            Err(error) if error.raw_os_error() == Some(libc::ELOOP) => {
                open(self.join(relative).path()?)
            }
            opened => opened,
        }
    }

    pub fn bytes(&self, relative: impl AsRef<Path>) -> Reading<Vec<u8>> {
        Ok(self.open(relative)?.read_at(0, ATTRIBUTE_BYTES)?)
    }

    pub fn read<T>(&self, name: &str, parser: impl FnOnce(&str) -> Option<T>) -> Reading<T> {
        attribute::parse(&self.bytes(name)?, parser)
    }

    pub fn text(&self, name: &str) -> Reading<String> {
        self.read(name, attribute::text)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub name: String,
    pub raw: OsString,
    pub is_link: bool,
}
