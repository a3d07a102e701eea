//! What GPUDirect RDMA needs of the host, beyond the PCI tree.

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use crate::model::finding::FindingId;
use crate::model::reading::Reading;

/// The host's support for GPUDirect, as it applies to one adapter. A field that is `None` is
/// unknown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostSupport {
    /// The module that lets adapters register GPU memory, if one is loaded.
    pub peer_module: Option<String>,
    pub is_nvidia_driver_open: Option<bool>,
    /// The kernel's release, as `uname -r` prints it.
    pub kernel: Option<String>,
    pub iommu: Option<Iommu>,
    /// The limit on locked memory of hcatop's own process.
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
    /// The limit, or `None` if there is no limit.
    pub limit_bytes: Option<u64>,
    /// True if the process has CAP_IPC_LOCK, as root does, so that the limit does not apply.
    pub is_exempt: bool,
}

/// The file in /dev/infiniband through which programs open an adapter.
#[derive(
    Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, Serialize, Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
pub enum DeviceFile {
    Usable,
    /// The kernel offers no such file, because `ib_uverbs` is not loaded.
    NotOffered,
    Missing,
    Denied,
}

/// A line of the checklist. The names are in JSON, in metrics and in expectation files.
#[derive(Clone, Copy, Debug, Display, VariantArray, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Item {
    PeerMemory,
    Acs,
    Iommu,
    Route,
    LockedMemory,
    DeviceFiles,
    Variables,
}

impl Item {
    pub fn title(self) -> &'static str {
        match self {
            Self::PeerMemory => "peermem or dmabuf",
            Self::Acs => "ACS",
            Self::Iommu => "IOMMU",
            Self::Route => "route to each GPU",
            Self::LockedMemory => "locked memory",
            Self::DeviceFiles => "device files",
            Self::Variables => "NCCL and UCX",
        }
    }

    /// Returns the finding that reports this item's failure.
    pub fn finding(self) -> FindingId {
        match self {
            Self::PeerMemory => FindingId::NoPeerMemory,
            Self::Acs => FindingId::AcsRedirect,
            Self::Iommu => FindingId::IommuTranslates,
            Self::Route => FindingId::GpuFarFromAdapter,
            Self::LockedMemory => FindingId::LockedMemoryLow,
            Self::DeviceFiles => FindingId::DeviceFileUnusable,
            Self::Variables => FindingId::VariableWrong,
        }
    }
}
