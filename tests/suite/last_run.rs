//! Tests the node's record: the rise since the last run, and the changes that only look like one.

mod callers;
mod defaults;
mod health_checks;
mod over_time;
mod readiness;
mod repairs;

use std::fs;

use itertools::Itertools;
use jiff::Timestamp;

use crate::support::record::{MINUTE, age};
use crate::support::run::{Output, command};
use crate::support::tree::{ACTIVE, Card, POLLING, Place, Tree};

const NONE: [&str; 0] = [];
const BOOT_ID: &str = "proc/sys/kernel/random/boot_id";
const ERRORS: &str = "counters/symbol_error=60|counters/link_downed=5";
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

fn flag(tree: &Tree) -> String {
    format!("--state {}", tree.root().at("state").0.display())
}

fn run(tree: &Tree, arguments: &str) -> Output {
    tree.run(&format!("{arguments} {}", flag(tree)))
}

fn check(tree: &Tree) -> Output {
    run(tree, "check --json")
}

/// Builds a node that has been up for 200 days, and that has been checked once.
fn checked(cards: u32) -> (Tree, Vec<Card>) {
    let (tree, cards) = Tree::with_cards(cards);
    tree.root().set(&format!("{BOOT_ID}=first|proc/uptime={}.00 1.00", 200 * DAY));
    cards.iter().for_each(|card| _ = card.port.set("counters/port_rcv_data=1000"));
    assert_eq!(check(&tree).faults(), NONE);
    (tree, cards)
}

/// Starts a new boot, in which the cards count from zero.
fn reboot(tree: &Tree, cards: &[Card], uptime: u64) {
    tree.root().set(&format!(
        "{BOOT_ID}={}|proc/uptime={uptime}.00 1.00",
        Timestamp::now().as_nanosecond()
    ));
    let zeros = "counters/port_rcv_data=0|counters/symbol_error=0|counters/link_downed=0";
    cards.iter().for_each(|card| _ = card.port.set(zeros));
}

fn add(card: &Card, counter: &str, rise: u64) {
    let total = card.port.get(counter).parse::<u64>().unwrap() + rise;
    card.port.set(&format!("{counter}={total}"));
}

fn take_off_the_bus(tree: &Tree, card: &Card) {
    tree.sys().at("class/infiniband").remove(card.device.name());
    tree.sys().at("bus/pci/devices").remove(card.pci.name());
}

/// Runs `check` twice, with `change` between the runs, and returns the output of the second.
pub fn between_runs(tree: &Tree, change: impl FnOnce()) -> Output {
    check(tree);
    change();
    check(tree)
}

/// Returns the faults of a port that had some traffic and a few errors in one run, and has many
/// errors in the next. `change` is also applied between the runs.
fn faults_after(change: impl FnOnce(&Tree, &Card)) -> Vec<String> {
    let (tree, cards) = Tree::with_cards(1);
    tree.root().set(&format!("{BOOT_ID}=one"));
    cards[0].port.set("counters/port_rcv_data=9000|counters/port_rcv_errors=4");
    let changes = || {
        cards[0].port.set(ERRORS);
        change(&tree, &cards[0]);
    };
    between_runs(&tree, changes).faults()
}

#[test]
fn a_rise_is_judged_only_where_it_is_certain() {
    let both = ["mlx5_0 link-flapping", "mlx5_0 errors-rising"];
    assert_eq!(faults_after(|_, _| {}), both);
    assert_eq!(faults_after(|tree, _| _ = tree.root().set(&format!("{BOOT_ID}=two"))), NONE);
    assert_eq!(faults_after(|_, card| _ = card.port.set("counters/port_rcv_data=7")), NONE);
    assert_eq!(faults_after(|_, card| _ = card.port.set("counters/port_rcv_errors=0")), NONE);
    assert_eq!(faults_after(|_, card| _ = card.device.set("node_guid=b859:9f03:0000:0001")), NONE);
    assert_eq!(faults_after(|tree, _| _ = check(tree)), both);
    let renamed = faults_after(|tree, card| {
        let renamed = card.device.0.with_file_name("ibp17s0");
        fs::rename(&card.device.0, &renamed).unwrap();
        tree.sys().remove("class/infiniband/mlx5_0");
        tree.list("class/infiniband", &Place(renamed));
    });
    assert_eq!(renamed, both.map(|fault| fault.replace("mlx5_0", "ibp17s0")));
}

