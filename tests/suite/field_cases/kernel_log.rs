//! Tests of what the kernel's log adds to the verdict. The lines are made from the format strings of
//! Linux 6.12.

use super::cards::{finding, lacks};
use crate::health::{Reporter, reply};
use crate::support::kernel_log::*;
use crate::support::link_tool::{Node, Report};
use crate::support::run::{Output, items, text};
use crate::support::tree::{Card, Tree};

const NONE: [&str; 0] = [];
const PLUGGED: &str = "Port module event: module 0, Cable plugged";
const STALLED: &str = "poll_health:852:(pid 0): device's health compromised - reached miss count";
const LOCKUP: &str = "watchdog: BUG: soft lockup - CPU#94 stuck for 26s! [swapper/94:0]";
const DAY: u64 = 24 * 60;

fn check(tree: &Tree, lines: &[(u64, String)]) -> Output {
    tree.run_with_log("check --json", dated(lines))
}

/// Returns lines that were all logged this many minutes ago, each after `sender`.
fn at(minutes: u64, sender: &str, lines: &[&str]) -> Vec<(u64, String)> {
    lines.iter().map(|line| (minutes, format!("{sender}{line}"))).collect()
}

/// Builds a card whose second port is down, as a spare would be.
fn with_second_port_down() -> (Tree, Card) {
    let (tree, mut cards) = Tree::with_cards(1);
    let second = tree.adapter(tree.second_function(&cards[0]), 1).ethernet(200);
    cards.remove(0).ethernet(200);
    second.unplug();
    (tree, second)
}

fn of_second_port(line: &str) -> (u64, String) {
    let netdev = if line.starts_with("Link") { " ib1" } else { "" };
    (20, format!("mlx5_core 0000:11:00.1{netdev}: {line}"))
}

#[test]
fn a_port_that_stays_down_after_its_module_overheated_names_the_heat() {
    let (tree, _) = with_second_port_down();
    let run = |arguments, lines: &[&str]| {
        let lines: Vec<_> = lines.iter().map(|line| of_second_port(line)).collect();
        tree.run_with_log(arguments, dated(&lines))
    };
    assert_eq!(run("check --json", &[STARTED, UNPLUGGED, "Link down"]).faults(), NONE);
    let sick = run("check --json", &["Link up", HOT, "Link down"]);
    assert_eq!(sick.scoped_faults(), ["mlx5_1 port-down link"]);
    assert!(text(&finding(&sick, "port-down")["message"]).contains("too hot"), "{}", sick.stdout);
    assert!(!finding(&sick, "kernel-warning")["caused_by"].is_null());
    lacks(&sick.says("Check the fans"), &["may be unused", "Seat the cable"]);

    let cooled = run("check", &["Link up", HOT, "Link down", PLUGGED, "Link up", "Link down"]);
    lacks(
        &cooled.exits(1).says("It was up before").says("no signal from the far end"),
        &["Down: the kernel"],
    );
    let of_first_port = check(&tree, &[(20, of_card(0, HOT))]);
    assert_eq!(of_first_port.faults(), NONE);
}

#[test]
fn each_cable_error_of_each_driver_gets_the_step_that_fits() {
    let mlx5 = |error| format!("Port module event[error]: module 1, Cable error, {error}");
    for (driver, line, step) in [
        ("mlx5_core", mlx5("Power budget exceeded"), "needs less power"),
        ("mlx5_core", mlx5("Bus stuck (I2C or data shorted)"), "Reseat the module"),
        ("mlx5_core", mlx5("Bad or shorted cable/module"), "Reseat the module"),
        ("mlx5_core", mlx5("Enforce part number list"), "a cable that this card supports"),
        ("mlx4_core", "Bad cable detected on port 1".to_owned(), "Reseat the module"),
        (
            "ice",
            "The module's power requirements exceed the device's power supply.".to_owned(),
            "needs less power",
        ),
        (
            "i40e",
            "Rx/Tx is disabled on this device because an unsupported SFP module type was detected."
                .to_owned(),
            "this card supports",
        ),
        ("bnxt_en", "SFP+ module is shutdown".to_owned(), "this card supports"),
    ] {
        let (tree, port) = with_second_port_down();
        port.pci.set(&format!("uevent=DRIVER={driver}"));
        let output = check(&tree, &[(3 * DAY, format!("{driver} 0000:11:00.1: {line}"))]);
        assert_eq!(output.faults(), ["mlx5_1 port-down"], "{line}");
        assert!(text(&finding(&output, "port-down")["action"]).contains(step), "{}", output.stdout);
    }
}

