//! Compares our exit codes with those of the release, in cases where the answer is beyond doubt.

use super::{FROZEN, both, path_in, release};
use crate::support::tree::{POLLING, Tree};

#[track_caller]
fn agree(tree: &Tree, code: i32, cases: &[&str]) {
    for case in cases {
        let [release, ours] = both(&tree.args(case));
        assert_eq!([release.code, ours.code], [code; 2], "{case}: {}{}", ours.stdout, ours.stderr);
    }
}

#[test]
#[ignore = "needs the release"]
fn a_healthy_node_and_one_without_adapters_exit_0() {
    let (tree, _) = Tree::with_cards(2);
    agree(&tree, 0, &["", "list", "show ib0", "get fw_ver", "topo", "topo --env", "metrics"]);
    agree(&tree, 0, &["check", "check --nagios", "check --for 1s", "check --learn", "wait"]);
    agree(&tree, 0, &["link", "report", "stat -- true", "check --scope node,link"]);
    agree(&tree, 0, &["compat ibstat", "compat ibstatus", "compat ibdev2netdev"]);
    agree(&tree, 0, &["record - --for 1s", &format!("man {}", path_in(&tree, "etc"))]);
    agree(&tree, 0, &[&format!("capture --force {}", path_in(&tree, "node.tar.gz"))]);
    agree(&Tree::empty(), 0, &["list", "show --json", "check", "metrics"]);
}

#[test]
#[ignore = "needs the release"]
fn a_negative_answer_exits_1() {
    let (tree, cards) = Tree::with_cards(2);
    let [before, after] = ["before.json", "after.json"].map(|name| path_in(&tree, name));
    std::fs::write(&before, release(&tree.args("show --json")).stdout).unwrap();
    cards[1].port.set("rate=100 Gb/sec (1X NDR)");
    std::fs::write(&after, release(&tree.args("show --json")).stdout).unwrap();
    agree(&tree, 1, &["check", "check --json", "check --nagios", "get serial_number"]);
    agree(&tree, 1, &["wait --rate 400 --timeout 1", &format!("compare {before} {after}")]);
    agree(&tree, 0, &["list", "metrics", "check --ignore link-narrow", "check mlx5_0"]);

    cards.iter().for_each(|card| _ = card.port.set(POLLING));
    agree(&tree, 1, &["check", "wait --timeout 1", "topo --env"]);
    agree(&tree, 1, &[&format!("check --expect {FROZEN}/expect-1.toml")]);
    agree(&tree, 2, &["check --nagios"]);
}

#[test]
#[ignore = "needs the release"]
fn what_cannot_run_exits_2_or_as_the_imitated_tool_does() {
    let (tree, _) = Tree::with_cards(1);
    let taken = path_in(&tree, "etc/hostname");
    agree(&tree, 2, &["--no-such-flag", "list mlx5_9", "get nothing", "check --ignore nothing"]);
    agree(&tree, 2, &["wait --timeout soon", "compare", "fleet", "check --expect /no/such/file"]);
    for command in ["capture", "record", "replay", "check --expect"] {
        agree(&tree, 2, &[&format!("{command} {taken}")]);
    }
    agree(&tree, 3, &["check --nagios mlx5_9", "check --nagios --no-such-flag"]);
    for case in
        ["--root /no/such/place list", "--demo compat ibstat no", "--demo compat ibstatus no"]
    {
        let [release, ours] = both(case);
        assert!(release.code != 0 && ours.code == release.code, "{case}: {ours:?}");
    }
}
