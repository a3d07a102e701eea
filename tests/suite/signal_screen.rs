//! Tests the signal in the monitor: its lens, the Bring-up view, and when the link tool is run.

use crate::support::eventually;
use crate::support::link_tool::{LIGHT_IN, MODULE, Node, Report};
use crate::support::terminal::Terminal;
use crate::support::tree::{ACTIVE, POLLING};

#[test]
fn the_tool_runs_once_for_a_stuck_link_and_for_healthy_ones_only_while_someone_looks() {
    let node = Node::with_cards(3);
    node.cards[1].port.set(POLLING);
    node.set(&node.cards[1].pci, &Report::down(1029));
    node.set(&node.cards[2].pci, &Report::healthy().with(MODULE, LIGHT_IN, "5,-9,-3,-17 [-10..5]"));
    let mut monitor = Terminal::hcatop(&node.args(""));
    monitor.shows("Down: the card refused the cable.");
    assert_eq!(node.runs().len(), 1, "{:?}", node.runs());
    monitor.press("h").line_with(&["mlx5_0:1", "2e-9", "none", "10 h", "55 C"]);
    monitor.line_with(&["▲ mlx5_2:1", "▅▂▃▁"]);
    monitor.press("j").shows("Lane 4 is dark: -17.0 dBm").shows("symbol none, in 10 h");
    monitor.shows("While watched");
}

#[test]
fn a_link_that_comes_up_is_poor_or_has_no_errors_for_as_long_as_it_was_watched() {
    let node = Node::with_cards(3);
    for card in &node.cards {
        card.port.set(POLLING);
        node.set(&card.pci, &Report::down(1024));
    }
    let mut monitor = Terminal::hcatop(&node.args(""));
    monitor.press("2").shows("no cable is plugged in");
    // The last card's counters still hold the errors of the cable that it had before.
    let reports = [
        Report::healthy(),
        Report::healthy().minutes(0.1).symbol("2E-11", 51),
        Report::healthy().symbol("2E-11", 306_000),
    ];
    let plugged = std::time::Instant::now();
    for (card, report) in node.cards.iter().zip(reports) {
        node.set(&card.pci, &report);
        card.port.set(ACTIVE);
    }
    monitor.line_with(&["mlx5_1:1", "Active", "poor"]);
    for port in ["● mlx5_0:1", "● mlx5_2:1"] {
        let line = monitor.line_with(&[port, "no errors in"]);
        let claimed = line.split("no errors in ").nth(1).unwrap().split(' ').next().unwrap();
        assert!(claimed.parse::<u64>().unwrap() <= plugged.elapsed().as_secs(), "{line}");
    }
}

#[test]
fn a_new_link_whose_counters_are_older_is_read_again_when_bring_up_is_opened() {
    let node = Node::with_cards(1);
    node.cards[0].port.set(POLLING);
    let mut monitor = Terminal::hcatop(&node.args(""));
    monitor.shows("Down, Polling");
    node.set(&node.cards[0].pci, &Report::healthy().symbol("6E-14", 1000));
    node.cards[0].port.set(ACTIVE);
    monitor.shows("Active");
    let runs = node.runs().len();
    eventually(|| (node.runs().len() > runs).then_some(()).ok_or("no run".into()));
    std::thread::sleep(std::time::Duration::from_secs(1));
    node.set(&node.cards[0].pci, &Report::healthy().symbol("6E-14", 1050));
    monitor.press("2").line_with(&["mlx5_0:1", "Active", "poor"]);
}
