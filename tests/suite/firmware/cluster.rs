//! Tests `firmware` on a cluster, and the fleet's firmware page.

use serde_json::json;

use super::support::{RETAIL, images, rows, set_devlink};
use crate::fleets::run;
use crate::support::BINARY;
use crate::support::cluster::Cluster;
use crate::support::run::{Output, hcatop, shell};
use crate::support::terminal::Terminal;

const GROUP: &str = "psid running count node_set";
const GROUPS: [&str; 3] = [
    "DEL0000000036 28.39.1002 1 n6",
    "MT_0000000838 28.43.8004 2 n1",
    "MT_0000000838 28.39.1002 9 n[2-6]",
];

/// Builds six nodes of two cards. n1 is upgraded, n2 is flashed, and n6 has one card from Dell.
fn in_a_rollout() -> Cluster {
    let cluster = Cluster::new(6, 2);
    for (number, (tree, cards)) in (1..).zip(&cluster.nodes) {
        for card in cards {
            card.device.set(if number == 1 { "fw_ver=28.43.8004" } else { "fw_ver=28.39.1002" });
            set_devlink(tree, card, if number <= 2 { "28.43.8004" } else { "28.39.1002" }, None);
        }
    }
    cluster.nodes[5].1[1].device.set("board_id=DEL0000000036");
    cluster
}

/// Saves the snapshots of the first nodes as pdsh prints them, and returns the file's name.
fn saved(cluster: &Cluster, nodes: usize) -> String {
    let folder = cluster.path();
    shell(&format!(
        "cd {folder}; for n in $(seq -f n%g {nodes}); do echo \"$n: $(sh remote $n show --json)\"; done > all"
    ));
    format!("{folder}/all")
}

fn on_nodes(cluster: &Cluster, flags: &str) -> Output {
    let remote = format!("--remote-command 'sh {}/remote %h'", cluster.path());
    run(&format!("{BINARY} firmware -w 'n[1-6]' {remote} {flags} -- --worker=exec"))
}

#[test]
fn a_rollout_has_its_groups_and_its_progress() {
    let cluster = in_a_rollout();
    let from = format!("firmware --from {}", saved(&cluster, 6));
    let json = hcatop(&format!("{from} --json")).exits(0).json();
    assert_eq!(rows(&json["groups"], GROUP), GROUPS);
    assert_eq!(json["groups"][2]["hosts"], json!(["n2", "n3", "n4", "n5", "n6"]));
    assert_eq!(rows(&json["groups"][2]["pending"], "version count node_set"), ["28.43.8004 2 n2"]);
    assert_eq!(rows(&json["rollouts"], "psid target"), ["MT_0000000838 28.43.8004"]);
    let printed = hcatop(&from).exits(0).says("2 of 11 cards at or above 28.43.8004 (18%)");
    printed.says("To reset: 2 cards on n2").says("To flash: 7 cards on n[3-6]");
}

#[test]
fn a_higher_version_that_lacks_fixes_is_not_the_target() {
    let cluster = Cluster::new(4, 1);
    let versions = ["28.39.8002", "28.41.1000", "28.39.1002", "28.39.1002"];
    for ((_, cards), version) in cluster.nodes.iter().zip(versions) {
        cards[0].device.set(&format!("fw_ver={version}"));
    }
    set_devlink(&cluster.nodes[2].0, &cluster.nodes[2].1[0], "28.39.8002", None);
    for flags in [String::new(), images(&cluster.home, &[("lts.bin", RETAIL, "28.39.8002")])] {
        let run = |nodes| hcatop(&format!("firmware --from {} {flags}", saved(&cluster, nodes)));
        assert!(!run(2).stdout.contains("To flash"), "{flags}");
        run(4)
            .says("above 28.39.8002")
            .says("To reset: 1 card on n3")
            .says("To flash: 1 card on n4");
    }
}

#[test]
fn one_odd_node_starts_no_rollout() {
    let target = |usual: &str, odd: &str, is_flashed: bool| {
        let cluster = Cluster::new(4, 1);
        for (number, (tree, cards)) in cluster.nodes.iter().enumerate() {
            let stored = if number == 0 { odd } else { usual };
            cards[0].device.set(&format!("fw_ver={}", if is_flashed { usual } else { stored }));
            set_devlink(tree, &cards[0], stored, None);
        }
        let json = hcatop(&format!("firmware --json --from {}", saved(&cluster, 4))).json();
        rows(&json["rollouts"], "target").join(" ")
    };
    assert_eq!(target("28.39.8002", "28.49.1014", false), "");
    assert_eq!(target("28.39.1002", "28.41.1000", false), "");
    assert_eq!(target("28.39.8002", "28.43.8004", true), "28.43.8004");
    assert_eq!(target("28.39.1002", "28.39.8002", false), "28.39.8002");
    assert_eq!(target("28.39.3560", "28.39.1002", false), "28.39.3560");
}

#[test]
fn a_folder_stands_for_its_snapshots() {
    let cluster = Cluster::new(2, 1);
    let folder = format!("{}/saved", cluster.path());
    shell(&format!("mkdir {folder}; touch {folder}/.hidden"));
    hcatop(&format!("firmware --from {folder}")).exits(2).says("saved: this folder has no files");
    shell(&format!("split -l1 {} {folder}/", saved(&cluster, 2)));
    hcatop(&format!("firmware --from {folder}")).exits(0).says("n[1-2]");
    hcatop(&format!("compare {folder}")).exits(0);
}

