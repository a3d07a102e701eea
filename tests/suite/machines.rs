//! Tests the cards, links and devices of whole machines. Each healthy machine passes, and each real
//! fault is reported once.

use serde_json::{Value, json};

use crate::expectations::expect;
use crate::support::changing::Watched;
use crate::support::machines::*;
use crate::support::run::{Output, hcatop, items, text};
use crate::support::side_by_side;
use crate::support::terminal::Terminal;
use crate::support::tree::{ACTIVE, DISABLED, GPU, POLLING, Tree, pcie};

const NONE: [&str; 0] = [];

/// Returns every finding, including those that are only information, as "DEVICE ID".
fn findings(tree: &Tree) -> Vec<String> {
    let json = tree.run("check --json").json();
    items(&json["findings"])
        .map(|finding| format!("{} {}", text(&finding["device"]), text(&finding["id"])))
        .collect()
}

fn cards(tree: &Tree) -> Value {
    tree.run("show --json").json()["cards"].take()
}

fn check_against(tree: &Tree, file: &str) -> Output {
    tree.run(&format!("check --json {}", expect(tree, file)))
}

fn monitor(tree: &Tree) -> Terminal {
    Terminal::hcatop(&tree.args(""))
}

#[test]
fn a_dgx_spark_is_one_card_whose_cages_each_fit_its_two_pcie_links() {
    let (tree, devices) = dgx_spark();
    // Two links of 32 GT/s x4 carry 2 x 4 x 32 x 128/130 = 252 Gb/s.
    tree.run("check --verbose")
        .exits(0)
        .says("carry 252 Gb/s; its links together could do 400")
        .says("2 of 2 ports");
    let card = json!({
        "devices": ["mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"],
        "links": ["mlx5_0:1", "mlx5_1:1"],
        "pci_addresses": ["0000:01:00.0", "0002:01:00.0"],
    });
    assert_eq!(cards(&tree), json!([card]));
    tree.run("list").says("(same link as mlx5_1:1)");
    for selectors in ["mlx5_0", "ib3", "mlx5_[01]"] {
        tree.run(&format!("check {selectors}")).exits(0);
    }
    [1, 3].into_iter().for_each(|half| devices[half].unplug());
    assert_eq!(findings(&tree), ["mlx5_1 port-down"]);
    assert_eq!(tree.faults(), NONE);
    devices[2].unplug();
    assert_eq!(tree.faults(), ["mlx5_2 port-down"]);
}

#[test]
fn two_cages_on_a_pcie_link_each_are_two_links() {
    let (tree, halves) = socket_direct(16);
    for (cage, half) in halves.into_iter().enumerate() {
        half.ethernet(200).netdev.set(&format!("phys_port_name=p{cage}"));
    }
    assert_eq!(cards(&tree)[0]["links"], json!(["mlx5_0:1", "mlx5_1:1"]));
}

#[test]
fn the_links_of_a_socket_direct_card_add_up() {
    let (tree, halves) = socket_direct(16);
    assert_eq!(findings(&tree), NONE);
    halves[1].pci.set("current_link_width=8");
    assert_eq!(tree.faults(), ["mlx5_0 pcie-too-narrow", "mlx5_1 pcie-downgraded"]);
    assert_eq!(socket_direct(8).0.faults(), ["mlx5_0 pcie-too-narrow"]);
    assert_eq!(socket_direct(8).0.run("check --json mlx5_1").faults(), ["mlx5_1 pcie-too-narrow"]);

    // Two cards in the same slots each lack their second link.
    let (tree, halves) = socket_direct(16);
    halves[1].device.set("sys_image_guid=b859:9f03:00d4:0001");
    assert_eq!(tree.faults(), ["mlx5_0 pcie-too-narrow", "mlx5_1 pcie-too-narrow"]);
    tree.run("check mlx5_0").exits(1);
}

