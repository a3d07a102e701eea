//! Tests `compare`, which finds the differences between snapshots.

use std::fs;

use serde_json::{Value, json};

use crate::fleets::run;
use crate::support::BINARY;
use crate::support::cluster::Cluster;
use crate::support::run::{Output, hcatop, items, text};
use crate::support::tree::{Card, POLLING, Tree};

/// Returns a snapshot of a node with two cards. The first card has a second port without a cable.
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
        .map(|outlier| {
            [&outlier["host"], &outlier["device"], &outlier["field"]].map(text).join(" ")
        })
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

fn labelled(label: &str, text: &str) -> String {
    text.lines().map(|line| format!("{label}: {line}\n")).collect()
}

fn indented(snapshot: &str) -> String {
    format!("{:#}\n", serde_json::from_str::<Value>(snapshot).unwrap())
}

#[test]
fn a_node_that_printed_only_an_error_is_unreachable_whatever_the_words() {
    let [a, b] = ["n1", "n2"].map(|host| snapshot(host, |_, _| {}));
    let banner = "Welcome!\n{ motd }\nerror: quota not found\n\nhttps://wiki.example/{a}\n";
    let good = |[first, second]: [&str; 2]| {
        let own = "Warning: authorised use only\nContact: root\nsrun: job 7 queued and waiting\n";
        let unfinished_banner = labelled(first, &format!("{banner}Loading...{a}"));
        format!("{own}{unfinished_banner}{}", labelled(second, &(indented(&b) + banner)))
    };
    for labels in [["n1", "n2"], [" 9", "10"]] {
        compare(good(labels), "").exits(0).says("no difference on 2 nodes");
    }
    for words in ["sudo: a password is required", "Killed", "hcatop: cannot use HCATOP_PLAN", ""] {
        for (labels, lost) in [(["n1", "n2"], "n3"), (["n1", "n2"], "login"), (["0", "1"], "2")] {
            let json =
                compare(format!("{lost}: {words}\n{}", good(labels)), "--json").exits(1).json();
            assert_eq!(json["unreachable"], json!([lost]), "{words}");
        }
    }
    for (failure, told) in [
        ("n3: Illegal instruction", "n3: Illegal instruction"),
        ("ssh: connect to host n3 port 22: No route to host", "n3: connect to host"),
        ("clush: n[3-4] (2): command timeout", "n[3-4]: command timeout"),
        ("2: Bus error\nsrun: error: n3: task 2: Bus error (core dumped)", "n3: Bus error\n"),
        ("srun: error: Node failure on n3", "n3: error: Node failure"),
    ] {
        compare(format!("{a}{failure}\n{b}"), "").exits(1).says(&format!("unreachable {told}"));
    }
}

#[test]
fn a_snapshot_cut_off_anywhere_never_passes() {
    let [a, b, c] = ["n1", "n2", "n3"].map(|host| snapshot(host, |_, _| {}));
    for whole in [c.clone(), indented(&c)] {
        let end = whole.len() - 1;
        for length in [1, 2, 5, 12, end / 2, end - 2, end - 1] {
            let (head, tail) = whole.split_at(length);
            for input in [
                format!("{a}{b}{head}"),
                format!("{a}{head}\n{}", indented(&b)),
                format!("{a}{head}{b}"),
            ] {
                compare(input, "").exits(2).says("save it again");
            }
            let before_and_after = labelled("n1", &a) + &labelled("n3", &c) + &labelled("n3", head);
            assert_eq!(
                compare(before_and_after, "--json").exits(1).json()["unreachable"],
                json!(["n3"])
            );
            if length < end - 2 {
                compare(format!("{a}{b}{tail}"), "").exits(2);
            }
        }
    }
    let folder = Tree::empty();
    folder.root().set(&format!("a={a}clush: n2: exited with exit code 1|empty="));
    hcatop(&format!("compare {0}/a {0}/empty", folder.root().0.display()))
        .exits(2)
        .says("empty holds no snapshot");
}

/// Returns the snapshots of `count` nodes, numbered from `first`. Each node has cards in `slots`.
fn nodes_with(first: u32, count: u32, slots: &[u32], board: &str) -> String {
    let tree = Tree::empty();
    slots.iter().for_each(|&slot| _ = tree.card(slot).device.set(&format!("board_id={board}")));
    let mut one = tree.run("show --json").stdout;
    // The kernel numbers the cards that it finds from zero.
    for (number, slot) in slots.iter().enumerate() {
        one = one.replace(&format!("mlx5_{slot}"), &format!("mlx5_{number}"));
    }
    (first..first + count).map(|node| one.replace("node07", &format!("n{node}"))).collect()
}

