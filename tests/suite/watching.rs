//! Tests the commands that follow changes: `watch` and `wait`.

use std::fs;

use crate::support::BINARY;
use crate::support::run::{Running, command, shell};
use crate::support::terminal::Terminal;
use crate::support::tree::{ACTIVE, POLLING, Tree};

#[test]
fn watch_starts_with_the_state_and_tells_each_change() {
    let (tree, cards) = Tree::with_cards(2);
    let watch = Running::start(command(&tree.args("watch --json")));
    let first = watch.events_until("mlx5_1 phys_state LinkUp");
    assert_eq!(
        first[..3],
        ["mlx5_0 state ACTIVE", "mlx5_0 phys_state LinkUp", "mlx5_1 state ACTIVE"]
    );
    for (files, event) in [
        ("lid=0x2f", "lid 47"),
        ("sm_lid=0x6", "sm_lid 6"),
        ("rate=100 Gb/sec (1X NDR)", "rate 100"),
        ("counters/link_downed=2", "flap 2"),
        ("counters/link_downed=0", "counter_reset null"),
        ("../../device/net/ib1/operstate=down", "carrier down"),
        ("state=2: INIT", "state INIT"),
    ] {
        cards[1].port.set(files);
        let event = format!("mlx5_1 {event}");
        assert_eq!(watch.events_until(&event), [event]);
    }
}

#[test]
fn watch_follows_an_adapter_through_rename_and_removal() {
    let (tree, cards) = Tree::with_cards(1);
    let watch = Running::start(command(&tree.args("watch --json")));
    watch.events_until("mlx5_0 phys_state LinkUp");
    tree.card(1);
    assert_eq!(watch.events_until("mlx5_1 state ACTIVE")[0], "mlx5_1 added null");

    // The kernel renames in one step. Here both names exist for a moment, on one function.
    let (renamed, staging) = (cards[0].pci.at("infiniband/ibp17s0"), tree.sys().at("class/next"));
    shell(&format!("cp -a {} {}", cards[0].device.0.display(), renamed.0.display()));
    tree.list("class/next", &renamed);
    tree.list(
        "class/next",
        &tree.sys().at("devices/pci0000:12/0000:12:01.0/0000:13:00.0/infiniband/mlx5_1"),
    );
    let (class, exchange) =
        (tree.sys().at("class/infiniband").0, rustix::fs::RenameFlags::EXCHANGE);
    rustix::fs::renameat_with(rustix::fs::CWD, &staging.0, rustix::fs::CWD, &class, exchange)
        .unwrap();
    assert!(
        !watch
            .events_until("ibp17s0 renamed ibp17s0")
            .iter()
            .any(|event| event.contains("removed"))
    );
    fs::remove_file(class.join("ibp17s0")).unwrap();
    watch.events_until("ibp17s0 removed null");
}

#[test]
fn watch_ends_with_its_reader() {
    let (tree, _) = Tree::with_cards(1);
    let line =
        shell(&format!("set -o pipefail; timeout 30 {BINARY} {} | head -1", tree.args("watch")));
    assert!(line.ends_with("  mlx5_0:1   state ACTIVE\n"), "{line}");
}

#[test]
fn wait_outlasts_a_driver_that_loads_late_and_shows_progress() {
    let tree = Tree::empty();
    let mut wait = Terminal::hcatop(&tree.args("wait"));
    wait.line_with(&["waiting for any port"]);
    let card = tree.card(0);
    card.port.set(POLLING);
    tree.virtual_function(&card, 1, 1).port.set(POLLING);
    wait.line_with(&["waiting for mlx5_0:1 (Down, Polling)"]);
    card.port.set(ACTIVE);
    assert_eq!(wait.exit_code(), 0);
    wait.line_with(&["1 port Active"]);
}

#[test]
fn wait_takes_a_selector_that_matches_only_later() {
    let (tree, cards) = Tree::with_cards(1);
    let mut wait = Terminal::hcatop(&tree.args("wait ib1"));
    cards[0].port.set(POLLING);
    wait.line_with(&["waiting for ib1"]);
    tree.card(1);
    assert_eq!(wait.exit_code(), 0);
}

#[test]
fn a_timeout_tells_where_each_port_is_stuck() {
    let (tree, cards) = Tree::with_cards(3);
    cards[0].port.set("state=2: INIT");
    cards[1].port.set("rate=100 Gb/sec (1X NDR)");
    let output = tree.run("wait --timeout 0.2 --rate 400").exits(1);
    let output = output
        .says("mlx5_0:1  Init, LinkUp: Waiting for a subnet manager")
        .says("mlx5_1:1  Active: Runs 100");
    assert!(!output.stdout.contains("mlx5_2"));
    tree.run("wait mlx5_2 --timeout 0").exits(0);
    tree.run("wait mlx5_2 --timeout 0.2 --stable 1h").exits(1).says("not yet for long enough");
}
