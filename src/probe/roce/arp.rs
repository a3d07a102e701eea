//! Reads how ARP is answered for an address. The settings are those of the kernel's
//! Documentation/networking/ip-sysctl.rst.

use std::net::Ipv4Addr;

use crate::host::addresses;
use crate::host::attribute::plain;
use crate::host::root::Root;
use crate::model::roce::arp::Arp;

pub fn read(root: &Root, netdev: &str, address: Ipv4Addr) -> Option<Arp> {
    // The kernel takes the greater of a netdev's own value and that of `all`.
    let setting = |name: &str| {
        let folders = root.dir.join("proc/sys/net/ipv4/conf");
        let value = |folder| folders.join(folder).read(name, plain::<u8>).ok();
        value("all").max(value(netdev))
    };
    let answers_only_for_itself = !matches!(setting("arp_ignore")?, 0 | 3);
    let subnet = addresses::subnet_of(root, netdev, address)?;
    // A rule for a whole subnet sends every address in it to one table.
    let is_own = |source: &addresses::Subnet| source.contains(address) && source.bits > subnet.bits;
    let sources = (!answers_only_for_itself).then(|| addresses::rule_sources(root).ok()).flatten();
    Some(Arp {
        netdev: netdev.to_owned(),
        subnet: format!("{}/{}", subnet.start, subnet.bits),
        answers_only_for_itself,
        has_arp_filter: setting("arp_filter") > Some(0),
        has_strict_rp_filter: setting("rp_filter") == Some(1),
        has_source_rule: sources.map(|sources| sources.iter().any(is_own)),
    })
}
