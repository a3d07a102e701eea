//! Tests that a port's advice is never a step that the evidence rules out.

use super::cards::{finding, lacks};
use crate::support::kernel_log::{HOT, dated, of_card};
use crate::support::link_tool::{Node, Report};
use crate::support::run::text;
use crate::support::tree::{CONNECTX_7, POLLING, Tree};

#[test]
fn a_netdev_that_is_set_up_is_not_told_to_be_set_up() {
    let (tree, cards) = Tree::with_cards(2);
    cards[0].netdev.set("operstate=down|flags=0x1002");
    lacks(&tree.run("check").exits(1).says("`ip link set ib0 up`"), &["partitions"]);
    cards[0].netdev.set("flags=0x1003");
    lacks(&tree.run("check").exits(1).says("partitions"), &["ip link set"]);
}

#[test]
fn an_ethernet_port_that_a_tool_has_closed_is_opened_by_that_tool() {
    let (tree, mut cards) = Tree::with_cards(1);
    let node = Node::of(tree, vec![cards.remove(0).ethernet(200)]);
    let card = &node.cards[0];
    card.unplug();
    node.set(&card.pci, &Report::down(1));
    lacks(&node.run("check").exits(1).says("mlxlink -d 0000:11:00.0 -a UP"), &["ip link set"]);
    card.netdev.set("flags=0x1002");
    node.run("check").exits(1).says("`ip link set ib0 up`");
}

#[test]
fn a_virtual_function_is_told_only_what_it_lacks() {
    let (tree, cards) = Tree::with_cards(1);
    let function = tree.virtual_function(&cards[0], 1, 1);
    function.unplug();
    let action = || text(&finding(&tree.run("check --json"), "virtual-function-down")["action"]);
    assert!(action().contains("virtualisation") && !action().contains("GUID"), "{}", action());
    function.port.set("gids/0=fe80:0000:0000:0000:0000:0000:0000:0000");
    assert!(action().contains("port_guid"), "{}", action());
    cards[0].port.set(POLLING);
    assert_eq!(action(), "Bring the physical port up first.");
}

#[test]
fn drops_that_follow_heat_name_it_and_older_heat_explains_nothing() {
    let (tree, _) = Tree::with_cards(2);
    let told = |minutes_since_heat| {
        let link = |ago, word| (ago, format!("mlx5_core 0000:11:00.0 ib0: Link {word}"));
        let mut log = vec![(minutes_since_heat, of_card(0, HOT))];
        log.extend([30, 20, 10].into_iter().flat_map(|ago| [link(ago, "down"), link(ago, "up")]));
        tree.run_with_log("check", dated(&log)).exits(1).says("Went down 3 times")
    };
    lacks(&told(30).says("too hot").says("Check the fans"), &["swap the cable"]);
    lacks(&told(600).says("swap the cable"), &["Check the fans"]);
}

#[test]
fn ports_that_are_down_for_different_reasons_each_keep_their_own() {
    let (tree, cards) = Tree::with_cards(2);
    cards.iter().for_each(|card| card.unplug());
    tree.run("check").exits(1).says("No port is Active. Waiting for a cable");
    tree.run_with_log("check", dated(&[(9, of_card(1, HOT))]))
        .exits(1)
        .says("too hot")
        .says("Check the fans");
}

#[test]
fn a_card_whose_driver_gave_up_is_not_told_to_load_the_driver() {
    let (tree, _) = Tree::with_cards(1);
    tree.function("pci0000:80/0000:81:00.0", CONNECTX_7).remove("uevent");
    tree.run("check").exits(1).says("modprobe");
    let line = "mlx5_core 0000:81:00.0: wait_fw_init:201:(pid 9): \
        Firmware over 120000 MS in initializing state, aborting";
    let told = tree.run_with_log("check --json", dated(&[(9, line.to_owned())]));
    lacks(&told.exits(1).says("the firmware does not start"), &["modprobe"]);
}
