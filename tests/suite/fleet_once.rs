//! Tests that `fleet --once` judges each node, as well as comparing the nodes.

use serde_json::{Value, json};

use crate::fleets::run;
use crate::support::cluster::Cluster;
use crate::support::run::{Output, hcatop, items, text};
use crate::support::tree::Tree;

fn once(cluster: &Cluster, flags: &str) -> Output {
    run(&cluster.command(&format!("--once {flags}")))
}

fn faults(json: &Value) -> Vec<String> {
    items(&json["findings"])
        .map(|finding| [&finding["host"], &finding["device"], &finding["id"]].map(text).join(" "))
        .collect()
}

#[test]
#[ignore = "needs ClusterShell"]
fn nodes_that_all_have_one_fault_fail_unless_it_is_ignored_or_excluded() {
    let cluster = Cluster::new(8, 3);
    once(&cluster, "--clush-option=--fanout=2").exits(0).says("OK: no difference on 8 nodes");
    cluster.nodes.iter().for_each(|(_, cards)| _ = cards[1].port.set("rate=100 Gb/sec (1X NDR)"));
    once(&cluster, "").exits(1).says("n[1-8] mlx5_1:1").says("FAILED: faults on 8 of 8 nodes");
    let json = once(&cluster, "--json").exits(1).json();
    assert_eq!(
        faults(&json),
        Vec::from_iter((1..=8).map(|node| format!("n{node} mlx5_1 link-narrow")))
    );
    assert_eq!(json["outliers"], json!([]));
    once(&cluster, "--ignore link-narrow").exits(0);
    once(&cluster, "--exclude mlx5_1").exits(0).says("2 adapters");
}

#[test]
#[ignore = "needs ClusterShell"]
fn an_expectation_file_shows_the_card_that_every_node_lacks() {
    let cluster = Cluster::new(2, 2);
    let expect = |cards| {
        let file = format!("{}/good.toml", cluster.path());
        std::fs::write(&file, Tree::with_cards(cards).0.run("check --learn").stdout).unwrap();
        once(&cluster, &format!("--expect {file}"))
    };
    expect(2).exits(0);
    expect(3).exits(1).says("[adapter-missing]");
}

#[test]
#[ignore = "needs ClusterShell"]
fn each_node_is_held_to_its_own_expectation_file_unless_one_is_named() {
    let cluster = Cluster::new(2, 2);
    let learned = |cards| Tree::with_cards(cards).0.run("check --learn").stdout;
    let install = |node: usize, text: &str| {
        let root = cluster.nodes[node].0.root();
        root.set("etc/instead=export HCATOP_EXPECT=$root/etc/expect.toml");
        std::fs::write(root.at("etc/expect.toml").0, text).unwrap();
    };
    (0..2).for_each(|node| install(node, &learned(2)));
    once(&cluster, "").exits(0);
    install(1, &learned(3));
    for flags in ["--json", "--json --for 1s"] {
        assert_eq!(faults(&once(&cluster, flags).exits(1).json()), ["n2 mlx5_2 adapter-missing"]);
    }
    once(&cluster, &format!("--expect {}/n1/etc/expect.toml", cluster.path())).exits(0);
    install(1, "[[adaptors]]");
    once(&cluster, "").exits(1).says("unknown n2: cannot use the expectation file");
    once(&cluster, "--expect=").exits(0);
}

#[test]
#[ignore = "needs ClusterShell"]
fn each_node_ignores_what_its_own_setting_ignores() {
    let cluster = Cluster::new(2, 2);
    for (_, cards) in &cluster.nodes {
        cards[1].port.set("counters/symbol_error=5000");
    }
    cluster.nodes[0].0.root().set("etc/instead=export HCATOP_IGNORE=errors-old");
    assert_eq!(faults(&once(&cluster, "--json").exits(1).json()), ["n2 mlx5_1 errors-old"]);
    assert_eq!(faults(&once(&cluster, "--json --ignore port-down").json()).len(), 2);
}

#[test]
#[ignore = "needs ClusterShell"]
fn a_plan_is_held_to_the_far_ends_of_each_node() {
    let folder = Tree::empty();
    folder.root().set("plan.csv=demo01,mlx5_0,1,leaf01,7\ndemo02,mlx5_0,1,leaf09,1");
    let fleet =
        format!("--demo fleet --json -w demo[01-03] --plan {}/plan.csv", folder.root().0.display());
    let json = hcatop(&fleet).exits(1).json();
    let wrong: Vec<_> = faults(&json).into_iter().filter(|fault| fault.contains("cable")).collect();
    assert_eq!(wrong, ["demo02 mlx5_0 cable-wrong"]);
    assert_eq!(Vec::from_iter(items(&json["unknown"]).map(|node| text(&node["host"]))), ["demo03"]);
}

#[test]
#[ignore = "needs ClusterShell"]
fn this_hosts_node_name_map_names_the_far_ends_of_each_node() {
    let folder = Tree::empty();
    folder.root().set("plan.csv=demo01,mlx5_0,1,top-left,7|map=0x0002c90300de1001 \"top-left\"");
    let folder = folder.root().0.display().to_string();
    let fleet = format!("--demo fleet --json -w demo01 --plan {folder}/plan.csv");
    assert_eq!(faults(&hcatop(&fleet).exits(1).json()), ["demo01 mlx5_0 cable-wrong"]);
    hcatop(&format!("{fleet} --node-name-map {folder}/map")).exits(0);
}

#[test]
#[ignore = "needs ClusterShell"]
fn a_node_on_which_nothing_was_read_is_not_ok() {
    let cluster = Cluster::new(2, 1);
    once(&cluster, "--exclude '*'").exits(1).says("unknown n[1-2]: ").says("INCOMPLETE");
    let instead =
        |script: &str| _ = cluster.nodes[0].0.root().set(&format!("etc/instead={script}"));
    instead("case $1 in record) echo 'sudo: not allowed' >&2; exit 1; esac");
    once(&cluster, "").exits(1).says("unknown n1: `hcatop record` sent nothing: sudo: not allowed");
    // This script imitates a node whose adapters are not read completely at the first try.
    instead("case $* in *300ms*) exit; esac");
    once(&cluster, "").exits(0);
    instead("echo Welcome; echo 'bash: module: command not found' >&2");
    once(&cluster, "").exits(0);
    cluster.nodes.iter().for_each(|(_, cards)| _ = cards[0].port.set("state=?|phys_state=?"));
    once(&cluster, "").exits(1).says("unknown n[1-2]: cannot verify port state");
}

#[test]
#[ignore = "needs ClusterShell"]
fn a_port_whose_state_cannot_be_read_is_named() {
    let cluster = Cluster::new(3, 2);
    assert!(!once(&cluster, "").exits(0).stdout.contains("port state"));
    cluster.nodes[1].1[1].port.set("state=?|phys_state=?");
    once(&cluster, "").exits(0).says("not checked n2: port state of mlx5_1:1 (");
    let json = once(&cluster, "--json").json();
    let states = items(&json["not_checked"]).filter(|gap| gap["what"] == "port state of mlx5_1:1");
    assert_eq!(Vec::from_iter(states.map(|gap| text(&gap["host"]))), ["n2"]);
}

#[test]
#[ignore = "needs ClusterShell"]
fn the_demo_fleet_has_one_odd_node() {
    let once = hcatop("--demo fleet --json").exits(1).says("28.36.1010");
    let faults = faults(&once.json());
    assert!(faults.iter().all(|fault| fault.starts_with("demo03 ")), "{faults:?}");
    assert!(faults.contains(&"demo03 mlx5_5 link-narrow".to_owned()), "{faults:?}");
}
