//! Tests that each file which the release writes opens whole, and gives us the values that it gives
//! the release.

use std::fs;

use serde_json::Value;

use super::{FROZEN, both, documents, path_in, release, troubled_node};
use crate::support::run::{Output, hcatop};
use crate::support::tree::{POLLING, Tree};

/// Returns true if `ours` has every value that `release` has. Text that is meant for people may
/// change.
fn holds(ours: &Value, release: &Value) -> bool {
    match (ours, release) {
        (Value::Object(ours), Value::Object(release)) => release.iter().all(|(key, value)| {
            ["message", "reason", "action", "error"].contains(&&**key)
                || ours.get(key).is_some_and(|ours| holds(ours, value))
        }),
        (Value::Array(ours), Value::Array(release)) => {
            let mut ours = ours.iter();
            release.iter().all(|value| ours.any(|ours| holds(ours, value)))
        }
        _ => release.is_null() || ours == release,
    }
}

fn rows(output: &Output) -> Vec<Value> {
    let mut csv = csv::Reader::from_reader(output.stdout.as_bytes());
    let titles = csv.headers().unwrap().clone();
    csv.records().map(|row| titles.iter().zip(&row.unwrap()).collect()).collect()
}

#[track_caller]
fn reads_alike(arguments: &str, content: impl Fn(&Output) -> Vec<Value>) {
    let [release, ours] = both(arguments);
    assert_eq!(ours.code, release.code, "{arguments}: {}", ours.stderr);
    let [release, ours] = [&release, &ours].map(content);
    assert!(!release.is_empty(), "{arguments}");
    let mut left = ours.iter();
    for value in release {
        assert!(left.any(|ours| holds(ours, &value)), "`{arguments}` has lost {value}");
    }
}

/// Saves what the release prints, and returns the file's path.
fn saved(folder: &Tree, name: &str, arguments: &str) -> String {
    let path = path_in(folder, name);
    fs::write(&path, release(arguments).exits(0).stdout).unwrap();
    path
}

#[test]
#[ignore = "needs the release"]
fn its_snapshots_open() {
    let (tree, _) = Tree::with_cards(3);
    let (theirs, ours) = (saved(&tree, "a", &tree.args("show --json")), path_in(&tree, "b"));
    fs::write(&ours, tree.run("show --json").stdout).unwrap();
    hcatop(&format!("compare {theirs} {ours}")).exits(0);
    let troubled = saved(&tree, "c", &troubled_node().args("show --json"));
    reads_alike(&format!("compare --json {theirs} {troubled}"), documents);
    let demo = saved(&tree, "d", "--demo show --json");
    reads_alike(&format!("compare --inventory {demo} {troubled}"), rows);
}

#[test]
#[ignore = "needs the release"]
fn its_captures_open() {
    let troubled = troubled_node();
    let file = path_in(&troubled, "node.tar.gz");
    for capture in ["--demo capture", "--demo capture --redact", &troubled.args("capture")] {
        release(&format!("{capture} --force {file}")).exits(0);
        reads_alike(&format!("--root {file} show --json"), |output| {
            let mut snapshot = output.json();
            snapshot["time"].take();
            vec![snapshot]
        });
        reads_alike(&format!("--root {file} topo --json"), documents);
    }
}

#[track_caller]
fn replays_alike(file: &str) {
    reads_alike(&format!("replay --json {file}"), documents);
    reads_alike(&format!("replay --csv {file}"), rows);
}

#[test]
#[ignore = "needs the release"]
fn its_recordings_open_and_it_reads_our_streams() {
    let troubled = troubled_node();
    let (file, stream) = (path_in(&troubled, "theirs.rec"), path_in(&troubled, "ours.jsonl"));
    for node in ["--demo", &troubled.args("")] {
        let record = format!("{node} record --for 3s -i 0.2 --neighbors --procs");
        release(&format!("{record} --force {file}")).exits(0);
        fs::write(&stream, hcatop(&format!("{record} -")).exits(0).stdout).unwrap();
        for recording in [&file, &stream] {
            replays_alike(recording);
            let [theirs, ours] = both(&format!("replay {recording}")).map(|output| output.stderr);
            // The release skips the kinds of record that were added since, and says so.
            let only_skips = theirs.lines().all(|line| line.contains("a newer hcatop wrote"));
            assert!(only_skips && ours.is_empty(), "{theirs}{ours}");
        }
    }
}

#[test]
#[ignore = "needs the release"]
fn every_frozen_recording_replays_alike() {
    let samples =
        fs::read_dir(FROZEN).unwrap().map(|entry| entry.unwrap().path().display().to_string());
    for sample in samples.filter(|path| path.contains("/recording-")) {
        let [release, ours] = both(&format!("replay --json {sample}")).map(|output| output.lines());
        assert!(holds(&ours.into(), &release.into()), "{sample}");
    }
}

#[test]
#[ignore = "needs the release"]
fn its_state_file_gives_the_rise_since_its_run() {
    let (tree, cards) = Tree::with_cards(2);
    let check = tree.args(&format!("check --json --state {}", path_in(&tree, "state")));
    release(&check).exits(0);
    cards[1].port.set("counters/symbol_error=500");
    assert_eq!(hcatop(&check).faults(), ["mlx5_1 errors-rising"]);
}

#[test]
#[ignore = "needs the release"]
fn its_saved_fabric_opens() {
    let folder = Tree::empty();
    let fabric = path_in(&folder, "fabric.json");
    fs::write(&fabric, release("--demo fabric --json").stdout).unwrap();
    reads_alike(&format!("fabric --from {fabric} --csv"), rows);
    reads_alike(&format!("fabric --from {fabric} --json"), |output| {
        vec![output.json()["links"].take()]
    });
}

#[test]
#[ignore = "needs the release"]
fn its_expectations_still_pass_a_good_node_and_fail_a_changed_one() {
    let (tree, cards) = Tree::with_cards(5);
    let learned = saved(&tree, "good.toml", &tree.args("check --learn"));
    let check = tree.args(&format!("check --json --expect {learned}"));
    assert!(hcatop(&check).faults().is_empty());
    cards[0].device.set("fw_ver=28.36.1010");
    cards[1].port.set(POLLING);
    cards[2].pci.set("current_link_width=8");
    cards[3].device.set("board_id=MT_0000000001");
    let [release, ours] = both(&check).map(|output| output.faults());
    let unexpected: Vec<_> =
        release.iter().filter(|fault| fault.ends_with("-unexpected")).collect();
    assert_eq!(unexpected.len(), 4, "{release:?}");
    assert!(unexpected.iter().all(|fault| ours.contains(fault)), "{release:?} {ours:?}");
}

#[test]
#[ignore = "needs the release"]
fn its_plans_give_the_same_verdicts() {
    // These two cables are always plugged in, at whatever moment the demo is read.
    let (folder, neighbors) = (Tree::empty(), "--demo neighbors mlx5_0 mlx5_1");
    let plan = saved(&folder, "plan.csv", &format!("{neighbors} --csv"));
    let judged = format!("{neighbors} --json --plan {plan}");
    hcatop(&judged).exits(0);
    reads_alike(&judged, documents);
    fs::write(&plan, fs::read_to_string(&plan).unwrap().replace("leaf01", "leaf09")).unwrap();
    hcatop(&judged).exits(1);
    reads_alike(&judged, documents);
}
