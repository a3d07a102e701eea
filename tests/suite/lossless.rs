//! Tests that lossless settings are shown, and that they are compared with those of the other
//! rails, of other nodes and of an expectation file.

use serde_json::json;

use crate::support::roce::{Node, ROUTED};
use crate::support::run::{hcatop, items, shell};
use crate::support::tree::{CONNECTX_7, GPU, pcie};

const NONE: [&str; 0] = [];

fn differing(node: &Node, flags: &str) -> Vec<String> {
    let json = node.tree.run(&format!("check --json {flags}")).json();
    let found = items(&json["findings"]).filter(|finding| finding["severity"] != "info");
    let describe = |finding: &serde_json::Value| {
        format!("{} {}", finding["device"], finding["evidence"]["setting"])
    };
    found.map(|finding| describe(finding).replace('"', "")).collect()
}

fn set_up_for_storage(node: &Node, index: usize) {
    node.cards[index].netdev.set("mtu=1500");
    node.set_qos(&format!("ib{index}"), 0, &[]);
}

#[test]
fn show_gives_each_setting() {
    let node = Node::with_rails(1);
    let card = &node.cards[0];
    node.set_qos("ib0", 1 << 3, &[(24, 3), (25, 3), (26, 3), (40, 3), (48, 6)]);
    card.device.set("tc/1/traffic_class=Global tclass=106");
    for (role, priority) in itertools::iproduct!(["np", "rp"], 0..8) {
        card.netdev.set(&format!("ecn/roce_{role}/enable/{priority}={}", u8::from(priority == 3)));
    }
    let text = node.tree.run("show").stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for fact in [
        "MTU 4200 (RoCE packets of up to 4096)",
        "PFC on priority 3",
        "Trust DSCP",
        "DSCP map 24-26,40 to 3; 48 to 6",
        "ECN on priority 3",
        "Traffic class 106 for all traffic (DSCP 26, priority 3)",
    ] {
        assert!(text.contains(fact), "no {fact} in {text}");
    }
    card.netdev.set("qos/trust=pcp");
    assert_eq!(node.tree.run("get trust").stdout, "pcp\n");
    node.replies().remove("dcb");
    let own = &node.tree.run("show --json").json()["devices"][0]["ports"][0]["lossless"];
    assert_eq!([&own["pfc"], &own["mtu"]], [&json!(null), &json!(4200)]);
}

#[test]
fn an_address_that_is_not_routable_stays_so_when_it_is_redacted() {
    // The addresses are 10.0.7.9, 169.254.7.9 (link-local by RFC 3927) and 0.0.0.0.
    for (address, faults) in [("0a00:0709", 0), ("a9fe:0709", 1), ("0000:0000", 1)] {
        let node = Node::with_rails(3);
        node.cards[0].port.set(&format!("gids/3=0000:0000:0000:0000:0000:ffff:{address}"));
        let file = node.tree.root().at("node.tar.gz").0.display().to_string();
        node.tree.run(&format!("capture --redact {file}")).exits(0);
        let redacted = hcatop(&format!("--root {file} check --json")).faults();
        assert_eq!((redacted.len(), redacted), (faults, node.tree.faults()), "{address}");
        assert!(!shell(&format!("zcat {file} | tr -cd '[:print:]'")).contains(":0709"));
    }
}

#[test]
fn the_rail_that_differs_is_named_for_each_setting() {
    let node = Node::with_rails(5);
    assert_eq!(differing(&node, ""), NONE);
    node.cards[0].netdev.set("mtu=1500");
    node.set_qos("ib1", 1 << 4, &[(26, 3)]);
    node.set_qos("ib2", 1 << 3, &[]);
    // A host gives itself such a link-local address when DHCP fails.
    node.cards[3].port.set("gids/3=0000:0000:0000:0000:0000:ffff:a9fe:0107");
    node.cards[4].port.remove("gids/3").set("gids/200=fd00:0000:0000:0000:0000:0000:0000:0001");
    assert_eq!(
        differing(&node, ""),
        ["mlx5_0 mtu", "mlx5_1 pfc", "mlx5_2 trust", "mlx5_3 routable_gid"]
    );
    (node.tree.run("check").says("It has MTU 1500; the other 4 rails have MTU 4200."))
        .says("`ip link set ib0 mtu 4200`");
}

#[test]
fn rails_that_agree_pass_however_they_are_set_and_the_unknown_is_said() {
    let node = Node::with_rails(3);
    (0..3).for_each(|index| set_up_for_storage(&node, index));
    for card in &node.cards {
        card.port.remove("gids/3");
    }
    assert_eq!(differing(&node, ""), NONE);
    node.replies().remove("dcb/ib1");
    node.tree
        .run("check --verbose")
        .exits(0)
        .says("PFC of mlx5_1:1, trust of mlx5_1:1, pause and discards (it was not captured");
    // A port that is down has no address, and has a finding of its own.
    for card in &node.cards {
        card.port.set(ROUTED);
    }
    node.cards[2].port.remove("gids/3");
    node.cards[2].unplug();
    assert_eq!(node.tree.faults(), ["mlx5_2 port-down"]);
}

#[test]
fn a_storage_port_may_differ_wherever_it_sits() {
    let mut node = Node::with_rails(3);
    let at_the_processor =
        node.tree.behind("0000:e0:01.0/0000:e1:00.0", CONNECTX_7, &pcie("32.0", 16));
    for pci in [at_the_processor, node.on_switch(0, 2, CONNECTX_7)] {
        let index = node.add(pci);
        set_up_for_storage(&node, index);
    }
    assert_eq!(differing(&node, ""), NONE);
    assert_eq!(differing(&node, "mlx5_1 mlx5_3"), NONE);
    // A GPU that has no rail does not turn a storage port into a rail.
    node.on_switch(9, 0, GPU);
    assert_eq!(differing(&node, ""), NONE);
    node.cards[1].netdev.set("mtu=9000");
    assert_eq!(differing(&node, ""), ["mlx5_1 mtu"]);
}

