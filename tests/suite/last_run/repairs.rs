//! Tests what a person sees and does while a drained node is repaired.

use super::{NONE, check, checked, reboot, run};
use crate::support::tree::{ACTIVE, Card, POLLING, Tree};

fn take_out(tree: &Tree, card: &Card) {
    let (device, address) = (card.device.name(), card.pci.name());
    tree.sys().remove(&format!("class/infiniband/{device}|bus/pci/devices/{address}"));
    card.pci.remove("infiniband");
}

#[test]
fn a_link_that_was_caught_down_may_drop_a_few_times_in_its_repair_but_not_forty() {
    for (drops, faults) in [(4, &NONE[..]), (41, &["mlx5_1 link-flapping"])] {
        let (tree, cards) = checked(3);
        cards[1].port.set(POLLING).set("counters/link_downed=1");
        assert_eq!(check(&tree).faults(), ["mlx5_1 port-down"]);
        cards[1].port.set(ACTIVE).set(&format!("counters/link_downed={drops}"));
        assert_eq!(check(&tree).faults(), faults);
    }
}

#[test]
fn an_acknowledgement_says_what_it_has_cleared() {
    let (tree, cards) = checked(3);
    take_out(&tree, &cards[2]);
    assert_eq!(check(&tree).faults(), ["mlx5_2 adapter-gone"]);
    run(&tree, "check --acknowledge lid:2").says("there was nothing to clear");
    assert_eq!(check(&tree).faults(), ["mlx5_2 adapter-gone"]);
    run(&tree, "check --acknowledge").exits(0).says("cleared mlx5_2: It is gone.");
    run(&tree, "history").says("fault ended: it was acknowledged [adapter-gone]");
}

#[test]
fn a_card_that_has_taken_a_lost_cards_name_does_not_stand_for_it() {
    let (tree, cards) = checked(3);
    take_out(&tree, &cards[1]);
    tree.sys().remove("class/infiniband/mlx5_2");
    let renamed = cards[2].pci.at("infiniband/mlx5_1");
    std::fs::rename(&cards[2].device.0, &renamed.0).unwrap();
    tree.list("class/infiniband", &renamed);
    run(&tree, "check --acknowledge mlx5_1").exits(0);
    assert_eq!(check(&tree).faults(), ["0000:13:00.0 adapter-gone"]);
}

#[test]
fn a_lost_card_can_be_named_for_its_ticket_and_its_history_and_is_waited_for() {
    let (tree, cards) = checked(3);
    take_out(&tree, &cards[2]);
    check(&tree).exits(1);
    run(&tree, "report mlx5_2").exits(0).says("[adapter-gone]");
    run(&tree, "history mlx5_2").exits(0).says("[adapter-gone]");
    run(&tree, "history mlx5_9").exits(2);
    run(&tree, "wait --timeout 300ms").exits(1).says("mlx5_2  Absent: It is gone.");
    run(&tree, "wait mlx5_0").exits(0);
}

#[test]
fn links_that_all_fail_alike_are_one_fault_that_does_not_blame_their_cables() {
    let told_once = |change: &str, id: &str| {
        let (tree, cards) = checked(8);
        cards.iter().for_each(|card| _ = card.port.set(change));
        let text = run(&tree, "check").exits(1).says("what they share").stdout;
        assert_eq!(text.matches(id).count(), 1, "{text}");
        assert!(!text.contains("eat the cable") && !text.contains("swap"), "{text}");
    };
    told_once("counters/link_downed=3", "[link-flapping]");
    told_once("rate=200 Gb/sec (4X HDR)", "[link-slow]");
    told_once(POLLING, "[no-active-port]");

    let (tree, cards) = checked(8);
    cards[..2].iter().for_each(|card| _ = card.port.set("counters/link_downed=3"));
    assert_eq!(run(&tree, "check").stdout.matches("swap the cable").count(), 2);
}

#[test]
fn old_firmware_on_every_card_is_one_job() {
    let (tree, _cards) = checked(4);
    tree.root().set("good.toml=[firmware]\nMT_0000000838 = \"28.39.3004\"");
    let text = run(&tree, &format!("check --expect {}", tree.root().at("good.toml").0.display()));
    assert_eq!(text.exits(1).stdout.matches("[firmware-unexpected]").count(), 1);
}

#[test]
fn a_booting_node_names_the_interface_that_it_waits_for_and_is_not_learned() {
    let (tree, cards) = checked(3);
    reboot(&tree, &cards, 45);
    cards[0].netdev.set("operstate=down");
    run(&tree, "check").exits(3).says("ib0 is not up yet");
    run(&tree, "check --learn").exits(3).says("this node is not ready");
}
