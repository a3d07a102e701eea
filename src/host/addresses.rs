//! The host's IP addresses, routes and routing rules. Any user may ask for them.
//!
//! The numbers are those of include/uapi/linux/{rtnetlink,if_addr,fib_rules}.h.

use std::net::{Ipv4Addr, Ipv6Addr};

use itertools::Itertools;

use super::netlink::message::{Attributes, Payload, each_payload};
use super::netlink::socket::Netlink;
use super::replies;
use super::root::Root;
use crate::model::address::NetdevAddress;
use crate::model::reading::Reading;
use crate::model::text::printable;

const ADDRESS_HEADER_BYTES: usize = 8;
const RULE_HEADER_BYTES: usize = 12;
const RULE_SOURCE: u16 = 2;
/// This holds 8,000 routes.
const MAX_TABLE_BYTES: usize = 1 << 20;

/// A range of IPv4 addresses.
#[derive(Clone, Copy)]
pub struct Subnet {
    pub start: Ipv4Addr,
    pub bits: u32,
}

impl Subnet {
    pub fn contains(self, address: Ipv4Addr) -> bool {
        (self.start.to_bits() ^ address.to_bits()).leading_zeros() >= self.bits
    }
}

/// Lists IPv4 objects of one kind, and hands the header and the attributes of each to `on_object`.
fn dump(
    root: &Root,
    (name, kind, header_bytes): (&str, u16, usize),
    mut on_object: impl FnMut(&[u8], Attributes),
) -> Reading<()> {
    let mut header = vec![0; header_bytes];
    header[0] = libc::AF_INET as u8;
    let ask = || Ok(Netlink::routing()?.ask((kind, libc::NLM_F_DUMP as u16), Payload(header))?);
    each_payload(&replies::get(root, format_args!("ip/{name}"), ask)?, |payload| {
        if let Some((header, attributes)) = payload.split_at_checked(header_bytes) {
            on_object(header, Attributes(attributes));
        }
    })
}

/// Returns the words of each line of a table in /proc/net.
fn table(root: &Root, name: &str) -> Reading<Vec<Vec<String>>> {
    let bytes = root.dir.join("proc/net").open(name)?.read_at(0, MAX_TABLE_BYTES)?;
    let words =
        |line: &str| line.split_whitespace().map(|word| printable(word.as_bytes())).collect();
    Ok(String::from_utf8_lossy(&bytes).lines().map(words).collect())
}

/// Returns the addresses of all netdevs.
pub fn all(root: &Root) -> Reading<Vec<NetdevAddress>> {
    let mut all = Vec::new();
    dump(root, ("addresses", libc::RTM_GETADDR, ADDRESS_HEADER_BYTES), |_, attributes| {
        let found = attributes.text(libc::IFA_LABEL).zip(attributes.fixed::<4>(libc::IFA_LOCAL));
        all.extend(found.map(|(label, octets)| NetdevAddress {
            // An alias has a label such as `ib0:1`.
            netdev: label.split(':').next().unwrap_or_default().to_owned(),
            ip: octets.into(),
        }));
    })?;
    // The file is absent where IPv6 is off.
    all.extend(table(root, "if_inet6").into_iter().flatten().filter_map(|words| {
        let ip = Ipv6Addr::from_bits(u128::from_str_radix(words.first()?, 16).ok()?).into();
        Some(NetdevAddress { netdev: words.last()?.clone(), ip })
    }));
    Ok(all)
}

/// Returns the subnet that `netdev` reaches without a gateway, and that `address` is in. A netdev
/// in a VRF has none, since only the main table is read.
pub fn subnet_of(root: &Root, netdev: &str, address: Ipv4Addr) -> Option<Subnet> {
    // The kernel prints each address as a number in the host's byte order.
    let parse = |word: &String| u32::from_str_radix(word, 16).ok().map(u32::from_be);
    let routes = table(root, "route").ok()?.into_iter().filter_map(|words| {
        let (name, start, gateway, _, _, _, _, mask) = words.iter().next_tuple()?;
        let subnet = Subnet { start: parse(start)?.into(), bits: parse(mask)?.leading_ones() };
        (name == netdev && parse(gateway)? == 0 && subnet.bits > 0).then_some(subnet)
    });
    routes.filter(|subnet| subnet.contains(address)).max_by_key(|subnet| subnet.bits)
}

/// Returns the sources of the rules that `ip rule` lists as "from".
pub fn rule_sources(root: &Root) -> Reading<Vec<Subnet>> {
    let mut all = Vec::new();
    dump(root, ("rules", libc::RTM_GETRULE, RULE_HEADER_BYTES), |header, attributes| {
        let start = attributes.fixed::<4>(RULE_SOURCE).map(Ipv4Addr::from);
        all.extend(start.map(|start| Subnet { start, bits: header[2].into() }));
    })?;
    Ok(all)
}
