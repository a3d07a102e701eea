//! How GPUs and adapters are joined, in nvidia-smi's words.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;

use itertools::Itertools;

use super::ports::present_adapters;
use crate::model::adapter::Role;
use crate::model::gpu::{Gpu, GpuSurvey, NvLinkEnd, NvmlGpu};
use crate::model::ids::PciAddress;
use crate::model::pcie::{PciNode, Route};
use crate::model::reading::{Known, Missing};
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::gpu::GpuTraffic;
use crate::state::port::Port;

/// How two devices are joined, nearest first. It prints as `nvidia-smi topo -m` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum LinkClass {
    /// `NV#`: this many NVLinks, direct or through NVSwitches.
    NvLink(u32),
    /// `XGMI`: AMD's link between GPUs.
    Xgmi,
    /// `PIX`: at most one PCIe switch.
    Pix,
    /// `PXB`: several switches, and no host bridge.
    Pxb,
    /// `PHB`: one host bridge.
    Phb,
    /// `NODE`: two host bridges of one NUMA node.
    Node,
    /// `SYS`: the link between NUMA nodes.
    Sys,
}

impl fmt::Display for LinkClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NvLink(links) => f.pad(&format!("NV{links}")),
            other => f.pad(&format!("{other:?}").to_uppercase()),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Gpu {
        number: u32,
        gpu: &'a Gpu,
        nvml: Option<&'a NvmlGpu>,
    },
    Adapter(&'a Adapter),
    /// An adapter with no RDMA device.
    Idle,
}

pub struct Device<'a> {
    /// A label such as "GPU3", "mlx5_0", or a PCI address.
    pub label: String,
    pub route: &'a Route,
    pub kind: Kind<'a>,
}

impl<'a> Device<'a> {
    pub fn of(adapter: &'a Adapter) -> Option<Self> {
        Some(Self {
            label: adapter.name.clone(),
            route: adapter.route()?,
            kind: Kind::Adapter(adapter),
        })
    }

    pub fn address(&self) -> PciAddress {
        self.route.endpoint.address
    }

    pub fn adapter(&self) -> Option<&'a Adapter> {
        if let Kind::Adapter(adapter) = self.kind { Some(adapter) } else { None }
    }

    /// Returns the number by which users and NVML know a GPU.
    pub fn gpu_number(&self) -> Option<u32> {
        if let Kind::Gpu { number, .. } = self.kind { Some(number) } else { None }
    }

    pub fn nvml(&self) -> Option<&'a NvmlGpu> {
        if let Kind::Gpu { nvml, .. } = self.kind { nvml } else { None }
    }

    pub fn gpu(&self) -> Option<&'a Gpu> {
        if let Kind::Gpu { gpu, .. } = self.kind { Some(gpu) } else { None }
    }

    /// Returns the PCI device id of an NVIDIA GPU.
    pub fn nvidia_chip(&self) -> Option<u16> {
        Some(self.gpu().filter(|gpu| gpu.is_nvidia())?.function.product.known()?.id.device)
    }

    /// Returns whether this is a GPU that NVLink-C2C joins to a Grace processor. The ids are those
    /// of GH200, GB200 and GB300 in pci.ids.
    pub fn is_chip_to_chip(&self) -> bool {
        matches!(self.nvidia_chip(), Some(0x2342 | 0x2348 | 0x2941 | 0x31c2))
    }

    /// Returns the name that scripts use: an adapter's name, or the PCI address of anything else.
    pub fn key(&self) -> String {
        self.adapter().map_or_else(|| self.address().to_string(), |adapter| adapter.name.clone())
    }

    pub fn model(&self) -> Option<String> {
        match self.kind {
            Kind::Gpu { gpu, nvml, .. } => {
                let product = || {
                    gpu.function
                        .product
                        .known()
                        .map(|product| product.short_name().unwrap_or(product.id.to_string()))
                };
                nvml.and_then(|nvml| nvml.name.clone()).or_else(product)
            }
            Kind::Adapter(adapter) => adapter.model(),
            Kind::Idle => None,
        }
    }

    /// Returns the fastest of the adapter's Active ports.
    pub fn active_port(&self) -> Option<&'a Port> {
        let active = self.adapter()?.ports.iter().filter(|port| port.link.is_active());
        active.min_by_key(|port| Reverse(port.rate().ok().map(|rate| rate.nominal)))
    }
}

