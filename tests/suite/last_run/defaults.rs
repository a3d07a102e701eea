//! Tests what `check` does with no flag, and how it compares ports.

use std::fs;

use super::{DAY, HOUR, MINUTE, NONE, add, age, checked, flag};
use crate::expectations::expect;
use crate::support::link_tool::{LIGHT_IN, MODULE, Node, Report};
use crate::support::run::{Output, command_as_typed};
use crate::support::tree::{POLLING, Tree};

fn as_typed(tree: &Tree, arguments: &str) -> Output {
    Output::of(&mut command_as_typed(&tree.args(arguments)))
}

/// Returns whether a run has watched the node, by its log.
fn has_watched(tree: &Tree, arguments: &str) -> bool {
    let log = tree.root().at("log").0;
    let _ = fs::remove_file(&log);
    Output::of(command_as_typed(&tree.args(arguments)).env("HCATOP_LOG", &log)).exits(0);
    // The first new demand is for the signal, and the second for the last reading of a watch.
    fs::read_to_string(log).unwrap().matches("now wanted").count() > 1
}

#[test]
fn with_no_record_each_command_watches_and_finds_errors_that_rise() {
    let (tree, cards) = Tree::with_cards(2);
    let [check, report, metrics] = std::thread::scope(|scope| {
        let (tree, commands) = (&tree, ["check --json", "report --json", "metrics"]);
        let runs = commands.map(|command| scope.spawn(move || as_typed(tree, command)));
        while !runs.iter().all(|run| run.is_finished()) {
            add(&cards[1], "counters/symbol_error", 3);
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        runs.map(|run| run.join().unwrap())
    });
    assert_eq!(check.faults(), ["mlx5_1 errors-rising"]);
    assert_eq!(report.says("[errors-rising]").json()["verdict"], "warning");
    metrics.says("id=\"errors-rising\"").says("hcatop_verdict{verdict=\"warning\"} 1");
}

#[test]
fn it_watches_only_if_the_record_has_no_fresh_reading_of_an_unchanged_link() {
    let (tree, cards) = checked(1);
    let arguments = format!("check {}", flag(&tree));
    age(&tree, 14 * MINUTE);
    assert!(!has_watched(&tree, &arguments));
    age(&tree, 16 * MINUTE);
    assert!(has_watched(&tree, &arguments));
    add(&cards[0], "counters/link_downed", 1);
    assert!(has_watched(&tree, &arguments));
}

#[test]
fn a_healthy_node_gets_two_short_lines_and_the_rest_on_request() {
    let (tree, cards) = checked(2);
    tree.adapter(tree.second_function(&cards[0]), 2).port.set(POLLING);
    cards[1].port.set("counters/symbol_error=3");
    let brief = as_typed(&tree, &format!("check {}", flag(&tree))).exits(0).stdout;
    let lines: Vec<_> = brief.lines().collect();
    assert!(
        lines[0].starts_with("OK: 2 of 3 ports Active; ") && lines[0].ends_with("with --verbose"),
        "{brief}"
    );
    assert_eq!(
        lines[1..],
        ["Not checked: the kernel log (it was not captured; pass --kernel-log)."]
    );
    tree.run("check --verbose").says("It may be unused").says("temperature");
}

#[test]
fn unasked_the_link_tool_runs_once_an_hour_or_after_a_change_and_its_reading_stands() {
    let node = Node::with_cards(2);
    node.set(&node.cards[1].pci, &Report::healthy().with(MODULE, LIGHT_IN, "1,-40,1,1 [-10..5]"));
    let runs_after = |flags: &str| {
        let output = node.run(&format!("check --json {flags} {}", flag(&node.tree)));
        assert_eq!(output.faults(), ["mlx5_1 lane-dark"]);
        node.runs().len()
    };
    assert_eq!([runs_after(""), runs_after("")], [2, 2]);
    age(&node.tree, 50 * MINUTE);
    assert_eq!(runs_after(""), 2);
    add(&node.cards[0], "counters/link_downed", 1);
    assert_eq!(runs_after(""), 3);
    age(&node.tree, 11 * MINUTE);
    assert_eq!([runs_after(""), runs_after("--link")], [4, 6]);
    // A run that fails is tried once more with fewer flags. It counts, and takes nothing away.
    node.script("exit 1");
    age(&node.tree, 2 * HOUR);
    assert_eq!([runs_after(""), runs_after("")], [10, 10]);
    node.tree.sys().set("module/mstflint_access/refcnt=0");
    age(&node.tree, DAY);
    assert_eq!(runs_after(""), 10);
    node.run(&format!("check {}", flag(&node.tree)))
        .says("signal quality (the link tool is not run unasked");
}

#[test]
fn a_setting_names_the_link_tool_or_none() {
    let node = Node::with_cards(1);
    let runs_with = |tool: &str| {
        node.tree.root().set(&format!("config.toml=link_tool = \"{tool}\""));
        let mut check = command_as_typed(&node.tree.args("check --for 0"));
        Output::of(check.env("HCATOP_CONFIG", node.tree.root().at("config.toml").0)).exits(0);
        node.runs().len()
    };
    assert_eq!([runs_with("none"), runs_with(&node.tool())], [0, 1]);
}

#[test]
fn a_selected_port_is_still_compared_with_its_like_unless_they_are_excluded() {
    let node = Node::with_cards(4);
    node.cards[3].port.set("rate=100 Gb/sec (1X NDR)");
    node.cards[2].device.set("fw_ver=28.36.1010");
    let faults = |words: &str| node.run(&format!("check --json {words}")).faults();
    assert_eq!(faults("mlx5_3"), ["mlx5_3 link-narrow"]);
    assert_eq!(node.runs().len(), 1);
    assert_eq!(faults("ib2"), ["mlx5_2 firmware-mixed"]);
    assert_eq!(faults("mlx5_0 mlx5_1:1"), NONE);
    assert_eq!(faults("mlx5_3 --exclude mlx5_[012]"), NONE);
    node.run("check mlx5_3").says("1 of 1 port Active");
    node.run("metrics mlx5_3").says("link-narrow");
}

#[test]
fn second_ports_are_spares_unless_half_of_them_are_cabled() {
    let faults = |cabled: usize| {
        let (tree, cards) = Tree::with_cards(8);
        let seconds =
            (8..).zip(&cards).map(|(index, card)| tree.adapter(tree.second_function(card), index));
        seconds.collect::<Vec<_>>()[cabled..].iter().for_each(|card| _ = card.port.set(POLLING));
        tree.faults().len()
    };
    assert_eq!([0, 1, 3, 4, 7].map(faults), [0, 0, 0, 4, 1]);
}

#[test]
fn a_sick_node_is_not_learned_from_and_a_good_file_stays() {
    let (tree, cards) = Tree::with_cards(2);
    let learn = format!("check --learn --output {}", tree.root().at("good.toml").0.display());
    tree.run(&learn).exits(0);
    let good = tree.root().get("good.toml");
    assert!(good.contains("fw_min = \"28.39.1002\"") && !good.contains("error_limits"), "{good}");
    cards[1].port.set(POLLING);
    assert_eq!(tree.run("check --learn").exits(1).says("--force").stdout, "");
    tree.run(&learn).exits(1);
    assert_eq!(tree.root().get("good.toml"), good);
    tree.run(&format!("{learn} --force")).exits(0);
    assert!(tree.root().get("good.toml").contains("accept = [\"port-down\"]"));

    let with_firmware = |version: &str| {
        let (tree, cards) = Tree::with_cards(2);
        cards.iter().for_each(|card| _ = card.device.set(&format!("fw_ver={version}")));
        tree.run(&format!("check --json {}", expect(&tree, &good))).faults().len()
    };
    assert_eq!(["28.43.1014", "28.39.1002", "28.9.9999"].map(with_firmware), [0, 0, 2]);
}

#[test]
fn the_least_firmware_holds_for_every_card_of_a_psid_or_a_model() {
    let (tree, cards) = Tree::with_cards(4);
    cards[3].device.set("board_id=MT_0000000223|fw_ver=20.31.1014");
    let faults = |file: &str| tree.run(&format!("check --json {}", expect(&tree, file))).faults();
    let three = ["mlx5_0", "mlx5_1", "mlx5_2"].map(|name| format!("{name} firmware-unexpected"));
    assert_eq!(
        faults("[firmware]\nmt_0000000838 = \"28.40.1000\"\nMT_0000000999 = \"1.0\""),
        three
    );
    assert_eq!(
        faults("[firmware]\nMT_0000000838 = \"28.39.1002\"\nMT_0000000223 = \"20.4.1\""),
        NONE
    );
    assert_eq!(
        faults("[[adapters]]\nboard_id = \"MT_0000000838\"\nfw_min = \"28.40.1000\""),
        three
    );
    assert_eq!(faults("[[adapters]]\nboard_id = \"MT_0000000999\""), ["node adapter-missing"]);
    tree.run(&format!("check {}", expect(&tree, "[firmware]\nMT_1 = \"new\"")))
        .exits(2)
        .says("numbers with dots");
}
