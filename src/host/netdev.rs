//! Finds which netdevs belong to an adapter, and to which of its ports.

use itertools::Itertools;

use super::adapter_dirs::AdapterDirs;
use super::attribute::{number, plain};
use super::tree::{Dir, Entry};
use crate::model::adapter::{Identity, PortIdentity};
use crate::model::ids::{Guid, PortNumber};

pub fn attach(dirs: &AdapterDirs, adapter: &mut Identity) {
    let net = &dirs.net;
    let own = net.list().unwrap_or_default();
    let is_only_port = adapter.ports.len() == 1;
    for port in &mut adapter.ports {
        let on_port = |entry: &&Entry| is_only_port || serves(&net.enter(entry), port);
        let mut candidates: Vec<_> = own.iter().filter(on_port).collect();
        if candidates.len() > 1 {
            candidates.retain(|entry| !is_representor(&net.enter(entry)));
            // IPoIB partitions have a `parent`, and come after it.
            candidates.sort_by_cached_key(|entry| net.enter(entry).text("parent").is_ok());
        }
        let in_pod = || own.is_empty().then(|| pod_netdev(dirs, port.number)).flatten();
        let bound = || bound_netdev(&dirs.class, port.number).or_else(in_pod);
        let bound = port.is_ethernet().then(bound).flatten();
        let names = candidates.into_iter().map(|entry| entry.name.clone());
        port.netdevs = bound.into_iter().chain(names).unique().collect();
    }
    let on_ports = adapter.ports.iter().flat_map(|port| port.netdevs.iter().cloned());
    let all = own.into_iter().map(|entry| entry.name).chain(on_ports).unique();
    adapter.netdevs = all.sorted_by(|a, b| natord::compare(a, b)).collect();
}

/// Returns a netdev's folder. That is under the adapter for the adapter's own netdevs, and in
/// `sys/class/net` for a bond or for the netdev that carries a software device.
pub fn locate(dirs: &AdapterDirs, name: &str) -> Dir {
    let net = &dirs.net;
    match net.list().unwrap_or_default().into_iter().find(|entry| entry.name == name) {
        Some(entry) => net.enter(&entry),
        None => net.root().join("sys/class/net").join(name),
    }
}

/// The netdev of a RoCE port's default GID, which is the bond where ports are bonded.
fn bound_netdev(class: &Dir, port: PortNumber) -> Option<String> {
    class.text(&format!("ports/{port}/gid_attrs/ndevs/0")).or_else(|_| class.text("parent")).ok()
}

/// The netdev of the first GID slot in use. A pod with macvlan sees neither the card's own netdev
/// nor its slots, and other pods' slots look empty too.
fn pod_netdev(dirs: &AdapterDirs, port: PortNumber) -> Option<String> {
    // If the parent's netdev is visible, this is the host, and the virtual function's netdev is in
    // a pod. The search is skipped, since a table has hundreds of slots, and a host may have
    // hundreds of such functions.
    if dirs.device.join("physfn/net").list().is_ok_and(|netdevs| !netdevs.is_empty()) {
        return None;
    }
    let slots = dirs.port(port).join("gid_attrs/ndevs");
    slots.numbered().ok()?.into_iter().find_map(|slot| slots.text(&slot.to_string()).ok())
}

fn serves(netdev: &Dir, port: &PortIdentity) -> bool {
    // An IPoIB address is 20 bytes, and ends in the port's GUID.
    let guid = netdev.read("address", |address| Guid::parse(address.get(36..)?)).ok();
    if let Some((guid, port_guid)) = guid.zip(port.guid) {
        return guid == port_guid;
    }
    // Kernels that have `dev_port` complain when `dev_id` is read.
    let index = netdev.read("dev_port", plain).or_else(|_| netdev.read("dev_id", number));
    index.ok().and_then(|index: PortNumber| index.checked_add(1)) == Some(port.number)
}

/// Representors of virtual functions are named `pf0vf1`, `pf0sf1` or `c1pf0`; the uplink is `p0`.
fn is_representor(netdev: &Dir) -> bool {
    netdev.text("phys_port_name").is_ok_and(|name| name.contains("pf"))
}