/// A GPU, and the adapter that it would send through.
pub struct Pair<'a, 'b> {
    pub gpu: &'b Device<'a>,
    pub adapter: Option<&'a Adapter>,
}

impl Pair<'_, '_> {
    pub fn traffic<'s>(&self, state: &'s State) -> Option<&'s GpuTraffic> {
        state.gpu_traffic.gpus.get(&self.gpu.address())
    }
}

pub struct Topology<'a> {
    pub gpus: Vec<Device<'a>>,
    pub adapters: Vec<Device<'a>>,
    survey: Option<&'a GpuSurvey>,
}

impl<'a> Topology<'a> {
    pub fn of(state: &'a State) -> Self {
        let survey = state.survey.as_ref();
        let physical =
            present_adapters(state).filter(|adapter| adapter.is_physical()).collect_vec();
        // A virtual function sits where its parent does.
        let is_shown = |adapter: &&Adapter| match adapter.role() {
            Role::Virtual(parent) => !physical.iter().any(|card| card.stands_for(parent)),
            role => role == Role::Physical,
        };
        let adapters = present_adapters(state).filter(is_shown).filter_map(Device::of);
        let unregistered: HashSet<_> =
            state.unregistered().map(|card| card.function.address).collect();
        let idle = survey
            .iter()
            .flat_map(|survey| &survey.idle)
            .filter(|route| unregistered.contains(&route.endpoint.address));
        let idle = idle.map(|route| Device {
            label: route.endpoint.address.to_string(),
            route,
            kind: Kind::Idle,
        });
        let gpus = survey.into_iter().flat_map(numbered).map(|(number, gpu, nvml)| Device {
            label: format!("GPU{number}"),
            route: &gpu.route,
            kind: Kind::Gpu { number, gpu, nvml },
        });
        Self { gpus: gpus.collect(), adapters: adapters.chain(idle).collect(), survey }
    }

    pub fn devices(&self) -> impl Iterator<Item = &Device<'a>> + Clone {
        self.gpus.iter().chain(&self.adapters)
    }

    /// Returns why NVLink is unknown, if there are two NVIDIA GPUs that it might join.
    pub fn nvlink_unknown(&self) -> Option<&'a Missing> {
        let survey = self.survey?;
        survey
            .nvml
            .as_ref()
            .err()
            .filter(|_| survey.gpus.iter().filter(|gpu| gpu.is_nvidia()).count() > 1)
    }

    /// Returns how two devices are joined, or `None` if the PCI tree does not say.
    pub fn class(&self, a: &Device, b: &Device) -> Option<LinkClass> {
        let pair = [a.address().min(b.address()), a.address().max(b.address())];
        match nvlinks(a, b) {
            Some(links @ 1..) => Some(LinkClass::NvLink(links)),
            _ if self.survey.is_some_and(|survey| survey.xgmi.contains(&pair)) => {
                Some(LinkClass::Xgmi)
            }
            _ => pci_class(self.survey, a.route, b.route),
        }
    }

    /// Returns every adapter at the least distance from `gpu`, whatever its state.
    pub fn nearest_adapters(&self, gpu: &Device) -> Vec<&Device<'a>> {
        let adapters = self.adapters.iter().filter(|device| device.adapter().is_some());
        let placed = adapters.filter(|adapter| self.class(gpu, adapter).is_some());
        placed.min_set_by_key(|adapter| self.class(gpu, adapter))
    }

    /// Chooses an adapter for each GPU. It prefers one that is Active, then the nearest, then the
    /// fastest, then the one that the fewest GPUs have taken.
    pub fn best_adapters(&self) -> Vec<(&Device<'a>, &Device<'a>, LinkClass)> {
        let mut gpu_counts = vec![0; self.adapters.len()];
        let mut best_for = |gpu| {
            let candidates =
                self.adapters.iter().enumerate().filter(|(_, device)| device.adapter().is_some());
            let candidates = candidates
                .filter_map(|(index, device)| Some((index, device, self.class(gpu, device)?)));
            let (index, adapter, class) = candidates.min_by_key(|&(index, adapter, class)| {
                let port = adapter.active_port();
                let rate = port.and_then(|port| port.rate().ok()).map(|rate| rate.nominal);
                (port.is_none(), class, Reverse(rate), gpu_counts[index])
            })?;
            gpu_counts[index] += 1;
            Some((gpu, adapter, class))
        };
        self.gpus.iter().filter_map(&mut best_for).collect()
    }

    pub fn pairs(&self) -> Vec<Pair<'a, '_>> {
        let best = self.best_adapters();
        let adapter_of = |gpu: &Device| {
            let (_, device, _) =
                best.iter().find(|(other, ..)| other.address() == gpu.address())?;
            device.adapter()
        };
        self.gpus.iter().map(|gpu| Pair { gpu, adapter: adapter_of(gpu) }).collect()
    }

    /// Returns the bridges between each GPU and its best adapter, where only switches join the two.
    /// Any other traffic goes through the root complex, whatever ACS says.
    pub fn switched_routes(&self) -> Vec<(&Device<'a>, &Device<'a>, Vec<&'a PciNode>)> {
        let near = self.best_adapters().into_iter().filter(|(.., class)| *class <= LinkClass::Pxb);
        near.map(|(gpu, nic, _)| (gpu, nic, bridges_between(gpu.route, nic.route).collect()))
            .collect()
    }

    /// Returns whether ACS could be in the way of a GPU, on bridges whose settings only root can
    /// read.
    pub fn is_acs_unknown(&self) -> bool {
        self.switched_routes()
            .iter()
            .flat_map(|(.., bridges)| bridges)
            .any(|bridge| bridge.acs_redirects.is_none())
    }
}

