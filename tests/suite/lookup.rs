//! Tests the commands that look values up: `list`, `show` and `get`.

use serde_json::{Value, json};

use crate::support::run::{hcatop, shell};
use crate::support::tree::{CONNECTX_7, Tree};

fn port(tree: &Tree) -> Value {
    tree.run("show --json").exits(0).json()["devices"][0]["ports"][0].clone()
}

/// Builds a dual-port mthca whose second port has no cable.
pub fn mthca() -> Tree {
    let tree = Tree::empty();
    let device = tree.sys().at("class/infiniband/mthca0");
    device
        .set("hca_type=MT25204|board_id=INT0020000001|fw_ver=1.1.0|node_guid=0008:f104:0399:1a2c");
    device.at("ports/1").set("state=4: ACTIVE|phys_state=5: LinkUp|rate=20 Gb/sec (4X DDR)");
    device.at("ports/2").set("state=1: DOWN|phys_state=2: Polling|rate=8.5 Gb/sec (4X)|lid=0x7");
    tree
}

#[test]
fn a_down_port_has_no_rate() {
    let tree = mthca();
    let list = tree.run("list").exits(0).stdout;
    let words = |line: usize| {
        list.lines().nth(line).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        words(1),
        "mthca0:1 - Active 20 Gb/s (4X DDR) InfiniHost III Lx HCA 1.1.0 INT0020000001"
    );
    assert_eq!(words(2), "mthca0:2 - Down, Polling - InfiniHost III Lx HCA 1.1.0 INT0020000001");
    let device = &tree.run("show --json").json()["devices"][0];
    assert_eq!(device["ports"][0]["rate"], json!({"gbps": 20, "width": "4X", "speed": "DDR"}));
    assert_eq!(
        (&device["ports"][1]["rate"], &device["guid_vendor"]),
        (&Value::Null, &json!("Voltaire"))
    );
    assert!(!tree.run("show").stdout.contains("8.5"));
}

#[test]
fn the_snapshot_is_one_line_in_natural_order() {
    let (tree, cards) = Tree::with_cards(11);
    cards[0].port.set("counters/port_rcv_data=1024|gids/1=fe80:0000:0000:0000:0000:0000:0000:0000");
    let output = tree.run("show --json").exits(0);
    let json = output.json();
    assert_eq!(output.stdout.lines().count(), 1);
    assert_eq!((&json["schema"], &json["host"]), (&json!(1), &json!("node07")));
    assert_eq!([2, 10].map(|index| &json["devices"][index]["name"]), ["mlx5_2", "mlx5_10"]);
    let device = &json["devices"][0];
    assert_eq!(
        device["pci"]["model"],
        "Mellanox Technologies MT2910 Family [ConnectX-7] [15b3:1021]"
    );
    assert_eq!(
        [&device["guid_vendor"], &device["board_vendor"]],
        ["Mellanox Technologies", "Mellanox"]
    );
    assert_eq!(device["ports"][0]["rx_bytes"], 4096);
    assert_eq!(device["ports"][0]["gids"].as_array().unwrap().len(), 1);
}

#[test]
fn whatever_is_at_hand_selects() {
    let (tree, _) = Tree::with_cards(3);
    for selector in "mlx5_1 mlx5_1:1 mlx5_1/1 mlx?_[1] ib1 13:00.0 0000:13:00.0 0xB8599F0300D40001 b859:9f03:00d4:0001".split(' ') {
        assert_eq!(tree.run(&format!("get name {selector}")).exits(0).stdout, "mlx5_1\n", "{selector}");
    }
    assert_eq!(tree.run("--exclude mlx5_0 get name --exclude 15:00.0").stdout, "mlx5_1\n");
    assert_eq!(mthca().run("get state mthca0:2").stdout, "DOWN\n");
}

#[test]
fn what_cannot_run_exits_2_and_names_the_cause() {
    let (tree, _) = Tree::with_cards(2);
    tree.run("list mlx5_9")
        .exits(2)
        .says("\"mlx5_9\" matches no")
        .says("mlx5_0:1 (ib0), mlx5_1:1 (ib1)");
    tree.run("show mlx5_0:2").exits(2).says("mlx5_0:1");
    tree.run("get firmware").exits(2).says("fw_ver");
    hcatop("--root /no/such/place list").exits(2).says("/no/such/place").says("no such file");
    hcatop(&format!("list --root {}", tree.sys().0.display()))
        .exits(2)
        .says("the directory that holds sys/");
    hcatop(&format!("list --root {}/etc/hostname", tree.root().0.display()))
        .exits(2)
        .says(".tar.gz");
}

