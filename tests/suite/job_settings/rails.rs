//! Partitions, IPoIB and the GID index, compared between rails and over time.

use serde_json::json;

use super::{NONE, roce_node, set_address, severities};
use crate::support::machines::hgx_b300;
use crate::support::run::{Running, command, text};
use crate::support::tree::{Card, POLLING, Tree};

fn in_partition(cards: u32) -> (Tree, Vec<Card>) {
    let (tree, cards) = Tree::with_cards(cards);
    for card in &cards {
        card.port.set("pkeys/0=0x8012|pkeys/1=0x7fff|pkeys/2=0x0000");
        card.netdev.set("mtu=2044|mode=datagram");
    }
    (tree, cards)
}

#[test]
fn a_rail_outside_the_partition_is_a_fault_of_the_node_and_is_not_offered() {
    let (tree, cards) = in_partition(8);
    assert_eq!(tree.faults(), NONE);
    for (keys, words) in [
        (
            "pkeys/0=0x7fff|pkeys/1=0x0000",
            "not in the partition of P_Key 0x8012, which the other 7",
        ),
        ("pkeys/0=0x0012|pkeys/1=0x7fff", "only a limited member"),
        ("pkeys/0=0x7fff|pkeys/1=0x8012", "Programs use the first P_Key"),
    ] {
        cards[5].port.set(keys);
        assert_eq!(tree.run("check --json").scoped_faults(), ["mlx5_5 rail-differs node"]);
        tree.run("check").says(words).says("0xb8599f0300d40005");
        let env = tree.run("topo --env").exits(0);
        assert!(env.stdout.contains("mlx5_4:1,mlx5_6:1"), "{env:?}");
        assert!(env.stderr.contains("left out mlx5_5:1: It "), "{env:?}");
    }
}

#[test]
fn ports_that_have_a_reason_for_other_partitions_pass() {
    let (tree, cards) = in_partition(8);
    // The manager's own port is a full member of the default partition.
    cards[0].port.set("pkeys/1=0xffff");
    cards[1].port.set("pkeys/2=0x8099");
    cards[2].port.set("pkeys/0=0xffff|pkeys/1=0x0000|sm_lid=0x9");
    cards[3].port.set("pkeys/0=0x8050");
    assert_eq!(tree.faults(), NONE);
    assert!(tree.run("topo --env").stderr.is_empty());
    let (pair, cards) = in_partition(2);
    cards[1].port.set("pkeys/0=0x7fff|pkeys/1=0x0000");
    assert_eq!(severities(&pair.run("check --json").exits(0), "rail-differs"), ["info"]);
}

#[test]
fn a_rail_of_a_gpu_in_the_wrong_partition_fails() {
    let (tree, rails) = hgx_b300(4);
    rails.iter().for_each(|rail| _ = rail.card.port.set("pkeys/0=0x8012"));
    rails[2].card.port.set("pkeys/0=0x8013");
    assert_eq!(tree.faults(), ["mlx5_2 rail-differs"]);
}

#[test]
fn one_ipoib_netdev_in_connected_mode_is_one_warning_unless_it_is_unused() {
    let (tree, cards) = in_partition(4);
    cards[1].netdev.set("mtu=65520|mode=connected");
    assert_eq!(tree.faults(), ["mlx5_1 rail-differs"]);
    tree.run("check").says("connected mode, with MTU 65520").says("ib1 type ipoib mode datagram");
    tree.run("show mlx5_1").says("MTU 65520 (connected mode)");
    assert_eq!(tree.run("get ipoib_mtu mlx5_1").stdout, "65520\n");
    // A netdev that was never set up has the driver's first MTU.
    cards[1].netdev.set("mtu=4092|mode=datagram|operstate=down|flags=0x1002");
    assert_eq!(severities(&tree.run("check --json"), "rail-differs"), NONE);
}

#[test]
fn an_address_that_moves_to_another_gid_index_is_an_event_and_a_finding() {
    let node = roce_node(4);
    assert_eq!(node.tree.faults(), NONE);
    let state = format!("--state {}", node.tree.root().at("state").0.display());
    node.tree.run(&format!("check {state}")).exits(0);
    let log = node.tree.root().at("log").0;
    let mut watch = command(&node.tree.args("watch --json mlx5_2"));
    watch.env("HCATOP_LOG", &log);
    let watch = Running::start(watch);
    crate::support::eventually(|| {
        let text = std::fs::read_to_string(&log).unwrap_or_default();
        text.contains("read partitions and the GID index").then_some(()).ok_or(text)
    });
    let moved = node.cards[2].port.get("gids/3");
    node.cards[2].port.set(&format!("gid_attrs/types/6=RoCE v2|gids/6={moved}"));
    node.cards[2].port.set("gids/3=0000:0000:0000:0000:0000:0000:0000:0000");
    watch.events_until("mlx5_2 setting 6");
    let check = node.tree.run(&format!("check {state}")).exits(1);
    check.says("its address at GID index 6; the other 3 rails have index 3");
    node.tree.run(&format!("history {state}")).says("mlx5_2:1   GID index 3 -> 6");
    (0..).zip(&node.cards).for_each(|(rail, card)| set_address(card, [10, rail, 0, 7], 5));
    assert_eq!(node.tree.faults(), NONE);
}

