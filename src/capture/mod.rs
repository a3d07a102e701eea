//! Captures: the files that hcatop read on a node, as a `.tar.gz` that `--root` opens.

mod item;
mod redact;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};

use self::item::Item;
use crate::host::manifest::Manifest;
use crate::host::tree::{MANIFEST, REPLIES, Seen};
use crate::model::gpu::NvmlGpu;
use crate::model::redaction::Redactor;

const HOSTNAME: &str = "proc/sys/kernel/hostname";

pub struct Capture {
    items: BTreeMap<PathBuf, Item>,
}

impl Capture {
    pub fn new(host: &str) -> Self {
        let hostname = (HOSTNAME.into(), Item::File(format!("{host}\n").into()));
        Self { items: BTreeMap::from([("sys".into(), Item::Dir), hostname]) }
    }

    pub fn add(&mut self, path: PathBuf, seen: Seen) {
        let item = match seen {
            Seen::Dir => Item::Dir,
            Seen::Link(target) => Item::Link(target),
            Seen::Failed(errno) => Item::Failed(errno),
            Seen::Bytes { offset, bytes } => {
                let mut file = match self.items.remove(&path) {
                    Some(Item::File(file)) if offset > 0 => file,
                    _ => Vec::new(),
                };
                // If only parts of a file were read, the gaps are filled with zeros.
                if !bytes.is_empty() {
                    file.resize(file.len().max(offset + bytes.len()), 0);
                    file[offset..][..bytes.len()].copy_from_slice(&bytes);
                }
                Item::File(file)
            }
        };
        self.items.insert(path, item);
    }

    /// A read that never returned is kept as one that timed out, so that the capture fails too.
    pub fn time_out(&mut self, device: &str) {
        let ports = Path::new(device).join("ports");
        let is_port =
            |path: &&PathBuf| path.parent().is_some_and(|folder| folder.ends_with(&ports));
        let files = self
            .items
            .keys()
            .filter(is_port)
            .flat_map(|port| ["state", "phys_state"].map(|name| port.join(name)));
        let failed: Vec<_> = files.map(|file| (file, Item::Failed(libc::ETIMEDOUT))).collect();
        self.items.extend(failed);
        let replies = Path::new(REPLIES).join("rdma").join(device);
        self.items.retain(|path, _| !path.starts_with(&replies));
    }

    pub fn redact(&mut self, host_names: &[String]) {
        self.items = redact::apply(std::mem::take(&mut self.items), Redactor::new(host_names));
    }

    /// Packs the capture. Everything lies in one folder, `name`, so that unpacking it is tidy.
    pub fn pack(&self, name: &Path, nvml: Option<&[NvmlGpu]>) -> io::Result<Vec<u8>> {
        let failed = self.items.iter().filter_map(|(path, item)| match item {
            Item::Failed(errno) => Some((path.clone(), *errno)),
            _ => None,
        });
        let manifest =
            Item::File(serde_json::to_vec_pretty(&Manifest::new(failed.collect(), nvml))?);
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        let items = self.items.iter().map(|(path, item)| (path.as_path(), item));
        for (path, item) in [(Path::new(MANIFEST), &manifest)].into_iter().chain(items) {
            let (kind, mode, bytes) = match item {
                Item::Dir => (EntryType::Directory, 0o755, &[][..]),
                Item::Link(_) => (EntryType::Symlink, 0o777, &[][..]),
                Item::File(bytes) => (EntryType::Regular, 0o644, &bytes[..]),
                Item::Failed(_) => (EntryType::Regular, 0o644, &[][..]),
            };
            let mut header = Header::new_gnu();
            header.set_entry_type(kind);
            header.set_mode(mode);
            header.set_size(bytes.len() as u64);
            header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
            header.set_uid(0);
            header.set_gid(0);
            match item {
                Item::Link(target) => {
                    archive.append_link(&mut header, name.join(path), relative(path, target))?
                }
                _ => archive.append_data(&mut header, name.join(path), bytes)?,
            }
        }
        archive.into_inner()?.finish()
    }
}

/// Makes a link's target relative. Once the capture is unpacked, an absolute link would lead into
/// the host's own files.
fn relative(link: &Path, target: &Path) -> PathBuf {
    let Ok(from_root) = target.strip_prefix("/") else { return target.to_owned() };
    link.iter().skip(1).map(|_| Path::new("..")).chain([from_root]).collect()
}
