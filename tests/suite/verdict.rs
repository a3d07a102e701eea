//! Tests the verdict: its scopes, and what it does not cover.

use crate::expectations::expect;
use crate::support::BINARY;
use crate::support::changing::reader_of;
use crate::support::run::{Output, hcatop, items, shell, text};
use crate::support::terminal::Terminal;
use crate::support::tree::{BRIDGE, CONNECTX_7, GPU, POLLING, Tree};

const LIMIT: &str = "[error_limits]\nsymbol_error = 100";

fn verdict(check: &Output) -> (String, i32) {
    (text(&check.json()["verdict"]), check.code)
}

fn unknown() -> (String, i32) {
    ("unknown".to_owned(), 2)
}

fn not_checked(check: &Output) -> String {
    let json = check.json();
    items(&json["not_checked"])
        .map(|gap| format!("{} ({})\n", text(&gap["what"]), text(&gap["why"])))
        .collect()
}

#[test]
fn only_the_given_scopes_decide() {
    let (tree, cards) = Tree::with_cards(2);
    cards.iter().for_each(|card| _ = card.port.set("state=2: INIT"));
    assert_eq!(verdict(&tree.run("check --json")), ("critical".into(), 1));
    assert_eq!(verdict(&tree.run("check --json --scope node,link")), ("unknown".into(), 3));
    tree.run("check --scope Node,LINK")
        .exits(3)
        .says("Waiting for a subnet manager")
        .says("outside --scope node,link");
    tree.run("check --scope node --nagios").exits(3);
    tree.run("check --scope network").exits(1);
    cards[1].port.set(POLLING);
    assert!(tree.run("check --scope node,link").exits(1).stdout.starts_with("warning  mlx5_1:1"));
    tree.run("check --scope node").exits(3);
    tree.run("check --scope cable").exits(2).says("application");
}

#[test]
fn reading_nothing_is_never_ok() {
    let (tree, cards) = Tree::with_cards(2);
    assert_eq!(verdict(&tree.run("check --json --exclude *")), unknown());
    let learned = expect(&tree, &tree.run("check --learn").stdout);
    assert_eq!(verdict(&tree.run(&format!("check --json --exclude * {learned}"))), unknown());
    cards[0].port.remove("state");
    let check = tree.run("check --json").exits(0);
    assert!(not_checked(&check).contains("port state of mlx5_0:1"));
    assert_eq!(verdict(&tree.run(&format!("check --json {learned}"))), unknown());
    cards[1].port.set("state=garbage");
    assert_eq!(verdict(&tree.run("check --json")), unknown());
    tree.run("check --nagios").exits(3).says("HCATOP UNKNOWN - ");
    tree.run("check --learn").exits(2);
    let text = tree.run("check").exits(2).stdout;
    assert!(text.lines().last().unwrap().starts_with("Not checked: port state"), "{text}");
    // A fault that was found outranks an unknown verdict.
    cards[1].device.set("fw_ver=28.36.1010");
    assert_eq!(verdict(&tree.run("check --json")), ("warning".into(), 1));
    assert_eq!(verdict(&tree.run("check --json --scope link")), unknown());
    cards.iter().for_each(|card| _ = card.device.remove("ports"));
    assert_eq!(verdict(&tree.run("check --json")), unknown());
}

#[test]
fn a_host_without_adapters_passes_and_says_so() {
    let check = Tree::empty().run("check").exits(0).says("no RDMA adapters");
    assert!(!check.stdout.contains("OK"), "{}", check.stdout);
}

#[test]
fn the_monitor_is_in_doubt_where_the_verdict_is_and_tells_what_was_not_checked() {
    let (tree, cards) = Tree::with_cards(1);
    let open = |flags: &str| Terminal::start(&format!("{BINARY} {}", tree.args(flags)), 200, 50);
    open(&expect(&tree, LIMIT)).line_with(&["hcatop", "no faults"]);
    cards[0].port.remove("counters");
    let mut limited = open(&expect(&tree, LIMIT));
    limited.line_with(&["hcatop", "not verified"]);
    limited.press("6").line_with(&["No fault so far", "the limit on symbol_error", "hidden"]);
    let mut plain = open("");
    plain.line_with(&["hcatop", "no faults"]);
    plain.press("6").line_with(&["Not checked: ", "error counters of mlx5_0:1 (hidden"]);
}

#[test]
fn the_monitor_is_in_doubt_about_a_planned_cable_whose_far_end_cannot_be_asked() {
    let (tree, _) = Tree::with_cards(1);
    tree.root().set("plan.csv=node07,mlx5_0,1,leaf01,9");
    let flags = format!("--plan {}", tree.root().at("plan.csv").0.display());
    assert_eq!(verdict(&tree.run(&format!("check --json {flags}"))), unknown());
    let mut monitor = Terminal::start(&format!("{BINARY} {}", tree.args(&flags)), 200, 50);
    monitor.line_with(&["hcatop", "not verified"]);
    monitor.press("6").line_with(&["No fault so far", "the cable of mlx5_0:1"]);
}

