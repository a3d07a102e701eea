//! The route from the root complex to a PCI function: its links, its errors and its slot.

use itertools::Itertools;

use super::acs;
use crate::host::attribute::{keyed, number, pcie_speed, plain};
use crate::host::pci::{Function, id};
use crate::host::pci_names::EMBEDDED;
use crate::host::tree::{Dir, Entry};
use crate::model::gpu::Gpu;
use crate::model::ids::PciAddress;
use crate::model::pcie::{PciDetails, PciId, PciNode, PcieLink, Route};

const REVISION_OFFSET: usize = 8;

pub fn details(function @ (_, dir): &Function) -> PciDetails {
    // Before Linux 4.10, the revision is only in configuration space.
    let from_config = |why| {
        let byte = dir.open("config").and_then(|config| config.read_at(REVISION_OFFSET, 1));
        byte.ok().and_then(|byte| byte.first().copied()).ok_or(why)
    };
    let route = of_function(function);
    PciDetails {
        subsystem: id(dir, "")
            .and_then(|chip| Ok(EMBEDDED.subsystem(chip, id(dir, "subsystem_")?))),
        revision: dir.read("revision", number).or_else(from_config),
        slot: slot(&dir.root(), &route),
        route,
        other_routes: Vec::new(),
    }
}

pub fn of_function((address, dir): &Function) -> Route {
    let (mut bridges, mut root, dir) = (Vec::new(), None, dir.real());
    // Intel VMD puts a second root under a function of the first.
    for (name, above) in dir.ancestors().skip(1) {
        match (PciAddress::parse(name), name.strip_prefix("pci")) {
            (Some(address), _) => {
                bridges.insert(
                    0,
                    PciNode { acs_redirects: acs_redirects(&above), ..node(address, &above) },
                );
            }
            (None, Some(bus)) if bus.contains(':') => root = Some(bus.to_owned()),
            _ => break,
        }
    }
    Route {
        root,
        bridges,
        endpoint: node(*address, &dir),
        numa_node: dir.read("numa_node", plain).ok(),
        cpus: dir.text("local_cpulist").ok(),
    }
}

/// Users other than root get only the first 64 bytes of `config`.
fn acs_redirects(bridge: &Dir) -> Option<bool> {
    let config = bridge.open("config").ok()?;
    acs::redirects(|offset| {
        Some(u32::from_le_bytes(config.read_at(offset, 4).ok()?.try_into().ok()?))
    })
}

/// Whether the function reports a PCIe link that its data does not really use.
fn has_made_up_link(id: PciId) -> bool {
    match id.vendor {
        // QEMU's switch, and its own bridges (hw/pci-bridge/).
        0x104c => matches!(id.device, 0x8232 | 0x8233),
        0x1b36 => true,
        // GH200, GB200, GB300 (drivers/vfio/pci/nvgrace-gpu/) and GB10 are attached by NVLink-C2C.
        Gpu::NVIDIA => matches!(id.device, 0x2342 | 0x2345 | 0x2348 | 0x2941 | 0x31c2 | 0x2e12),
        _ => false,
    }
}

fn node(address: PciAddress, dir: &Dir) -> PciNode {
    // Reading a sleeping GPU's link would wake it.
    let is_awake = dir.text("power/runtime_status").as_deref() != Ok("suspended");
    let is_known = is_awake && !id(dir, "").is_ok_and(has_made_up_link);
    let link = |which| {
        is_known.then_some(())?;
        let speed = dir.read(&format!("{which}_link_speed"), pcie_speed).ok()?;
        let lanes = dir.read(&format!("{which}_link_width"), plain).ok()?;
        (1..=32).contains(&lanes).then_some(PcieLink { speed, lanes })
    };
    let total = |kind| -> Option<u64> {
        let lines = dir.bytes(format!("aer_dev_{kind}")).ok()?;
        keyed(&lines, "TOTAL_ERR_")?.split(' ').nth(1)?.parse().ok()
    };
    let aer = || Some((total("correctable")?, total("nonfatal")?.saturating_add(total("fatal")?)));
    PciNode { address, current: link("current"), max: link("max"), aer: aer(), acs_redirects: None }
}

/// Returns the nearest slot at or above the function, since a card may have a switch of its own.
fn slot(root: &Dir, route: &Route) -> Option<String> {
    let slots = root.join("sys/bus/pci/slots");
    let upwards = route.nodes().rev().map(|node| node.address.to_string()).collect_vec();
    let with_height = |entry: Entry| {
        let place = slots.enter(&entry).text("address").ok()?;
        Some((upwards.iter().position(|address| address.starts_with(&place))?, entry.name))
    };
    let above = slots.list().ok()?.into_iter().filter_map(with_height);
    let nearest =
        above.take_while_inclusive(|(height, _)| *height > 0).min_by_key(|(height, _)| *height);
    nearest.map(|(_, name)| name)
}
