//! The accelerators beside the adapters.

pub mod gpudirect;
pub mod links;

use serde::{Deserialize, Serialize};

use self::gpudirect::Iommu;
use super::ids::PciAddress;
use super::pcie::{PciFunction, Route};
use super::reading::Reading;

/// What a walk over the PCI bus finds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GpuSurvey {
    pub gpus: Vec<Gpu>,
    /// The routes to adapters that have no RDMA device.
    pub idle: Vec<Route>,
    /// What NVML says of each NVIDIA GPU.
    pub nvml: Reading<Vec<NvmlGpu>>,
    /// Pairs of AMD GPUs that xGMI joins.
    pub xgmi: Vec<[PciAddress; 2]>,
    pub has_many_numa_nodes: bool,
    /// A guest's bridges are emulated, and say little about the real ones.
    pub is_virtual_machine: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gpu {
    pub function: PciFunction,
    pub route: Route,
    /// What the IOMMU does with the GPU's accesses, or `None` if the GPU is in no IOMMU group.
    pub iommu: Option<Iommu>,
}

impl Gpu {
    pub const NVIDIA: u16 = 0x10de;

    /// The PCI device id of a DGX Spark's GPU.
    pub const GB10: u16 = 0x2e12;

    pub fn is_gb10(&self) -> bool {
        self.is_nvidia()
            && self.function.product.as_ref().is_ok_and(|product| product.id.device == Self::GB10)
    }

    pub fn is_nvidia(&self) -> bool {
        self.function.product.as_ref().is_ok_and(|product| product.id.vendor == Self::NVIDIA)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NvmlGpu {
    pub address: PciAddress,
    /// The number that nvidia-smi gives the GPU.
    pub index: u32,
    pub name: Option<String>,
    /// The far end of each active NVLink.
    pub links: Vec<NvLinkEnd>,
    /// An id that the GPUs of a multi-GPU board share.
    pub board: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum NvLinkEnd {
    Gpu(PciAddress),
    Switch,
    /// The link leads to a CPU.
    Other,
}
