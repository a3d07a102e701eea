//! Reads bonds (Documentation/networking/bonding.rst). A card either joins the members into one
//! RDMA port, or gives each member a port of its own.

use itertools::Itertools;

use super::adapter_dirs::AdapterDirs;
use super::attribute::{netdev_speed, plain};
use super::tree::Dir;
use super::{netdev, pci};
use crate::model::adapter::PortIdentity;
use crate::model::link::BondMember;

/// Adds a port's bond to its identity. If the port is the whole bond, the bond becomes its first
/// netdev, and the members follow. If the port is one member, its own netdev comes first, although
/// its GIDs name the bond.
pub fn attach(dirs: &AdapterDirs, port: &mut PortIdentity, may_be_whole_bond: bool) {
    let as_bond = |name: &String| {
        let dir = netdev::locate(dirs, name);
        // An InfiniBand port's netdevs are its own, and so never a bond.
        let bond = port.is_ethernet().then(|| dir.text("bonding/slaves").ok()).flatten();
        let bond = bond.map(|members| (name.clone(), members));
        bond.or_else(|| Some((dir.link_name("master")?, dir.text("master/bonding/slaves").ok()?)))
    };
    // The first netdev may be a VLAN on the bond, and an IPoIB member may be a partition.
    let candidates = if port.is_ethernet() { 2 } else { port.netdevs.len() };
    let Some((bond, members)) = port.netdevs.iter().take(candidates).find_map(as_bond) else {
        return;
    };
    let members = members.split_whitespace().map(str::to_owned).collect_vec();
    let device = |member: &String| netdev::locate(dirs, member).join("device");
    let has_own_device = |member: &String| {
        let devices = device(member).join("infiniband").list();
        !port.netdevs.contains(member) && devices.is_ok_and(|devices| !devices.is_empty())
    };
    let own_chip = pci::id(&dirs.device, "").ok();
    let has_other_chip = |member: &String| {
        pci::id(&device(member), "")
            .ok()
            .zip(own_chip)
            .is_some_and(|(chip, own_chip)| chip != own_chip)
    };
    if may_be_whole_bond
        && !members.iter().any(|member| has_own_device(member) || has_other_chip(member))
    {
        let all = [bond].into_iter().chain(port.netdevs.clone()).chain(members.clone());
        (port.netdevs, port.members) = (all.unique().collect(), members);
    } else {
        if port.is_ethernet() {
            port.netdevs.sort_by_key(|name| !members.contains(name));
        }
        // A standby member on another kind of card may well be slower, so it is left out.
        port.fellows = members.into_iter().filter(|member| !has_other_chip(member)).collect();
        port.bonded_in = Some(bond);
    }
}

/// Reads a member's state. A read of `speed` waits for the global RTNL lock, so the speed in `last`
/// is kept while the state stays the same.
pub fn read_member(name: &str, dir: &Dir, last: Option<&BondMember>) -> BondMember {
    let status = dir.text("bonding_slave/mii_status").or_else(|_| dir.text("operstate"));
    let is_up = status.map(|status| status == "up");
    let speed = match last.filter(|last| last.is_up == is_up) {
        Some(last) => last.speed,
        None => (is_up == Ok(true)).then(|| dir.read("speed", netdev_speed).ok()).flatten(),
    };
    let aggregator = dir.read("bonding_slave/ad_aggregator_id", plain).ok();
    BondMember { netdev: name.to_owned(), is_up, speed, aggregator }
}

/// Whether a netdev of this PCI function is in a bond.
pub fn has_member(function: &Dir) -> bool {
    let net = function.join("net");
    let is_member = |dir: Dir| {
        dir.text("bonding_slave/mii_status").or_else(|_| dir.text("master/bonding/slaves")).is_ok()
    };
    net.list().unwrap_or_default().iter().any(|entry| is_member(net.enter(entry)))
}