#[test]
fn an_empty_cage_is_not_blamed_on_the_far_end() {
    let (tree, cards) = Tree::with_cards(2);
    cards[0].unplug();
    let told =
        |lines: &[&str]| tree.run_with_log("check", dated(&at(9, &of_card(0, ""), lines))).exits(1);
    lacks(&told(&[UNPLUGGED]).says("Plug a cable in"), &["far port"]);
    told(&[UNPLUGGED, PLUGGED]).says("far port");
    cards[0].port.set("phys_state=4: PortConfigurationTraining");
    lacks(&told(&[UNPLUGGED]), &["Plug a cable in"]);
}

#[test]
fn the_firmware_s_diagnosis_wins_unless_it_only_hears_nobody() {
    let node = Node::with_cards(2);
    node.cards[0].unplug();
    let log = node.tree.save_log(dated(&[(9, of_card(0, HOT))]));
    for (opcode, step) in [(2, "reseat the module once it is cool"), (1024, "Plug a cable in")] {
        node.set(&node.cards[0].pci, &Report::down(opcode));
        node.run(&format!("check {log}")).exits(1).says(step);
    }
}

#[test]
fn the_port_of_a_failed_card_does_not_send_anyone_to_its_cable() {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].unplug();
    check(&tree, &[(9, of_card(0, STARTED))]).says("Seat the cable");
    lacks(
        &check(&tree, &[(9, of_card(0, FATAL))]).says("its card has failed"),
        &["Seat the cable"],
    );
}

/// Returns a drop and a return in each of the last `times` minutes.
fn flaps(times: u64, sender: &str, [down, up]: [&str; 2]) -> Vec<(u64, String)> {
    (1..=times).rev().flat_map(|ago| at(ago, sender, &[down, up])).collect()
}

#[test]
fn drops_that_only_the_log_has_are_flapping() {
    for (driver, sender, lines) in [
        ("mlx5_core", "mlx5_core 0000:11:00.0 ib0: ", ["Link down", "Link up"]),
        ("mlx5_core", "infiniband mlx5_0: ", ["Port: 1 Link DOWN", "Port: 1 Link ACTIVE"]),
        ("mlx4_core", "mlx4_en: ib0: ", ["Link Down", "Link Up"]),
        (
            "ice",
            "ice 0000:11:00.0 ib0: ",
            ["NIC Link is Down", "NIC Link is up 100 Gbps Full Duplex"],
        ),
        (
            "bnxt_en",
            "bnxt_en 0000:11:00.0 ib0: ",
            ["NIC Link is Down", "NIC Link is Up, 100000 Mbps"],
        ),
    ] {
        let (tree, cards) = Tree::with_cards(2);
        cards[0].pci.set(&format!("uevent=DRIVER={driver}"));
        let sick = check(&tree, &flaps(12, sender, lines)).says("Went down 12 times in 11 min");
        assert_eq!(sick.faults(), ["mlx5_0 link-flapping"], "{sender}");
        assert_eq!(check(&tree, &flaps(2, sender, lines)).says("came back 2 times").faults(), NONE);
    }
}

#[test]
fn what_only_looks_like_flapping_in_the_log_is_no_fault() {
    let (tree, _) = Tree::with_cards(1);
    let (netdev, pair) = ("mlx5_core 0000:11:00.0 ib0: ", ["Link down", "Link up"]);
    let twelve = flaps(12, netdev, pair);
    let twice_each = [
        "ib0: Link down",
        "mlx5_0: Port: 1 Link DOWN",
        "ib0: Link up",
        "mlx5_0: Port: 1 Link ACTIVE",
    ];
    for (what, lines) in [
        ("setup", [at(5, &of_card(0, ""), &[STARTED]), flaps(4, netdev, pair)].concat()),
        (
            "two drops",
            [9, 5]
                .into_iter()
                .flat_map(|ago| at(ago, "mlx5_core 0000:11:00.0 ", &twice_each))
                .collect(),
        ),
        ("last week", twelve.iter().map(|(ago, line)| (ago + 7 * DAY, line.clone())).collect()),
        ("last boot", [twelve.clone(), at(0, "", &[BANNER])].concat()),
        ("a repair", [twelve.clone(), at(0, &of_card(0, ""), &[UNPLUGGED, PLUGGED])].concat()),
    ] {
        assert_eq!(check(&tree, &lines).faults(), NONE, "{what}");
    }
    let state = format!("check --json --state {}", tree.root().at("state").0.display());
    let log = dated(&twelve);
    assert_eq!(tree.run_with_log(&state, &log).faults(), ["mlx5_0 link-flapping"]);
    assert_eq!(tree.run_with_log(&format!("{state} --acknowledge"), &log).faults(), NONE);
    assert_eq!(tree.run_with_log(&state, &log).faults(), NONE);
}

