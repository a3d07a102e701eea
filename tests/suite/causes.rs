//! Tests that one cause is reported once, and that two causes are never reported as one.

use crate::support::machines::hgx_b300;
use crate::support::terminal::Terminal;
use crate::support::tree::{CONNECTX_7, POLLING, Tree, pcie};

/// Returns the ids of the faults that have a line of their own in the text of `check`.
fn told(tree: &Tree, flags: &str) -> Vec<String> {
    let text = tree.run(&format!("check {flags}")).stdout;
    let leads =
        text.lines().filter(|line| line.starts_with("warning") || line.starts_with("critical"));
    leads.map(|line| line.rsplit(['[', ']']).nth(1).unwrap().to_owned()).collect()
}

fn expect_as_it_is(tree: &Tree) -> String {
    let file = tree.root().at("good.toml").0;
    std::fs::write(&file, tree.run("check --learn").stdout).unwrap();
    format!("--expect {}", file.display())
}

#[test]
fn a_slot_that_is_too_slow_even_when_reseated_keeps_its_own_remedy() {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].pci.set("current_link_width=4");
    assert_eq!(told(&tree, ""), ["pcie-downgraded"]);
    // Gen3 x8 carries 63 Gb/s.
    cards[0].pci.set("current_link_speed=8.0 GT/s PCIe").at("..").set(&pcie("8.0", 8));
    assert_eq!(told(&tree, ""), ["pcie-downgraded", "pcie-too-narrow"]);
    tree.run("check").says("Move the card");
}

#[test]
fn one_switch_s_uplink_is_one_fault_and_two_switches_are_two() {
    let tree = Tree::empty();
    let cards = [0, 1].map(|index| {
        let path = format!("0000:10:01.0/0000:11:00.0/0000:12:0{index}.0/0000:1{}:00.0", index + 3);
        tree.adapter(tree.behind(&path, CONNECTX_7, &pcie("32.0", 16)), index)
    });
    cards[0].pci.set("../../current_link_width=4");
    assert_eq!(told(&tree, ""), ["pcie-downgraded"]);
    tree.run("check").says("The same on mlx5_1.");
    let (tree, rails) = hgx_b300(2);
    rails.iter().for_each(|rail| _ = rail.uplink.set("current_link_width=4"));
    assert_eq!(told(&tree, ""), ["pcie-downgraded"; 2]);
}

#[test]
fn ports_that_all_wait_for_one_thing_are_one_fault() {
    let (tree, cards) = Tree::with_cards(3);
    cards.iter().for_each(|card| _ = card.port.set("state=2: INIT"));
    assert_eq!(told(&tree, ""), ["no-active-port"]);
    tree.run("check").says("No port is Active. Waiting for a subnet manager");
    tree.run("check --verbose")
        .says("on mlx5_0:1, mlx5_1:1, mlx5_2:1: Waiting for a subnet manager");
    assert_eq!(tree.faults().len(), 4);
    cards[0].port.set(POLLING);
    assert_eq!(told(&tree, ""), ["no-active-port", "port-down", "no-subnet-manager"]);
}

#[test]
fn old_firmware_is_one_fault_if_the_other_cards_have_the_expected_one() {
    let (tree, cards) = Tree::with_cards(3);
    let expected = expect_as_it_is(&tree);
    cards[2].device.set("fw_ver=28.1.1");
    assert_eq!(told(&tree, &expected), ["firmware-mixed"]);
    cards[1].device.set("fw_ver=28.1.1");
    let unexpected = told(&tree, &expected).into_iter().filter(|id| id == "firmware-unexpected");
    assert_eq!(unexpected.count(), 1);
}

#[test]
fn a_card_that_loses_its_device_is_one_row_and_one_fault() {
    let (tree, cards) = Tree::with_cards(3);
    let expected = expect_as_it_is(&tree);
    let monitor = Terminal::hcatop(&tree.args(""));
    monitor.line_with(&["no faults", "3 ports: 3 up"]);
    let remove = |index: usize| {
        tree.sys().remove(&format!("class/infiniband/mlx5_{index}"));
        cards[index].pci.remove("infiniband");
    };
    remove(1);
    monitor.line_with(&["has no RDMA device"]);
    monitor.line_with(&["1 fault ", "3 ports: 2 up, 1 lost"]);
    assert_eq!(told(&tree, &expected), ["adapter-missing"]);
    assert!(
        tree.run(&format!("check {expected}")).stdout.lines().nth(1).unwrap().contains("modprobe")
    );
    [0, 2].into_iter().for_each(remove);
    assert_eq!(told(&tree, ""), ["no-rdma-device"]);
}

#[test]
fn each_expected_card_that_is_missing_has_a_row_with_the_cursor_on_the_first() {
    let expected = Tree::with_cards(4).0;
    let flags = expect_as_it_is(&expected);
    for (present, counts) in [(2, "4 ports: 2 up, 2 lost"), (0, "4 ports: 4 lost")] {
        let tree = Tree::with_cards(present).0;
        let monitor = Terminal::hcatop(&tree.args(&flags));
        monitor.line_with(&[counts]);
        monitor.line_with(&[&format!("▸✖ mlx5_{present}"), "Missing"]);
        monitor.line_with(&["✖ mlx5_3", "Missing"]);
        monitor.line_with(&["Look for it in `lspci`"]);
    }
}

#[test]
fn a_port_that_cannot_be_read_gets_the_cursor_and_no_tick() {
    let (tree, cards) = Tree::with_cards(3);
    cards[1].port.set("state=?|phys_state=?");
    let monitor = Terminal::hcatop(&tree.args(""));
    monitor.line_with(&["? not verified", "1 unknown"]);
    monitor.line_with(&["▸? mlx5_1:1"]);
    monitor.line_with(&["Cannot read state"]);
}
