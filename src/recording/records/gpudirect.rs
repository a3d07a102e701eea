//! What a recording stores of the host's support for GPUDirect RDMA.

use super::convert::{Stores, stored};
use super::reading::Reading;
use crate::model::gpu::gpudirect;

stored!(struct HostSupport for gpudirect::HostSupport {
    peer_module: Option<String>, is_nvidia_driver_open: Option<bool>, kernel: Option<String>,
    iommu: Option<Iommu>, locked_memory: Option<LockedMemory>, device_file: Reading<DeviceFile>,
    is_container: bool,
});
stored!(enum Iommu for gpudirect::Iommu { Off, PassesThrough, Translates });
stored!(struct LockedMemory for gpudirect::LockedMemory {
    limit_bytes: Option<u64>, is_exempt: bool,
});
stored!(enum DeviceFile for gpudirect::DeviceFile { Usable, NotOffered, Missing, Denied });