#[test]
fn a_fault_of_one_link_or_one_card_is_told_once() {
    let (tree, halves) = socket_direct(16);
    tree.card(4);
    for half in &halves {
        half.port.set("rate=100 Gb/sec (1X NDR)");
        half.device.set("fw_ver=28.36.1010");
    }
    let check = tree.run("check --json");
    assert_eq!(check.faults(), ["mlx5_0 firmware-mixed", "mlx5_0 link-narrow"]);
    assert_eq!(check.json()["findings"][1]["also"], json!(["mlx5_1:1"]));

    let (tree, cards) = Tree::with_cards(1);
    let second = tree.adapter(tree.second_function(&cards[0]), 1).on_board_of(&cards[0]);
    for function in [&cards[0], &second] {
        function.port.set("rate=200 Gb/sec (4X HDR)");
        function.pci.set("current_link_width=8");
    }
    assert_eq!(tree.faults(), ["mlx5_0 pcie-downgraded"]);
}

#[test]
fn a_gpu_that_is_attached_chip_to_chip_has_no_pcie_fault() {
    let with_gpu = |files: &str| {
        let (tree, _) = Tree::with_cards(1);
        let gpu = tree.behind("000f:00:00.0/000f:01:00.0", GPU, &pcie("32.0", 16));
        gpu.set("current_link_width=1").set(files);
        tree.faults()
    };
    assert_eq!(with_gpu("device=0x2342"), NONE);
    assert_eq!(with_gpu("current_link_speed=2.5 GT/s PCIe|max_link_speed=2.5 GT/s PCIe"), NONE);
    assert_eq!(with_gpu("device=0x2330"), ["000f:01:00.0 pcie-downgraded"]);
}

#[test]
fn an_uplink_that_the_traffic_does_not_cross_is_not_too_narrow() {
    let (tree, rails) = hgx_b300(2);
    assert_eq!(findings(&tree), NONE);
    rails[0].uplink.set("current_link_width=8");
    assert_eq!(tree.faults(), ["mlx5_0 pcie-downgraded"]);
    rails[0].uplink.set("current_link_width=16");
    tree.sys().at("bus/pci/devices").remove(rails[1].gpu.name());
    assert_eq!(tree.faults(), ["mlx5_1 pcie-too-narrow"]);
    rails[0].card.pci.set(&pcie("32.0", 16));
    assert_eq!(tree.faults(), ["mlx5_0 pcie-too-narrow", "mlx5_1 pcie-too-narrow"]);
}

#[test]
fn an_emulated_switch_is_not_judged_and_the_card_under_it_is() {
    let (tree, card) = qemu_guest();
    assert_eq!(findings(&tree), NONE);
    card.pci.set("current_link_width=4");
    assert_eq!(tree.faults(), ["mlx5_0 pcie-too-narrow"]);

    // These bridges belong to another hypervisor.
    let (tree, card) = qemu_guest();
    card.pci.set("../vendor=0x10b5|../../vendor=0x10b5");
    assert_eq!(tree.faults(), ["mlx5_0 pcie-too-narrow"]);
    tree.root().set("proc/cpuinfo=flags\t\t: fpu hypervisor");
    assert_eq!(findings(&tree), NONE);
}

#[test]
fn an_xdr_card_is_one_link_with_four_planes() {
    let (tree, rails) = hgx_b300(2);
    tree.run("check").exits(0).says("2 of 2 ports Active");
    let list = tree.run("list").says("(4 planes)").stdout;
    assert!(!list.contains("smi") && list.lines().count() == 3, "{list}");
    tree.run("list smi1").says("smi1:4");
    assert_eq!(cards(&tree)[1]["devices"], json!(["mlx5_1", "smi1"]));
    assert!(!tree.run("topo").stdout.contains("smi"));
    tree.run("wait --rate 800 --timeout 5").exits(0);

    rails[1].smi.at("ports/3").set(POLLING);
    assert_eq!(tree.run("check --json").says("3 of 4 planes").faults(), ["mlx5_1 plane-down"]);
    for selector in ["smi1", "smi1:3", "mlx5_1"] {
        assert_eq!(tree.run(&format!("check --json {selector}")).faults(), ["mlx5_1 plane-down"]);
    }
    tree.run("check smi0").exits(0).says("1 of 1 port Active");
    rails[1].card.unplug();
    assert_eq!(tree.faults(), ["mlx5_1 port-down"]);
}

