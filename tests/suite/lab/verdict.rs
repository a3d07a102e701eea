//! Tests the verdict on a real kernel, which announces no change and hides counters from
//! containers.

use std::process::Command;
use std::time::Duration;

use crate::support::BINARY;
use crate::support::changing::Watched;
use crate::support::lab::{FakeHcas, SoftRoce};
use crate::support::run::{Output, hcatop, shell};

/// Each of the lab's cards has one slow PCIe lane, which would otherwise be a fault.
const FLAGS: &str = "--ignore pcie-too-narrow";

fn pause() {
    std::thread::sleep(Duration::from_millis(1500));
}

#[test]
#[ignore = "needs the lab"]
fn every_fault_that_came_and_went_while_watching_is_found() {
    let hcas = FakeHcas::load(6);
    for port in ["fake_4/1", "fake_5/1"] {
        hcas.set(&format!("{port}/tx_bytes_per_sec"), 50_000_000_000);
    }
    let check = Watched::on_host(&format!("--for 24s {FLAGS}"));
    pause();
    // The loss is read before any link drops, since a drop would explain it.
    hcas.set("fake_4/1/packet_seq_err", 9_000_000);
    hcas.set("fake_5/1/packet_seq_err", 30);
    std::thread::sleep(Duration::from_secs(10));
    let address = hcas.address("fake_3");
    for (control, value) in
        [("fake_0/1/state", 2), ("fake_1/fail", 5), ("fake_2/delay_us", 4_000_000)]
    {
        hcas.set(control, value);
    }
    hcas.plug("unbind", &address);
    pause();
    for (control, value) in [("fake_0/1/state", 4), ("fake_1/fail", 0), ("fake_2/delay_us", 0)] {
        hcas.set(control, value);
    }
    hcas.plug("bind", &address);
    let mut faults = check.end().faults();
    // While the driver is unbound, the card may be seen without an RDMA device.
    faults.retain(|fault| !fault.ends_with("no-rdma-device"));
    faults.sort();
    let found = [
        "fake_0 link-flapping",
        "fake_1 adapter-failing",
        "fake_2 adapter-silent",
        "fake_3 adapter-gone",
        "fake_4 retries-rising",
    ];
    assert_eq!(faults, found);
}

#[test]
#[ignore = "needs the lab"]
fn the_rise_between_runs_is_judged_and_a_driver_reload_is_not() {
    let (hcas, check) =
        (FakeHcas::load(2), format!("check --json --state /tmp/verdict.state {FLAGS}"));
    hcas.set("fake_0/1/port_rcv_data", 1 << 40);
    hcatop(&check).exits(0);
    hcas.set("fake_1/1/symbol_error", 60);
    assert_eq!(hcatop(&check).faults(), ["fake_1 errors-rising"]);
    drop(hcas);
    let hcas = FakeHcas::load(2);
    hcas.set("fake_0/1/link_downed", 1);
    // The fault holds until a repair, and the reload adds none.
    assert_eq!(hcatop(&check).says("were reset").faults(), ["fake_1 errors-rising"]);
}

#[test]
#[ignore = "needs the lab"]
fn a_limit_on_counters_that_a_namespace_hides_is_unknown() {
    let _hcas = FakeHcas::load(1);
    std::fs::write("/tmp/limits.toml", "[error_limits]\nsymbol_error = 5").unwrap();
    let check = format!("check --expect /tmp/limits.toml {FLAGS}");
    hcatop(&check).exits(0);
    let inside = format!("mount -t sysfs none /sys && {BINARY} {check}");
    Output::of(Command::new("unshare").args(["-nm", "sh", "-c", &inside])).exits(2).says("hidden");
}

#[test]
#[ignore = "needs the lab"]
fn a_netdev_s_carrier_loss_between_runs_is_a_drop() {
    let (_roce, check) = (SoftRoce::add(), "check --json --state /tmp/roce.state");
    hcatop("wait rxe0 --timeout 20").exits(0);
    hcatop(check).exits(0);
    shell("ip link set veth1 down; ip link set veth1 up");
    hcatop("wait rxe0 --timeout 20 --stable 2").exits(0);
    hcatop(check).exits(0).says("link-flapping").says("1 time");
    let downs = shell("cat /sys/class/net/veth0/carrier_down_count");
    assert_eq!(hcatop("get carrier_down_count").stdout, downs);
}
