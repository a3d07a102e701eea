//! PCI functions: identity, the route from the root complex, and VPD.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;

use super::tree::{Dir, Entry};
use crate::decode::attribute::{keyed, number, pcie_speed, plain};
use crate::decode::names::{EMBEDDED, PciNames};
use crate::decode::{acs, vpd};
use crate::model::adapter::Vpd;
use crate::model::gpu::Gpu;
use crate::model::ids::PciAddress;
use crate::model::pci::{PciDetails, PciFunction, PciId, PciNode, PcieLink, Product, Route};
use crate::model::reading::{Missing, Reading};
use crate::model::text::printable;

const SYSTEM_NAMES: [&str; 2] = ["usr/share/misc/pci.ids", "usr/share/hwdata/pci.ids"];
const SYSTEM_NAMES_BYTES: usize = 8 << 20;
const REVISION_OFFSET: usize = 8;

pub type Function = (PciAddress, Dir);

/// The function that `dir`, a path without links, is or lies under.
pub fn function_of(dir: &Dir) -> Option<Function> {
    let above = dir.ancestors().find_map(|(name, dir)| Some((PciAddress::parse(name)?, dir)));
    // Copying a tree can turn the `device` link into a directory of that name.
    above.or_else(|| {
        let address = keyed(&dir.bytes("uevent").ok()?, "PCI_SLOT_NAME=")?;
        Some((PciAddress::parse(&address)?, dir.clone()))
    })
}

pub fn id(dir: &Dir, prefix: &str) -> Reading<PciId> {
    let part = |name| dir.read(&format!("{prefix}{name}"), number);
    Ok(PciId { vendor: part("vendor")?, device: part("device")? })
}

pub fn product((_, dir): &Function) -> Reading<Product> {
    // One lookup at a time and once per id, since the system's file is over a megabyte.
    static LOOKED_UP: Mutex<Vec<Product>> = Mutex::new(Vec::new());
    let id = id(dir, "")?;
    let mut cache = LOOKED_UP.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(cached) = cache.iter().find(|product| product.id == id) {
        return Ok(cached.clone());
    }
    let embedded = EMBEDDED.product(id);
    let found = match embedded.device {
        Some(_) => Some(embedded.clone()),
        None => in_system_names(&dir.root(), &embedded),
    };
    cache.extend(found.clone());
    Ok(found.unwrap_or(embedded))
}

fn in_system_names(root: &Dir, embedded: &Product) -> Option<Product> {
    let read = |path| root.open(path).ok()?.read_at(0, SYSTEM_NAMES_BYTES).ok();
    let names = SYSTEM_NAMES.iter().find_map(read)?;
    let Product { id, vendor, device } =
        PciNames(&String::from_utf8_lossy(&names)).product(embedded.id);
    let plain = |name: Option<String>| name.map(|name| printable(name.as_bytes()));
    Some(Product { id, vendor: plain(vendor).or(embedded.vendor.clone()), device: plain(device) })
}

pub fn identity(function @ (address, dir): &Function) -> PciFunction {
    PciFunction {
        address: *address,
        product: product(function),
        driver: dir.link_name("driver").or_else(|| keyed(&dir.bytes("uevent").ok()?, "DRIVER=")),
        parent: dir.link_name("physfn").and_then(|name| PciAddress::parse(&name)),
    }
}

pub fn details(function @ (_, dir): &Function) -> PciDetails {
    // Before Linux 4.10, the revision is only in configuration space.
    let from_config = |why| {
        let byte = dir.open("config").and_then(|config| config.read_at(REVISION_OFFSET, 1));
        byte.ok().and_then(|byte| byte.first().copied()).ok_or(why)
    };
    let route = route(function);
    PciDetails {
        subsystem: id(dir, "")
            .and_then(|chip| Ok(EMBEDDED.subsystem(chip, id(dir, "subsystem_")?))),
        revision: dir.read("revision", number).or_else(from_config),
        slot: slot(&dir.root(), &route),
        route,
        other_routes: Vec::new(),
    }
}

pub fn route((address, dir): &Function) -> Route {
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

/// The nearest slot at or above the function: a card may have a switch of its own.
fn slot(root: &Dir, route: &Route) -> Option<String> {
    let slots = root.join("sys/bus/pci/slots");
    let upwards = route.nodes().rev().map(|node| node.address.to_string()).collect_vec();
    let with_height = |entry: Entry| {
        let place = slots.enter(&entry).text("address").ok()?;
        Some((upwards.iter().position(|address| address.starts_with(&place))?, entry.name))
    };
    let above = slots.list().ok()?.into_iter().filter_map(with_height);
    let nearest = above.take_while_inclusive(|(height, _)| *height > 0).min_by_key(|it| it.0);
    nearest.map(|(_, name)| name)
}

/// Slow: the card hands over four bytes at a time.
pub fn vpd((_, dir): &Function) -> Reading<Vpd> {
    let file = dir.open("vpd").map_err(|error| match error.into() {
        Missing::Denied => Missing::Because("needs root".to_owned()),
        why => why,
    })?;
    vpd::decode(|offset, length| Ok(file.read_at(offset, length)?))
}

/// Every function on the bus that is not in `skipped`, with its class and subclass.
pub fn functions(
    root: &Dir,
    skipped: &HashSet<PciAddress>,
) -> impl Iterator<Item = (u16, Function)> {
    let bus = root.join("sys/bus/pci/devices");
    bus.list().unwrap_or_default().into_iter().filter_map(move |entry| {
        let address =
            PciAddress::parse(&entry.name).filter(|address| !skipped.contains(address))?;
        let dir = bus.join(&entry.raw);
        let class: u32 = dir.read("class", number).ok()?;
        Some(((class >> 8) as u16, (address, dir)))
    })
}

/// A pod is not shown the devices that belong to its host.
pub fn has_rdma_device(root: &Dir, function: PciAddress) -> bool {
    let devices = root.join(format!("sys/bus/pci/devices/{function}/infiniband")).list();
    devices.is_ok_and(|devices| !devices.is_empty())
}

pub fn is_display(class: u16) -> bool {
    class >> 8 == 0x03
}

pub fn may_be_accelerator(class: u16) -> bool {
    is_display(class) || class == 0x1200
}

#[derive(PartialEq)]
pub enum RdmaKind {
    Dedicated,
    Ethernet,
}

/// Whether a function exists for RDMA. On Intel and Broadcom Ethernet cards RDMA is an option that
/// most sites leave off, so those do not count.
pub fn rdma_kind(class: u16, (_, dir): &Function) -> Option<RdmaKind> {
    match class {
        // InfiniBand controller, fabric controller, and InfiniBand as a serial bus.
        0x0207 | 0x0208 | 0x0c06 => Some(RdmaKind::Dedicated),
        0x0200 | 0x0280 => match id(dir, "").ok()? {
            PciId { vendor: PciId::MELLANOX, .. } => Some(RdmaKind::Ethernet),
            // EFA and erdma.
            PciId { vendor: 0x1d0f, device: 0xefa0..=0xefaf }
            | PciId { vendor: 0x1ded, device: 0x107f } => Some(RdmaKind::Dedicated),
            _ => None,
        },
        _ => None,
    }
}