/// Returns how PCI joins two devices, or `None` if the tree does not say.
pub fn pci_class(survey: Option<&GpuSurvey>, a: &Route, b: &Route) -> Option<LinkClass> {
    if a.root.as_ref()? != b.root.as_ref()? {
        let is_one_node = match a.numa_node.zip(b.numa_node) {
            Some((a, b)) => a == b,
            None => !survey.is_some_and(|survey| survey.has_many_numa_nodes),
        };
        return Some(if is_one_node { LinkClass::Node } else { LinkClass::Sys });
    }
    let shared = shared_bridges(a, b);
    let is_one_card = a.endpoint.address.first_function() == b.endpoint.address.first_function();
    // Below the shared upstream port, one switch leaves each a single downstream port.
    Some(match (shared, a.bridges.len().max(b.bridges.len()) - shared) {
        _ if is_one_card => LinkClass::Pix,
        (0, _) => LinkClass::Phb,
        (_, ..=1) => LinkClass::Pix,
        _ => LinkClass::Pxb,
    })
}

/// Returns the GPUs with their numbers. Those are nvidia-smi's where NVML gives them all, and
/// otherwise follow PCI order, which is nvidia-smi's default.
pub fn numbered(survey: &GpuSurvey) -> Vec<(u32, &Gpu, Option<&NvmlGpu>)> {
    let known = survey.nvml.as_deref().unwrap_or_default();
    let nvml = |gpu: &Gpu| known.iter().find(|nvml| nvml.address == gpu.function.address);
    let mut gpus: Vec<_> = survey.gpus.iter().map(|gpu| (gpu, nvml(gpu))).collect();
    gpus.sort_by_key(|(_, nvml)| nvml.map_or(u32::MAX, |nvml| nvml.index));
    let (mut devices, mut next) = (Vec::new(), 0);
    for (gpu, nvml) in gpus {
        let number = nvml.map_or(next, |nvml| nvml.index);
        next = number + 1;
        devices.push((number, gpu, nvml));
    }
    devices
}

/// Counts the NVLinks between two GPUs. Returns `None` unless NVML knows both.
pub fn nvlinks(a: &Device, b: &Device) -> Option<u32> {
    let count = |gpu: &NvmlGpu, end| gpu.links.iter().filter(|link| **link == end).count() as u32;
    let (a, b) = a.nvml().zip(b.nvml())?;
    Some(
        count(a, NvLinkEnd::Gpu(b.address))
            + count(a, NvLinkEnd::Switch).min(count(b, NvLinkEnd::Switch)),
    )
}

pub fn share_a_board(a: &Device, b: &Device) -> bool {
    let [a, b] = [a, b].map(|device| device.nvml().and_then(|nvml| nvml.board));
    a.is_some() && a == b
}

pub fn shared_bridges(a: &Route, b: &Route) -> usize {
    a.bridges.iter().zip(&b.bridges).take_while(|(a, b)| a.address == b.address).count()
}

/// Returns the bridges that traffic between two devices crosses before it turns around.
fn bridges_between<'a>(a: &'a Route, b: &'a Route) -> impl Iterator<Item = &'a PciNode> {
    let shared = shared_bridges(a, b);
    a.bridges[shared..].iter().chain(&b.bridges[shared..])
}
