//! RoCE rails that share a subnet. The routes are spelled as /proc/net/route has them on x86.

use super::{NONE, keep_dump, roce_node, set_address, severities};
use crate::support::roce::{Node, attribute};

const TITLES: &str =
    "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT";

/// Gives rail N the address 10.0.0.(2N+2), with this many bits of subnet.
fn rails(bits: u32) -> Node {
    let (node, mut routes) = (roce_node(4), TITLES.to_owned());
    for (rail, card) in (0..).zip(&node.cards) {
        let (address, mask) = ([10, 0, 0, 2 * rail + 2], u32::MAX << (32 - bits));
        set_address(card, address, 3);
        let [start, mask] = [u32::from_be_bytes(address) & mask, mask].map(u32::to_be);
        routes += &format!("\nib{rail}\t{start:08X}\t00000000\t0001\t0\t0\t0\t{mask:08X}\t0\t0\t0");
    }
    node.tree.root().set(&format!("proc/net/route={routes}"));
    set(&node, "all/arp_ignore=0|all/arp_filter=0|all/rp_filter=2");
    set_rules(&node, &[]);
    node
}

fn set(node: &Node, files: &str) {
    node.tree.root().at("proc/sys/net/ipv4/conf").set(files);
}

/// Each rule is a source and its length in bits.
fn set_rules(node: &Node, sources: &[([u8; 4], u8)]) {
    let rule = |(source, bits): &([u8; 4], u8)| {
        [vec![2, 0, *bits, 0, 100, 0, 0, 1, 0, 0, 0, 0], attribute(2, source)].concat()
    };
    keep_dump(&node.tree, "rules", 32, &sources.iter().map(rule).collect::<Vec<_>>());
}

#[test]
fn rails_in_one_subnet_that_answer_for_each_other_are_one_fault() {
    let node = rails(24);
    assert_eq!(node.tree.run("check --json").scoped_faults(), ["mlx5_0 arp-flux node"]);
    node.tree.run("check").says("4 RoCE ports share the subnet 10.0.0.0/24").says("ARP");
    // Without rules, the filter lets the first route's card answer for all.
    set(&node, "all/arp_filter=1");
    assert_eq!(node.tree.faults(), ["mlx5_0 arp-flux"]);
    set_rules(&node, &[([10, 0, 0, 0], 24)]);
    assert_eq!(node.tree.faults(), ["mlx5_0 arp-flux"]);
    set(&node, "ib0/arp_ignore=1|ib1/arp_ignore=1|ib3/arp_ignore=2");
    assert_eq!(node.tree.faults(), ["mlx5_2 arp-flux"]);
}

#[test]
fn rails_that_each_answer_for_themselves_pass() {
    let found = |node: &Node| severities(&node.tree.run("check --json").exits(0), "arp-flux");
    assert_eq!(found(&rails(31)), NONE);
    let node = rails(24);
    set(&node, "all/arp_ignore=1");
    assert_eq!(found(&node), NONE);
    set(&node, "all/arp_ignore=0");
    set_rules(&node, &[2, 4, 6, 8].map(|last| ([10, 0, 0, last], 32)));
    assert_eq!(found(&node), ["info"]);
    set(&node, "all/arp_filter=1");
    assert_eq!(found(&node), NONE);
}