#[test]
fn two_rails_for_each_gpu_are_all_rails() {
    let mut node = Node::with_rails(2);
    for switch in 0..2 {
        node.add(node.on_switch(switch, 2, CONNECTX_7));
    }
    node.cards[3].netdev.set("mtu=1500");
    assert_eq!(differing(&node, ""), ["mlx5_3 mtu"]);
}

#[test]
fn the_members_of_a_bond_must_agree() {
    let node = Node::with_rails(1);
    node.tree.bond(&node.cards[0], "bond0")[1].set("mtu=4200");
    node.set_qos("ib0b", 1 << 3, &[(26, 3)]);
    assert_eq!(differing(&node, ""), NONE);
    assert_eq!(node.tree.run("get pfc").stdout, "3\n");
    node.set_qos("ib0b", 0, &[(26, 3)]);
    node.tree
        .run("check")
        .exits(1)
        .says("ib0b: It has no PFC; the other member has PFC on priority 3.");
}

#[test]
fn a_learned_file_keeps_the_settings() {
    let (good, other) = (Node::with_rails(2), Node::with_rails(2));
    let learned = good.tree.run("check --learn").exits(0).stdout;
    assert!(learned.contains("mtu = 4200\npfc = [3]\ntrust = \"dscp\"\nroutable_gid = true\n"));
    let file = good.tree.root().at("good.toml").0;
    std::fs::write(&file, &learned).unwrap();
    let expect = format!("--expect {}", file.display());
    let faults = || other.tree.run(&format!("check --json {expect}")).faults();
    assert_eq!(faults(), NONE);
    other.replies().remove("dcb");
    other.tree.run(&format!("check {expect}")).exits(2).says("cannot verify PFC");
    // The rails now agree with each other, but not with the file.
    ["ib0", "ib1"].iter().for_each(|netdev| other.set_qos(netdev, 0, &[(26, 3)]));
    assert_eq!(differing(&other, &expect), ["mlx5_0 pfc", "mlx5_1 pfc"]);
    assert_eq!(faults(), ["mlx5_0 setting-unexpected", "mlx5_1 setting-unexpected"]);
    for (wrong, complaint) in [("pfc = [8]", "from 0 to 7"), ("pfc = 3", "pfc")] {
        std::fs::write(&file, learned.replace("pfc = [3]", wrong)).unwrap();
        other.tree.run(&format!("check {expect}")).exits(2).says(complaint);
    }
}

#[test]
fn compare_finds_the_node_whose_rails_all_differ() {
    let folder = tempfile::tempdir().unwrap();
    let compare = |odd: Option<usize>| {
        let files = (0..3).map(|number| {
            let (node, file) = (Node::with_rails(2), folder.path().join(format!("n{number}.json")));
            (0..2).filter(|_| odd == Some(number)).for_each(|rail| set_up_for_storage(&node, rail));
            std::fs::write(&file, node.tree.run(&format!("--host n{number} show --json")).stdout)
                .unwrap();
            file.display().to_string()
        });
        hcatop(&format!("compare {}", files.collect::<Vec<_>>().join(" ")))
    };
    compare(None).exits(0);
    compare(Some(1)).exits(1).says("n1").says("mtu").says("1500").says("pfc").says("trust");
}

#[test]
fn a_rail_is_told_from_the_storage_port_beside_it_by_its_other_settings() {
    let mut node = Node::with_rails(4);
    for switch in [0, 2] {
        let index = node.add(node.on_switch(switch, 2, CONNECTX_7));
        set_up_for_storage(&node, index);
    }
    node.cards[0].netdev.set("mtu=9000");
    assert_eq!(differing(&node, ""), ["mlx5_0 mtu"]);
    set_up_for_storage(&node, 0);
    assert_eq!(differing(&node, ""), ["mlx5_0 mtu", "mlx5_0 pfc", "mlx5_0 trust"]);
    node.tree.run("check mlx5_0").exits(1).says("the other 3 rails have MTU 4200");
    node.tree.run("check --exclude mlx5_[1-5]").exits(0);
}

#[test]
fn a_second_network_beside_every_gpu_may_differ_from_the_first() {
    let mut node = Node::with_rails(2);
    for switch in 0..2 {
        let index = node.add(node.on_switch(switch, 2, CONNECTX_7));
        set_up_for_storage(&node, index);
    }
    assert_eq!(differing(&node, ""), NONE);
    // On a node with InfiniBand rails, no Ethernet port is a rail.
    for card in &node.cards[..2] {
        card.port.set("link_layer=InfiniBand|lid=0x2|sm_lid=0x1");
    }
    node.cards[2].netdev.set("mtu=9000");
    assert_eq!(differing(&node, ""), NONE);
}

#[test]
fn the_mtu_is_that_of_the_vlan_that_has_the_address() {
    let node = Node::with_rails(2);
    for (index, card) in node.cards.iter().enumerate() {
        card.port.set(&format!("gid_attrs/ndevs/3=ib{index}.100"));
        node.tree.sys().set(&format!("class/net/ib{index}.100/mtu=4200"));
    }
    assert_eq!(differing(&node, ""), NONE);
    node.tree.sys().set("class/net/ib1.100/mtu=1500");
    node.tree.run("check").exits(1).says("`ip link set ib1.100 mtu 4200`");
}