#[test]
fn a_card_with_two_ports_is_no_smi_device_even_without_the_connection_manager() {
    let (tree, cards) = Tree::with_cards(2);
    for card in &cards {
        Tree::port(&card.device.at("ports/2"), "b859:9f03:00d4:0102");
        card.port.set("cap_mask=0x02504868");
    }
    cards[1].port.set(POLLING);
    assert_eq!(tree.faults(), ["mlx5_1 port-down"]);
}

#[test]
fn ports_that_are_disabled_for_good_have_no_finding_and_a_dead_plane_has() {
    for count in [1, 2] {
        let (tree, cards) = multi_plane_roce(count);
        assert_eq!(findings(&tree), NONE);
        assert_eq!(tree.run("list").stdout.lines().count() as u32, 1 + 4 * count);
        tree.run("wait --timeout 5").exits(0);
        cards[0].device.at("ports/6").set(DISABLED);
        cards[0].pci.set("net/eth_r0_p1/operstate=down");
        let check = tree.run("check --json");
        assert_eq!(check.faults(), ["mlx5_0 port-down"]);
        assert_eq!(check.json()["findings"][0]["port"], 6);
    }
}

#[test]
fn a_bond_is_healthy_until_a_member_dies() {
    for count in [1, 2] {
        let tree = Tree::empty();
        let bond = |index| tree.bond(&tree.card(index).ethernet(200), &format!("bond{index}"));
        let members: Vec<_> = (0..count).map(bond).collect();
        assert_eq!(findings(&tree), NONE);
        tree.run("list ib0b").says("member  ib0b").says("400 Gb/s");
        members[0][1].set("bonding_slave/mii_status=down|operstate=down|master/speed=200000");
        let check = tree.run("check --json").says("ib0b is down, so bond0 runs on 1 of 2 links");
        assert_eq!(check.scoped_faults(), ["mlx5_0 bond-member-down link"]);
    }
}

#[test]
fn a_bond_that_is_faster_than_its_slot_is_only_information() {
    let tree = Tree::empty();
    let card = tree.card(0).ethernet(200);
    tree.bond(&card, "bond0");
    card.pci.set(&pcie("16.0", 16));
    assert_eq!((findings(&tree), tree.faults()), (vec!["mlx5_0 pcie-too-narrow".into()], vec![]));
}

#[test]
fn a_member_that_dies_and_returns_fails_the_time_watched() {
    let tree = Tree::empty();
    let members = tree.bond(&tree.card(0).ethernet(200), "bond0");
    let check = Watched::start(&tree, "--for 4s").during(|seconds| {
        let status = if seconds < 2.0 { "down" } else { "up" };
        members[0].set(&format!("bonding_slave/mii_status={status}"));
    });
    assert_eq!(check.faults(), ["mlx5_0 bond-member-down"]);
}

#[test]
fn a_second_function_without_a_device_is_lost_unless_it_is_bonded() {
    let (tree, cards) = Tree::with_cards(2);
    tree.adapter(tree.second_function(&cards[0]), 5);
    tree.second_function(&cards[1]);
    assert_eq!(tree.faults(), ["0000:13:00.1 no-rdma-device"]);
}

#[test]
fn a_redacted_capture_keeps_the_bond() {
    let tree = Tree::empty();
    let members = tree.bond(&tree.card(0).ethernet(200), "node07bond");
    members[1].set("bonding_slave/mii_status=down");
    let file = tree.root().at("node.tar.gz").0.display().to_string();
    tree.run(&format!("capture --redact {file}")).exits(0);
    let check = hcatop(&format!("--root {file} check --json"));
    assert_eq!(check.faults(), ["mlx5_0 bond-member-down"]);
    assert!(!check.stdout.contains("node07"));
}

