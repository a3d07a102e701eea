//! Tests each row of the table "Over time" in docs/verdict.md, beside its healthy twin.

use super::{
    DAY, HOUR, MINUTE, NONE, add, age, check, checked, flag, reboot, run, take_off_the_bus,
};
use crate::expectations::expect;
use crate::support::changing::Watched;
use crate::support::kernel_log::{UNPLUGGED, dated, of_card};
use crate::support::link_tool::{MODULE, Node, Report};
use crate::support::run::items;
use crate::support::tree::{ACTIVE, Card, POLLING, Tree};

const DROPS: &str = "counters/link_downed";
const SYMBOLS: &str = "counters/symbol_error";
const FLAPPING: [&str; 1] = ["mlx5_0 link-flapping"];
const RISING: [&str; 1] = ["mlx5_0 errors-rising"];
const INIT: &str = "state=2: INIT|lid=0xffff";

/// Returns which runs fail, when the link drops once before each of them.
fn failures(runs: usize, seconds_apart: u64, file: Option<&str>) -> String {
    let (tree, cards) = checked(2);
    let arguments =
        format!("check --json {}", file.map(|text| expect(&tree, text)).unwrap_or_default());
    let next = |_| {
        age(&tree, seconds_apart);
        add(&cards[0], DROPS, 1);
        if run(&tree, &arguments).faults().is_empty() { '.' } else { 'F' }
    };
    (0..runs).map(next).collect()
}

fn with_errors() -> (Tree, Vec<Card>) {
    let (tree, cards) = checked(2);
    add(&cards[0], SYMBOLS, 500);
    assert_eq!(check(&tree).faults(), RISING);
    (tree, cards)
}

#[test]
fn three_drops_in_a_day_are_flapping_and_fewer_are_not() {
    assert_eq!(failures(5, 10 * MINUTE, None), "..FFF");
    assert_eq!(failures(3, 11 * HOUR, None), "..F");
    assert_eq!(failures(5, 13 * HOUR, None), ".....");
}

#[test]
fn a_sites_limit_for_drops_counts_over_its_whole_period() {
    let limit = |text| Some(format!("[limits]\nlink_downed = {{ {text} }}"));
    let hourly = limit("at_least = 3, per_hour = 1");
    assert_eq!(failures(4, 10 * MINUTE, hourly.as_deref()), "..FF");
    assert_eq!(failures(4, 2 * HOUR, hourly.as_deref()), "....");
    assert_eq!(failures(1, HOUR, limit("at_least = 1").as_deref()), "F");
    assert_eq!(failures(4, HOUR, limit("off = true").as_deref()), "....");
}

#[test]
fn a_leafs_reboot_is_information_unless_the_link_comes_back_with_many_errors() {
    let (tree, cards) = checked(3);
    cards.iter().for_each(|card| _ = card.port.set("hw_counters/req_transport_retries_exceeded=0"));
    check(&tree);
    add(&cards[0], DROPS, 1);
    add(&cards[0], SYMBOLS, 40);
    cards.iter().for_each(|card| add(card, "hw_counters/req_transport_retries_exceeded", 16));
    let json = check(&tree).exits(0).json();
    let retries = items(&json["findings"]).filter(|finding| finding["id"] == "retries-rising");
    assert_eq!(
        retries.map(|finding| &finding["caused_by"]).collect::<Vec<_>>(),
        ["link-flapping"; 3]
    );
    run(&tree, "check").exits(0).says("Went down and came back 1 time");
    add(&cards[1], DROPS, 1);
    add(&cards[1], SYMBOLS, 4000);
    assert_eq!(check(&tree).faults(), ["mlx5_1 errors-rising"]);
}

#[test]
fn one_drop_fails_a_period_that_was_asked_for_only_if_it_is_in_it() {
    let (tree, cards) = checked(1);
    add(&cards[0], DROPS, 1);
    assert_eq!(run(&tree, "check --json --for 0.2").faults(), NONE);
    let watched = Watched::start(&tree, &format!("--for 2s {}", flag(&tree)));
    add(&cards[0], DROPS, 1);
    assert_eq!(watched.end().faults(), FLAPPING);
    assert_eq!(check(&tree).faults(), NONE);
}

#[test]
fn reboots_of_this_node_are_no_drops() {
    let (tree, cards) = checked(1);
    for _ in 0..4 {
        add(&cards[0], "counters/port_rcv_data", 1000);
        check(&tree);
        reboot(&tree, &cards, 10 * MINUTE);
        add(&cards[0], DROPS, 2);
        assert_eq!(check(&tree).faults(), NONE);
    }
    // Some cards keep their counters through a reboot.
    let (tree, cards) = checked(1);
    cards[0].port.set("counters/link_downed=30");
    run(&tree, "check --acknowledge").exits(0);
    tree.root().set("proc/sys/kernel/random/boot_id=second|proc/uptime=600");
    add(&cards[0], DROPS, 1);
    assert_eq!(check(&tree).faults(), NONE);
    assert_eq!(check(&tree).faults(), NONE);
}

