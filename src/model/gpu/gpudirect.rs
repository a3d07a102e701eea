//! What GPUDirect RDMA needs of the host, beyond the PCI tree.

use serde::{Deserialize, Serialize};

use crate::model::reading::Reading;

/// As one adapter finds it. `None` is unknown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostSupport {
    /// The module that lets adapters register GPU memory, if one is loaded.
    pub peer_module: Option<String>,
    pub is_nvidia_driver_open: Option<bool>,
    /// As `uname -r` prints it.
    pub kernel: Option<String>,
    pub iommu: Option<Iommu>,
    /// hcatop's own.
    pub locked_memory: Option<LockedMemory>,
    pub device_file: Reading<DeviceFile>,
    pub is_container: bool,
}

/// What the IOMMU does with a device's accesses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Iommu {
    Off,
    PassesThrough,
    Translates,
}

/// How much memory a process may pin.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LockedMemory {
    /// `None` for no limit.
    pub limit_bytes: Option<u64>,
    /// It has CAP_IPC_LOCK, as root does, so the limit does not hold it.
    pub is_exempt: bool,
}

/// The file in /dev/infiniband through which programs open an adapter.
#[derive(
    Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, Serialize, Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
pub enum DeviceFile {
    Usable,
    /// The kernel offers none: `ib_uverbs` is not loaded.
    NotOffered,
    Missing,
    Denied,
}
