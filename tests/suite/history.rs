//! Tests `history`, and the saved logs that it reads.

use std::io::Write;

use serde_json::json;

use crate::support::BINARY;
use crate::support::kernel_log::*;
use crate::support::run::{hcatop, text};
use crate::support::terminal::Terminal;
use crate::support::tree::{CONNECTX_7, Tree, pcie};

const CORRECTED: &str = "PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)";

fn stamped(lines: &[&str]) -> String {
    (1..).zip(lines).map(|(second, text)| format!("[{second:5}.000000] {text}\n")).collect()
}

#[test]
fn each_message_stands_under_its_own_adapter_and_other_drivers_are_left_out() {
    let (tree, cards) = Tree::with_cards(3);
    tree.bond(&cards.into_iter().next_back().unwrap().ethernet(200), "bond0");
    let log = stamped(&[
        &of_card(1, HOT),
        "mlx5_core 0000:11:00.0 ib1: Link down",
        "ib1: transmit timeout: latency 1512 msecs",
        "infiniband mlx5_0: Port: 1 Link DOWN",
        "mlx5_core 0000:15:00.1 ib2b: Link down",
        &format!("pcieport 0000:12:01.0: {CORRECTED}"),
        &format!("mlx5_core 0000:7f:00.0: {FATAL}"),
        "mlx5_pcie_event:299:(pid 9): Detected insufficient power on the PCIe slot (27W).",
        &format!("pcieport 0000:40:01.0: {CORRECTED}"),
        &format!("nvme 0000:41:00.0: {CORRECTED}"),
        "bnxt_en 0000:42:00.0 eno1: NIC Link is Down",
        "ixgbe 0000:11:00.0 eno2: NIC Link is Down",
        "eno3: Link down",
        "NVRM: Xid (PCI:0000:05:00): 79, GPU has fallen off the bus.",
    ]);
    let expected = [
        "mlx5_1 high_temperature",
        "mlx5_0 link_down",
        "mlx5_1 transmit_timeout",
        "mlx5_0 link_down",
        "mlx5_2 link_down",
        "mlx5_1 pcie_corrected",
        "0000:7f:00.0 firmware_fatal",
        "null slot_power_low",
    ];
    assert_eq!(tree.history("", &log), expected);
    assert_eq!(tree.history("ib1", &log), [0, 2, 5].map(|index| expected[index]));
    assert_eq!(tree.history("--exclude mlx5_[12]", &log), [expected[1], expected[3]]);
}

#[test]
fn a_bridge_s_error_is_that_of_every_card_below_it() {
    let tree = Tree::empty();
    for index in 0..2 {
        let path = format!("0000:10:01.0/0000:11:00.0/0000:12:0{index}.0/0000:2{index}:00.0");
        tree.adapter(tree.behind(&path, CONNECTX_7, &pcie("32.0", 16)), index);
    }
    let at = |bridge| tree.history("", stamped(&[&format!("pcieport {bridge}: AER: {CORRECTED}")]));
    assert_eq!(at("0000:10:01.0"), ["mlx5_0 pcie_corrected", "mlx5_1 pcie_corrected"]);
    assert_eq!(at("0000:12:01.0"), ["mlx5_1 pcie_corrected"]);
}