#[test]
fn a_damaged_file_is_set_aside_and_gives_no_finding() {
    let damages: [fn(String) -> String; 4] = [
        |text| text[..text.len() / 2].to_owned(),
        |text| text.replace("\"value\":4", "\"value\":1"),
        |_| "\0\0\0\0".to_owned(),
        |text| text[..12].to_owned(),
    ];
    for damage in damages {
        let faults = faults_after(|tree, _| {
            let path = tree.root().at("state").0;
            let damaged = damage(fs::read_to_string(&path).unwrap());
            fs::write(&path, &damaged).unwrap();
            check(tree).exits(0).says("state.damaged").says("no earlier run");
            assert_eq!(fs::read_to_string(tree.root().at("state.damaged").0).unwrap(), damaged);
        });
        assert_eq!(faults, NONE);
    }
}

#[test]
fn a_file_that_cannot_be_kept_makes_the_verdict_unknown() {
    let (tree, _) = Tree::with_cards(1);
    tree.run("check --state /no/such/folder/state").exits(2).says("UNKNOWN").says("cannot keep");
    tree.run("check --state /dev/null").exits(2).says("not an ordinary file");
    let newer = r#"{"format":"hcatop-state","schema":3}"#;
    tree.root().set(&format!("state={newer}"));
    check(&tree).exits(2).says("needs a newer hcatop");
    assert_eq!(fs::read_to_string(tree.root().at("state").0).unwrap().trim(), newer);
}

#[test]
fn runs_at_once_agree_and_leave_a_whole_file() {
    let (tree, cards) = Tree::with_cards(4);
    cards.iter().for_each(|card| _ = card.port.set(ERRORS));
    let start = |_| command(&tree.args(&format!("check {}", flag(&tree))));
    let runs = (0..8).map(start).map(|mut run| std::thread::spawn(move || Output::of(&mut run)));
    for run in runs.collect::<Vec<_>>() {
        assert_eq!(run.join().unwrap().exits(0).stderr, "");
    }
    cards[3].port.set("counters/symbol_error=90");
    assert_eq!(check(&tree).faults(), ["mlx5_3 errors-rising"]);
}

#[test]
fn a_run_on_some_adapters_keeps_the_others_counters() {
    let (tree, cards) = Tree::with_cards(2);
    let changes = || {
        cards[1].port.set("counters/symbol_error=50");
        tree.run(&format!("check mlx5_0 {}", flag(&tree))).exits(0);
    };
    assert_eq!(between_runs(&tree, changes).faults(), ["mlx5_1 errors-rising"]);
}

#[test]
fn a_repaired_node_comes_back_and_stays() {
    let (tree, cards) = Tree::with_cards(3);
    cards[1].port.set("counters/symbol_error=5000");
    assert_eq!(check(&tree).faults(), ["mlx5_1 errors-old"]);
    cards[1].port.set("counters/symbol_error=5001");
    assert_eq!(check(&tree).faults(), ["mlx5_1 errors-old"]);
    cards[1].port.set(POLLING);
    assert_eq!(check(&tree).faults(), ["mlx5_1 port-down"]);
    // Errors are also counted while the new cable is plugged in.
    cards[1].port.set(ACTIVE).set("counters/symbol_error=5400|counters/link_downed=2");
    assert_eq!(check(&tree).faults(), NONE);
    cards[1].port.set("counters/symbol_error=5401");
    assert_eq!(check(&tree).says("symbol_error 5401").faults(), NONE);
}

