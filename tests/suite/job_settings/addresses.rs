//! GIDs and IP addresses as selectors.

use super::{roce_node, set_host_addresses};
use crate::support::tree::Tree;

#[test]
fn what_nccl_logs_of_a_roce_peer_selects_its_port() {
    let node = roce_node(4);
    for word in [
        "10.2.0.7",
        "10.2.0.7<45211>",
        "remoteGids::ffff:10.2.0.7",
        "0000:0000:0000:0000:0000:ffff:0a02:0007",
        "FE80::b859:9f03:d4:2",
    ] {
        assert_eq!(
            node.tree.run(&format!("get name {word}")).exits(0).stdout,
            "mlx5_2\n",
            "{word}"
        );
    }
    let other = node.tree.run("check 10.2.0.8").exits(2);
    other.says("`hcatop fleet -w NODES 10.2.0.8`").says("10.2.0.7 (mlx5_2)");
}

#[test]
fn an_infiniband_port_is_selected_by_its_gid_and_by_its_ipoib_address() {
    let (tree, _) = Tree::with_cards(3);
    set_host_addresses(&tree, &[("eno1", [192, 168, 0, 7]), ("ib1:0", [10, 1, 0, 7])]);
    tree.root().set("proc/net/if_inet6=fd000000000000000000000000000007 05 40 00 80      ib1");
    for word in ["10.1.0.7", "fd00::7", "fe80:0000:0000:0000:b859:9f03:00d4:0001"] {
        assert_eq!(tree.run(&format!("get name {word}")).exits(0).stdout, "mlx5_1\n", "{word}");
    }
    tree.run("get name 192.168.0.7").exits(2);
}
