//! Tests which of the kernel's messages become findings.

use crate::support::kernel_log::*;
use crate::support::run::{hcatop, items, text};
use crate::support::tree::Tree;

const TIMEOUT: &str =
    "wait_func:1174:(pid 7): CREATE_QP(0x500) timeout. Will cause a leak of a command resource";
const PCIE_FATAL: &str = "PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer";
const NONE: [&str; 0] = [];

/// Returns the findings that come from the kernel log, as "DEVICE ID SEVERITY".
fn findings(tree: &Tree, arguments: &str, lines: &[(u64, String)]) -> Vec<String> {
    let json = tree.run_with_log(&format!("check --json {arguments}"), dated(lines)).json();
    let of_log =
        items(&json["findings"]).filter(|finding| text(&finding["id"]).starts_with("kernel-"));
    of_log
        .map(|finding| ["device", "id", "severity"].map(|key| text(&finding[key])).join(" "))
        .collect()
}

fn of_one_card(lines: &[(u64, &str)]) -> Vec<String> {
    let lines: Vec<_> = lines.iter().map(|&(ago, text)| (ago, of_card(0, text))).collect();
    findings(&Tree::with_cards(1).0, "", &lines)
}

#[test]
fn a_fatal_message_stands_until_the_card_is_started_again() {
    for fatal in [
        FATAL,
        TIMEOUT,
        PCIE_FATAL,
        "poll_health:852:(pid 0): device's health compromised - reached miss count",
        "print_health_info:457:(pid 0): synd 0x8: unrecoverable hardware error",
    ] {
        assert_eq!(of_one_card(&[(9000, fatal)]), ["mlx5_0 kernel-fatal critical"], "{fatal}");
        assert_eq!(of_one_card(&[(9, fatal), (5, STARTED)]), NONE, "{fatal}");
    }
}

#[test]
fn a_recovery_leaves_a_warning_for_an_hour() {
    let recovery = |ago| [(ago, FATAL), (ago, STARTED), (ago, RECOVERED)];
    assert_eq!(of_one_card(&recovery(50)), ["mlx5_0 kernel-fatal warning"]);
    assert_eq!(of_one_card(&recovery(70)), NONE);
    let failed = [(900, FATAL), (900, STARTED), (900, "health recovery failed")];
    let again = [&recovery(900)[..], &[(800, FATAL)]].concat();
    let other_recovery = [(900, FATAL), (900, "AER: device recovery successful")];
    for lines in [&failed[..], &again, &other_recovery] {
        assert_eq!(of_one_card(lines), ["mlx5_0 kernel-fatal critical"], "{lines:?}");
    }
    let late = "mlx5_cmd_comp_handler:1694:(pid 0): Command completion arrived after timeout";
    assert_eq!(of_one_card(&[(900, TIMEOUT), (899, late)]), NONE);
}

#[test]
fn each_driver_s_own_word_decides_whether_a_recovery_worked() {
    let resumed = |end| format!("mlx5_pci_resume Device state = 1 pci_status: 1. Done, {end}");
    let aer = "AER: device recovery successful";
    let mlx4 = ["Internal error detected:", "device was reset successfully"];
    for (lines, is_sick) in [
        (vec![PCIE_FATAL, FATAL, &resumed("err = 0, device recovered"), aer], false),
        (vec![PCIE_FATAL, &resumed("err = -110, device Failed"), aer], true),
        ([&mlx4[..], &["mlx4_restart_one was ended, ret=0"]].concat(), false),
        ([&mlx4[..], &["mlx4_restart_one was ended, ret=-5"]].concat(), true),
        (
            vec![FATAL, STARTED, "probe_one:9:(pid 1): mlx5_init_one failed with error code -110"],
            true,
        ),
        (vec!["Detected firmware fatal condition, initiating reset"], false),
        (
            vec!["Detected firmware fatal condition, initiating reset", "Firmware reset aborted"],
            true,
        ),
    ] {
        let found = of_one_card(&lines.iter().map(|&text| (5000, text)).collect::<Vec<_>>());
        assert_eq!(found, &["mlx5_0 kernel-fatal critical"][..usize::from(is_sick)], "{lines:?}");
    }
}