/// Sets the files of each step on one port, and returns the faults of the run after each step.
fn faults_of_each_run<const N: usize>(first: &str, steps: [&str; N]) -> [String; N] {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].port.set(first);
    check(&tree);
    steps.map(|step| {
        cards[0].port.set(step);
        check(&tree).faults().join(", ").replace("mlx5_0 ", "")
    })
}

#[test]
fn errors_that_keep_coming_add_up_across_runs() {
    let of = |name: &str, totals: [u32; 4]| {
        let steps = totals.map(|total| format!("counters/{name}={total}"));
        faults_of_each_run(ACTIVE, steps.each_ref().map(String::as_str))
    };
    let fault = "errors-rising";
    assert_eq!(of("symbol_error", [9, 18, 27, 27]), ["", fault, fault, fault]);
    assert_eq!(of("link_error_recovery", [1, 1, 2, 2]), ["", "", fault, fault]);
    assert_eq!(of("symbol_error", [0, 9, 9, 9]), [""; 4]);
}

#[test]
fn losses_add_up_across_runs_as_a_share_of_the_packets() {
    let of = |packets: u64| {
        let step = |run: u64| {
            let sent = run * packets;
            format!("hw_counters/packet_seq_err={}|counters/port_xmit_packets={sent}", run * 60)
        };
        faults_of_each_run(&step(0), [&step(1), &step(2)])
    };
    assert_eq!(of(6000), ["", "retries-rising"]);
    assert_eq!(of(6_000_000), ["", ""]);
}

#[test]
fn a_counter_that_wraps_has_risen() {
    let after = |old: u32, new: u32| {
        let new = format!("hw_counters/packet_seq_err={new}|counters/port_xmit_packets=9000000");
        faults_of_each_run(&format!("hw_counters/packet_seq_err={old}"), [&new])
    };
    assert_eq!(after(4_294_967_000, 500_000), ["retries-rising"]);
    assert_eq!(after(4_294_967_290, 3), [""]);
    assert_eq!(after(2_500_000_000, 500_000), [""]);
}

#[test]
fn a_link_that_is_worse_than_in_earlier_runs_is_a_fault_until_it_is_back() {
    let narrow = "rate=200 Gb/sec (2X NDR)";
    let runs = faults_of_each_run(ACTIVE, [narrow, narrow, ACTIVE]);
    assert_eq!(runs, ["link-narrow", "link-narrow", ""]);
    let (tree, cards) = Tree::with_cards(2);
    cards[1].device.set("board_id=MT_0000000223");
    let down = between_runs(&tree, || _ = cards[1].port.set(POLLING));
    assert_eq!(
        down.says("It was up before").says("check --acknowledge mlx5_1").faults(),
        ["mlx5_1 port-down"]
    );
    assert_eq!(check(&tree).faults(), ["mlx5_1 port-down"]);
    // A port that was never up is a spare.
    tree.root().remove("state");
    assert_eq!(between_runs(&tree, || {}).faults(), NONE);
}

#[test]
fn a_card_that_earlier_runs_saw_is_lost_unless_another_has_its_place() {
    let (tree, cards) = Tree::with_cards(3);
    tree.root().set(&format!("{BOOT_ID}=one"));
    let function = tree.virtual_function(&cards[0], 1, 9);
    let unplug = |card| take_off_the_bus(&tree, card);
    assert_eq!(between_runs(&tree, || unplug(&function)).faults(), NONE);
    unplug(&cards[2]);
    tree.run(&format!("check mlx5_0 {}", flag(&tree))).exits(0);
    tree.run(&format!("check --exclude mlx5_1 {}", flag(&tree))).exits(1);
    assert_eq!(check(&tree).says("0000:15:00.0").scoped_faults(), ["mlx5_2 adapter-gone node"]);
    cards[2].device.set("node_guid=b859:9f03:0000:0001");
    tree.list("class/infiniband", &cards[2].device);
    tree.list("bus/pci/devices", &cards[2].pci);
    assert_eq!(check(&tree).faults(), NONE);
}