#[test]
fn errors_hold_through_idle_days_and_reboots_until_a_day_of_traffic() {
    let (tree, cards) = with_errors();
    age(&tree, 40 * DAY);
    assert_eq!(check(&tree).says("--acknowledge mlx5_0").faults(), RISING);
    reboot(&tree, &cards, HOUR);
    assert_eq!(check(&tree).json()["findings"][0]["held"], true);
    let busy_for = |hours: u64| {
        age(&tree, hours * HOUR);
        add(&cards[0], "counters/port_rcv_data", hours * HOUR * 1_000_000_000);
        check(&tree).faults()
    };
    assert_eq!(busy_for(20), RISING);
    // The day starts again with each new fault.
    add(&cards[0], SYMBOLS, 500);
    check(&tree);
    assert_eq!(busy_for(20), RISING);
    assert_eq!(busy_for(5), NONE);
    add(&cards[0], SYMBOLS, 1);
    assert_eq!(check(&tree).faults(), NONE);
}

#[test]
fn a_new_card_or_an_acknowledgement_ends_a_fault() {
    let (tree, cards) = with_errors();
    cards[0].device.set("node_guid=b859:9f03:0000:0001");
    cards[0].port.set("counters/symbol_error=0");
    assert_eq!(check(&tree).faults(), NONE);

    let (tree, cards) = with_errors();
    add(&cards[1], SYMBOLS, 500);
    assert_eq!(run(&tree, "check --json --acknowledge mlx5_1").faults(), NONE);
    assert_eq!(check(&tree).faults(), RISING);
    cards[1].device.set("fw_ver=28.36.1010");
    assert_eq!(run(&tree, "check --json --acknowledge").faults(), ["mlx5_1 firmware-mixed"]);
    assert_eq!(check(&tree).faults(), ["mlx5_1 firmware-mixed"]);
    add(&cards[0], SYMBOLS, 500);
    assert_eq!(check(&tree).faults(), [RISING[0], "mlx5_1 firmware-mixed"]);
}

#[test]
fn a_new_cable_ends_a_fault_and_its_serial_number_is_not_stored() {
    let node = Node::with_cards(1);
    let with_cable = |serial: &str, drops| {
        node.set(
            &node.cards[0].pci,
            &Report::healthy().with(MODULE, "Vendor Serial Number", serial),
        );
        add(&node.cards[0], DROPS, drops);
        node.run(&format!("check --json {}", flag(&node.tree))).faults()
    };
    assert_eq!(with_cable("MT2314FT00001", 0), NONE);
    assert_eq!(with_cable("MT2314FT00001", 5), FLAPPING);
    assert_eq!(with_cable("MT2314FT00001", 1), FLAPPING);
    assert_eq!(with_cable("MT2314FT00002", 2), NONE);
    assert_eq!(with_cable("MT2314FT00002", 1), NONE);
    assert!(!node.tree.root().get("state").contains("MT2314"));
}

#[test]
fn an_unplug_and_a_plug_end_a_fault_and_a_plug_alone_does_not() {
    let plugged = "Port module event: module 0, Cable plugged";
    let after = |lines: &[(u64, String)]| {
        let (tree, _) = with_errors();
        age(&tree, HOUR);
        tree.run_with_log(&format!("check --json {}", flag(&tree)), dated(lines));
        check(&tree).faults()
    };
    let replug = |card, minutes| {
        [(minutes + 1, of_card(card, UNPLUGGED)), (minutes, of_card(card, plugged))]
    };
    assert_eq!(after(&replug(0, 10)), NONE);
    assert_eq!(after(&replug(0, 10)[1..]), RISING);
    assert_eq!(after(&replug(1, 10)), RISING);
    assert_eq!(after(&replug(0, 90)), RISING);
}

#[test]
fn a_port_that_the_manager_passes_over_for_half_an_hour_is_its_links_fault() {
    let after = |minutes, waiting: usize| {
        let (tree, cards) = checked(3);
        cards[..waiting].iter().for_each(|card| _ = card.port.set(INIT));
        check(&tree);
        age(&tree, minutes * MINUTE);
        run(&tree, "check --scope node,link").code
    };
    assert_eq!([after(25, 1), after(31, 1), after(31, 3)], [3, 1, 3]);
}

