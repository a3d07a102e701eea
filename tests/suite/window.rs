//! Tests that `check --for` covers the whole time, and not only its last moment.

use std::fs;
use std::time::Duration;

use crate::support::changing::Watched;
use crate::support::run::{Output, Running, command, shell};
use crate::support::side_by_side;
use crate::support::tree::{ACTIVE, Card, POLLING, Tree};

/// Sleeps long enough for the reader to see the last step.
fn pause() {
    std::thread::sleep(Duration::from_millis(500));
}

fn watched(seconds: u32, change: impl FnOnce(&Tree, &Card)) -> Output {
    let (tree, cards) = Tree::with_cards(2);
    let check = Watched::start(&tree, &format!("--for {seconds}s"));
    change(&tree, &cards[1]);
    check.end()
}

fn through(steps: &[&str]) -> Output {
    watched(4, |_, card| {
        for files in steps {
            card.port.set(files);
            pause();
        }
    })
}

#[test]
fn a_quiet_node_passes() {
    let check = watched(1, |_, _| {}).exits(0);
    assert!(check.json()["verdict"] == "ok" && !check.stdout.contains("error rates"));
}

#[test]
fn a_link_that_drops_fails_wherever_it_ends() {
    let training = "state=1: DOWN|phys_state=4: PortConfigurationTraining";
    let flap = ["mlx5_1 link-flapping link"];
    let back_in_init = "phys_state=5: LinkUp|rate=400 Gb/sec (4X NDR)|state=2: INIT";
    let ways = [
        [POLLING, ACTIVE],
        ["state=2: INIT", ACTIVE],
        [POLLING, back_in_init],
        [POLLING, training],
    ];
    side_by_side(ways, |steps| match through(&steps).scoped_faults() {
        faults if steps[1] == training => {
            assert!(faults.contains(&"mlx5_1 port-training link".to_owned()), "{faults:?}");
        }
        faults => assert_eq!(faults, flap, "{steps:?}"),
    });
}

#[test]
fn a_fault_that_is_over_says_when_it_was_seen() {
    let check = through(&["rate=100 Gb/sec (1X NDR)", "lid=0x3", ACTIVE]);
    assert_eq!(check.faults(), ["mlx5_1 link-narrow"]);
    let finding = &check.json()["findings"][0];
    assert!(
        finding["over"] == true && finding["first_seen"].as_str() < finding["last_seen"].as_str()
    );
}

#[test]
fn an_adapter_that_vanishes_or_fails_and_comes_back_has_failed() {
    let vanished = watched(4, |tree, card| {
        tree.sys().remove("class/infiniband/mlx5_1");
        pause();
        tree.list("class/infiniband", &card.device);
    });
    assert!(vanished.says("and came back").faults().contains(&"mlx5_1 adapter-gone".to_owned()));
    let failed = watched(4, |_, card| {
        card.port.remove("state").set("state/in-the-way=");
        pause();
        card.port.remove("state").set(ACTIVE);
    });
    assert_eq!(failed.says("and came back").scoped_faults(), ["mlx5_1 adapter-failing node"]);
}

#[test]
fn a_card_that_overheats_while_it_is_watched_fails() {
    let (tree, cards) = Tree::with_cards(1);
    let sensor = cards[0].pci.at("hwmon/hwmon0");
    sensor.set("name=mlx5|temp1_input=50000|temp1_crit=105000");
    let check = Watched::start(&tree, "--for 2s");
    sensor.set("temp1_input=106000");
    assert_eq!(check.end().faults(), ["mlx5_0 temperature-high"]);
}

#[test]
fn a_flap_that_the_site_allows_is_no_fault_under_another_name() {
    let (tree, cards) = Tree::with_cards(1);
    let file = tree.root().set("site.toml=[limits]\nlink_down = { at_least = 3 }").at("site.toml");
    let check = Watched::start(&tree, &format!("--for 3s --expect {}", file.0.display()));
    cards[0].port.set(POLLING);
    pause();
    cards[0].port.set(ACTIVE);
    check.end().exits(0).says("link-flapping");
}

#[test]
fn errors_are_read_when_the_state_changes() {
    let (tree, cards) = Tree::with_cards(1);
    let watch = Running::start(command(&tree.args("watch --json --interval 1h")));
    watch.events_until("mlx5_0 phys_state LinkUp");
    pause();
    cards[0].port.set("counters/symbol_error=700").set(POLLING);
    watch.events_until("mlx5_0 errors 700");
}

#[test]
fn a_reader_that_stops_or_dies_makes_the_verdict_unknown() {
    for signal in ["STOP", "KILL"] {
        let (tree, _) = Tree::with_cards(1);
        let check = Watched::start(&tree, "--for 2s");
        let reader = check.reader().unwrap();
        shell(&format!("kill -{signal} {reader}"));
        let check = check.end().exits(2).says("has stopped");
        assert_eq!(check.json()["verdict"], "unknown");
        shell(&format!("kill -KILL {reader} || true"));
    }
}

#[test]
fn a_replay_is_judged_whole_and_an_empty_one_is_unknown() {
    let (tree, _) = Tree::with_cards(1);
    let file = tree.root().at("night.rec").0;
    let text = tree.run("record - --for 0.3").stdout;
    let replay = |text: String| {
        fs::write(&file, text).unwrap();
        tree.run(&format!("replay --findings --json {}", file.display()))
    };
    replay(text.lines().next().unwrap().to_owned() + "\n").exits(2).says("\"unknown\"");
    replay(text.clone()).exits(0);
    let link = text.lines().find(|line| line.contains("\"Link\"")).unwrap();
    let link = format!("[0,{}\n", link.split_once(',').unwrap().1);
    let hour = "[1000]\n".repeat(3600);
    let flap = link.replace(r#""code":4"#, r#""code":2"#) + &link;
    assert!(
        replay(format!("{text}{flap}{hour}")).faults().contains(&"mlx5_0 link-flapping".into())
    );
    replay(format!("{text}[60000]\n")).exits(2).says("sent nothing");
}