#[test]
fn errors_of_a_link_that_came_up_are_taken_for_its_repair() {
    let (tree, cards) = Tree::with_cards(3);
    cards[1].port.set(POLLING);
    let up = between_runs(&tree, || _ = cards[1].port.set(ACTIVE).set("counters/symbol_error=400"));
    assert_eq!(up.says("while the link came up").faults(), NONE);
}

#[test]
fn a_total_above_the_sites_limit_clears_once_it_stands_still() {
    let (tree, cards) = Tree::with_cards(1);
    tree.root().set("good.toml=[error_limits]\nsymbol_error = 100");
    let flags = format!("{} --expect {}", flag(&tree), tree.root().at("good.toml").0.display());
    let runs = [98, 98, 101, 101, 102].map(|total| {
        cards[0].port.set(&format!("counters/symbol_error={total}"));
        let faults = tree.run(&format!("check --json {flags}")).faults().join(", ");
        age(&tree, 6 * MINUTE);
        faults
    });
    assert_eq!(runs, ["", "", "mlx5_0 errors-over-limit", "", "mlx5_0 errors-over-limit"]);
}

#[test]
fn metrics_judge_the_rise_too() {
    let (tree, cards) = Tree::with_cards(1);
    let metrics = || tree.run(&format!("metrics {}", flag(&tree))).exits(0);
    metrics().says("hcatop_verdict{verdict=\"ok\"} 1");
    cards[0].port.set(ERRORS);
    metrics()
        .says("id=\"errors-rising\",port=\"1\",scope=\"link\",severity=\"warning\"} 1")
        .says("hcatop_faults{scope=\"link\"} 2");
}

/// The frozen file is never rewritten. In it, mlx5_0 has moved no packets and had 3 link downs.
#[test]
fn the_frozen_file_still_opens_whole() {
    let (tree, cards) = Tree::with_cards(2);
    tree.root().set(&format!("{BOOT_ID}=0f3c1b7e-5a52-4c0e-9d4b-2f6a8e1d7c90"));
    let frozen = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/state-1.json");
    fs::copy(frozen, tree.root().at("state").0).unwrap();
    cards[0].port.set("counters/link_downed=5");
    cards[0].pci.set("aer_dev_correctable=TOTAL_ERR_COR 7|aer_dev_nonfatal=TOTAL_ERR_NONFATAL 1|aer_dev_fatal=TOTAL_ERR_FATAL 0");
    // The frozen file records that this total of mlx5_1 was no longer rising.
    cards[1].port.set("counters/symbol_error=5001");
    let check = check(&tree).says("2 times").says("+0 corrected, +1 uncorrected");
    assert_eq!(check.faults(), ["mlx5_0 pcie-errors"]);
    assert!(fs::read_to_string(tree.root().at("state").0).unwrap().contains("\"schema\":2"));
}

/// In this frozen file mlx5_0 has a flapping link and a dark lane, mlx5_1 was up, and mlx5_2 was there.
#[test]
fn the_frozen_file_of_version_2_still_opens_whole() {
    let (tree, cards) = Tree::with_cards(2);
    tree.root().set(&format!("{BOOT_ID}=first"));
    let frozen = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/state-2.json");
    fs::copy(frozen, tree.root().at("state").0).unwrap();
    // The result must not depend on the day on which this runs.
    age(&tree, 400 * DAY);
    cards[0].port.set("counters/link_downed=4");
    cards[1].device.set("board_id=MT_0000000223");
    cards[1].port.set(POLLING);
    let faults =
        ["mlx5_2 adapter-gone", "mlx5_0 link-flapping", "mlx5_0 lane-dark", "mlx5_1 port-down"];
    assert_eq!(
        check(&tree).faults().into_iter().sorted().collect_vec(),
        faults.into_iter().sorted().collect_vec()
    );
}