#[test]
fn two_of_twelve_nodes_that_lost_cards_are_no_kind_of_their_own() {
    let (two, four) = (&[0, 1][..], &[0, 1, 2, 3][..]);
    for (usual, first, second) in [
        (two, &[0][..], &[0][..]),
        (two, &[0], &[1]),
        (two, &[], &[]),
        (four, &[0, 1], &[0, 1]),
        (four, &[0, 3], &[1, 2]),
        (four, &[0], &[0]),
        (four, &[1], &[3]),
        (four, &[2], &[0, 1, 3]),
        (&[0, 1, 2, 3, 4, 5, 6, 7], &[5], &[5]),
    ] {
        let nodes = [(1, 10, usual), (11, 1, first), (12, 1, second)];
        let nodes =
            nodes.map(|(first, count, slots)| nodes_with(first, count, slots, "MT_1")).concat();
        assert_eq!(
            outliers(&compare(nodes, "--json").exits(1).json()),
            ["n11 null devices", "n12 null devices"]
        );
    }
    for (count, slots, board) in [
        (2, two, "MT_2"),
        (2, &[6, 7], "MT_1"),
        (2, &[0], "MT_2"),
        (2, &[6], "MT_1"),
        (4, two, "MT_1"),
    ] {
        let nodes = nodes_with(1, 12 - count, four, "MT_1") + &nodes_with(20, count, slots, board);
        compare(nodes, "").exits(0).says("no difference on 12 nodes");
    }
}

#[test]
fn a_port_whose_state_is_unknown_is_named() {
    let good = snapshot("n1", |_, _| {}) + &snapshot("n2", |_, _| {});
    assert_eq!(compare(&good, "--json").exits(0).json()["not_checked"], json!([]));
    let unread = snapshot("n3", |_, cards| _ = cards[1].port.set("state=?|phys_state=?"));
    compare(good + &unread, "").exits(0).says("not checked n3: port state of mlx5_1:1");
}

#[test]
fn cards_that_are_still_on_the_bus_are_lost_on_however_many_nodes() {
    let nodes = sixteen(|node, tree, cards| {
        if node > 9 {
            tree.sys().remove("class/infiniband/mlx5_1");
            cards[1].pci.remove("infiniband");
        }
    });
    compare(nodes, "").exits(1).says("no mlx5_1 on node[10-16]");
}

#[test]
fn a_total_far_above_the_other_nodes_is_an_outlier() {
    let with = |counter: &str, totals: &[u32]| -> String {
        let node = |(node, total)| {
            snapshot(&format!("n{node}"), |_, cards| {
                _ = cards[1].port.set(&format!("{counter}={total}"))
            })
        };
        (1..).zip(totals).map(node).collect()
    };
    let downs = "counters/link_downed";
    compare(with(downs, &[1, 212, 2, 1]), "")
        .exits(1)
        .says("link_downed about 1: n[1,3-4]; 212: n2");
    let json = compare(with("counters/symbol_error", &[4, 9, 5000]), "--json").exits(1).json();
    assert_eq!(outliers(&json), ["n3 mlx5_1 counters.symbol_error"]);
    assert_eq!([&json["outliers"][0]["value"], &json["outliers"][0]["majority"]], [5000, 9]);
    compare(with("hw_counters/rx_icrc_encapsulated", &[0, 900]), "").exits(1).says("900: n2");
    for totals in [[1, 2, 3], [0, 0, 3], [212, 212, 212], [212, 190, 1]] {
        compare(with(downs, &totals), "").exits(0);
    }
    compare(with("counters/port_xmit_wait", &[0, 0, 90000]), "").exits(0);
    compare(with(downs, &[1, 2]).replace("\"n2\"", "\"n1\""), "").exits(0);
}

#[test]
#[ignore = "needs ClusterShell and pdsh"]
fn the_documented_pipeline_reports_a_failed_node_through_the_real_shells() {
    let cluster = Cluster::new(4, 1);
    cluster.nodes[0].0.root().set("etc/instead=echo 'Last login: today'; echo Welcome >&2");
    let help = hcatop("compare --help").stdout;
    let pipeline = help.lines().find_map(|line| line.split_once("' hcatop ")).unwrap().1;
    let pipeline = pipeline.replace("hcatop", BINARY);
    let shells = ["pdsh -R exec", "clush --nostdin --worker=exec"]
        .map(|shell| format!("{shell} -w 'n[1-4]' sh {}/remote %h {pipeline}", cluster.path()));
    shells.iter().for_each(|shell| _ = run(shell).exits(0).says("no difference on 4 nodes"));
    cluster.nodes[2].0.root().set("etc/instead=echo 'sudo: no tty' >&2; exit 0");
    cluster.nodes[3].0.root().set("etc/instead=exit 255");
    for shell in shells {
        run(&shell).exits(1).says("unreachable n3: sudo: no tty").says("unreachable n4: ");
    }
}

#[test]
fn a_snapshot_that_was_saved_in_another_way_is_never_passed_over() {
    let (tree, cards) = Tree::with_cards(1);
    let first = tree.run("show --json --host n1").stdout;
    cards[0].device.set("fw_ver=28.36.1010");
    let second = tree.run("show --json --host n2").stdout;
    let utf16: Vec<_> =
        "\u{feff}".encode_utf16().chain(second.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let file = tree.root().at("joined").0;
    for (saved, code) in [(utf16, 1), (second.replace('"', "”").into(), 2)] {
        std::fs::write(&file, [first.as_bytes(), &saved].concat()).unwrap();
        crate::support::run::hcatop(&format!("compare {}", file.display())).exits(code);
    }
}
