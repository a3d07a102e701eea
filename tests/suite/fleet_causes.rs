//! Tests that `fleet` leads from a dead job to the node that caused it.

use serde_json::json;

use crate::fleets::run;
use crate::job_settings::set_host_addresses;
use crate::support::cluster::Cluster;
use crate::support::kernel_log::{dated, of_card};
use crate::support::record::{MINUTE, age};
use crate::support::run::{Output, items, text};
use crate::support::tree::{POLLING, Tree};

fn once(cluster: &Cluster, flags: &str) -> Output {
    run(&cluster.command(&format!("--once {flags}")))
}

fn outliers(cluster: &Cluster) -> Vec<String> {
    let json = once(cluster, "--json").json();
    let describe =
        |odd: &serde_json::Value| format!("{} {}", text(&odd["host"]), text(&odd["field"]));
    items(&json["outliers"]).map(describe).collect()
}

/// Lets `minutes` pass after each node's health check has run.
fn check_all(cluster: &Cluster, minutes: u64) {
    for (tree, _) in &cluster.nodes {
        tree.run(&format!("check --state {}", tree.root().at("state").0.display()));
        age(tree, minutes * MINUTE);
    }
}

fn with_records(nodes: usize) -> Cluster {
    let cluster = Cluster::new(nodes, 2);
    for (tree, cards) in &cluster.nodes {
        tree.root().set("etc/instead=export HCATOP_STATE=$root/state");
        cards.iter().for_each(|card| _ = card.port.set("hw_counters/local_ack_timeout_err=0"));
    }
    check_all(&cluster, 5);
    cluster
}

#[test]
#[ignore = "needs ClusterShell"]
fn the_node_whose_link_dropped_first_stands_above_the_peers_that_timed_out() {
    let cluster = with_records(6);
    once(&cluster, "--since 1h").exits(0).says("No link is known to have gone down");
    cluster.nodes[3].1[1].port.set("counters/link_downed=1");
    // One drop that cost no job is told, and is no fault.
    once(&cluster, "").exits(0).says("n4 mlx5_1:1  went down");
    for peer in [0, 1, 2, 4] {
        cluster.nodes[peer].1[1].port.set("hw_counters/local_ack_timeout_err=8");
    }
    check_all(&cluster, 40);
    check_all(&cluster, 5);
    cluster.nodes[0].1[0].port.set("counters/link_downed=1");
    check_all(&cluster, 20);
    let told = once(&cluster, "").exits(1).says("Then n[1-3,5] timed out.");
    told.says("on n4, run `hcatop history mlx5_1`").says("n4 mlx5_1:1 went down first");
    let json = once(&cluster, "--json").json();
    let drops = items(&json["went_down"]).map(|drop| json!([drop["host"], drop["timed_out"]]));
    assert_eq!(Vec::from_iter(drops), [json!(["n4", ["n1", "n2", "n3", "n5"]]), json!(["n1", []])]);
    let recent = once(&cluster, "--since 30m").exits(1).says("n1 mlx5_0:1");
    assert!(!recent.stdout.contains("n4 mlx5_1"), "{recent:?}");
    once(&cluster, "--since 10m").exits(0);
}

#[test]
#[ignore = "needs ClusterShell"]
fn a_rail_that_drops_or_is_down_on_all_nodes_points_at_its_switch() {
    let cluster = with_records(4);
    cluster.nodes[0].1[1].port.set(POLLING);
    assert!(!once(&cluster, "").exits(1).stdout.contains("its switch"));
    cluster.nodes.iter().for_each(|(_, cards)| _ = cards[1].port.set(POLLING));
    let told = once(&cluster, "").exits(1).says("down on 4 of 4 nodes, so look at its switch");
    assert_eq!(told.stdout.matches("[port-down]").count(), 1, "{told:?}");
    told.says("n[1-4] mlx5_1:1  went down");
}

#[test]
#[ignore = "needs ClusterShell"]
fn one_fault_with_other_figures_on_each_node_is_told_once() {
    let cluster = with_records(4);
    for (errors, (_, cards)) in (5000..).zip(&cluster.nodes) {
        cards[0].port.set(&format!("counters/symbol_error={errors}"));
    }
    let told = once(&cluster, "").exits(1).says("n[1-4] mlx5_0:1  On n1, for one: ");
    assert_eq!(told.stdout.matches("[errors-rising]").count(), 1, "{told:?}");
}

#[test]
#[ignore = "needs ClusterShell"]
fn a_drop_while_the_nodes_are_watched_fails() {
    let cluster = Cluster::new(2, 2);
    once(&cluster, "--for 1s").exits(0).says("no traffic flowed").says("it has no record");
    let (tree, cards) = &cluster.nodes[1];
    let counter = cards[0].port.at("counters/link_downed").0;
    // The counter rises as soon as the stream has its first reading.
    let script = format!(
        "if [ $1 = record ]; then {} --root $root \"$@\" | while read -r line; do \
         printf '%s\\n' \"$line\"; case $line in *Settled*) echo 1 > {};; esac; done; exit; fi",
        crate::support::BINARY,
        counter.display()
    );
    std::fs::write(tree.root().at("etc/instead").0, script).unwrap();
    once(&cluster, "--for 3s").exits(1).says("[link-flapping]").says("n2 mlx5_0:1 went down");
}

