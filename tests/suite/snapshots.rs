//! `compare`.

use std::fs;

use serde_json::{Value, json};

use crate::support::run::{Output, hcatop, items, text};
use crate::support::tree::{Card, POLLING, Tree};

/// A snapshot of a node with two cards, the first with an uncabled second port.
fn snapshot(host: &str, change: impl FnOnce(&Tree, &[Card])) -> String {
    let (tree, cards) = Tree::with_cards(2);
    Tree::port(&cards[0].device.at("ports/2"), "b859:9f03:00d4:7777").set(POLLING);
    change(&tree, &cards);
    tree.run(&format!("show --json --host {host}")).stdout
}

fn sixteen(change: impl Fn(u32, &Tree, &[Card])) -> String {
    (1..=16)
        .map(|node| snapshot(&format!("node{node:02}"), |tree, cards| change(node, tree, cards)))
        .collect()
}

fn compare(input: impl AsRef<[u8]>, flags: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, input).unwrap();
    hcatop(&format!("compare {} {flags}", file.path().display()))
}

pub fn outliers(json: &Value) -> Vec<String> {
    items(&json["outliers"])
        .map(|it| [&it["host"], &it["device"], &it["field"]].map(text).join(" "))
        .collect()
}

#[test]
fn placeholder_rates_guids_and_lids_are_no_difference() {
    let nodes = sixteen(|node, _, cards| {
        cards[1].device.set(&format!("node_guid=b859:9f03:0001:{node:04}|ports/1/lid={node}"));
        if node == 9 {
            cards[0].device.set("ports/2/rate=8.5 Gb/sec (4X)|ports/2/phys_state=3: Disabled");
        }
    });
    compare(nodes, "")
        .exits(0)
        .says("node[01-16]: 2 adapters, ConnectX-7")
        .says("no difference on 16 nodes");
}

#[test]
fn exactly_the_old_firmware_and_the_narrow_link_are_named() {
    let nodes = sixteen(|node, _, cards| match node {
        7 => _ = cards[0].device.set("fw_ver=28.36.1010"),
        12 => _ = cards[1].port.set("rate=100 Gb/sec (1X NDR)"),
        _ => {}
    });
    compare(&nodes, "").exits(1).says("fw_ver 28.39.1002: node[01-06,08-16]; 28.36.1010: node07");
    let json = compare(&nodes, "--json").exits(1).json();
    assert_eq!(outliers(&json), ["node07 mlx5_0 fw_ver", "node12 mlx5_1 rate"]);
    assert_eq!(
        [&json["outliers"][1]["value"]["width"], &json["outliers"][1]["majority"]["width"]],
        ["1X", "4X"]
    );
}

#[test]
fn other_kinds_of_node_are_no_outliers_and_broken_copies_are() {
    let nodes = sixteen(|node, tree, cards| match node {
        1..=3 => {
            tree.sys().remove("class/infiniband/mlx5_1");
            cards[0].device.set("board_id=MT_0000000223|fw_ver=20.31.1014");
        }
        4 => _ = tree.sys().remove("class/infiniband/mlx5_1"),
        5 => _ = cards[1].port.set("counters/symbol_error=90|sm_lid=0x9"),
        6 => _ = cards[1].pci.set("current_link_width=8"),
        7 => _ = cards[1].port.set(POLLING),
        _ => {}
    });
    let expected = [
        "node04 null devices",
        "node06 mlx5_1 pci.link",
        "node05 mlx5_1 counters.symbol_error",
        "node05 mlx5_1 sm_lid",
        "node07 mlx5_1 state",
    ];
    assert_eq!(outliers(&compare(nodes, "--json").json()), expected);
}

#[test]
fn prefixes_and_banners_make_no_difference() {
    let [a, b, c] = ["a1", "a2", "a3"].map(|host| snapshot(host, |_, _| {}));
    let indented =
        format!("\u{feff}{:#}\n", serde_json::from_str::<Value>(&c).unwrap()).replace('\n', "\r\n");
    let banner = "Warning: authorised use only\na1: Last login: today\n{ motd }\n";
    let failures = "a4: ssh: connect to host a4 port 22: No route to host\nclush: a5: exited with exit code 127\n\
        pdsh@head: a6: ssh exited with exit code 255\nsrun: error: a7: task 6: Exited with exit code 2\n";
    let garbage = format!("a8: {}\na9: {}\n", &a[..200], "x".repeat(5 << 20));
    let json = compare(format!("{indented}{banner}a1: {a} 1: {b}{failures}{garbage}"), "--json")
        .exits(1)
        .json();
    assert_eq!([&json["hosts"], &json["outliers"]], [&json!(["a1", "a2", "a3"]), &json!([])]);
    assert_eq!(json["unreachable"], json!(["a4", "a5", "a6", "a7", "a8", "a9"]));
    compare(banner, "").exits(2).says("holds no snapshot");
    compare(a.replace("\"schema\":1", "\"schema\":2"), "").exits(2).says("needs a newer hcatop");
}

#[test]
fn two_snapshots_of_one_node_give_a_before_and_after() {
    let before = snapshot("n1", |_, cards| _ = cards[0].port.set("counters/symbol_error=5"));
    let after = snapshot("n1", |_, cards| {
        _ = cards[0].device.set("fw_ver=28.36.1010|ports/1/counters/symbol_error=9")
    });
    compare(after + &before, "")
        .exits(1)
        .says("fw_ver 28.39.1002 -> 28.36.1010")
        .says("symbol_error 5 -> 9");
}

#[test]
fn remote_text_stays_text_on_screen_and_in_the_inventory() {
    let hostile = snapshot("n2", |_, _| {}).replacen("28.39.1002", r"=cmd()\u001b[2J", 1);
    let nodes = snapshot("n1", |_, _| {}) + &hostile;
    assert!(!compare(&nodes, "").says(r"=cmd()\x1b[2J").stdout.contains('\x1b'));
    let inventory = compare(&nodes, "--inventory").exits(0).stdout;
    let row =
        r"n2,,ConnectX-7,,,MT_0000000838,'=cmd()\x1b[2J,b859:9f03:00d4:0000,mlx5_0,0000:11:00.0";
    assert_eq!((inventory.lines().count(), inventory.lines().nth(3)), (5, Some(row)));
}