#[test]
fn a_learned_file_holds_all_rails_to_their_settings() {
    let learn = |tree: &Tree| {
        let file = tree.root().at("good.toml").0;
        std::fs::write(&file, tree.run("check --learn").exits(0).stdout).unwrap();
        format!("check --expect {}", file.display())
    };
    let (tree, cards) = in_partition(2);
    let check = learn(&tree);
    cards[0].port.set("pkeys/2=0x8099");
    tree.run(&check).exits(0);
    cards.iter().for_each(|card| _ = card.port.set("pkeys/0=0x0012"));
    tree.run(&check).exits(1).says("expected the P_Keys 0x8012, 0x7fff");
    cards.iter().for_each(|card| _ = card.port.set("pkeys/0=0x8012"));
    cards[1].netdev.set("mtu=65520|mode=connected");
    tree.run(&check).exits(1).says("expected IPoIB in datagram mode").says("FAILED: 1 warning");

    let node = roce_node(2);
    let check = learn(&node.tree);
    (0..).zip(&node.cards).for_each(|(rail, card)| set_address(card, [10, rail, 0, 7], 5));
    node.tree.run(&check).exits(1).says("expected its address at GID index 3");
}

#[test]
fn partitions_can_be_typed_in_any_usual_way() {
    let (tree, _) = in_partition(1);
    let check = |keys: &str| {
        let text = format!("[[adapters]]\n[[adapters.ports]]\nnumber = 1\npartitions = {keys}");
        let file = tree.root().at("good.toml").0;
        std::fs::write(&file, text).unwrap();
        tree.run(&format!("check --expect {}", file.display()))
    };
    check(r#"["7FFF", 0x8012, " 0X8012"]"#).exits(0);
    check(r#"["0xffff"]"#).exits(1);
    check(r#"["default"]"#).exits(2).says("a list of P_Keys");
}

#[test]
fn the_history_has_each_change_of_the_kernel_the_driver_and_the_firmware_once() {
    let (tree, cards) = in_partition(2);
    let run = |command: &str| {
        tree.run(&format!("{command} --state {}", tree.root().at("state").0.display()))
    };
    let versions = |kernel: &str, driver: &str| {
        tree.root().set(&format!(
            "proc/sys/kernel/osrelease={kernel}|sys/module/mlx5_core/version={driver}"
        ));
        run("check");
    };
    versions("6.8.0-45", "24.07-0.6.1");
    cards[0].device.set("fw_ver=28.43.2026");
    versions("6.8.0-51", "24.10-1.1.4");
    versions("6.8.0-51", "24.10-1.1.4");
    let events = run("history --json").lines();
    let changes = events.iter().filter(|event| event["event"] == "setting");
    assert_eq!(
        Vec::from_iter(
            changes.map(|event| ["setting", "from", "to"].map(|key| text(&event[key])).join(" "))
        ),
        [
            "kernel 6.8.0-45 6.8.0-51",
            "driver_version 24.07-0.6.1 24.10-1.1.4",
            "fw_ver 28.39.1002 28.43.2026"
        ]
    );
    assert_eq!(tree.run("show --json").json()["kernel"], json!("6.8.0-51"));
}

#[test]
fn a_dead_rail_that_is_left_out_is_told_on_standard_error() {
    let (tree, cards) = Tree::with_cards(4);
    cards[3].port.set(POLLING);
    let env = tree.run("topo --env").exits(0);
    assert!(env.stderr.contains("left out mlx5_3:1: Waiting for a cable"), "{env:?}");
}

#[test]
fn a_watch_without_traffic_says_so() {
    let (tree, cards) = Tree::with_cards(2);
    tree.run("check --for 200ms").exits(0).says("no traffic flowed");
    assert!(!tree.run("check --verbose").stdout.contains("no traffic flowed"));
    let busy = crate::support::changing::Watched::start(&tree, "--for 2s").during(|now| {
        cards[0].port.set(&format!("counters/port_xmit_data={}", (now * 1e9) as u64));
    });
    let gaps = busy.json()["not_checked"].to_string();
    assert!(gaps.contains("errors under load of mlx5_1:1"), "{gaps}");
}