#[test]
fn a_log_is_the_same_however_it_was_saved() {
    let (tree, _) = Tree::with_cards(1);
    let log = format!("[Mon Dec  1 03:12:01 2025] {}\n", of_card(0, HOT));
    let windows = format!("\u{feff}Saved by ops\r\n\r\n{}", log.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    zipped.write_all(log.as_bytes()).unwrap();
    let coloured = format!("\x1b[32m{}", log.replacen("] ", "] \x1b[0m\x1b[33m", 1));
    let forms: [Vec<u8>; 8] = [
        log.replace(' ', "\u{a0}").into(),
        log.trim_end().into(),
        windows.clone().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        zipped.finish().unwrap(),
        coloured.into(),
        [b"[Mon Dec  1 03:12:00 2025] usb 1-1: caf\xe9 \0\0\n", log.as_bytes()].concat(),
    ];
    let expected = json!({
        "schema": 1, "time": "2025-12-01T02:12:01.000Z", "device": "mlx5_0", "port": null,
        "event": "kernel", "kind": "high_temperature", "fatal": false, "from": null, "to": null,
        "message": "the cable module in cage 0 is too hot (high temperature)",
        "uptime": null, "original": of_card(0, HOT),
    });
    for form in forms {
        assert_eq!(tree.run_with_log("history --json", form).exits(0).json(), expected);
    }
}

#[test]
fn a_fatal_line_is_found_whatever_a_mail_or_a_web_page_did_to_it() {
    let (tree, _) = Tree::with_cards(1);
    let log_of = |text| {
        format!("[ 5.0] usb 1-1: new device\n[ 9.5] {}\n[ 9.9] usb 1-1: gone\n", of_card(0, text))
    };
    let fatal = "poll_health:971:(pid 0): device's health compromised - reached miss count";
    let wrapped = |log: &str, columns| {
        let pieces = log.lines().flat_map(|line| line.as_bytes().chunks(columns));
        pieces.map(|piece| String::from_utf8_lossy(piece) + "\n").collect::<String>()
    };
    let changes: [&dyn Fn(&str) -> String; 16] = [
        &|log| log.replace("[ 9.5] ", "2026-12-01T03:12:01Z,node07,\""),
        &|log| log.replace('\n', " "),
        &|log| log.replace('_', "\\_"),
        &|log| log.replace("[ 9.5] ", "We see this: "),
        &|log| log.replace("[ 9.5] ", "2026-12-01 03:12:01\tnode07\t"),
        &|log| {
            log.replace("[ 9.5] ", "Dec  1 03:12:01 node07 kernel: message repeated 3 times: [ ")
        },
        &|log| log.replace('\'', "’").replace(" - ", " – "),
        &|log| log.replace('\'', "&#39;"),
        &|log| log.replace('\n', "\r"),
        &|log| log.replace(' ', "\t"),
        &|log| log.replace("\n[", "\n> ["),
        &|log| log.replace("\n[", "\n    17\t["),
        &|log| log.replace("\n[", "\n\0\0\0["),
        &|log| log.replace(" health ", "\nhealth "),
        &|log| wrapped(log, 72),
        &|log| wrapped(log, 40),
    ];
    for change in changes {
        let faults = |text| tree.run_with_log("check --json", change(&log_of(text))).faults();
        assert_eq!(faults(fatal), ["mlx5_0 kernel-fatal"], "{}", change(&log_of(fatal)));
        assert_eq!(faults(STARTED), [""; 0]);
    }
}

#[test]
fn a_log_that_may_have_lost_a_fault_is_refused() {
    let (tree, _) = Tree::with_cards(1);
    let run = |text| tree.run_with_log("check", format!("[ 9.5] {}\n", of_card(0, text)));
    for cut in [
        "poll_health:819:(pid 0)>",
        "poll_health:819:(pid 0): device's hea...s count",
        "health recovery f",
    ] {
        run(cut).exits(2).says("is cut off");
    }
    run("wait_fw_init:202:(pid 0): Waiting for FW initialization...").exits(0);
    let joined = b"[ 1.0] usb 1-1: new device\n\x1f\x8b\x08\0\xff\n";
    tree.run_with_log("check", joined).exits(2).says("compressed with gzip is joined");
}

#[test]
fn escapes_stay_text() {
    let (tree, _) = Tree::with_cards(1);
    let log = stamped(&[&of_card(
        0,
        "Port module event[error]: module 0, Cable error, \x1b]0;x\x07\u{9b}2J",
    )]);
    for command in ["history", "history --json", "report", "check"] {
        let output = tree.run_with_log(command, &log).says("x1b]0;x");
        assert!(!output.stdout.contains(['\x1b', '\x07', '\u{9b}']), "{command}");
    }
}

#[test]
fn a_file_is_read_whole_unless_a_time_is_given() {
    let (tree, _) = Tree::with_cards(2);
    let log = dated(&[(9000, of_card(0, HOT)), (600, of_card(1, HOT)), (5, of_card(0, UNPLUGGED))]);
    assert_eq!(tree.history("", &log).len(), 3);
    assert_eq!(tree.history("--since 12h --until 1h", &log), ["mlx5_1 high_temperature"]);
    tree.run_with_log("history --since 1m", &log).exits(0).says("nothing about the adapters since");
    tree.run_with_log("history --since 12", &log).exits(2).says("such as 12h");

    let line = |time, text| format!("[Mon Dec  1 {time} 2025] {}\n", of_card(0, text));
    let night =
        [line("02:00:00", HOT), line("03:12:00", FATAL), line("04:00:00", STARTED)].concat();
    assert_eq!(tree.history("--since 03:00 --until 03:30", night), ["mlx5_0 firmware_fatal"]);

    let undated = stamped(&[&of_card(0, HOT)]);
    let output =
        tree.run_with_log("history --since 1h --json", undated).says("cannot place 1 line");
    assert_eq!([&output.json()["time"], &output.json()["uptime"]], [&json!(null), &json!(1.0)]);
}

#[test]
fn a_boot_is_told_once_however_the_log_shows_it() {
    let (tree, _) = Tree::with_cards(1);
    let (before, after) = (format!("[900.0] {}", of_card(0, FATAL)), of_card(0, UNPLUGGED));
    let (marker, banner) = ("-- Boot 8c1f0e5a --", format!("[0.000000] {BANNER}"));
    for log in [
        format!("{banner}\n{before}\n{banner}\n{after}"),
        format!("{marker}\n{before}\n{marker}\n{banner}\n{after}"),
        format!("{before}\n-- Reboot --\n{after}"),
        format!("{before}\n{marker}\n[0.0] microcode: updated early\n{banner}\n{after}"),
        format!("{before}\n[3.0] {after}"),
    ] {
        assert_eq!(
            tree.history("", log),
            ["mlx5_0 firmware_fatal", "null boot", "mlx5_0 cable_unplugged"]
        );
    }
}

#[test]
fn a_log_of_many_hosts_gives_this_one_s_or_asks_which() {
    let (tree, _) = Tree::with_cards(2);
    let line = |host, card| format!("Dec  1 03:12:01 {host} kernel: {}\n", of_card(card, HOT));
    let all = line("node06", 0) + &line("NODE07.hpc.example", 1);
    assert_eq!(tree.history("", &all), ["mlx5_1 high_temperature"]);
    assert_eq!(tree.history("--host node06", &all), ["mlx5_0 high_temperature"]);
    tree.run_with_log("history --host n1", &all).exits(2).says("several hosts (node06, node07)");
    let one = line("localhost", 0) + &line("node06", 1);
    assert_eq!(
        tree.run_with_log("history", one).says("the log is of node06").stdout.lines().count(),
        2
    );
}

#[test]
fn a_flood_is_one_line_for_people_and_whole_for_programs() {
    let (tree, _) = Tree::with_cards(1);
    let refused = of_card(
        0,
        "mlx5_cmd_out_err:838:(pid 9): ACCESS_REG(0x805) op_mod(0x1) failed, status bad resource(0x5)",
    );
    let detail = of_card(0, "print_health_info:459:(pid 0): ext_synd 0x0041");
    let log = stamped(&[vec![&*refused; 500], vec![&detail, &of_card(0, FATAL)]].concat());
    let lines = |arguments| tree.run_with_log(arguments, &log).stdout.lines().count();
    assert_eq!(["history", "history --json", "history --all"].map(lines), [2, 501, 502]);
    tree.run_with_log("history", &log).says("left out 499 repeats");
}

#[test]
fn what_is_no_log_is_refused_and_no_source_is_no_answer() {
    let (tree, _) = Tree::with_cards(1);
    tree.run_with_log("history", "LPKSHHRH\0\0\x01").exits(2).says("no line from the kernel");
    tree.run_with_log("check", "Dec  1 03:12:01 n1 sshd[9]: bye")
        .exits(2)
        .says("no line from the kernel");
    for (command, empty) in [("history", "-- No entries --\n"), ("check", ""), ("report", "\r\n")] {
        tree.run_with_log(command, empty).exits(2).says("it is empty");
    }
    tree.run("history --kernel-log /no/such").exits(2).says("check the path");
    tree.run("history").exits(2).says("pass --kernel-log");
    hcatop("--demo history --since 12h mlx5_5").exits(0).says("cable plugged into cage 0");
}

#[test]
fn the_monitor_opens_on_the_fault_and_has_the_original_at_hand() {
    let (tree, _) = Tree::with_cards(2);
    let log = tree.save_log(dated(&[(200, of_card(1, FATAL))]));
    let mut monitor = Terminal::start(&format!("{BINARY} {}", tree.args(&log)), 80, 24);
    monitor.shows("The kernel logged 3 h ago").shows("hcatop report").press("6");
    monitor.line_with(&["mlx5_1 ", "the card has failed (fatal error 1)"]);
    monitor.shows("poll_health:836").press("c").shows("No fault was found");
}

#[test]
#[ignore = "needs the captures"]
fn real_messages_are_understood() {
    let (tree, _) = Tree::with_cards(1);
    let read = |name| std::fs::read(crate::captures::folder().join("roce").join(name)).unwrap();
    assert_eq!(tree.history("", read("kmsg-records.txt")), [""; 0]);
    assert_eq!(
        tree.history("", read("messages-gpud.txt")),
        ["0000:5c:00.0 slot_power_low", "null high_temperature", "null command_failed"]
    );
    let boot = read("dmesg-mlx5-boot.txt");
    assert_eq!(tree.history("", &boot), ["0000:41:00.1 cable_unplugged", "0000:41:00.0 link_up"]);
    assert_eq!(text(&tree.run_with_log("check --json", &boot).json()["findings"]), "[]");
}
