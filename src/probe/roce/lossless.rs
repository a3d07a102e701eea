//! Reads a RoCE port's lossless settings. The queries wait for the RTNL lock, which any program may
//! hold, so a missing answer is not the adapter's fault.

use std::net::IpAddr;
use std::time::Duration;

use enumset::enum_set;

use super::dcb_reply::{dscp_map, pfc};
use super::{arp, dcb, link_pause};
use crate::host::attribute::{keyed, number, plain};
use crate::host::netlink::message::Attributes;
use crate::host::tree::Dir;
use crate::host::{netdev, replies};
use crate::model::driver::Driver;
use crate::model::ids::Gid;
use crate::model::reading::{Missing, Reading};
use crate::model::roce::lossless::{Lossless, Priorities, Priority, Trust};
use crate::model::signal::PerCable;
use crate::probe::cables;
use crate::probe::link::tables;
use crate::probe::spec::{Cadence, Cost, DeviceKind, LinkRule, RARE, Spec};
use crate::probe::target::PortTarget;

pub type Value = PerCable<Lossless>;

pub const SPEC: Spec = Spec {
    applies_to: enum_set!(DeviceKind::Physical | DeviceKind::Virtual),
    is_only_for_ethernet: true,
    link_rule: LinkRule::AfterEachStep,
    timeout: Duration::from_secs(2),
    ..Spec::new("lossless settings", Cost::Helper, Cadence::Every(RARE))
};

pub fn read(port: &PortTarget) -> Reading<Value> {
    let (adapter, number) = (&port.adapter, port.info.number);
    let (root, slot) = (&adapter.root, routable_slot(&port.dir()));
    let carrier =
        slot.flatten().and_then(|slot| port.dir().text(&format!("gid_attrs/ndevs/{slot}")).ok());
    let arp = slot.flatten().and_then(|_| {
        let (address, netdev) =
            tables::gids(&port.dir()).ok()?.find_map(|entry| match entry.gid.ip() {
                IpAddr::V4(address) if entry.gid.is_routable() => Some((address, entry.netdev)),
                _ => None,
            })?;
        arp::read(root, netdev.as_deref().or(port.info.netdev())?, address)
    });
    let mtu_of = |name: &str| netdev::locate(&adapter.dirs, name).read("mtu", plain::<u32>).ok();
    let forced = adapter.dirs.class.bytes(format!("tc/{number}/traffic_class")).ok();
    let forced_class = forced.and_then(|text| keyed(&text, "Global tclass=")?.parse().ok());
    let defaults = root.dir.join("sys/kernel/config/rdma_cm").join(&adapter.name);
    let default_class = defaults.read(&format!("ports/{number}/default_roce_tos"), plain).ok();
    cables::each_or_failure(port, |name| {
        let name = name.ok_or(Missing::Unsupported)?;
        let (dir, reply) = (netdev::locate(&adapter.dirs, name), dcb::ask(root, name));
        let map = reply.as_ref().ok().and_then(|reply| dscp_map(Attributes(reply)));
        // mlx5 trusts DSCP for as long as the map has an entry. Other drivers need not.
        let by_map = match map.as_deref() {
            Some([]) if Driver::of(&adapter.identity) == Some(Driver::Mlx5) => Some(Trust::Pcp),
            Some([_, ..]) => Some(Trust::Dscp),
            _ => None,
        };
        let pfc = reply.and_then(|reply| pfc(Attributes(&reply)).ok_or(Missing::Unsupported));
        let has_lower_mtu =
            |other: &&str| mtu_of(other).is_some_and(|mtu| Some(mtu) < mtu_of(name));
        let vlan = carrier.as_deref().filter(|&carrier| carrier != name).filter(has_lower_mtu);
        Ok(Lossless {
            mtu: mtu_of(vlan.unwrap_or(name)),
            vlan: vlan.map(str::to_owned),
            pfc: pfc.map_err(|why| replies::explain(root, why)),
            link_pause: link_pause::read(root, name),
            trust: dir.read("qos/trust", plain).ok().or(by_map),
            dscp_map: map.unwrap_or_default(),
            ecn: ecn(&dir, "roce_np").zip(ecn(&dir, "roce_rp")).map(Into::into),
            forced_class,
            default_class,
            has_routable_gid: slot.map(|slot| slot.is_some()),
            arp: arp.clone(),
        })
    })
}

fn ecn(netdev: &Dir, role: &str) -> Option<Priorities> {
    let dir = netdev.join(format!("ecn/{role}/enable"));
    let if_on = |priority: Priority| {
        Some((dir.read(&priority.to_string(), number::<u8>).ok()? == 1).then_some(priority))
    };
    let enabled: Vec<_> = Priority::each().map(if_on).collect::<Option<_>>()?;
    Some(enabled.into_iter().flatten().collect())
}

/// Finds the first slot with a routable GID. The outer `None` means that no slot can be read. A
/// table has hundreds of slots, and those in use come early.
fn routable_slot(port: &Dir) -> Option<Option<u32>> {
    let table = port.join("gids");
    let read = |slot: u32| Some((slot, table.read(&slot.to_string(), Gid::parse).ok()?));
    let mut gids = table.numbered().ok()?.into_iter().filter_map(read).peekable();
    gids.peek()?;
    Some(gids.find(|(_, gid)| gid.is_routable()).map(|(slot, _)| slot))
}
