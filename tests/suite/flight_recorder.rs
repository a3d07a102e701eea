//! Tests `record --keep`, and `replay` of a folder or of a range of time.

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;

use crate::support::run::{Running, command, hcatop, shell, text};
use crate::support::terminal::Terminal;
use crate::support::tree::{ACTIVE, Tree};
use crate::support::{BINARY, eventually};

fn folder_in(tree: &Tree) -> String {
    tree.root().at("flight").0.display().to_string()
}

fn files(folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter_map(|path| std::fs::read(&path).ok().map(|bytes| (path, bytes))).collect()
}

/// Returns each state event as "DEVICE FROM TO", and each gap as "gap".
fn story(arguments: &str) -> Vec<String> {
    let events = hcatop(&format!("{arguments} --json")).lines();
    let tell = |event: &serde_json::Value| match &*text(&event["event"]) {
        "state" => Some(format!(
            "{} {} {}",
            text(&event["device"]),
            text(&event["from"]),
            text(&event["to"])
        )),
        "gap" => Some("gap".to_owned()),
        _ => None,
    };
    events.iter().filter_map(tell).collect()
}

fn until_told(folder: &str, part: &str) {
    eventually(|| {
        let told = story(&format!("replay {folder}"));
        told.iter().any(|line| line == part).then_some(()).ok_or(format!("{told:?}"))
    })
}

#[test]
fn errors_while_the_recorder_restarts_are_not_passed() {
    let (tree, cards) = Tree::with_cards(2);
    let folder = folder_in(&tree);
    let record = || tree.run(&format!("record --keep 1M --for 0.1 {folder}")).exits(0);
    record();
    hcatop(&format!("replay {folder} --findings")).exits(0);
    cards[1].port.set("counters/symbol_error=50");
    record();
    hcatop(&format!("replay {folder} --findings")).exits(2).says("of the time watched");
}

#[test]
fn the_time_after_a_killed_recorders_last_reading_of_errors_is_not_checked() {
    let (tree, _) = Tree::with_cards(2);
    let folder = folder_in(&tree);
    let gaps =
        || hcatop(&format!("replay {folder} --findings --json")).json()["not_checked"].to_string();
    let mut recorder = Running::start(command(&tree.args(&format!("record --keep 1M {folder}"))));
    until_told(&folder, "mlx5_1 null ACTIVE");
    eventually(|| {
        Some(gaps()).filter(|listed| listed.contains("counters in the last")).ok_or_else(gaps)
    });
    shell(&format!("kill {}", recorder.child.id()));
    assert_eq!(recorder.exit_code(), 0);
    assert!(!gaps().contains("counters in the last"), "{}", gaps());
}

#[test]
fn what_was_lost_before_a_range_is_still_a_fault_in_it() {
    let (tree, cards) = Tree::with_cards(2);
    let second = tree.adapter(tree.second_function(&cards[0]), 2);
    let (folder, file) = (folder_in(&tree), tree.root().at("a.rec").0.display().to_string());
    let record = |to: &str| Running::start(command(&tree.args(&format!("record {to}"))));
    let _recorders = [record(&format!("--keep 1M {folder}")), record(&file)];
    let until_both_told = |part| [&folder, &file].map(|path| until_told(path, part));
    until_both_told("mlx5_2 null ACTIVE");
    second.unplug();
    tree.sys().remove("bus/pci/devices/0000:13:00.0|class/infiniband/mlx5_1");
    until_both_told("mlx5_2 ACTIVE DOWN");
    let faults = |path, range: &str| {
        let verdict = hcatop(&format!("replay {path} --findings --json {range}"));
        if verdict.stdout.is_empty() { Vec::new() } else { verdict.faults() }
    };
    let until_both_found = |range: &str| {
        for path in [&folder, &file] {
            eventually(|| {
                let found = faults(path, range).join(", ");
                let wanted = ["mlx5_1 adapter-gone", "mlx5_2 port-down"];
                wanted.iter().all(|fault| found.contains(fault)).then_some(()).ok_or(found)
            });
        }
    };
    until_both_found("");
    until_both_found(&format!("--since {}", jiff::Timestamp::now()));
}

#[test]
fn time_that_was_asked_for_and_not_recorded_is_not_passed() {
    let (tree, _) = Tree::with_cards(1);
    let (folder, now) = (folder_in(&tree), jiff::Timestamp::now);
    let record = || tree.run(&format!("record --keep 1M --for 0.1 {folder}")).exits(0);
    let judge = |range: String| hcatop(&format!("replay {folder} --findings {range}"));
    record();
    let stopped = now();
    std::thread::sleep(std::time::Duration::from_secs(4));
    let restarted = now();
    judge(format!("--until {restarted}")).exits(2).says("cannot verify the last");
    judge("--since 1h".to_owned()).exits(0).says("the first 59 min of").says("the last");
    record();
    judge(format!("--until {restarted}")).exits(2).says("cannot verify the last");
    judge(format!("--since {stopped}")).exits(2).says("cannot verify the first");
    judge(format!("--since {restarted}")).exits(0);
}

