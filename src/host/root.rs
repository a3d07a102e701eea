//! The node to look at: the running host, or a tree that stands in for it.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::input;
use super::manifest::Manifest;
use super::tree::archive::{self, ArchiveError};
use super::tree::{Dir, HOST_NAME_FILES, MANIFEST, REPLIES};
use super::wire::Wire;
use crate::model::gpu::NvmlGpu;
use crate::model::gpu::links::GpuLinks;
use crate::model::ids::PciAddress;
use crate::model::kernel::Message;
use crate::model::plan::names::NodeNames;
use crate::model::reading::{Missing, Reading};
use crate::model::text::printable;
use crate::model::time::Moment;

const MANIFEST_BYTES: usize = 16 << 20;
const ARCHIVE_ENDINGS: [&str; 5] = [".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar"];

#[derive(Debug, thiserror::Error)]
pub enum RootError {
    #[error("{0}; use a user who may read it, or a capture of it")]
    Unreadable(Missing),
    #[error("there is no such file or directory; name one that holds sys/, or a capture")]
    NotFound,
    #[error(
        "it has no sys/ in it; name the directory that holds sys/, such as the top folder of an unpacked archive"
    )]
    NoSys,
    #[error("{0}")]
    Manifest(String),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
}

#[derive(Clone)]
pub struct Root {
    pub dir: Dir,
    pub host_name: String,
    /// Whether the running kernel may be consulted beyond the tree.
    pub is_host: bool,
    /// What NVML said where a capture was made.
    pub kept_nvml: Option<Vec<NvmlGpu>>,
    /// The library that is asked in place of the driver's own, and in place of `kept_nvml`.
    pub nvml_library: Option<PathBuf>,
    /// True under `--nvml-library none`, when no library is loaded.
    pub is_nvml_off: bool,
    pub link_tool: LinkTool,
    /// True if the user asked for the link tool, with `--link` or the command `link`.
    pub is_link_tool_requested: bool,
    /// The messages from `--kernel-log`, which are used in place of the kernel's own log.
    pub saved_log: Option<Vec<Message>>,
    /// On a simulated node, this opens the fabric behind the device of the given name.
    pub simulated_wire: Option<OpenWire>,
    pub simulated_gpu: Option<fn(PciAddress, Moment) -> GpuLinks>,
    /// The names that take the place of the descriptions of far ends and of a fabric's nodes.
    pub node_names: Arc<NodeNames>,
}

pub type OpenWire = fn(&str) -> Reading<Box<dyn Wire>>;

/// Which mlxlink or mstlink to run.
#[derive(Clone, Default, PartialEq)]
pub enum LinkTool {
    /// On the host, the tool in PATH is run. Anywhere else, its captured output is read.
    #[default]
    Usual,
    Named(PathBuf),
    Off,
}

impl Root {
    pub fn host() -> Self {
        let host_name = printable(rustix::system::uname().nodename().to_bytes());
        Self { is_host: true, ..Self::of_tree(Dir::host(), host_name) }
    }

    pub fn of_tree(dir: Dir, host_name: String) -> Self {
        Self {
            dir,
            host_name,
            is_host: false,
            kept_nvml: None,
            nvml_library: None,
            is_nvml_off: false,
            link_tool: LinkTool::Usual,
            is_link_tool_requested: false,
            saved_log: None,
            simulated_wire: None,
            simulated_gpu: None,
            node_names: Arc::default(),
        }
    }

    /// Opens a directory that holds `sys/`, or an archive of one.
    pub fn open(path: &Path) -> Result<Self, RootError> {
        path.metadata().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => RootError::NotFound,
            _ => RootError::Unreadable(error.into()),
        })?;
        // A pipe has no canonical path, so it keeps the given one.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let file_name = printable(path.file_name().unwrap_or(path.as_os_str()).as_bytes());
        let mut dir = match path.is_dir() {
            true => Dir::confined(path.clone()),
            false => Dir::in_memory(archive::load(&path)?),
        };
        dir.join("sys").list().map_err(|why| match why {
            Missing::Unsupported => RootError::NoSys,
            why => RootError::Unreadable(why),
        })?;
        input::protect(&path.join("sys"));
        input::protect(&path.join(REPLIES));
        input::protect(&path.join(MANIFEST));
        let manifest = dir.open(MANIFEST).and_then(|file| file.read_at(0, MANIFEST_BYTES));
        let manifest = manifest
            .ok()
            .map(|bytes| Manifest::parse(&bytes))
            .transpose()
            .map_err(RootError::Manifest)?;
        let kept_nvml = manifest.as_ref().and_then(Manifest::nvml);
        dir.fail_reads(manifest.map(|manifest| manifest.errors).unwrap_or_default());
        let own_name = HOST_NAME_FILES.iter().find_map(|file| dir.text(file).ok());
        let stem = ARCHIVE_ENDINGS.iter().fold(&*file_name, |name, end| name.trim_end_matches(end));
        let host_name = own_name.unwrap_or_else(|| stem.to_owned());
        Ok(Self { kept_nvml, ..Self::of_tree(dir, host_name) })
    }

    /// Whether RDMA netlink can be asked, or its replies were kept.
    pub fn has_netlink(&self) -> bool {
        match self.is_host {
            true => self.dir.is_sysfs(),
            false => self.dir.join(REPLIES).join("rdma").list().is_ok(),
        }
    }

    /// What the node calls itself, whatever `host_name` was set to.
    pub fn own_names(&self) -> impl Iterator<Item = String> {
        HOST_NAME_FILES.iter().filter_map(|file| self.dir.text(file).ok())
    }

    pub fn class(&self) -> Dir {
        self.dir.join("sys/class/infiniband")
    }
}