#[test]
fn a_pods_virtual_functions_are_judged_and_the_hosts_cards_are_not_missed() {
    let (tree, cards, functions) = pod();
    assert_eq!(findings(&tree), NONE);
    tree.run("check").says("temperature, signal quality (only virtual").says("the kernel log");
    tree.run("wait --timeout 5").exits(0);
    functions[1].unplug();
    assert_eq!(tree.faults(), ["mlx5_11 virtual-function-down"]);
    cards[3].pci.set("uevent=");
    assert_eq!(tree.faults(), ["0000:17:00.0 no-rdma-device", "mlx5_11 virtual-function-down"]);
}

#[test]
fn a_host_that_has_lost_a_card_fails_though_its_functions_are_there() {
    let (tree, cards) = Tree::with_cards(2);
    tree.virtual_function(&cards[1], 1, 9);
    tree.sys().remove("class/infiniband/mlx5_1");
    cards[1].pci.remove("infiniband/mlx5_1");
    assert_eq!(tree.faults(), ["0000:13:00.0 no-rdma-device"]);
}

#[test]
fn a_dead_fabric_is_not_excused_by_onboard_ethernet() {
    let (tree, mut cards) = Tree::with_cards(1);
    let onboard = onboard_ethernet(&tree, 1);
    cards[0].unplug();
    assert_eq!(tree.run("check --json").says("No InfiniBand port").faults(), ["mlx5_0 port-down"]);
    let card = cards.remove(0).ethernet(100);
    card.unplug();
    assert_eq!(tree.faults(), ["mlx5_0 port-down"]);

    // If only the onboard port is down, it is a spare.
    card.port.set(ACTIVE);
    card.netdev.set("operstate=up");
    onboard.unplug();
    assert_eq!(tree.faults(), NONE);
}

#[test]
fn an_infiniband_port_is_a_spare_on_a_roce_card_or_a_roce_node() {
    let tree = Tree::empty();
    let card = tree.card(0).ethernet(200);
    tree.adapter(tree.second_function(&card), 1).unplug();
    assert_eq!(tree.faults(), NONE);
    tree.card(2).ethernet(200);
    tree.card(3).ethernet(200);
    let storage = tree.card(4);
    storage.device.set("board_id=MT_0000000223");
    storage.unplug();
    assert_eq!(tree.faults(), NONE);
}

#[test]
fn the_screen_has_a_row_for_each_link_member_and_card() {
    let (tree, _) = dgx_spark();
    let mut spark = monitor(&tree);
    spark.shows("2 ports: 2 up").shows("└ mlx5_2:1");
    spark.press("3").shows("mlx5_0 +3").shows("Gen5 x4+x4").shows("mlx5_1 mlx5_2 mlx5_3");

    let (tree, _) = hgx_b300(2);
    let mut xdr = monitor(&tree);
    xdr.shows("2 ports: 2 up").shows("mlx5_1:1 +4").press("v").shows("└ smi1:4");

    let tree = Tree::empty();
    let members = tree.bond(&tree.card(0).ethernet(200), "bond0");
    let mut bond = monitor(&tree);
    bond.shows("● └ ib0b");
    members[1].set("bonding_slave/mii_status=down");
    bond.shows("✖ └ ib0b").shows("1 port: 1 degraded");
}

#[test]
fn a_parent_shows_its_virtual_functions_traffic() {
    let (tree, cards) = Tree::with_cards(1);
    let function = tree.virtual_function(&cards[0], 1, 1);
    let mut screen = monitor(&tree);
    let start = std::time::Instant::now();
    crate::support::eventually(|| {
        // The port receives 200 Gb/s, and the counter is in words of four bytes.
        let words = (start.elapsed().as_secs_f64() * 200e9 / 32.0) as u64;
        function.port.set(&format!("counters/port_rcv_data={words}"));
        let text = screen.text();
        let row = text.lines().find(|line| line.contains("mlx5_0:1 +1")).unwrap_or_default();
        let mut shares =
            row.split_whitespace().filter_map(|word| word.strip_suffix('%')?.parse().ok());
        shares.any(|share: u32| (40..=60).contains(&share)).then_some(()).ok_or(text.clone())
    });
    screen.shows("Virtual functions  1 up");
    assert!(!screen.text().contains("mean of"));
}