#[test]
fn a_log_without_dates_is_judged_by_its_stamps() {
    let (tree, _) = Tree::with_cards(1);
    let faults = |seconds_apart: u64| {
        let pair = |index| {
            let stamp = 9000 + index * seconds_apart;
            ["down", "up"]
                .map(|word| format!("[{stamp}.0] mlx5_core 0000:11:00.0 ib0: Link {word}\n"))
        };
        tree.run_with_log("check --json", (0..12).flat_map(pair).collect::<String>()).faults()
    };
    assert_eq!(faults(75), ["mlx5_0 link-flapping"]);
    assert_eq!(faults(7 * 86_400), NONE);
}

fn with_bond() -> (Tree, [crate::support::tree::Place; 2]) {
    let (tree, mut cards) = Tree::with_cards(1);
    let members = tree.bond(&cards.remove(0).ethernet(200), "bond0");
    (tree, members)
}

#[test]
fn in_a_bond_the_log_is_of_each_member() {
    let (tree, [_, second]) = with_bond();
    let flapping =
        check(&tree, &flaps(12, "mlx5_core 0000:11:00.1 ib0b: ", ["Link down", "Link up"]));
    assert_eq!(finding(&flapping, "link-flapping")["evidence"]["member"], "ib0b");
    second.set("bonding_slave/mii_status=down");
    let message = |function| {
        let output = check(&tree, &[(9, format!("mlx5_core 0000:11:00.{function}: {HOT}"))]);
        text(&finding(&output, "bond-member-down")["message"])
    };
    assert_eq!([0, 1].map(|function| message(function).contains("too hot")), [false, true]);
}

#[test]
fn in_a_bond_a_fatal_message_is_ended_only_by_its_own_function() {
    let (tree, _) = with_bond();
    let after = |function| {
        let recovery = format!("mlx5_core 0000:11:00.{function}: {RECOVERED}");
        check(&tree, &[(900, of_card(0, "health recovery failed")), (899, recovery)]).faults()
    };
    assert_eq!(after(1), ["mlx5_0 kernel-fatal"]);
    assert_eq!(after(0), NONE);
}

#[test]
fn three_resets_of_an_intel_card_are_a_warning() {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].pci.set("vendor=0x8086|device=0x1592|uevent=DRIVER=ice");
    let reset = [
        " mlx5_0: ICE OICR event notification: oicr = 0x10000003",
        " mlx5_0: critical PE Error, GLPE_CRITERR=0x00011424",
        " mlx5_0: Requesting a reset",
        ": The DDP package was successfully loaded: ICE OS Default Package version 1.3.36.0",
    ];
    let resets = |ages: &[u64]| {
        let lines: Vec<_> =
            ages.iter().flat_map(|&ago| at(ago, "ice 0000:11:00.0", &reset)).collect();
        check(&tree, &lines)
    };
    for ages in [[30, 20, 10], [900, 400, 100]] {
        let sick = resets(&ages).says("(critical PE error), 3 times within a day");
        assert_eq!(sick.faults(), ["mlx5_0 kernel-warning"]);
    }
    assert_eq!(resets(&[20, 10]).faults(), NONE);
    assert_eq!(resets(&[9 * DAY, 5 * DAY, 10]).faults(), NONE);
}

#[test]
fn each_driver_s_troubles_are_judged() {
    let (fatal, lesser) =
        (["kernel-fatal critical"; 2], ["kernel-warning info", "kernel-warning warning"]);
    for (driver, line, [once, thrice]) in [
        ("mlx5_core", "RX timeout on channel: 20, ICOSQ: 0x1ee0, RQ: 0x1e43, CQ: 0x3ea6", lesser),
        ("mlx5_core", "ERR CQE on SQ: 0x1f2", lesser),
        (
            "mlx5_core",
            "wait_fw_init:201:(pid 9): Firmware over 120000 MS in initializing state, aborting",
            fatal,
        ),
        (
            "mlx5_core",
            "wait_fw_init:201:(pid 9): Firmware over 120000 MS in pre-initializing state, aborting",
            fatal,
        ),
        (
            "mlx5_core",
            "wait_func:1192:(pid 9): ACCESS_REG(0x805) timeout while waiting for command semaphore.",
            fatal,
        ),
        ("mlx4_core", "Temperature Threshold was reached! Threshold: 105 celsius degrees", lesser),
        ("mlx4_core", "Failed to start FW, aborting", fatal),
        ("ice", "tx_timeout recovery level 1, txqueue 7", lesser),
        ("ice", "Rebuild failed, unload and reload driver", fatal),
        ("bnxt_en", "Chip temperature has gone above the critical thermal threshold!", lesser),
        ("bnxt_en", "QPLIB: cmdq[0x3d]=0x3 timedout (20000)msec", fatal),
        ("efa", "Device isn't ready, abort com init 0x0", fatal),
    ] {
        let (tree, cards) = Tree::with_cards(1);
        cards[0].pci.set(&format!("uevent=DRIVER={driver}"));
        for (times, expected) in [(1, once), (3, thrice)] {
            let json =
                check(&tree, &at(9, &format!("{driver} 0000:11:00.0: "), &vec![line; times]))
                    .json();
            let found = items(&json["findings"])
                .map(|found| format!("{} {}", text(&found["id"]), text(&found["severity"])));
            assert_eq!(found.collect::<Vec<_>>(), [expected], "{line}");
        }
    }
}