#[test]
fn compare_does_not_call_an_upgraded_node_odd_but_an_outdated_one_is() {
    let cluster = in_a_rollout();
    let compare = || hcatop(&format!("compare {}", saved(&cluster, 5))).exits(1);
    let printed = compare().says("2 with newer firmware").stdout;
    assert!(!printed.contains("odd"), "{printed}");
    cluster.nodes[4].1[0].device.set("fw_ver=28.36.1010");
    compare().says("1 of 5 nodes odd").says("2 with newer firmware");
}

#[test]
fn images_give_commands_for_only_the_cards_that_need_them() {
    let cluster = in_a_rollout();
    let flags = images(&cluster.home, &[("new.bin", RETAIL, "28.43.8004")]);
    let from = format!("firmware --from {} {flags}", saved(&cluster, 6));
    let folder = cluster.path();
    let command = |nodes, bus| {
        format!(
            "clush -w '{nodes}' '{folder}/tool -y -d 0000:{bus}:00.0 -i {folder}/images/new.bin burn'"
        )
    };
    let json = hcatop(&format!("{from} --json")).exits(0).json();
    assert_eq!(json["commands"], json!([command("n[3-6]", 11), command("n[3-5]", 13)]));
    let outdated = images(&cluster.nodes[0].0, &[("old.bin", RETAIL, "28.36.1010")]);
    let with_outdated = hcatop(&format!("firmware --json --from {folder}/all {outdated}")).json();
    assert_eq!(with_outdated["commands"], json!([]));
    assert_eq!(with_outdated["rollouts"], json["rollouts"]);
    hcatop(&from).says(&command("n[3-5]", 13)).says("n6: There is no image for DEL0000000036");
}

#[test]
fn no_node_and_no_card_drops_out_of_the_table() {
    let cluster = Cluster::new(3, 1);
    cluster.nodes[1].0.sys().remove("class/infiniband/mlx5_0|bus");
    cluster.nodes[2].0.sys().remove("class/infiniband/mlx5_0");
    cluster.nodes[2].1[0].pci.remove("infiniband");
    let file = saved(&cluster, 3);
    shell(&format!("echo 'clush: n4: exited with exit code 255' >> {file}"));
    let json = hcatop(&format!("firmware --json --from {file}")).exits(1).json();
    assert_eq!(rows(&json["groups"], GROUP), ["MT_0000000838 28.39.1002 1 n1", "null null 1 n3"]);
    assert_eq!([&json["without_cards"], &json["unreachable"]], [&json!(["n2"]), &json!(["n4"])]);
    assert_eq!(json["rollouts"], json!([]));
    hcatop(&format!("firmware --from {file}")).says("no card on n2").says("unreachable n4");
    hcatop("firmware --from /dev/null").exits(2).says("holds no snapshot");
    hcatop(&format!("firmware mlx5_0 --from {file}")).exits(2).says("cannot be used with");
}

#[test]
fn a_snapshot_of_the_first_release_is_read() {
    let frozen = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/snapshot-1.json");
    let device = &serde_json::from_slice::<serde_json::Value>(&std::fs::read(frozen).unwrap())
        .unwrap()["devices"][0];
    let json = hcatop(&format!("firmware --json --from {frozen}")).exits(0).json();
    let group = &json["groups"][0];
    assert_eq!([&group["psid"], &group["running"]], [&device["board_id"], &device["fw_ver"]]);
    assert!(group["branch"].is_string(), "{group}");
}

#[test]
#[ignore = "needs ClusterShell"]
fn the_nodes_themselves_give_the_same_groups_and_a_bad_one_hides_no_other() {
    let cluster = in_a_rollout();
    assert_eq!(rows(&on_nodes(&cluster, "--json").exits(0).json()["groups"], GROUP), GROUPS);
    assert_eq!(rows(&on_nodes(&cluster, "--json mlx5_0").json()["groups"], "count"), ["1", "5"]);
    on_nodes(&cluster, "--clush-option=--no-such-option").exits(2).says("clush did not run");
    cluster.nodes[2].0.root().set("etc/instead=echo 'hcatop: command not found' >&2; exit 127");
    cluster.nodes[3].0.root().set("etc/instead=exec sleep 600");
    cluster.nodes[4].0.root().set("etc/instead=echo Welcome");
    let printed = on_nodes(&cluster, "--timeout 8s").exits(1).says("n[2,5-6]");
    printed
        .says("unreachable n3: hcatop: command not found")
        .says("unreachable n4: no answer in time");
}

#[test]
#[ignore = "needs ClusterShell"]
fn the_fleets_screen_follows_a_rollout_through_a_reboot() {
    let cluster = in_a_rollout();
    let mut screen = Terminal::start(&cluster.command(""), 80, 24);
    screen.shows("6 healthy").press("5").shows("2 of 11 cards at or above 28.43.8004");
    screen.line_with(&["28.39.1002", "LTS 2023", "5699", "9", "n[2-6]"]);
    let (tree, cards) = &cluster.nodes[1];
    tree.root().set("etc/instead=exit");
    cluster.signal("n2", "KILL");
    screen.shows("counted as last seen: n2").shows("2 of 11 cards");
    for card in cards {
        card.device.set("fw_ver=28.43.8004");
        set_devlink(tree, card, "28.43.8004", None);
    }
    tree.root().remove("etc/instead");
    screen.shows("4 of 11 cards at or above 28.43.8004").shows("6 healthy");
    assert_eq!(screen.press("q").exit_code(), 0);
}
