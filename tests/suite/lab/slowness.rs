//! Tests adapters that answer, but slowly.

use crate::support::lab::FakeHcas;
use crate::support::run::hcatop;
use crate::support::terminal::Terminal;

/// Each of the lab's adapters has one slow PCIe lane, which would otherwise be a fault.
const IGNORING: &str = "--ignore pcie-too-narrow";

#[test]
#[ignore = "needs the lab"]
fn a_slow_adapter_is_read_to_its_end() {
    let hcas = FakeHcas::load(2);
    hcas.set("fake_0/1/port_xmit_discards", 7);
    hcas.set("fake_0/delay_us", 300_000);
    let slow = &hcatop("show --json").exits(0).json()["devices"][0];
    assert!(
        slow["error"].is_null() && slow["ports"][0]["counters"]["port_xmit_discards"] == 7,
        "{slow}"
    );
}

#[test]
#[ignore = "needs the lab"]
fn several_slow_queries_in_a_row_are_not_taken_for_a_stuck_one() {
    let hcas = FakeHcas::load(1);
    hcas.set("fake_0/delay_us", 800_000);
    hcatop("get gids fake_0").exits(0);
    let capture = hcatop("capture /tmp/slow.tar.gz").exits(0);
    assert!(!capture.stderr.contains("no answer"), "{capture:?}");
    hcatop("compat ibstat fake_0").exits(0).says("State: Active");
}

#[test]
#[ignore = "needs the lab"]
fn check_names_a_slow_adapter_without_waiting_for_all_its_counters() {
    let hcas = FakeHcas::with_ports(2, 2);
    hcas.set("fake_0/2/state", 2);
    hcas.set("fake_0/delay_us", 800_000);
    let check = hcatop(&format!("check --json {IGNORING}")).says("values are missing");
    assert_eq!(check.faults(), ["fake_0 adapter-slow", "fake_0 no-subnet-manager"]);
}

#[test]
#[ignore = "needs the lab"]
fn a_slow_adapter_is_named_until_it_recovers() {
    let hcas = FakeHcas::load(2);
    hcas.set("fake_0/delay_us", 800_000);
    let mut monitor = Terminal::hcatop(IGNORING);
    monitor.line_with(&["Answers slowly: each counter takes 0."]);
    hcas.set("fake_0/delay_us", 0);
    monitor.line_with(&["2 ports: 2 up"]);
    monitor.press("6").line_with(&["fake_0:1", "answers quickly again"]);
}

#[test]
#[ignore = "needs the lab"]
fn a_slow_adapter_is_not_lost_and_found_at_every_read() {
    let hcas = FakeHcas::load(1);
    let mut monitor = Terminal::hcatop("");
    monitor.line_with(&["fake_0:1", "%"]);
    hcas.set("fake_0/delay_us", 2_400_000);
    // This message needs five slow reads. Only the first of them may be reported as no answer.
    let screen = monitor.press("6").until(|screen| screen.contains("answers slowly: 2."));
    hcas.set("fake_0/delay_us", 0);
    assert!(screen.matches("does not answer").count() <= 1, "{screen}");
}

#[test]
#[ignore = "needs the lab"]
fn a_slow_adapter_is_never_called_stable() {
    let hcas = FakeHcas::load(1);
    hcas.set("fake_0/delay_us", 400_000);
    hcatop("wait --stable 1s --timeout 6s").exits(1).says("answers too slowly");
}

#[test]
#[ignore = "needs the lab"]
fn an_adapter_stays_silent_from_one_stuck_read_to_the_next() {
    let hcas = FakeHcas::load(1);
    let mut monitor = Terminal::hcatop("");
    monitor.line_with(&["fake_0:1", "%"]);
    hcas.set("fake_0/delay_us", 6_000_000);
    monitor
        .until(|screen| (13..40).any(|seconds| screen.contains(&format!("No answer {seconds} s"))));
    hcas.set("fake_0/delay_us", 0);
    let timeline = monitor.press("6").until(|screen| screen.contains("answers again"));
    assert_eq!(timeline.matches("does not answer").count(), 1, "{timeline}");
}