#[test]
fn a_soft_lockup_is_a_fault_only_if_an_rdma_driver_is_stuck() {
    let (tree, _) = Tree::with_cards(1);
    let modules = "Modules linked in: nfs mlx5_ib mlx5_core";
    let in_driver = "RIP: 0010:mlx5e_poll_ico_cq+0x8b/0x1a0 [mlx5_core]";
    let elsewhere = "RIP: 0010:native_queued_spin_lock_slowpath+0x5b/0x1d0";
    let caller = " mlx5e_napi_poll+0x142/0x680 [mlx5_core]";
    let on_arm = "pc : mlx5e_poll_ico_cq+0x8b/0x1a0 [mlx5_core]";
    for lines in
        [[LOCKUP, modules, in_driver], [LOCKUP, elsewhere, caller], [LOCKUP, modules, on_arm]]
    {
        let log = dated(&at(9, "", &lines));
        let sick = tree.run_with_log("check --json", &log).says("soft lockup");
        assert_eq!(sick.faults(), ["node kernel-fatal"], "{lines:?}");
        assert_eq!(tree.history("", &log), ["null driver_lockup"]);
    }
    let unsure = " ? mlx5e_napi_poll+0x142/0x680 [mlx5_core]";
    let warning = "WARNING: CPU: 3 PID: 0 at en_rx.c:1012 mlx5e_poll_ico_cq+0x8b/0x1a0 [mlx5_core]";
    for lines in [
        &[LOCKUP, modules, elsewhere, unsure][..],
        &[LOCKUP, elsewhere, warning, in_driver],
        &[in_driver],
    ] {
        assert_eq!(check(&tree, &at(9, "", lines)).faults(), NONE, "{lines:?}");
    }
    assert_eq!(
        check(&tree, &at(3 * DAY, "", &[LOCKUP, in_driver])).says("works now").faults(),
        NONE
    );
}

#[test]
fn an_unknown_line_of_an_rdma_driver_is_in_the_whole_history() {
    let (tree, cards) = Tree::with_cards(2);
    cards[1].pci.set("uevent=DRIVER=ice");
    let lines = [
        "mlx5_core 0000:11:00.0 ib0: Error cqe on cqn 0x4, ci 0x0, qn 0x1f2, opcode 0xd",
        "ib0: multicast join failed for ff12:401b:ffff:0000:0000:0000:ffff:ffff, status -22",
        "ice 0000:13:00.0 mlx5_1: abnormal ae_id = 0x50a bool qp=1 qp_id = 7",
        "infiniband bnxt_re0: Failed to modify HW QP",
        "ice 0000:77:00.0: this card has no RDMA device",
        "nvme nvme0: I/O 12 QID 3 timeout, aborting",
    ];
    let log = dated(&at(9, "", &lines));
    assert_eq!(
        tree.history("--all", &log),
        ["mlx5_0 other", "mlx5_0 other", "mlx5_1 other", "bnxt_re0 other"]
    );
    assert_eq!(tree.history("", &log), NONE);
    assert_eq!(tree.run_with_log("check --json", &log).faults(), NONE);
}

#[test]
fn an_old_stall_is_information_if_devlink_is_healthy_and_the_card_answers() {
    let (tree, cards) = Tree::with_cards(1);
    let address = "0000:11:00.0";
    let folder = tree.root().at(&format!("hcatop-replies/devlink/{address}")).0;
    let severity = |ago, line| {
        text(&finding(&check(&tree, &[(ago, of_card(0, line))]), "kernel-fatal")["severity"])
    };
    let set_devlink = |reporter: Reporter| {
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("health"), reply(&[reporter])).unwrap();
    };
    assert_eq!(severity(23 * DAY, STALLED), "critical", "devlink was not read");
    set_devlink((address, "fw_fatal", 1, 1, 0));
    assert_eq!(severity(23 * DAY, STALLED), "critical");
    set_devlink((address, "fw_fatal", 0, 0, 0));
    assert_eq!(severity(23 * DAY, STALLED), "info");
    assert_eq!(severity(10, STALLED), "critical");
    assert_eq!(severity(23 * DAY, "health recovery failed"), "critical");
    cards[0].port.remove("state|phys_state");
    assert_eq!(severity(23 * DAY, STALLED), "critical");
}
