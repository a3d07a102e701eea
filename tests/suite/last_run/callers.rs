//! Tests that several callers share one record, and that none takes anything from another.

use std::fs;
use std::process::Stdio;

use itertools::Itertools;

use super::{HOUR, MINUTE, NONE, add, age, check, checked, flag, run, take_off_the_bus};
use crate::expectations::expect;
use crate::support::exporter::Exporter;
use crate::support::kernel_log::{FATAL, dated, of_card};
use crate::support::run::{Output, command, isolated, items, text};
use crate::support::terminal::Terminal;
use crate::support::tree::POLLING;

const RISING: [&str; 1] = ["mlx5_0 errors-rising"];

#[test]
fn every_caller_tells_why_the_node_was_drained() {
    let (tree, cards) = checked(2);
    add(&cards[0], "counters/symbol_error", 500);
    assert_eq!(check(&tree).faults(), RISING);
    age(&tree, 30 * HOUR);
    run(&tree, "check").exits(1).says("symbol_error +500");
    assert_eq!(run(&tree, "report --json").says("symbol_error +500").json()["verdict"], "warning");
    run(&tree, "history --since 2d").exits(0).says("fault: Signal errors: symbol_error +500");
    run(&tree, "metrics").says("hcatop_faults{scope=\"link\"} 1");
    let exporter = Exporter::start(&tree.args(&flag(&tree)));
    assert!(exporter.scrape().contains("hcatop_faults{scope=\"link\"} 1"));
    run(&tree, "check --acknowledge").exits(0);
    exporter.scrape_with("hcatop_verdict{verdict=\"ok\"} 1");
    run(&tree, "history").says("fault ended: it was acknowledged");
}

#[test]
fn a_run_that_is_told_to_overlook_a_rise_leaves_it_to_the_others() {
    let lax = "[limits]\nsignal = { at_least = 9000 }";
    for overlooks in [
        |_: &_| "--ignore errors-rising".to_owned(),
        |tree: &_| expect(tree, "[limits]\nsignal = { off = true }"),
    ] {
        let (tree, cards) = checked(1);
        add(&cards[0], "counters/symbol_error", 500);
        run(&tree, &format!("check {}", overlooks(&tree))).exits(0);
        age(&tree, HOUR);
        assert_eq!(check(&tree).faults(), RISING);
        // Nor does a strict run fail a node that is within the site's own limits.
        run(&tree, &format!("check {}", expect(&tree, lax))).exits(0);
    }
}

#[test]
fn a_peers_crash_counts_for_a_quarter_of_an_hour_as_one_fault() {
    let (tree, cards) = checked(8);
    let counter = "hw_counters/req_transport_retries_exceeded";
    cards.iter().for_each(|card| _ = card.port.set(&format!("{counter}=0")));
    check(&tree);
    cards.iter().for_each(|card| add(card, counter, 4));
    assert_eq!(check(&tree).faults().len(), 8);
    age(&tree, 10 * MINUTE);
    run(&tree, "check").exits(1).says("FAILED: 1 warning;").says("The same on mlx5_1:1");
    run(&tree, "check --scope node,link").exits(0);
    age(&tree, 6 * MINUTE);
    assert_eq!(check(&tree).faults(), NONE);
}

#[test]
fn no_rise_is_lost_to_an_unreadable_counter_or_a_failed_output() {
    let (tree, cards) = checked(1);
    cards[0].port.set("counters/symbol_error=N/A (no PMA)|counters/link_downed=N/A (no PMA)");
    assert_eq!(check(&tree).faults(), NONE);
    cards[0].port.set("counters/symbol_error=500|counters/link_downed=4");
    let mut unheard = command(&tree.args(&format!("check {}", flag(&tree))));
    let full = fs::File::create("/dev/full").unwrap();
    assert_eq!(
        isolated(&mut unheard).stdout(full).stderr(Stdio::null()).status().unwrap().code(),
        Some(2)
    );
    assert_eq!(check(&tree).faults(), ["mlx5_0 link-flapping", RISING[0]]);
}

