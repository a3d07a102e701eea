//! Finds the accelerators on the PCI bus. sysfs alone is enough: no GPU driver is needed.

use std::collections::{HashMap, HashSet};

use super::host_support;
use crate::host::attribute::keyed;
use crate::host::pci::{self, Function};
use crate::host::tree::Dir;
use crate::model::gpu::{Gpu, GpuSurvey};
use crate::model::ids::PciAddress;
use crate::model::pcie::PciId;
use crate::model::reading::Missing;
use crate::probe::pcie::route;

const AMD: u16 = 0x1002;
const INTEL: u16 = 0x8086;
const HABANA: u16 = 0x1da3;
const KFD_LINK_XGMI: u64 = 11;

/// Lists the GPUs, and the adapters without a device. The functions in `unrelated` are not read.
pub fn survey(root: &Dir, unrelated: &HashSet<PciAddress>) -> GpuSurvey {
    let (mut gpus, mut idle) = (Vec::new(), Vec::new());
    for (class, function) in pci::functions(root, unrelated) {
        let (_, dir) = &function;
        if is_accelerator(class, &function) {
            let (route, iommu) = (route::of_function(&function), host_support::iommu(dir));
            gpus.push(Gpu { function: pci::identity(&function), route, iommu });
        } else if pci::rdma_kind(class, &function).is_some()
            && dir.link("physfn").is_none()
            && dir.join("infiniband").list().unwrap_or_default().is_empty()
        {
            idle.push(route::of_function(&function));
        }
    }
    gpus.sort_by_key(|gpu| gpu.function.address);
    let nodes = root.join("sys/devices/system/node").list().unwrap_or_default();
    GpuSurvey {
        gpus,
        idle,
        nvml: Err(Missing::NoAnswer),
        xgmi: xgmi(root),
        has_many_numa_nodes: nodes.iter().filter(|entry| entry.name.starts_with("node")).count()
            > 1,
        is_virtual_machine: is_virtual_machine(root),
    }
}

/// Whether a function is an accelerator. A BMC's display chip has another maker, and a GPU's audio
/// function has another class.
fn is_accelerator(class: u16, (address, dir): &Function) -> bool {
    if !pci::may_be_accelerator(class) || dir.link("physfn").is_some() {
        return false;
    }
    match pci::id(dir, "") {
        Ok(PciId { vendor: Gpu::NVIDIA | HABANA, .. }) => true,
        // The ES1000 is a server's console.
        Ok(PciId { vendor: AMD, device }) => device != 0x515e,
        // An Intel GPU on bus 0 is part of the processor.
        Ok(PciId { vendor: INTEL, .. }) => pci::is_display(class) && address.bus != 0,
        _ => false,
    }
}

/// Lists the pairs of GPUs that xGMI joins, from the compute driver's own map
/// (drivers/gpu/drm/amd/amdkfd/kfd_topology.c).
fn xgmi(root: &Dir) -> Vec<[PciAddress; 2]> {
    let nodes = root.join("sys/class/kfd/kfd/topology/nodes");
    let property = |dir: &Dir, key: &str| -> Option<u64> {
        keyed(&dir.bytes("properties").ok()?, &format!("{key} "))?.parse().ok()
    };
    let locate = |node: u32| {
        let dir = nodes.join(node.to_string());
        let (domain, location) = (property(&dir, "domain")? as u32, property(&dir, "location_id")?);
        // A partition of a GPU has its number where the function would be.
        let address = PciAddress {
            domain,
            bus: (location >> 8) as u8,
            device: location as u8 >> 3,
            function: 0,
        };
        Some((u64::from(node), (address, dir)))
    };
    let located: HashMap<_, _> =
        nodes.numbered().unwrap_or_default().into_iter().filter_map(locate).collect();
    let mut pairs = Vec::new();
    for (address, dir) in located.values() {
        let links = dir.join("io_links");
        for link in
            links.numbered().unwrap_or_default().iter().map(|link| links.join(link.to_string()))
        {
            let peer = property(&link, "node_to").and_then(|node| located.get(&node));
            let peer = peer.filter(|_| property(&link, "type") == Some(KFD_LINK_XGMI));
            pairs.extend(peer.map(|(peer, _)| [*address.min(peer), *address.max(peer)]));
        }
    }
    pairs.sort();
    pairs.dedup();
    pairs
}

fn is_virtual_machine(root: &Dir) -> bool {
    let flags = root.bytes("proc/cpuinfo").ok().and_then(|cpuinfo| keyed(&cpuinfo, "flags"));
    // Arm processors have no `hypervisor` flag, so the machine's model is used there.
    let model = || root.text("sys/class/dmi/id/product_name").unwrap_or_default();
    flags.map_or_else(
        || model().contains("Virtual Machine"),
        |flags| flags.split(' ').any(|flag| flag == "hypervisor"),
    )
}
