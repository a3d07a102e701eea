//! Checks real output against the published schemas, with a validator that is not ours.

use std::collections::BTreeSet;
use std::path::Path;

use boon::{Compiler, Schemas};
use serde_json::Value;

use crate::manual::commands;
use crate::support::cluster::Cluster;
use crate::support::run::{Output, Running, command, hcatop, shell};
use crate::support::side_by_side;
use crate::support::tree::{POLLING, Tree};

/// Each row has a schema, and the commands that print its document on any node.
const OF_A_NODE: &[(&str, &[&str])] = &[
    ("snapshot", &["list", "show", "show --link"]),
    ("get", &["get fw_ver", "get rate", "get gids"]),
    ("firmware", &["firmware"]),
    ("identify", &["identify MT_0000000970 MT4129 28.39.1002 MCX75310AAS-NEAT unknown"]),
    ("wait", &["wait --timeout 100ms"]),
    ("link", &["link"]),
    ("neighbors", &["neighbors", "neighbors --counters"]),
    ("topo", &["topo"]),
    ("procs", &["procs --qps"]),
    ("check", &["check", "check --gpudirect --link --neighbors", "check --for 1s"]),
    ("report", &["report -"]),
];
/// The commands that have a test of their own below.
const OTHERS: [&str; 9] =
    ["stat", "fabric", "path", "history", "watch", "record", "replay", "compare", "fleet"];
const WITHOUT_JSON: [&str; 3] = ["metrics", "compat", "capture"];

fn read(file: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

#[track_caller]
fn assert_valid(name: &str, documents: &[Value]) {
    let path = format!("{}/docs/schemas/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
    let mut schemas = Schemas::new();
    let schema = Compiler::new().compile(&path, &mut schemas).unwrap();
    let published = read(path);
    assert!(!documents.is_empty(), "no {name} was printed");
    for document in documents {
        schemas.validate(document, schema).unwrap_or_else(|why| panic!("{name}: {why:#}"));
        // A schema allows unknown fields, so the schema of another command might fit too.
        if let (Some(fields), Some(known)) = (document.as_object(), published.get("properties")) {
            let unknown = fields.keys().find(|field| known.get(field).is_none());
            assert_eq!(unknown, None, "the schema of {name} lacks a field");
        }
    }
}

fn json(arguments: &str) -> Vec<Value> {
    hcatop(&format!("{arguments} --json")).lines()
}

#[test]
fn every_command_is_covered() {
    let of_a_node = OF_A_NODE.iter().flat_map(|(_, lines)| *lines);
    let covered = of_a_node.filter_map(|line| line.split(' ').next()).chain(OTHERS);
    let all = commands("");
    assert_eq!(
        BTreeSet::from_iter(covered.chain(WITHOUT_JSON)),
        BTreeSet::from_iter(all.iter().map(|name| name.trim()))
    );
}

#[test]
fn what_is_said_of_a_node_follows_its_schema() {
    let (damaged, cards) = Tree::with_cards(3);
    cards[0].port.set(POLLING);
    cards[1].port.remove("state|rate|counters");
    cards[2].device.remove("ports|fw_ver");
    let nodes = ["ndr", "roce", "xdr"].map(|kind| format!("--demo-node {kind}"));
    for (name, lines) in OF_A_NODE {
        for line in *lines {
            let runs =
                nodes.iter().map(|node| format!("{node} {line}")).chain([damaged.args(line)]);
            side_by_side(runs, |arguments| assert_valid(name, &json(&arguments)));
        }
    }
}

#[test]
fn a_fabric_and_a_path_follow_their_schemas() {
    assert_valid("fabric", &json("--demo fabric --once"));
    assert_valid("path", &json("--demo path 17"));
}

#[test]
fn events_and_recordings_follow_their_schemas() {
    assert_valid("event", &json("--demo history"));
    let watch = Running::start(command("--demo watch --neighbors --json"));
    let lines = (0..20).map(|_| serde_json::from_str(&watch.line()).unwrap());
    assert_valid("event", &Vec::from_iter(lines));
    let recording = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/recording-1.rec");
    assert_valid("event", &json(&format!("replay {recording}")));
    assert_valid("check", &json(&format!("replay {recording} --findings")));
    for node in ["ndr", "roce"] {
        let flags = "--for 1s --link --neighbors --procs";
        assert_valid("recording", &hcatop(&format!("--demo-node {node} record - {flags}")).lines());
    }
}

#[test]
fn the_report_of_stat_follows_its_schema() {
    let folder = Tree::empty();
    for node in ["ndr", "roce"] {
        let file = folder.root().at(node).0;
        hcatop(&format!("--demo-node {node} stat --json -o {} -- sleep 1", file.display()))
            .exits(0);
        assert_valid("stat", &[read(file)]);
    }
}

#[test]
fn a_state_file_follows_its_schema() {
    let folder = Tree::empty();
    for node in ["ndr", "roce"] {
        let file = folder.root().at(node).0;
        hcatop(&format!("--demo-node {node} metrics --link --state {}", file.display())).exits(0);
        assert_valid("state", &[read(file)]);
    }
}

#[test]
fn a_comparison_follows_its_schema() {
    let cluster = Cluster::new(3, 2);
    cluster.nodes[2].1[0].device.set("fw_ver=28.1.1");
    let folder = cluster.path();
    shell(&format!(
        "cd {folder}; for n in n1 n2 n3; do sh remote $n --host $n show --json > $n.json; done"
    ));
    let printed = json(&format!("compare {folder}/n1.json {folder}/n2.json {folder}/n3.json"));
    assert_eq!(printed[0]["outliers"][0]["host"], "n3");
    assert_valid("compare", &printed);
    let firmware = json(&format!("firmware --from {folder}/n1.json {folder}/n3.json"));
    assert_valid("firmware-cluster", &firmware);
}

#[test]
#[ignore = "needs ClusterShell"]
fn a_fleets_verdict_follows_its_schema() {
    let cluster = Cluster::new(3, 2);
    cluster.nodes[2].1[0].port.set("rate=100 Gb/sec (1X NDR)");
    let printed = Output::lines(&crate::fleets::run(&cluster.command("--once --json")));
    assert_eq!(printed[0]["findings"][0]["id"], "link-narrow");
    assert_valid("compare", &printed);
}
