//! Tests the settings that stop jobs on a node whose links are all up.

mod addresses;
mod arp;
mod rails;
mod variables;

use crate::support::roce::Node;
use crate::support::run::{Output, items, text};
use crate::support::tree::{Card, Tree};

const NONE: [&str; 0] = [];

/// Gives a RoCE port the GIDs of mlx5: link-local ones first, and its IPv4 address at `slot` for
/// RoCE v2, after the same address for RoCE v1.
fn set_address(card: &Card, address: [u8; 4], slot: u32) {
    card.port.remove("gids|gid_attrs");
    let [a, b, c, d] = address;
    let routed = format!("0000:0000:0000:0000:0000:ffff:{a:02x}{b:02x}:{c:02x}{d:02x}");
    let link_local = format!("fe80:0000:0000:0000:{}", card.device.get("node_guid"));
    for (first, gid) in [(0, link_local), (slot - 1, routed)] {
        for (index, kind) in [(first, "IB/RoCE v1"), (first + 1, "RoCE v2")] {
            let netdev = card.netdev.name();
            card.port.set(&format!(
                "gid_attrs/types/{index}={kind}|gid_attrs/ndevs/{index}={netdev}|gids/{index}={gid}"
            ));
        }
    }
}

/// Builds a GPU node whose rail N has the address 10.N.0.7.
fn roce_node(rails: u32) -> Node {
    let node = Node::with_rails(rails);
    (0..).zip(&node.cards).for_each(|(rail, card)| set_address(card, [10, rail, 0, 7], 3));
    node
}

/// Builds a netlink dump, as include/uapi/linux/netlink.h lays it out, and keeps it as a reply.
fn keep_dump(tree: &Tree, name: &str, kind: u16, payloads: &[Vec<u8>]) {
    let message = |kind: u16, payload: &[u8]| {
        let length = (16 + payload.len() as u32).to_ne_bytes();
        [&length[..], &kind.to_ne_bytes(), &2u16.to_ne_bytes(), &[0; 8], payload].concat()
    };
    let parts = payloads.iter().map(|payload| message(kind, payload));
    let dump = parts.chain([message(3, &[0; 4])]).collect::<Vec<_>>().concat();
    let folder = tree.root().at("hcatop-replies/ip").0;
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(name), dump).unwrap();
}

/// Gives netdevs their IPv4 addresses, as RTM_GETADDR tells them.
pub fn set_host_addresses(tree: &Tree, addresses: &[(&str, [u8; 4])]) {
    use crate::support::roce::attribute;
    let payload = |(label, address): &(&str, [u8; 4])| {
        let name = format!("{label}\0");
        [vec![2, 24, 0, 0, 0, 0, 0, 0], attribute(2, address), attribute(3, name.as_bytes())]
            .concat()
    };
    keep_dump(tree, "addresses", 20, &addresses.iter().map(payload).collect::<Vec<_>>());
}

/// Returns the severity of each finding that has this id.
fn severities(check: &Output, id: &str) -> Vec<String> {
    let json = check.json();
    let found = items(&json["findings"]).filter(|finding| finding["id"] == id);
    found.map(|finding| text(&finding["severity"])).collect()
}
