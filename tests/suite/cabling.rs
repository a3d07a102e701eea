//! Tests that a node and the whole fabric give the same verdict on a planned cable.

mod changes;
mod forms;
mod jobs;
mod sheets;
mod worklist;

use serde_json::Value;

use crate::support::run::{Output, hcatop, items, text};
use crate::support::subnet::{Subnet, save};
use crate::support::tree::Tree;

fn held_to(subnet: &Subnet, plan: impl AsRef<[u8]>, flags: &str) -> Output {
    let tree = Tree::empty();
    subnet.run(&format!("--plan {} {flags}", save(&tree, "plan", plan)))
}

/// Runs `fabric`, `neighbors` and `check` with the plan, and asserts the verdicts of the demo
/// node's mlx5_0 and mlx5_1.
#[track_caller]
fn assert_all_say(plan: &str, expected: [&str; 2]) {
    let tree = Tree::empty();
    let plan = save(&tree, "plan", plan);
    let run = |command: &str| hcatop(&format!("--demo {command} --json --plan {plan}")).json();
    let (fabric, neighbors, check) = (run("fabric --rate 0"), run("neighbors"), run("check"));
    for (device, expected) in ["mlx5_0", "mlx5_1"].into_iter().zip(expected) {
        let is_own = |entry: &&Value| entry["device"] == device;
        let name = format!("demo-node {device}");
        let link = items(&fabric["links"]).find(|link| link["a"]["name"] == name).unwrap();
        let neighbor = items(&neighbors["neighbors"]).find(is_own).unwrap();
        assert_eq!([&link["verdict"], &neighbor["verdict"]], [expected; 2], "{device}");
        let is_wrong =
            items(&check["findings"]).filter(is_own).any(|finding| finding["id"] == "cable-wrong");
        let is_unverified = items(&check["not_checked"])
            .any(|gap| text(&gap["what"]) == format!("the cable of {device}:1"));
        assert_eq!([is_wrong, is_unverified], [expected == "wrong", expected == "unverified"]);
    }
}

#[test]
fn a_switch_port_may_be_named_as_on_the_front_panel() {
    let plan = "demo-node,mlx5_0,1,leaf01,1/4/1\ndemo-node,mlx5_1,1,leaf05,1/9/2";
    assert_all_say(plan, ["right", "wrong"]);
}

#[test]
fn a_port_name_of_another_form_is_no_reason_to_move_a_cable() {
    let plan = "demo-node,mlx5_0,1,leaf01,swp7\ndemo-node,mlx5_1,1,leaf02,1/4/2";
    assert_all_say(plan, ["unverified", "wrong"]);
}

/// Returns an adapter's entry as ibnetdiscover prints it, with a cable to port 7 of `switch`.
fn entry(guid: &str, device: &str, switch: &str) -> String {
    format!(
        "Ca 1 \"H-{guid}\" # \"demo-node {device}\"\n\
         [1]({guid}) \"S-1\"[7] # lid 1 lmc 0 \"{switch}\" lid 2 4xNDR\n"
    )
}

#[test]
fn a_replaced_card_is_known_by_its_description() {
    let plan = entry("a0", "mlx5_0", "leaf01") + &entry("a1", "mlx5_1", "leaf05");
    assert_all_say(&plan, ["right", "wrong"]);
}

#[test]
fn a_lost_card_is_missing_even_if_another_has_taken_its_name() {
    let fabric = hcatop("--demo fabric --rate 0 --json").json();
    let link = items(&fabric["links"]).find(|link| link["a"]["name"] == "demo-node mlx5_0");
    let guid = text(&link.unwrap()["a"]["port_guid"]).replace(':', "");
    let tree = Tree::empty();
    let plan = entry("a0", "mlx5_0", "leaf09") + &entry(&guid, "mlx5_1", "leaf01");
    let plan = save(&tree, "plan", plan);
    hcatop(&format!("--demo fabric --rate 0 --plan {plan}")).says("1 right, 1 missing");
    hcatop(&format!("--demo neighbors --plan {plan}"))
        .exits(1)
        .says("is on leaf01 port 7, as planned")
        .says("line 2 puts it on leaf09 port 7");
}

#[test]
fn a_planned_cable_without_a_link_is_missing_for_the_node_and_for_the_fabric() {
    let tree = Tree::empty();
    for (device, port, is_missing) in [("mlx5_0", 7, false), ("mlx5_99", 60, true)] {
        let plan = save(&tree, "plan", format!("demo-node,{device},1,leaf01,{port}"));
        for command in ["check", "fabric --rate 0"] {
            let json = hcatop(&format!("--demo {command} --json --plan {plan}")).json();
            let found = items(&json["findings"]).any(|finding| finding["id"] == "cable-missing");
            assert_eq!(found, is_missing, "{command}, {device}");
        }
    }
}