#[test]
fn the_traffic_of_many_folded_functions_is_said_to_be_a_mean() {
    let (tree, cards) = Tree::with_cards(1);
    (1..=12).for_each(|number| drop(tree.virtual_function(&cards[0], number, number)));
    monitor(&tree).shows("Virtual functions  12 up").shows("mean of");
}

#[test]
fn each_machine_meets_what_was_learnt_from_it_and_has_a_row_per_card_in_the_inventory() {
    let bonded = Tree::empty();
    bonded.bond(&bonded.card(0).ethernet(200), "bond0");
    let machines = [
        (dgx_spark().0, 1),
        (hgx_b300(2).0, 2),
        (multi_plane_roce(2).0, 2),
        (bonded, 1),
        (pod().0, 0),
    ];
    for (tree, cards) in machines {
        let learnt = tree.run("check --learn").exits(0).stdout;
        assert!(!learnt.contains("accept") && !learnt.contains("smi"), "{learnt}");
        assert!(!check_against(&tree, &learnt).exits(0).stdout.contains("adapter-extra"));
        let snapshot = tree.root().at("snapshot.json").0;
        std::fs::write(&snapshot, tree.run("show --json").stdout).unwrap();
        let inventory = hcatop(&format!("compare --inventory {}", snapshot.display()));
        assert_eq!(inventory.stdout.lines().count(), 1 + cards, "{inventory:?}");
    }
}

#[test]
fn an_smi_device_fills_only_the_place_that_a_file_has_for_it() {
    let (tree, _) = hgx_b300(2);
    let listed = "[[adapters]]\ncount = 4\nnames = ['mlx5_0', 'mlx5_1', 'smi0', 'smi1']";
    assert_eq!(check_against(&tree, listed).faults(), NONE);
    assert_eq!(check_against(&tree, "[[adapters]]\ncount = 2").faults(), NONE);
    assert_eq!(check_against(&tree, "[[adapters]]\ncount = 3").faults(), ["node adapter-missing"]);
}

#[test]
fn the_demos_other_machines_start_healthy_and_then_lose_a_part() {
    let roce = ["mlx5_2 pause-storm", "mlx5_2 rail-slow", "mlx5_bond_0 bond-member-down"];
    side_by_side([("roce", &roce[..]), ("xdr", &["mlx5_5 plane-down"])], |(machine, faults)| {
        let watched = hcatop(&format!("--demo --demo-node {machine} check --json --for 8s"));
        assert_eq!(watched.faults(), faults);
        hcatop(&format!("--demo-node {machine} --demo-rank 0 check")).exits(0);
    });
    let roce = hcatop("--demo-node roce get kind").stdout;
    assert!(["half", "bond", "virtual-function"].iter().all(|kind| roce.contains(kind)), "{roce}");
}

#[test]
fn a_pod_is_told_of_its_parents_narrow_link() {
    let (tree, cards, _) = pod();
    cards[3].pci.set("current_link_width=8");
    assert_eq!(tree.faults(), NONE);
    cards[1].pci.set("current_link_width=8");
    assert_eq!(tree.faults(), ["mlx5_11 pcie-downgraded"]);
}

#[test]
fn a_card_that_has_only_its_smi_device_is_a_fault() {
    let (tree, rails) = hgx_b300(2);
    tree.run("check --exclude mlx5_1").exits(0);
    tree.sys().remove("class/infiniband/mlx5_1");
    rails[1].card.pci.remove("infiniband/mlx5_1");
    assert_eq!(tree.faults(), ["smi1 no-rdma-device"]);
}

