//! Tests that `topo --env` offers every port that a job should use, and none that it cannot use.

use serde_json::json;

use crate::support::machines::*;
use crate::support::tree::{CONNECTX_7, GPU, Tree, pcie};

/// Returns the devices in `NCCL_IB_HCA`, without the prefix `mlx5_` and the suffix `:1`.
fn offered(tree: &Tree) -> String {
    let text = tree.run("topo --env").stdout;
    let names = text.lines().find_map(|line| line.strip_prefix("export NCCL_IB_HCA="));
    names
        .unwrap_or_default()
        .replace(['\'', '='], "")
        .replace("mlx5_", "")
        .replace(":1,", ",")
        .trim_end_matches(":1")
        .to_owned()
}

#[test]
fn both_halves_are_offered_even_if_a_gpu_is_nearer_to_one() {
    let (tree, devices) = dgx_spark();
    assert_eq!(offered(&tree), "0,1,2,3");
    [0, 2].into_iter().for_each(|half| devices[half].unplug());
    assert_eq!(offered(&tree), "1,3");

    let (tree, _) = socket_direct(16);
    tree.behind("0000:10:02.0/0000:12:00.0", GPU, &pcie("32.0", 16));
    assert_eq!(offered(&tree), "0,1");
}

#[test]
fn both_ports_of_a_gpus_card_are_offered_and_no_smi_device_or_storage_port() {
    let (tree, rails) = hgx_b300(3);
    tree.card(40).port.set("rate=800 Gb/sec (4X XDR)");
    assert_eq!(offered(&tree), "0,1,2");
    let second = tree.adapter(tree.second_function(&rails[0].card), 7);
    second.port.set("rate=800 Gb/sec (4X XDR)");
    assert_eq!(offered(&tree), "0,1,2,7");
    rails[1].card.unplug();
    assert_eq!(offered(&tree), "0,2,7");
    rails[2].card.port.set("rate=400 Gb/sec (2X XDR)");
    assert_eq!(offered(&tree), "0,7");
}

#[test]
fn infiniband_comes_before_nearer_ethernet_and_speed_before_a_much_slower_neighbour() {
    let (tree, cards) = Tree::with_cards(1);
    let switch = "0000:40:01.0/0000:41:00.0/0000:42";
    tree.behind(&format!("{switch}:00.0/0000:43:00.0"), GPU, &pcie("32.0", 16));
    let near = tree.behind(&format!("{switch}:01.0/0000:44:00.0"), CONNECTX_7, &pcie("32.0", 16));
    let near = tree.adapter(near, 1).ethernet(400);
    assert_eq!(offered(&tree), "0");
    cards.into_iter().for_each(|card| drop(card.ethernet(400)));
    assert_eq!(offered(&tree), "1");
    near.ethernet(25);
    assert_eq!(offered(&tree), "0");
}

#[test]
fn a_pod_is_offered_its_virtual_functions_and_a_host_is_not() {
    assert_eq!(offered(&pod().0), "10,11");
    let (tree, cards) = Tree::with_cards(1);
    tree.virtual_function(&cards[0], 1, 1);
    assert_eq!(offered(&tree), "0");
}

#[test]
fn a_roce_port_without_an_address_is_not_offered() {
    let tree = Tree::empty();
    let cards = [0, 1, 2].map(|index| tree.card(index).ethernet(400));
    cards[0].port.set("gids/0=0000:0000:0000:0000:0000:0000:0000:0000");
    cards[1].netdev.set("operstate=down|flags=0x1002");
    assert_eq!(offered(&tree), "2");
    cards[2].unplug();
    tree.run("topo --env").exits(1).says("None of these ports");
    assert_eq!(offered(&multi_plane_roce(1).0), "0:3,0:6,0:9,0:12");
}

#[test]
fn four_efa_devices_are_nearest_to_each_gpu_and_go_through_the_plugin() {
    let tree = aws_p5();
    tree.run("check").exits(0);
    tree.run("topo").says("Nearest to GPU1: mlx5_4, mlx5_5, mlx5_6, mlx5_7.");
    let first_gpu = &tree.run("topo --json").json()["devices"][0];
    assert_eq!(first_gpu["nearest_adapters"], json!(["mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"]));
    assert!(!tree.run("topo --env").exits(0).says("aws-ofi-nccl").stdout.contains("NCCL_IB_HCA"));
}

#[test]
fn a_rail_without_the_others_routable_address_is_left_out() {
    let tree = Tree::empty();
    let cards = [0, 1, 2].map(|index| tree.card(index).ethernet(400));
    assert_eq!(offered(&tree), "0,1,2");
    for card in &cards[1..] {
        card.port.set("gids/3=0000:0000:0000:0000:0000:ffff:0a00:0001|gid_attrs/types/3=RoCE v2");
    }
    assert_eq!(offered(&tree), "1,2");
}

#[test]
fn a_function_is_offered_where_its_parent_has_no_address() {
    let tree = Tree::empty();
    let parent = tree.card(0).ethernet(200);
    parent.port.set("gids/0=0000:0000:0000:0000:0000:0000:0000:0000");
    tree.virtual_function(&parent, 1, 1).ethernet(200);
    assert_eq!(offered(&tree), "1");
}