#[test]
fn a_signal_that_nobody_looked_at_is_listed_until_someone_does() {
    let mut monitor = Terminal::start(&format!("{BINARY} --demo"), 250, 50);
    monitor.press("6").shows("signal quality (open the Signal lens");
    monitor.press("1h").line_with(&["mlx5_7:1", "e-"]);
    monitor
        .press("6")
        .until(|screen| screen.contains("Not checked") && !screen.contains("Signal lens"));
    let folder = Tree::empty();
    for (flag, is_listed) in [("", true), ("--link", false)] {
        let file = folder.root().at(&format!("with{flag}.rec")).0.display().to_string();
        hcatop(&format!("--demo record {flag} --for 2s {file} mlx5_0")).exits(0);
        let said = not_checked(&hcatop(&format!("replay --findings --json {file}")));
        assert_eq!(said.contains("signal quality (it was recorded without"), is_listed, "{said}");
    }
}

#[test]
fn a_limit_on_a_hidden_counter_is_unknown_and_on_one_that_never_was_is_only_listed() {
    let (tree, cards) = Tree::with_cards(1);
    let check = |file: &str| tree.run(&format!("check --json {}", expect(&tree, file)));
    let never = check("[error_limits]\nrx_drops = 0").exits(0);
    assert!(not_checked(&never).contains("rx_drops of mlx5_0:1 (the driver has no such"));
    cards[0].port.set("counters/symbol_error=garbage");
    assert_eq!(verdict(&check(LIMIT)), unknown());
    assert!(!tree.run("check --learn").stdout.contains("symbol_error"));
    cards[0].port.remove("counters");
    tree.run("check").exits(0).says("error counters of mlx5_0:1 (hidden");
    for file in [LIMIT, "[error_limits]\npacket_seq_err = 0", "[limits]\nloss = { one_in = 9 }"] {
        assert_eq!(verdict(&check(file)), unknown(), "{file}");
    }
    // EFA has no `counters/`.
    cards[0].pci.set("vendor=0x1d0f|device=0xefa1|uevent=DRIVER=efa");
    cards[0].device.remove("hca_type");
    cards[0].port.set("link_layer=Unspecified|hw_counters/rx_drops=0");
    assert!(not_checked(&check(LIMIT).exits(0)).contains("symbol_error"));
    assert!(!tree.run("check --learn").exits(0).stdout.contains("error_limits"));
}

#[test]
fn acs_that_needs_root_is_listed() {
    let (tree, switch) = (Tree::empty(), "pci0000:00/0000:00:01.0/0000:01:00.0");
    tree.function("pci0000:00/0000:00:01.0", BRIDGE);
    tree.function(switch, BRIDGE);
    let ports = [0, 1].map(|port| tree.function(&format!("{switch}/0000:02:0{port}.0"), BRIDGE));
    tree.function(&format!("{switch}/0000:02:00.0/0000:03:00.0"), GPU);
    tree.adapter(tree.function(&format!("{switch}/0000:02:01.0/0000:04:00.0"), CONNECTX_7), 0);
    for (readable_bytes, is_listed) in [(64, true), (4096, false)] {
        ports
            .iter()
            .for_each(|port| std::fs::write(port.at("config").0, vec![0; readable_bytes]).unwrap());
        assert_eq!(not_checked(&tree.run("check --json").exits(0)).contains("ACS"), is_listed);
    }
}

#[test]
fn the_monitor_shows_a_stopped_reader() {
    let (tree, _) = Tree::with_cards(2);
    let monitor = Terminal::hcatop(&tree.args(""));
    monitor.line_with(&["2 up"]);
    let reader = reader_of(monitor.pid()).unwrap();
    shell(&format!("kill -STOP {reader}"));
    monitor.line_with(&["the reader has stopped"]);
    monitor.line_with(&["2 unknown"]);
    shell(&format!("kill -CONT {reader}"));
    monitor.until(|screen| screen.contains("2 up") && !screen.contains("has stopped"));
}

#[test]
fn a_dead_subnet_manager_is_no_fault_of_a_node_s_spare_port() {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].port.set("state=2: INIT|lid=0x0|sm_lid=0x0");
    Tree::port(&cards[0].device.at("ports/2"), "b859:9f03:00d4:0102").set(POLLING);
    tree.run("check --scope node,link").exits(3).says("NOT READY");
    cards[0].port.set(POLLING);
    tree.run("check --scope node,link").exits(1);
}