#[test]
fn get_prints_bare_values_and_exits_1_for_an_unknown_one() {
    let (tree, cards) = Tree::with_cards(2);
    cards[0].device.remove("board_id");
    for (field, value) in [
        ("fw_ver", "28.39.1002"),
        ("rate.gbps", "400"),
        ("lid", "3"),
        ("pci.address", "0000:13:00.0"),
        ("numa_node", "0"),
        ("symbol_error", "0"),
        ("netdevs", "ib1"),
    ] {
        assert_eq!(tree.run(&format!("get {field} mlx5_1")).exits(0).stdout, format!("{value}\n"));
    }
    assert_eq!(tree.run("get board_id mlx5_0").exits(1).stdout, "");
    assert_eq!(tree.run("get board_id").exits(1).stdout, "\nMT_0000000838\n");
}

#[test]
fn no_adapters_is_an_empty_list_with_a_reason() {
    let tree = Tree::empty();
    assert_eq!(tree.run("").exits(0).says("no RDMA devices").stdout, "");
    assert_eq!(tree.run("list --json").exits(0).json()["devices"], json!([]));
    tree.function("pci0000:00/0000:00:02.0", CONNECTX_7);
    tree.run("list").exits(0).says("0000:00:02.0").says("ConnectX-7").says("mlx5_ib");
}

#[test]
fn each_driver_s_counters_become_bytes() {
    for (files, bytes) in [
        ("counters/port_rcv_data=10", json!(40)),
        (
            "counters/port_rcv_data=4294967295|counters_ext/port_rcv_data_64=5000000000",
            json!(20_000_000_000u64),
        ),
        ("counters/port_rcv_data=10|../../device/uevent=DRIVER=hfi1", json!(80)),
        ("hw_counters/rx_bytes=10", json!(10)),
        ("hw_counters/rx_bytes_cnt=10", json!(10)),
        ("hw_counters/hw_rx_bytes_cnt=10", json!(10)),
        (
            "counters/port_rcv_data=N/A (no PMA)|hw_counters/ip4InOctets=10|hw_counters/ip6InOctets=5",
            json!(15),
        ),
        ("hw_counters/rcvd_pkts=10", Value::Null),
    ] {
        let (tree, cards) = Tree::with_cards(1);
        cards[0].port.remove("counters").set(files);
        assert_eq!(port(&tree)["rx_bytes"], bytes, "{files}");
    }
}

#[test]
fn full_counters_are_named() {
    let (tree, cards) = Tree::with_cards(1);
    cards[0]
        .port
        .at("counters")
        .set("link_downed=255|port_xmit_discards=65535|port_xmit_wait=4294967295|symbol_error=255");
    assert_eq!(
        port(&tree)["saturated"],
        json!(["link_downed", "port_xmit_discards", "port_xmit_wait"])
    );
}

#[test]
fn a_bond_s_capacity_is_its_netdev_s() {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].port.set("link_layer=Ethernet|rate=100 Gb/sec (2X HDR)|gid_attrs/ndevs/0=bond0");
    cards[0].port.set("gids/3=0000:0000:0000:0000:0000:ffff:0a00:0007|gid_attrs/types/3=RoCE v2");
    tree.sys().at("class/net/bond0").set("speed=200000|operstate=up");
    let port = port(&tree);
    assert_eq!((&port["rate"]["gbps"], &port["capacity_gbps"]), (&json!(100), &json!(200)));
    assert_eq!(
        [&port["netdevs"][0], &port["gids"][1]["ip"], &port["gids"][1]["type"]],
        ["bond0", "10.0.0.7", "RoCE v2"]
    );
    tree.run("list").says("200 Gb/s");
}

