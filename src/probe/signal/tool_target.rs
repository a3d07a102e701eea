//! Finds the PCI function and the lock that the link tool needs for each cable of a port.

use std::path::PathBuf;

use super::link_tool;
use crate::host::adapter_dirs::AdapterDirs;
use crate::host::{netdev, pci};
use crate::model::driver::Driver;
use crate::model::ids::{Guid, PciAddress};
use crate::model::reading::{Known, Missing, Reading};
use crate::model::signal::PerCable;
use crate::probe::cables;
use crate::probe::target::{AdapterTarget, PortTarget};

pub fn for_each_cable<T>(
    port: &PortTarget,
    read: impl Fn(&link_tool::Target) -> Reading<T>,
) -> Reading<PerCable<T>> {
    let adapter = &*port.adapter;
    if Driver::of(&adapter.identity) != Some(Driver::Mlx5) {
        let why =
            "mlxlink and mstlink work only on ConnectX-4 and later; use the card maker's tool";
        return Err(Missing::Because(why.to_owned()));
    }
    let lock = lock_file(adapter);
    Ok(cables::each(port, |netdev| {
        let address = function_of(port, netdev).ok_or(Missing::Unsupported)?;
        read(&link_tool::Target { root: &adapter.root, address, lock: lock.as_deref() })
    }))
}

/// Finds a cable's PCI function. On mlx5 each cable has its own, even if one RDMA device has all
/// the cables.
fn function_of(
    PortTarget { adapter, info, .. }: &PortTarget,
    netdev: Option<&str>,
) -> Option<PciAddress> {
    let own = adapter.identity.pci_address()?;
    if info.members.is_empty() && info.number == 1 {
        return Some(own);
    }
    let device = netdev::locate(&adapter.dirs, netdev?).real().join("device").real();
    let (address, _) = pci::function_of(&device)?;
    // The later ports of an eswitch belong to representors, which have no cable.
    (!info.members.is_empty() || address != own).then_some(address)
}

/// Returns a file of the card's first PCI function. A Socket Direct card has functions in two
/// slots.
fn lock_file(adapter: &AdapterTarget) -> Option<PathBuf> {
    let class = adapter.root.class();
    let guid = adapter.identity.sys_image_guid.known().copied().filter(|guid| guid.0 != 0);
    let of_card = class.list().unwrap_or_default().into_iter().filter_map(|entry| {
        let dirs = AdapterDirs::locate(class.join(&entry.raw));
        let is_read = !adapter.selection.excludes(&entry.name, Some(dirs.pci.as_ref()?.0));
        let is_same_card = is_read && dirs.class.read("sys_image_guid", Guid::parse).ok()? == guid?;
        dirs.pci.filter(|_| is_same_card)
    });
    let (_, first) = of_card.chain(adapter.dirs.pci.clone()).min_by_key(|(address, _)| *address)?;
    let first = first.place_on_disk()?;
    let files = [first.with_extension("0"), first].map(|function| function.join("vendor"));
    files.into_iter().find(|file| file.is_file())
}
