//! Tests `compare` on two saved fabrics.

use crate::support::run::{hcatop, items, text};
use crate::support::subnet::{Subnet, save};
use crate::support::tree::Tree;

/// Returns each change as "KIND NAME". The old fabric is saved as JSON, and the new one is not.
fn changes(old: &Subnet, new: String) -> Vec<String> {
    let tree = Tree::empty();
    let (old, new) = (save(&tree, "old", old.run("--json").stdout), save(&tree, "new", new));
    let output = hcatop(&format!("compare --json {old} {new}"));
    let json = output.json();
    let changes = items(&json["changes"]);
    let changes: Vec<_> = changes
        .map(|change| format!("{} {}", text(&change["kind"]), text(&change["name"])))
        .collect();
    assert_eq!(output.code, i32::from(!changes.is_empty()));
    changes
}

fn after(change: impl FnOnce(&mut Subnet)) -> Vec<String> {
    let mut subnet = Subnet::in_rails(8, 4, 4);
    change(&mut subnet);
    changes(&Subnet::in_rails(8, 4, 4), subnet.text())
}

#[test]
fn each_change_is_told_once_and_by_name() {
    assert_eq!(after(|_| {}), [""; 0]);
    let new_host = |subnet: &mut Subnet| {
        (0..4).for_each(|card| {
            subnet.plug(&format!("gpu9 mlx5_{card}"), &format!("leaf{card}"), 9, "4xNDR")
        })
    };
    assert_eq!(after(new_host), ["added gpu9"]);
    assert_eq!(
        after(|subnet| (0..4).for_each(|card| subnet.unplug(&format!("gpu5 mlx5_{card}"), 1))),
        ["removed gpu5"]
    );
    assert_eq!(after(|subnet| subnet.unplug("gpu5 mlx5_1", 1)), ["removed gpu5 mlx5_1"]);
    assert_eq!(after(|subnet| subnet.unplug("leaf2", 35)), ["removed spine2 port 3 (1/2/1)"]);
    assert_eq!(
        after(|subnet| subnet.plug("gpu3 mlx5_0", "leaf1", 20, "4xNDR")),
        ["moved gpu3 mlx5_0"]
    );
    assert_eq!(
        after(|subnet| subnet.wire(("leaf1", 50), ("spine0", 2))),
        ["moved spine0 port 2 (1/1/2)"]
    );
    assert_eq!(
        after(|subnet| subnet.plug("gpu3 mlx5_0", "leaf0", 3, "2xNDR")),
        ["slowed gpu3 mlx5_0"]
    );
    assert_eq!(after(|subnet| subnet.rename("leaf1", "top")), ["renamed top"]);
}

#[test]
fn a_switch_that_is_off_comes_first_and_explains_its_cards() {
    let switch_off = |subnet: &mut Subnet| (1..=36).for_each(|port| subnet.unplug("leaf2", port));
    assert_eq!(after(switch_off), ["removed leaf2"]);
    let with_host = |subnet: &mut Subnet| {
        switch_off(subnet);
        [0, 1, 3].iter().for_each(|card| subnet.unplug(&format!("gpu5 mlx5_{card}"), 1));
    };
    assert_eq!(after(with_host), ["removed leaf2", "removed gpu5"]);
}

#[test]
fn a_replaced_card_or_switch_keeps_its_cables() {
    let old = Subnet::in_rails(8, 4, 4);
    let replaced = |name| old.text().replace(&old.id(name)[2..], "00000000000abcde");
    assert_eq!(changes(&old, replaced("gpu3 mlx5_2")), ["replaced gpu3 mlx5_2"]);
    let unnamed = replaced("leaf1").replace("leaf1", "Quantum-2 Mellanox Technologies");
    assert_eq!(changes(&old, unnamed), ["replaced leaf1"]);
    let other_host = replaced("gpu3 mlx5_2").replace("gpu3 mlx5_2", "store1 mlx5_0");
    assert_eq!(changes(&old, other_host), ["removed gpu3 mlx5_2", "added store1"]);
}

#[test]
fn a_fabric_is_not_compared_with_a_snapshot() {
    let tree = Tree::empty();
    let fabric = save(&tree, "fabric", Subnet::in_rails(2, 2, 1).text());
    let snapshot = save(&tree, "snapshot", hcatop("--demo show --json mlx5_0").stdout);
    for files in [fabric.clone(), format!("{snapshot} {fabric}")] {
        hcatop(&format!("compare {files}")).exits(2).says("only with one other");
    }
}