#[test]
#[ignore = "needs ClusterShell"]
fn a_node_with_far_more_loss_or_waiting_for_its_traffic_is_the_odd_one() {
    let cluster = Cluster::new(5, 1);
    let set = |node: usize, packets: u64, lost: u64, waited: u64| {
        cluster.nodes[node].1[0].port.set(&format!(
            "counters/port_xmit_packets={packets}|hw_counters/packet_seq_err={lost}|counters/port_xmit_wait={waited}"
        ));
    };
    (0..5).for_each(|node| set(node, 1_000_000_000, 100 * node as u64, 20_000 << node));
    // This node has simply worked 2,000 times as much.
    set(4, 2_000_000_000_000, 600_000, 200_000_000);
    assert_eq!(outliers(&cluster), [""; 0]);
    set(1, 1_000_000_000, 90_000_000, 40_000);
    set(0, 1_000_000_000, 0, 240_000_000);
    assert_eq!(outliers(&cluster), ["n1 counters.port_xmit_wait", "n2 hw_counters.packet_seq_err"]);
}

#[test]
#[ignore = "needs ClusterShell"]
fn settings_and_versions_are_compared_between_nodes() {
    let cluster = Cluster::new(4, 1);
    let versions = |tree: &Tree, kernel: &str| {
        tree.root().set(&format!(
            "proc/sys/kernel/osrelease={kernel}|sys/module/mlx5_core/initstate=live"
        ));
    };
    for (tree, cards) in &cluster.nodes {
        versions(tree, "6.8.0-45");
        cards[0].netdev.set("mtu=2044|mode=datagram");
    }
    assert_eq!(outliers(&cluster), [""; 0]);
    versions(&cluster.nodes[0].0, "6.8.0-51");
    cluster.nodes[1].0.sys().set("module/mlx5_core/version=24.10-1.1.4");
    cluster.nodes[2].1[0].netdev.set("mtu=4092");
    cluster.nodes[3].1[0].port.set("pkeys/0=0x7fff");
    assert_eq!(
        outliers(&cluster),
        ["n1 kernel", "n2 driver_version", "n3 ipoib_mtu", "n4 partitions"]
    );
}

#[test]
#[ignore = "needs ClusterShell"]
fn an_address_from_a_log_leads_to_its_host() {
    let cluster = Cluster::new(3, 2);
    for (number, (tree, _)) in (1..).zip(&cluster.nodes) {
        set_host_addresses(tree, &[("eno1", [192, 168, 0, number]), ("ib1", [10, 1, 0, number])]);
    }
    let find = |words: &str| run(&cluster.command(words));
    find("'10.1.0.2<45211>'").exits(0).says("10.1.0.2  n2 mlx5_1:1 (ib1)");
    find("192.168.0.3").exits(0).says("n3 (eno1), on no RDMA port");
    let json = find("--json 10.1.0.1 10.1.0.9").exits(1).json();
    assert_eq!(
        (&json["owners"][0]["host"], &json["not_found"]),
        (&json!("n1"), &json!(["10.1.0.9"]))
    );
    find("n1").exits(2).says("nodes are named with -w");
}

#[test]
#[ignore = "needs ClusterShell"]
fn a_harmless_drop_of_another_rail_is_not_taken_for_the_cause() {
    let cluster = with_records(3);
    cluster.nodes[0].1[0].port.set("counters/link_downed=1");
    check_all(&cluster, 3);
    cluster.nodes[2].1[1].port.set("counters/link_downed=1");
    cluster.nodes[1].1[1].port.set("hw_counters/local_ack_timeout_err=8");
    check_all(&cluster, 60);
    once(&cluster, "--since 2h").exits(1).says("on n3, run `hcatop history mlx5_1`");
}

#[test]
#[ignore = "needs ClusterShell"]
fn a_card_that_failed_is_a_cause_and_timeouts_without_any_are_still_told() {
    let cluster = with_records(3);
    let give_up = |count| {
        cluster.nodes[0].1[1]
            .port
            .set(&format!("hw_counters/req_transport_retries_exceeded={count}"))
    };
    give_up(0);
    check_all(&cluster, 5);
    give_up(4);
    check_all(&cluster, 180);
    check_all(&cluster, 5);
    once(&cluster, "--since 12h").exits(1).says("Connections gave up on n1 mlx5_1");
    once(&cluster, "--since 1h").exits(0);
    let (tree, _) = &cluster.nodes[2];
    let log = dated(&[
        (186, of_card(1, "poll_health:971:(pid 0): Fatal error 1 detected")),
        (185, of_card(1, "mlx5_health_try_recover:375:(pid 9): health recovery succeeded")),
    ]);
    let flag = tree.save_log(log);
    tree.root().set(&format!("etc/instead=export HCATOP_STATE=$root/state; set -- {flag} \"$@\""));
    once(&cluster, "--since 12h").exits(1).says("n3 mlx5_1  failed at").says("Then n1 timed out.");
}

#[test]
#[ignore = "needs ClusterShell"]
fn without_records_the_totals_point_at_a_node_and_a_past_time_is_unknown() {
    let cluster = Cluster::new(4, 1);
    cluster.nodes.iter().for_each(|(_, cards)| {
        _ = cards[0].port.set("counters/link_downed=1|hw_counters/local_ack_timeout_err=8")
    });
    assert!(!once(&cluster, "").exits(0).stdout.contains("went down"));
    once(&cluster, "--since 2h").exits(1).says("unknown n[1-4]: ").says("it has no record");
    cluster.nodes[2].1[0].port.set("counters/link_downed=2");
    once(&cluster, "").exits(0).says("n3 mlx5_0:1  went down at an unknown time");
}