#[test]
fn a_pod_with_macvlan_has_the_netdev_and_gid_index_of_its_own_slots() {
    let (tree, cards) = Tree::with_cards(1);
    let slot = |index: u32, gid: &str, kind: &str| {
        let attributes = format!("gid_attrs/types/{index}={kind}|gid_attrs/ndevs/{index}=net1");
        cards[0].port.set(&format!("gids/{index}={gid}|{attributes}"));
    };
    cards[0].port.set("link_layer=Ethernet");
    for index in 0..4 {
        // The kernel fails a read of an empty slot's netdev. A folder imitates that, because
        // reading it fails too.
        cards[0].port.set(&format!("gids/{index}=::|gid_attrs/ndevs/{index}/x="));
    }
    slot(4, "fe80::a4ed:ccff:fe8b:1994", "IB/RoCE v1");
    slot(5, "fe80::a4ed:ccff:fe8b:1994", "RoCE v2");
    slot(10, "::ffff:a98:c", "IB/RoCE v1");
    slot(11, "::ffff:a98:c", "RoCE v2");
    tree.sys().at("class/net/net1").set("speed=200000|operstate=up");
    // While the card's own netdev is visible, only the first slot is read to find a netdev.
    assert_eq!(port(&tree)["netdevs"], json!(["ib0"]));
    tree.sys().remove("class/net/ib0");
    cards[0].pci.remove("net/ib0");
    let port = port(&tree);
    assert_eq!([&port["netdevs"], &port["netdev_state"]], [&json!(["net1"]), &json!("up")]);
    tree.run("list net1").exits(0).says("mlx5_0");
    tree.run("topo --env").says("NCCL_IB_GID_INDEX=11 ");
    tree.run("check").exits(0);
}

#[test]
fn a_host_does_not_search_the_slots_of_functions_that_it_gave_to_pods() {
    let (tree, cards) = Tree::with_cards(1);
    let function = tree.virtual_function(&cards[0], 1, 1);
    function.pci.remove("net/ib1");
    function.port.set("link_layer=Ethernet|gid_attrs/ndevs/200=net1");
    let netdevs = || tree.run("show --json mlx5_1").json()["devices"][0]["netdevs"].take();
    assert_eq!(netdevs(), json!([]));
    cards[0].pci.remove("net/ib0");
    assert_eq!(netdevs(), json!(["net1"]));
}

#[test]
fn links_never_lead_out_of_the_root() {
    let ((tree, cards), outside) = (Tree::with_cards(1), Tree::empty());
    let secret = outside.root().set("secret=leaked").at("secret").0;
    cards[0]
        .device
        .remove("fw_ver|node_desc|hw_rev|hca_type")
        .link("fw_ver", &secret)
        .link("hw_rev", "hw_rev");
    cards[0]
        .device
        .link("node_desc", format!("{}{}", "../".repeat(30), secret.display()))
        .link("hca_type", "/etc/hostname");
    let device = &tree.run("show --json").exits(0).json()["devices"][0];
    assert_eq!([&device["fw_ver"], &device["node_desc"], &device["hw_rev"]], [&Value::Null; 3]);
    assert_eq!(device["hca_type"], "node07");
}

#[test]
fn an_archive_reads_as_its_directory_does() {
    let ((tree, _), folder) = (Tree::with_cards(2), tempfile::tempdir().unwrap());
    let archive = folder.path().join("node.tar.gz");
    shell(&format!("tar czf {} -C {} .", archive.display(), tree.root().0.display()));
    assert_eq!(
        hcatop(&format!("show --root {}", archive.display())).exits(0).stdout,
        tree.run("show").stdout
    );
}

#[test]
fn the_demo_answers_every_command_and_says_that_it_is_one() {
    for (command, code) in [
        ("list", 0),
        ("show", 0),
        ("get fw_ver", 0),
        ("check", 1),
        ("neighbors", 0),
        ("topo", 0),
        ("procs", 0),
        ("metrics", 0),
    ] {
        hcatop(&format!("{command} --demo")).exits(code).says("simulated node");
    }
}

#[test]
fn show_leaves_out_zeros_unless_asked_and_gives_advice_once() {
    let (tree, cards) = Tree::with_cards(3);
    cards[0].port.set("counters/symbol_error=7");
    cards[1..].iter().for_each(|card| _ = card.port.remove("counters"));
    let shown = tree.run("show").says("counters (and 9 at zero)").says("symbol_error  7").stdout;
    assert!(!shown.contains("link_downed"), "{shown}");
    assert_eq!(shown.matches("pass --root").count(), 1, "{shown}");
    tree.run("show --verbose").says("link_downed");
}