#[test]
fn a_killed_recorder_loses_nothing_and_the_next_one_goes_on() {
    let (tree, cards) = Tree::with_cards(2);
    let folder = folder_in(&tree);
    let record = || Running::start(command(&tree.args(&format!("record --keep 1M {folder}"))));
    let recorder = record();
    until_told(&folder, "mlx5_1 null ACTIVE");
    tree.run(&format!("record --keep 1M {folder}")).exits(2).says("another recorder");
    cards[1].unplug();
    until_told(&folder, "mlx5_1 ACTIVE DOWN");
    drop(recorder);
    // After a power cut, a file system may leave the last block full of zeros.
    let (first, mut bytes) = files(&folder).pop_first().unwrap();
    bytes.extend([0; 4096]);
    std::fs::write(&first, &bytes).unwrap();
    std::fs::write(first.with_file_name("hcatop-00000002-20260101T000000Z.rec"), "").unwrap();

    cards[1].port.set(ACTIVE);
    cards[1].netdev.set("operstate=up");
    let between = jiff::Timestamp::now();
    tree.run(&format!("record --keep 1M --for 0.1 {folder}")).exits(0);
    assert_eq!((files(&folder).len(), &files(&folder)[&first]), (2, &bytes));
    let (up, down) = ("mlx5_1 null ACTIVE", "mlx5_1 ACTIVE DOWN");
    assert_eq!(story(&format!("replay {folder} ib1")), [up, down, "gap", up]);
    assert_eq!(story(&format!("replay {folder} ib1 --until {between}")), [up, down]);
    assert_eq!(story(&format!("replay {folder} lid:3 --since {between}")), [up]);
    assert_eq!(
        story(&tree.args(&format!("history --recordings {folder}"))),
        [down, "gap", "mlx5_1 DOWN ACTIVE"]
    );
    assert_eq!(story(&tree.args(&format!("history mlx5_0 --recordings {folder}"))), ["gap"]);
    hcatop(&format!("replay {folder} --findings"))
        .exits(1)
        .says("mlx5_1:1")
        .says("damaged, or several joined: hcatop-00000001");
    // The damage may hide records from after `between`.
    let since = |time| hcatop(&format!("replay {folder} --findings --since {time}"));
    since(between).exits(2).says("cannot verify all of hcatop-00000001");
    hcatop(&format!("replay {folder} mlx5_9")).exits(2).says("There are: mlx5_0:1 (ib0)");
    hcatop(&format!("replay {folder} --until 2020-01-01")).exits(2).says("nothing from that time");

    let mut monitor = Terminal::start(&format!("{BINARY} replay {folder} mlx5_1"), 100, 30);
    monitor.shows("mlx5_1:1").press("6>>").shows("REPLAY ended").shows("has a gap");
    assert!(
        monitor.press("E").shows("PAUSED").text().contains("mlx5_1")
            && !monitor.text().contains("mlx5_0")
    );
}

#[test]
fn files_rotate_within_the_cap_and_play_as_one_recording() {
    let tree = Tree::empty();
    let folder = folder_in(&tree);
    let others = ["flight/notes.txt", "flight/hcatop-20260101T000000Z.rec"];
    tree.root().set(&others.map(|name| format!("{name}=mine")).join("|"));
    let old = tree.root().at("flight/hcatop-00000007-20260101T000000Z.rec").0;
    std::fs::write(&old, [0; 90_000]).unwrap();
    let recorder = Running::start(command(&format!("--demo -i 10ms record --keep 100k {folder}")));
    let own = || {
        files(&folder)
            .into_iter()
            .filter(|(path, _)| path.to_string_lossy().contains("-0000"))
            .collect_vec()
    };
    eventually(|| {
        assert!(own().iter().map(|(_, bytes)| bytes.len()).sum::<usize>() <= 100_000);
        (own().len() >= 3 && !old.exists()).then_some(()).ok_or(format!("{} files", own().len()))
    });
    drop(recorder);
    assert!(others.iter().all(|name| tree.root().get(name) == "mine"));

    let sampled = |path: &str| {
        let csv = hcatop(&format!("replay {path} mlx5_0 --csv")).exits(0).stdout;
        csv.lines().skip(1).map(|row| row.split(',').next().unwrap().to_owned()).collect_vec()
    };
    // A file's first sample repeats the last one of the file before.
    let alone = own()
        .into_iter()
        .filter(|(_, bytes)| bytes.len() > 5000)
        .map(|(path, _)| sampled(path.to_str().unwrap()));
    let (alone, whole) = (alone.collect_vec(), sampled(&folder));
    assert!(alone.iter().flat_map(|times| &times[1..]).all(|time| whole.contains(time)));
    assert!(whole.is_sorted() && !story(&format!("replay {folder}")).contains(&"gap".to_owned()));
    assert_eq!(story(&format!("replay {folder} mlx5_0")), ["mlx5_0 null ACTIVE"]);
}

#[test]
fn a_recorder_whose_folder_is_removed_begins_anew() {
    let (tree, cards) = Tree::with_cards(1);
    let folder = folder_in(&tree);
    let _recorder = Running::start(command(&tree.args(&format!("record --keep 1M {folder}"))));
    until_told(&folder, "mlx5_0 null ACTIVE");
    std::fs::remove_file(files(&folder).pop_first().unwrap().0).unwrap();
    until_told(&folder, "mlx5_0 null ACTIVE");
    std::fs::rename(&folder, tree.root().at("moved").0).unwrap();
    until_told(&folder, "mlx5_0 null ACTIVE");
    cards[0].unplug();
    until_told(&folder, "mlx5_0 ACTIVE DOWN");
}

#[test]
fn a_wrong_folder_or_size_is_refused() {
    let (tree, _) = Tree::with_cards(1);
    let folder = folder_in(&tree);
    tree.root().set("flight/notes.txt=mine");
    tree.run(&format!("record {folder}")).exits(2).says("pass --keep");
    tree.run(&format!("record --keep 500 {folder}")).exits(2).says("with its unit");
    tree.run(&format!("record --keep 1G {folder}/notes.txt")).exits(2).says("needs a folder");
    hcatop(&format!("replay {folder}")).exits(2).says("holds no recording");
    for host in ["n1", "n2"] {
        tree.run(&format!("--host {host} record --for 0.1 {folder}/{host}.rec")).exits(0);
    }
    hcatop(&format!("replay {folder}")).exits(2).says("several hosts (n1, n2)");
}