#[test]
fn several_dead_roce_cards_are_not_excused_by_a_slow_port_of_any_maker() {
    let tree = Tree::empty();
    let slow = tree.card(0).ethernet(25);
    slow.device.set("board_id=MT_0000000531");
    tree.card(1).ethernet(400).unplug();
    assert_eq!(tree.faults(), NONE);
    tree.card(2).ethernet(400).unplug();
    assert_eq!(tree.faults(), ["mlx5_1 port-down", "mlx5_2 port-down"]);
    slow.ethernet(100);
    assert_eq!(tree.faults(), NONE);
}

#[test]
fn a_cards_label_tells_what_it_is_built_for() {
    let (tree, cards) = Tree::with_cards(1);
    let label = |name: &str| {
        let bytes = [&[0x82, name.len() as u8, 0], name.as_bytes(), b"\x78"].concat();
        std::fs::write(cards[0].pci.at("vpd").0, bytes).unwrap();
        (findings(&tree), tree.faults().len())
    };
    cards[0].port.set("rate=200 Gb/sec (2X NDR)");
    assert_eq!(label("NDR200 adapter"), (vec![], 0));
    assert_eq!(label("NDR adapter"), (vec!["mlx5_0 link-limited".into()], 0));
    cards[0].pci.set(&pcie("16.0", 4));
    assert_eq!(label("NDR200 adapter").1, 1);
    assert_eq!(label("NDR200 Multi-Host adapter"), (vec!["mlx5_0 pcie-too-narrow".into()], 0));
}

#[test]
fn one_link_down_between_two_snapshots_is_a_restart_and_many_are_a_change() {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].port.set("counters/link_downed=30");
    let (before, file) = (tree.run("show --json").stdout, tree.root().at("both.json").0);
    for (total, exit) in [(31, 0), (242, 1)] {
        cards[0].port.set(&format!("counters/link_downed={total}"));
        std::fs::write(&file, before.clone() + &tree.run("show --json").stdout).unwrap();
        hcatop(&format!("compare {}", file.display())).exits(exit);
    }
}

#[test]
fn a_sensor_that_gives_no_number_is_not_checked() {
    let (tree, cards) = Tree::with_cards(2);
    cards[0].pci.set("hwmon/hwmon0/temp1_input=x");
    cards[1].pci.set("hwmon/hwmon0/temp1_input=50000");
    tree.run("check").exits(0).says("temperature of mlx5_0 (");
}

#[test]
fn compare_finds_the_node_with_a_dead_part() {
    let compared = |tree: &Tree, damage: &dyn Fn()| {
        let snapshot = |host| tree.run(&format!("show --json --host n{host}")).stdout;
        let (healthy, file) = ([1, 2, 3].map(snapshot).concat(), tree.root().at("all.json").0);
        damage();
        std::fs::write(&file, healthy + &snapshot(4)).unwrap();
        hcatop(&format!("compare {}", file.display())).exits(1).says(": n4")
    };
    let (tree, rails) = hgx_b300(2);
    compared(&tree, &|| _ = rails[0].smi.at("ports/2").set(POLLING)).says("planes_up 4");
    compared(&tree, &|| {
        _ = rails[1].uplink.set("current_link_width=8").set("../current_link_width=8")
    })
    .says("narrowest_link");
    let (tree, parents, functions) = pod();
    compared(&tree, &|| functions[0].unplug()).says("mlx5_10:1");
    functions[1].pci.set("current_link_speed=Unknown|current_link_width=0");
    compared(&tree, &|| _ = parents[1].pci.set("current_link_width=8")).says("narrowest_link");
    let tree = Tree::empty();
    let members = tree.bond(&tree.card(0).ethernet(200), "bond0");
    compared(&tree, &|| _ = members[1].set("speed=25000")).says("slowest_member_gbps 200");
    compared(&tree, &|| _ = members[1].set("bonding_slave/mii_status=down")).says("members_up 2");
}
