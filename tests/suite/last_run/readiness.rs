//! Tests NOT READY, and which ports `wait` waits for.

use super::{DAY, NONE, check, checked, reboot, run};
use crate::expectations::expect;
use crate::support::run::Output;
use crate::support::tree::{ACTIVE, Card, POLLING, Tree};

const TRAINING: &str = "state=1: DOWN|phys_state=4: PortConfigurationTraining";
const INIT: &str = "state=2: INIT|lid=0xffff";

fn booted(uptime: u64, states: &[&str]) -> (Tree, Vec<Card>) {
    let (tree, cards) = Tree::with_cards(states.len() as u32);
    tree.root().set(&format!("proc/uptime={uptime}.00 1.00"));
    cards.iter().zip(states).for_each(|(card, state)| _ = card.port.set(state));
    (tree, cards)
}

#[test]
fn ports_that_are_not_up_soon_after_a_boot_are_not_ready_and_not_blamed() {
    for states in [[POLLING; 3], [TRAINING; 3], [ACTIVE, POLLING, INIT]] {
        let (tree, _) = booted(45, &states);
        let text = tree.run("check").exits(3).says("NOT READY").stdout;
        assert!(
            text.lines().next().unwrap().contains("Not up yet, 4") && !text.contains("cable"),
            "{text}"
        );
        let json = tree.run("check --json").exits(3).json();
        assert_eq!((&json["ready"], &json["verdict"]), (&false.into(), &"unknown".into()));
        tree.run("check --nagios").exits(3).says("HCATOP UNKNOWN").says("Not ready");
        tree.run("check --learn").exits(3);
        booted(301, &states).0.run("check").exits(1);
    }
    assert_eq!(booted(45, &[ACTIVE; 2]).0.run("check --json").exits(0).json()["ready"], true);
}

#[test]
fn a_fault_that_needs_a_person_fails_during_a_boot_too() {
    let (tree, cards) = booted(45, &[ACTIVE, ACTIVE, POLLING]);
    cards[1].device.set("fw_ver=28.36.1010");
    assert_eq!(tree.faults(), ["mlx5_1 firmware-mixed"]);

    let (tree, cards) = checked(2);
    reboot(&tree, &cards, 45);
    cards[1].port.set(POLLING);
    run(&tree, "check").exits(3);
    cards[1].port.set(ACTIVE);
    assert_eq!(check(&tree).faults(), NONE);
    cards[1].port.set(POLLING);
    assert_eq!(check(&tree).faults(), ["mlx5_1 port-down"]);
}

#[test]
fn rails_without_a_manager_are_not_ready_if_the_network_is_out_of_scope() {
    for states in [[INIT; 3], [ACTIVE, ACTIVE, INIT]] {
        let (tree, _) = booted(DAY, &states);
        tree.run("check --scope node,link").exits(3).says("NOT READY");
        tree.run("check").exits(1).says("FAILED: 1 ");
        tree.run("check --scope node,link --ignore no-subnet-manager").exits(0);
    }
}

fn wait(tree: &Tree, flags: &str) -> Output {
    tree.run(&format!("wait --timeout 0.3 {flags}"))
}

#[test]
fn wait_leaves_out_spare_ports_and_waits_for_cards_that_may_still_come() {
    let (tree, cards) = booted(45, &[ACTIVE; 4]);
    (4..).zip(&cards).for_each(|(index, card)| {
        _ = tree.adapter(tree.second_function(card), index).port.set(POLLING)
    });
    wait(&tree, "").exits(0).says("4 ports Active");
    wait(&tree, "mlx5_4").exits(1);
    cards[3].port.set(POLLING);
    wait(&tree, "").exits(1).says("mlx5_3:1");
    // The storage card is the first to come up.
    let (tree, cards) = booted(45, &[ACTIVE, POLLING, POLLING]);
    cards[0].device.set("board_id=MT_0000000223");
    wait(&tree, "").exits(1).says("mlx5_2:1");
    // A card of another kind is unused.
    let (tree, cards) = booted(45, &[POLLING, ACTIVE, ACTIVE]);
    cards[0].device.set("board_id=MT_0000000223");
    wait(&tree, "").exits(0);
}

#[test]
fn wait_goes_by_an_expectation_file() {
    let (tree, cards) = booted(DAY, &[ACTIVE; 3]);
    cards[2].device.set("board_id=MT_0000000223");
    let all_up = tree.run("check --learn").exits(0).stdout;
    cards[2].port.set(POLLING);
    wait(&tree, "").exits(0);
    wait(&tree, &expect(&tree, &all_up)).exits(1).says("mlx5_2:1");
    cards[1].port.set(POLLING);
    let one_up = tree.run("check --learn --force").exits(0).stdout;
    wait(&tree, &expect(&tree, &one_up)).exits(0).says("1 port Active");
    wait(&tree, &expect(&tree, "[[adapters]]\ncount = 4")).exits(1).says("is missing");
}