#[test]
fn a_log_that_is_not_in_order_is_judged_by_its_dates() {
    assert_eq!(
        of_one_card(&[(900, RECOVERED), (800, UNPLUGGED), (950, UNPLUGGED), (901, FATAL)]),
        NONE
    );
    assert_eq!(
        of_one_card(&[(800, FATAL), (900, STARTED), (950, HOT)]),
        ["mlx5_0 kernel-fatal critical"]
    );
}

#[test]
fn only_its_own_recovery_or_a_boot_clears_a_card() {
    let (tree, _) = Tree::with_cards(2);
    let after = |next: String| findings(&tree, "", &[(900, of_card(0, PCIE_FATAL)), (899, next)]);
    assert_eq!(after(of_card(1, RECOVERED)), ["mlx5_0 kernel-fatal critical"]);
    assert_eq!(after("pcieport 0000:10:01.0: AER: device recovery successful".into()), NONE);
    assert_eq!(after(BANNER.into()), NONE);
}

#[test]
fn a_healthy_boot_passes() {
    let power = "mlx5_pcie_event:299:(pid 9): Detected insufficient power on the PCIe slot (27W).";
    let refused = "mlx5_cmd_out_err:838:(pid 9): ACCESS_REG(0x805) op_mod(0x1) failed, status bad";
    let boot = [STARTED, UNPLUGGED, UNPLUGGED, UNPLUGGED, "Link down", refused, refused, refused];
    assert_eq!(of_one_card(&boot.map(|text| (1, text))), NONE);
    assert_eq!(of_one_card(&[(9000, power)]), ["mlx5_0 kernel-warning info"]);
    assert_eq!(
        of_one_card(&[(9, power), (9, "PCIe slot advertised sufficient power (75W).")]),
        NONE
    );
}

#[test]
fn three_lesser_messages_in_an_hour_are_a_warning() {
    assert_eq!(of_one_card(&[(50, HOT), (30, HOT), (5, HOT)]), ["mlx5_0 kernel-warning warning"]);
    assert_eq!(of_one_card(&[(70, HOT), (30, HOT), (5, HOT)]), ["mlx5_0 kernel-warning info"]);
    assert_eq!(of_one_card(&[(2000, HOT); 5]), NONE);
}

#[test]
fn a_lost_card_is_judged_and_a_removed_virtual_function_is_not() {
    let (tree, cards) = Tree::with_cards(1);
    tree.virtual_function(&cards[0], 2, 1);
    let at = |address, arguments| {
        findings(&tree, arguments, &[(5, format!("mlx5_core {address}: {FATAL}"))])
    };
    assert_eq!(at("0000:7f:00.0", ""), ["0000:7f:00.0 kernel-fatal critical"]);
    assert_eq!(at("0000:7f:00.0", "mlx5_0"), NONE);
    assert_eq!(at("0000:11:00.5", ""), NONE);
    assert_eq!(at("0000:11:00.2", ""), NONE);
    assert_eq!(at("0000:11:00.2", "mlx5_1"), ["mlx5_1 kernel-fatal critical"]);
}

#[test]
fn a_capture_and_a_recording_keep_the_log_and_a_redacted_capture_does_not() {
    let (tree, _) = Tree::with_cards(1);
    let (log, file) =
        (dated(&[(5, of_card(0, FATAL))]), tree.root().at("kept").0.display().to_string());
    for (keep, judge) in [("capture", "check --root"), ("record --for 0.1", "replay --findings")] {
        tree.run_with_log(&format!("{keep} {file} --force"), &log).exits(0);
        assert_eq!(hcatop(&format!("{judge} {file} --json")).faults(), ["mlx5_0 kernel-fatal"]);
    }
    tree.run_with_log(&format!("capture {file} --force --redact"), &log).exits(0);
    hcatop(&format!("check --root {file}")).exits(0).says("the kernel log (it was not captured");
}
