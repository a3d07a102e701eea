//! Tests the selectors that are not names: a serial number, a LID, a slot and a GPU.

use crate::expectations::expect;
use crate::support::machines::{hgx_b300, socket_direct};
use crate::support::run::{Running, command, hcatop};
use crate::support::tree::{ACTIVE, Card, POLLING, Tree};

fn selected(tree: &Tree, selectors: &str) -> String {
    tree.run(&format!("get name {selectors}")).exits(0).stdout.trim().replace('\n', " ")
}

/// Writes a VPD with a name and a serial number, laid out as in PCI Local Bus 3.0, appendix I.
fn label(card: &Card, serial: &str) {
    let length = serial.len() as u8;
    let head = [b"\x82\x04\x00Card\x90", &[length + 3, 0, b'S', b'N', length][..]].concat();
    std::fs::write(card.pci.at("vpd").0, [&head, serial.as_bytes(), b"\x78"].concat()).unwrap();
}

#[test]
fn a_serial_number_takes_every_device_of_its_card() {
    let (tree, halves) = socket_direct(16);
    halves.iter().for_each(|half| label(half, "MT2314X01234"));
    label(&tree.card(4), "MT2314X09999");
    assert_eq!(selected(&tree, "MT2314X01234"), "mlx5_0 mlx5_1");
    assert_eq!(selected(&tree, "serial:mt2314x09999"), "mlx5_4");
    tree.run("list MT2314X00000").exits(2).says("MT2314X09999 (mlx5_4)");
}

#[test]
fn a_lid_takes_the_port_that_answers_to_it_now() {
    let (tree, cards) = Tree::with_cards(3);
    cards[0].port.set("lid=0x11");
    cards[1].port.set("lid=0x20|lid_mask_count=2");
    // A port that is down still shows the LID that it last had.
    cards[2].port.set("lid=0x11").set(POLLING);
    assert_eq!(selected(&tree, "lid:17"), "mlx5_0");
    assert_eq!(selected(&tree, "LID:0x23"), "mlx5_1");
    tree.run("list lid:36").exits(2).says("17 (mlx5_0), 32 (mlx5_1)");
    tree.run("list lid:seventeen").exits(2).says("Write it as lid:17");
}

#[test]
fn a_port_that_a_lid_took_is_still_watched_when_it_goes_down() {
    let (tree, cards) = Tree::with_cards(2);
    let watch = Running::start(command(&tree.args("watch --json lid:3")));
    watch.events_until("mlx5_1 state ACTIVE");
    cards[1].port.set(POLLING).set("lid=0x0");
    watch.events_until("mlx5_1 state DOWN");
    cards[1].port.set(ACTIVE).set("lid=0x9");
    watch.events_until("mlx5_1 state ACTIVE");
}

#[test]
fn a_slot_takes_its_card_even_if_the_driver_has_failed() {
    let (tree, cards) = Tree::with_cards(2);
    tree.adapter(tree.second_function(&cards[0]), 2);
    tree.sys().set("bus/pci/slots/5/address=0000:11:00|bus/pci/slots/6/address=0000:13:00");
    assert_eq!(selected(&tree, "slot:5"), "mlx5_0 mlx5_2");
    tree.run("list slot:1").exits(2).says("5 (mlx5_0), 6 (mlx5_1)");
    tree.sys().remove("class/infiniband/mlx5_1");
    cards[1].pci.remove("infiniband");
    assert_eq!(tree.run("check --json slot:6").faults(), ["0000:13:00.0 no-rdma-device"]);
    tree.run("check slot:5").exits(0);
}

#[test]
fn a_gpu_takes_its_own_rail_dead_or_alive() {
    let (tree, rails) = hgx_b300(3);
    assert_eq!(selected(&tree, "gpu:1"), "mlx5_1");
    rails[1].card.unplug();
    assert_eq!(tree.run("check --json gpu:1").faults(), ["mlx5_1 port-down"]);
    tree.run("check gpu:2").exits(0);
    tree.run("wait gpu:7").exits(2).says("The GPUs are: 0, 1, 2.");
}

#[test]
fn the_demo_answers_to_each_kind() {
    for selector in ["gpu:3", "slot:4", "lid:44", "DEMO000003"] {
        assert_eq!(hcatop(&format!("--demo get name {selector}")).exits(0).stdout, "mlx5_3\n");
    }
}

#[test]
fn a_link_is_judged_with_its_planes_however_it_is_selected() {
    let (tree, rails) = hgx_b300(2);
    rails[1].smi.at("ports/3").set(POLLING);
    for selector in ["mlx5_1", "ib1", "gpu:1", "lid:3", "13:00.0"] {
        assert_eq!(
            tree.run(&format!("check --json {selector}")).faults(),
            ["mlx5_1 plane-down"],
            "{selector}"
        );
    }
    tree.run("check mlx5_0").exits(0).says("1 of 1 port");
    tree.run("wait 03:00.0 --rate 800 --timeout 5").exits(0);
    assert_eq!(selected(&tree, "mlx5_1"), "mlx5_1");
}

#[test]
fn a_gpus_fault_counts_only_for_its_own_rail() {
    let (tree, rails) = hgx_b300(2);
    rails[1].gpu.set("current_link_width=8");
    tree.run("check gpu:0").exits(0);
    tree.run("check gpu:1").exits(1).says("GPU1's PCIe link");
    tree.run("check mlx5_1").exits(1);
}

#[test]
fn a_card_that_has_only_its_smi_device_left_is_missed_under_a_slot_or_a_gpu() {
    let (tree, rails) = hgx_b300(2);
    tree.sys().set("bus/pci/slots/4/address=0000:13:00").remove("class/infiniband/mlx5_1");
    rails[1].card.pci.remove("infiniband/mlx5_1|net");
    for selector in ["gpu:1", "slot:4"] {
        assert_eq!(tree.run(&format!("check --json {selector}")).faults(), ["smi1 no-rdma-device"]);
    }
    tree.run("check gpu:0").exits(0);
}

#[test]
fn a_card_that_has_left_the_bus_is_missed_under_a_slot_or_a_gpu() {
    let (tree, rails) = hgx_b300(2);
    tree.sys().set("bus/pci/slots/4/address=0000:13:00");
    let expected = expect(&tree, &tree.run("check --learn").stdout);
    let state = format!("--state {}", tree.root().at("state").0.display());
    for flags in [&state, &format!("gpu:1 {state}"), &format!("gpu:1 {expected}")] {
        tree.run(&format!("check {flags}")).exits(0);
    }
    tree.sys().remove("class/infiniband/mlx5_1|class/infiniband/smi1|bus/pci/devices/0000:13:00.0");
    rails[1].card.pci.remove("infiniband");
    for selector in ["gpu:1", "slot:4"] {
        let faults = |flags| tree.run(&format!("check --json {selector} {flags}")).faults();
        assert_eq!(faults(&expected), ["mlx5_1 adapter-missing"]);
        assert_eq!(faults(&state), ["mlx5_1 adapter-gone"]);
    }
    tree.run(&format!("check mlx5_0 {state} {expected}")).exits(0);
}