#[test]
fn links_that_were_up_before_a_reboot_are_expected_up_until_that_is_acknowledged() {
    let (tree, cards) = Tree::with_cards(9);
    cards[8].device.set("board_id=MT_0000000223");
    reboot(&tree, &cards, DAY);
    check(&tree);
    reboot(&tree, &cards, HOUR);
    cards[..8].iter().for_each(|card| _ = card.port.set(POLLING));
    assert_eq!(check(&tree).says("It was up before").faults().len(), 8);
    assert_eq!(run(&tree, "check --json --acknowledge").faults(), NONE);
    assert_eq!(check(&tree).faults(), NONE);
    cards[..8].iter().for_each(|card| _ = card.port.set(ACTIVE));
    assert_eq!(check(&tree).faults(), NONE);
}

#[test]
fn a_lost_card_holds_until_it_is_acknowledged() {
    let (tree, cards) = checked(3);
    take_off_the_bus(&tree, &cards[1]);
    reboot(&tree, &cards, HOUR);
    for _ in 0..2 {
        assert_eq!(check(&tree).faults(), ["mlx5_1 adapter-gone"]);
        age(&tree, 400 * DAY);
    }
    run(&tree, "check --acknowledge mlx5_0").exits(0);
    assert_eq!(check(&tree).faults(), ["mlx5_1 adapter-gone"]);
    run(&tree, "check --acknowledge mlx5_1").exits(0);
    assert_eq!(check(&tree).faults(), NONE);
}

#[test]
fn a_total_is_judged_against_the_uptime() {
    let faults = |total: &str, uptime: Option<u64>| {
        let (tree, cards) = Tree::with_cards(4);
        uptime
            .into_iter()
            .for_each(|seconds| _ = tree.root().set(&format!("proc/uptime={seconds}.31 9.00")));
        cards[0].port.set(total);
        let first = check(&tree).faults();
        assert_eq!([check(&tree).faults(), tree.faults()], [first.clone(), first.clone()]);
        first
    };
    let old = ["mlx5_0 errors-old"];
    assert_eq!(faults("counters/symbol_error=200", Some(200 * DAY)), NONE);
    assert_eq!(faults("counters/symbol_error=200", Some(10 * MINUTE)), old);
    assert_eq!(faults("counters/symbol_error=200", None), old);
    assert_eq!(faults("counters/symbol_error=65535", Some(200 * DAY)), old);
    assert_eq!(faults("counters/link_downed=12", Some(5 * MINUTE)), FLAPPING);
    assert_eq!(faults("counters/link_downed=40", Some(200 * DAY)), NONE);
    assert_eq!(faults("counters/link_downed=2", Some(MINUTE)), NONE);
    // No link carries 400 PB in five minutes, so these counters are older than the boot.
    let survivor = "counters/link_downed=12|counters/port_rcv_data=100000000000000000";
    assert_eq!(faults(survivor, Some(5 * MINUTE)), NONE);
}

#[test]
fn one_rail_that_alone_loses_packets_run_after_run_holds() {
    let after_idle_hours = |lossy: usize, runs| {
        let (tree, cards) = Tree::with_cards(4);
        cards.iter().for_each(|card| _ = card.port.set("hw_counters/packet_seq_err=0"));
        check(&tree);
        for _ in 0..runs {
            age(&tree, 5 * MINUTE);
            cards.iter().for_each(|card| add(card, "counters/port_xmit_packets", 1_000_000));
            cards[..lossy].iter().for_each(|card| add(card, "hw_counters/packet_seq_err", 5000));
            assert_eq!(check(&tree).faults().len(), lossy);
        }
        age(&tree, 30 * HOUR);
        check(&tree).scoped_faults()
    };
    assert_eq!(after_idle_hours(1, 3), ["mlx5_0 retries-rising network"]);
    assert_eq!(after_idle_hours(1, 1), NONE);
    assert_eq!(after_idle_hours(4, 3), NONE);
}

#[test]
fn a_card_without_a_pci_address_is_missed_too_but_not_a_software_device_or_a_new_name() {
    let tree = Tree::empty();
    let class = tree.sys().at("class/infiniband");
    for (name, board) in [("mlx5_0", "MT_0000000838"), ("mlx5_1", "MT_0000000838"), ("rxe0", "")] {
        let device = class.at(name);
        Tree::port(
            &device.set(&format!("node_type=1: CA|board_id={board}")).at("ports/1"),
            "0:0:0:1",
        );
    }
    assert_eq!(check(&tree).faults(), NONE);
    class.remove("rxe0");
    std::fs::rename(class.at("mlx5_1").0, class.at("ibp1s0").0).unwrap();
    assert_eq!(check(&tree).faults(), NONE);
    class.remove("ibp1s0");
    assert_eq!(check(&tree).faults(), ["ibp1s0 adapter-gone"]);
    run(&tree, "check --acknowledge").exits(0);
    assert_eq!(check(&tree).faults(), NONE);
}
