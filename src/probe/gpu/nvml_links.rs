//! An NVIDIA GPU's NVLink and PCIe counters. None of them clears when it is read.

use nvml_wrapper::enum_wrappers::device::PcieUtilCounter;
use nvml_wrapper::enums::device::SampleValue;
use nvml_wrapper::error::{NvmlError, nvml_sym, nvml_try};
use nvml_wrapper::struct_wrappers::device::FieldValueSample;
use nvml_wrapper::sys_exports::field_id::*;
use nvml_wrapper::{Device, Nvml};
use nvml_wrapper_sys::bindings::{nvmlFieldValue_t, nvmlValue_t};

use super::nvml::{MAX_LINKS, failed};
use crate::model::gpu::links::{GpuLinks, Interconnect, LinkError, PcieTraffic};
use crate::model::ids::PciAddress;
use crate::model::reading::Reading;

/// This scope asks for a field's sum over all links.
const ALL_LINKS: u32 = u32::MAX;
const KIB: u64 = 1024;
/// Blackwell has the last two in place of the first three.
const NVLINK_ERRORS: [(LinkError, u32); 5] = [
    (LinkError::NvlinkReplays, NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY),
    (LinkError::NvlinkRecoveries, NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY),
    (LinkError::NvlinkCrcErrors, NVML_FI_DEV_NVLINK_ERROR_DL_CRC),
    (LinkError::NvlinkRecoveries, NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS),
    (LinkError::NvlinkSymbolErrors, NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS),
];

/// Finds the GPU at `address`. Asking for it by its index would wake all GPUs that come before it.
fn find(nvml: &Nvml, address: PciAddress) -> Result<Device<'_>, NvmlError> {
    nvml.device_by_pci_bus_id(address.to_string()).or_else(|error| {
        let all = (0..nvml.device_count()?).filter_map(|index| nvml.device_by_index(index).ok());
        let is_there = |device: &Device| {
            device.pci_info().is_ok_and(|info| PciAddress::parse(&info.bus_id) == Some(address))
        };
        all.into_iter().find(is_there).ok_or(error)
    })
}

pub fn counters(nvml: &Nvml, address: PciAddress) -> Reading<GpuLinks> {
    let device = find(nvml, address).map_err(failed)?;
    let sum = |field| match fields(&device, field, [ALL_LINKS])?[..] {
        [sum] => Ok::<_, NvmlError>(Some(sum)),
        _ => Ok(fields(&device, field, 0..MAX_LINKS)?.into_iter().reduce(u64::saturating_add)),
    };
    let read = || -> Result<_, NvmlError> {
        let received = sum(NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX)?;
        let bytes = received.zip(sum(NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX)?);
        let bytes = bytes.map(|kib| <[u64; 2]>::from(kib).map(|total| total.saturating_mul(KIB)));
        let mut errors: Vec<(LinkError, u64)> = Vec::new();
        for (error, field) in NVLINK_ERRORS {
            if errors.iter().all(|(known, _)| *known != error) {
                errors.extend(sum(field)?.map(|count| (error, count)));
            }
        }
        let replays = fields(&device, NVML_FI_DEV_PCIE_REPLAY_COUNTER, [0])?;
        errors.extend(replays.first().map(|&count| (LinkError::PcieReplays, count)));
        Ok(GpuLinks {
            bytes: bytes.map(|totals| (Interconnect::NvLink, totals)),
            pcie: None,
            errors,
        })
    };
    read().map_err(failed)
}

/// NVML watches each direction for 20 ms before it answers.
pub fn pcie(nvml: &Nvml, address: PciAddress) -> Option<PcieTraffic> {
    let device = find(nvml, address).ok()?;
    let rate = |way| device.pcie_throughput(way).ok().map(|kib| f64::from(kib) * KIB as f64);
    Some(PcieTraffic::EachWay([rate(PcieUtilCounter::Receive)?, rate(PcieUtilCounter::Send)?]))
}

/// The values of `field` in those of `scopes` that have one.
#[expect(unsafe_code, reason = "the wrapper cannot set a field's scope")]
fn fields(
    device: &Device,
    field: u32,
    scopes: impl IntoIterator<Item = u32>,
) -> Result<Vec<u64>, NvmlError> {
    let get = nvml_sym(device.nvml().lib().nvmlDeviceGetFieldValues.as_ref())?;
    let request = |scope| nvmlFieldValue_t {
        fieldId: field,
        scopeId: scope,
        timestamp: 0,
        latencyUsec: 0,
        valueType: 0,
        nvmlReturn: 0,
        value: nvmlValue_t { ullVal: 0 },
    };
    let mut values: Vec<_> = scopes.into_iter().map(request).collect();
    // SAFETY: the handle lives as long as `device`, and NVML writes only within the given count.
    match nvml_try(unsafe { get(device.handle(), values.len() as i32, values.as_mut_ptr()) }) {
        Err(NvmlError::NotSupported | NvmlError::InvalidArg) => return Ok(Vec::new()),
        other => other?,
    }
    let number = |raw| match FieldValueSample::try_from(raw).ok()?.value.ok()? {
        SampleValue::U32(value) => Some(value.into()),
        SampleValue::U64(value) => Some(value),
        SampleValue::I64(value) => value.try_into().ok(),
        SampleValue::F64(_) => None,
    };
    Ok(values.into_iter().filter_map(number).collect())
}