#[test]
fn callers_at_once_count_each_drop_once() {
    let (tree, cards) = checked(2);
    for (drops, code) in [(1, 0), (1, 0), (1, 1)] {
        add(&cards[0], "counters/link_downed", drops);
        let start = |_| command(&tree.args(&format!("check {}", flag(&tree))));
        let runs =
            (0..6).map(start).map(|mut run| std::thread::spawn(move || Output::of(&mut run)));
        runs.collect::<Vec<_>>().into_iter().for_each(|run| _ = run.join().unwrap().exits(code));
    }
    assert_eq!(check(&tree).json()["findings"][0]["evidence"]["flaps"], 3);
}

#[test]
fn a_caller_that_cannot_read_the_kernels_log_is_told_its_fault_without_its_lines() {
    let (tree, _) = checked(1);
    let fatal = dated(&[(5, of_card(0, FATAL))]);
    tree.run_with_log(&format!("check {}", flag(&tree)), fatal).exits(1);
    assert_eq!(check(&tree).faults(), ["mlx5_0 kernel-fatal"]);
    assert!(!tree.root().get("state").contains("poll_health"));
    tree.run_with_log(&format!("check {}", flag(&tree)), dated(&[(1, of_card(0, "Link up"))]))
        .exits(0);
    assert_eq!(check(&tree).faults(), NONE);
}

#[test]
fn the_record_of_another_host_is_ignored_and_kept() {
    let (tree, cards) = checked(1);
    add(&cards[0], "counters/symbol_error", 50);
    assert_eq!(check(&tree).faults(), RISING);
    let theirs = tree.root().get("state");
    tree.root().set("etc/hostname=node08");
    assert_eq!(check(&tree).faults(), NONE);
    assert_eq!(tree.root().get("state.node07"), theirs);
}

#[test]
fn the_monitor_shows_a_fault_of_the_record_and_enters_what_it_sees() {
    let (tree, cards) = checked(2);
    add(&cards[0], "counters/link_downed", 5);
    assert_eq!(check(&tree).faults(), ["mlx5_0 link-flapping"]);
    let mut monitor = Terminal::hcatop(&tree.args(&flag(&tree)));
    monitor.line_with(&["hcatop", "1 fault"]);
    cards[1].port.set("rate=100 Gb/sec (1X NDR)").set(POLLING);
    monitor.line_with(&["hcatop", "2 faults"]);
    monitor.press("q");
    assert_eq!(monitor.exit_code(), 0);
    run(&tree, "history").says("mlx5_1:1").says("[port-down]");
}

#[test]
fn stat_tells_of_a_card_that_only_the_record_misses_and_leaves_the_record_as_it_is() {
    let (tree, cards) = checked(2);
    let stat = || tree.run(&format!("stat {} -- true", flag(&tree))).exits(0);
    let record = || fs::read(flag(&tree).split_once(' ').unwrap().1).unwrap();
    let before = record();
    stat().says("No fault was found");
    take_off_the_bus(&tree, &cards[1]);
    assert!(!stat().says("[adapter-gone]").stderr.contains("No fault was found"));
    assert_eq!(record(), before);
}

#[test]
fn stat_counts_only_its_own_time_and_accepts_what_the_record_has_cleared() {
    let (tree, cards) = checked(2);
    let stat = || {
        let output = tree.run(&format!("stat --json {} -- true", flag(&tree))).exits(0);
        serde_json::from_str::<serde_json::Value>(&output.stderr).unwrap()
    };
    let faults = || {
        let report = stat();
        let faults = items(&report["findings"]).filter(|finding| finding["severity"] != "info");
        faults.map(|fault| text(&fault["id"])).sorted().collect_vec()
    };
    cards[0].port.set("counters/symbol_error=50000|counters/link_downed=200");
    assert_eq!(faults(), ["errors-rising", "link-flapping"]);
    assert_eq!(stat()["ports"][0]["counters"], serde_json::json!({}));
    run(&tree, "check --acknowledge").exits(0);
    assert_eq!(faults(), NONE);
    add(&cards[1], "counters/link_downed", 1);
    assert_eq!(faults(), NONE);
}
