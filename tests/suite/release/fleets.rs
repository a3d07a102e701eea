//! Tests a fleet in the middle of an upgrade, through the real clush.

use std::fs;
use std::process::Command;

use super::{binaries, path_in};
use crate::support::BINARY;
use crate::support::cluster::Cluster;
use crate::support::eventually;
use crate::support::run::{Output, items};
use crate::support::terminal::Terminal;
use crate::support::tree::POLLING;

/// Builds a cluster where `n1` runs our build and `n2` runs the release. Both run without
/// environment variables, as under sudo. Each node keeps a copy of its stream.
fn mixed_cluster() -> Cluster {
    let cluster = Cluster::new(2, 2);
    for ((tree, cards), binary) in cluster.nodes.iter().zip(binaries().into_iter().rev()) {
        crate::recordings::make_ethernet(&cards[0]);
        let script = format!("env -i {binary} --root $root \"$@\" | tee $root/stream; exit");
        fs::write(path_in(tree, "etc/instead"), script).unwrap();
    }
    cluster
}

/// Asserts that the grid shows a link going down on each node. Returns the grid as it was while all
/// links were up.
fn follows_both_nodes(cluster: &Cluster) -> String {
    let streams =
        || cluster.nodes.iter().map(|(tree, _)| fs::read_to_string(path_in(tree, "stream")));
    let mut grid = Terminal::start(&cluster.command(""), 120, 24);
    let is_read = |stream: &String| stream.matches("Settled").count() >= 2;
    eventually(|| {
        streams()
            .all(|stream| stream.is_ok_and(|text| is_read(&text)))
            .then_some(())
            .ok_or(grid.text())
    });
    grid.line_with(&["n1", "● ●"]);
    grid.line_with(&["n2", "● ●"]);
    let at_first = grid.text();
    for (node, (_, cards)) in ["n1", "n2"].iter().zip(&cluster.nodes) {
        cards[1].port.set(POLLING);
        grid.line_with(&[node, "● ✖"]);
    }
    grid.press("2").line_with(&["n1", "ACTIVE -> DOWN"]);
    grid.line_with(&["n2", "ACTIVE -> DOWN"]);
    assert!(!grid.text().contains("--help") && !grid.text().contains("damaged"));
    assert_eq!(grid.press("q").exit_code(), 0);
    at_first
}

#[test]
#[ignore = "needs the release and ClusterShell"]
fn our_fleet_follows_a_node_of_the_release_and_does_not_pass_it() {
    let (cluster, other) = (mixed_cluster(), mixed_cluster());
    let once = Output::of(Command::new("sh").args(["-c", &other.command("--once --json")]));
    let unknown = once.exits(1).says("upgrade it to").json()["unknown"].take();
    assert_eq!(items(&unknown).map(|node| &node["host"]).collect::<Vec<_>>(), ["n2"]);
    let grid = follows_both_nodes(&cluster);
    let told: Vec<_> = grid.lines().filter(|line| line.contains("runs hcatop 0.1.0")).collect();
    assert!(told.len() == 1 && told[0].contains("n2"), "{grid}");
}

#[test]
#[ignore = "needs the release and ClusterShell"]
fn the_release_s_grid_follows_our_node() {
    let cluster = mixed_cluster();
    let script = path_in(&cluster.home, "fleet");
    fs::write(&script, fs::read_to_string(&script).unwrap().replace(BINARY, binaries()[0]))
        .unwrap();
    follows_both_nodes(&cluster);
}
