//! What a recording stores of the node as a whole: the scan for devices, and the GPUs.

use super::convert::{Stores, stored};
use super::gpudirect::Iommu;
use super::pci::{Address, Function, Route};
use super::reading::{AnyReason, Reading};
use crate::model::{gpu, scan};

stored!(struct Scan for scan::Scan {
    unregistered: Vec<Unregistered>,
    passed_over: Vec<String>,
    excluded: Vec<String>,
    absence: Option<Absence>,
});
stored!(struct Unregistered for scan::Unregistered {
    function: Function, is_ethernet: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")] is_dead: bool,
});
stored!(enum Absence for scan::Absence {
    AllExcluded, ClassUnreadable(why: AnyReason), DriverNotLoaded, Container, NoHardware, NoEvidence,
    SwitchedOff,
});

stored!(struct Survey for gpu::GpuSurvey {
    gpus: Vec<Gpu>,
    idle: Vec<Route>,
    nvml: Reading<Vec<NvmlGpu>>,
    xgmi: Vec<[Address; 2]>,
    has_many_numa_nodes: bool,
    is_virtual_machine: bool,
});
stored!(struct Gpu for gpu::Gpu {
    function: Function, route: Route,
    #[serde(default, skip_serializing_if = "Option::is_none")] iommu: Option<Iommu>,
});
stored!(struct NvmlGpu for gpu::NvmlGpu {
    address: Address, index: u32, name: Option<String>, links: Vec<NvLinkEnd>, board: Option<u32>,
});
stored!(enum NvLinkEnd for gpu::NvLinkEnd { Gpu(address: Address), Switch, Other });
