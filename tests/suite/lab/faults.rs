//! Tests faulty adapters, and unusual places to run in, on a real kernel.

use std::fs;
use std::process::Command;
use std::time::Duration;

use super::traffic::{gigabits, has_spike, is_near};
use crate::support::changing::reader_of;
use crate::support::lab::{FakeHcas, as_nobody, require_the_lab};
use crate::support::run::{Output, Running, command, hcatop, shell};
use crate::support::terminal::Terminal;
use crate::support::{BINARY, eventually};

fn busy(hcas: &FakeHcas, device: &str, gigabits: u64) {
    for direction in ["rx", "tx"] {
        hcas.set(&format!("{device}/1/{direction}_bytes_per_sec"), gigabits * 125_000_000);
    }
}

fn shows(monitor: &Terminal, port: &str, figure: f64) -> String {
    monitor.until(|screen| is_near(&gigabits(screen, port), [figure; 2]))
}

#[test]
#[ignore = "needs the lab"]
fn a_stuck_adapter_holds_up_nothing_else() {
    let hcas = FakeHcas::load(4);
    let mut monitor = Terminal::hcatop("");
    monitor.line_with(&["fake_1:1", "%"]);
    let reader = reader_of(monitor.pid()).unwrap();
    hcas.set("fake_1/delay_us", 30_000_000);
    monitor.line_with(&["fake_1:1", "No answer", " s "]);
    // The delayed query still holds the adapter, so the commands below queue behind it.
    hcas.set("fake_1/delay_us", 0);
    busy(&hcas, "fake_2", 80);
    shows(&monitor, "fake_2:1", 80.0);
    monitor.line_with(&["a read is stuck in the driver"]);
    // Each of these calls returns only when the process has exited and every copy of its pipes is
    // closed.
    hcatop("list").exits(0).says("fake_1 cannot be read: no answer").says("fake_3:1");
    assert!(hcatop("check --json").faults().contains(&"fake_1 adapter-silent".to_owned()));
    hcatop("metrics").exits(0).says("hcatop_adapter_up{device=\"fake_1\"} 0");
    assert_eq!(monitor.press("q").exit_code(), 0);
    let stuck = shell(&format!("cat /proc/{reader}/task/*/stat"));
    assert!(
        stuck.contains(") D "),
        "all of that must happen while the read is still stuck: {stuck}"
    );
}

#[test]
#[ignore = "needs the lab"]
fn a_stuck_adapter_keeps_its_place_in_the_topology_and_fails_in_a_capture() {
    let hcas = FakeHcas::load(2);
    hcas.set("fake_0/delay_us", 20_000_000);
    hcatop("topo").exits(0).says("NIC0 fake_0");
    hcas.set("fake_0/delay_us", 0);
    hcatop("capture /tmp/stuck.tar.gz").exits(0).says("fake_0 cannot be read");
    hcatop("--root /tmp/stuck.tar.gz check").exits(1).says("fake_0  Port queries fail");
}

#[test]
#[ignore = "needs the lab"]
fn a_failing_adapter_is_left_alone_and_recovers() {
    let hcas = FakeHcas::load(3);
    busy(&hcas, "fake_1", 80);
    let monitor = Terminal::hcatop("--exclude fake_[02]");
    shows(&monitor, "fake_1:1", 80.0);
    hcas.set("fake_1/fail", 5);
    monitor.line_with(&["fake_1:1", "Unreadable"]);
    monitor.line_with(&["Input/output error"]);
    hcas.take_calls();
    monitor.until(|screen| {
        (10..20).any(|seconds| screen.contains(&format!("Unreadable {seconds} s")))
    });
    let calls = hcas.take_calls();
    assert!(calls <= 5, "{calls} calls");
    let list = hcatop("list").exits(0).says("fake_1 cannot be read: Input/output error").stdout;
    assert_eq!(list.matches("Active").count(), 2);
    hcas.set("fake_1/fail", 0);
    assert!(shows(&monitor, "fake_1:1", 80.0).contains("Active"));
}

#[test]
#[ignore = "needs the lab"]
fn a_hundred_replugs_renames_and_reloads_leak_nothing() {
    let hcas = FakeHcas::load(2);
    let busy = || ["fake_0", "fake_1"].map(|device| busy(&hcas, device, 160));
    busy();
    let (monitor, address) = (Terminal::hcatop("-i 0.25"), hcas.address("fake_0"));
    shows(&monitor, "fake_0:1", 160.0);
    let reader = reader_of(monitor.pid()).unwrap();
    let held = || {
        ["fd", "task"].map(|kind| fs::read_dir(format!("/proc/{reader}/{kind}")).unwrap().count())
    };
    let before = held();
    for cycle in 0..100 {
        hcas.plug("unbind", &address);
        hcas.plug("bind", &address);
        shell("rdma dev set fake_1 name renamed; rdma dev set renamed name fake_1");
        if cycle % 10 == 0 {
            shell("timeout 20 rmmod fakehca; modprobe fakehca ports=1 count=2");
        }
        busy();
    }
    let screen = shows(&monitor, "fake_0:1", 160.0);
    assert!(screen.contains("2 ports") && !has_spike(&screen), "{screen}");
    eventually(|| {
        if held().iter().zip(before).all(|(now, earlier)| *now <= earlier) {
            Ok(())
        } else {
            Err(format!("{:?}, from {before:?}", held()))
        }
    });
}

#[test]
#[ignore = "needs the lab"]
fn a_rename_is_followed_by_an_ordinary_user() {
    let hcas = FakeHcas::load(1);
    busy(&hcas, "fake_0", 80);
    let mut monitor = Terminal::start(&as_nobody(), 80, 24);
    shows(&monitor, "fake_0:1", 80.0);
    shell("rdma dev set fake_0 name ibp129s0");
    assert!(shows(&monitor, "ibp129s0:1", 80.0).contains("1 port:"));
    monitor.press("2").line_with(&["renamed from fake_0"]);
}

#[test]
#[ignore = "needs the lab"]
fn a_network_namespace_shows_states_and_hardware_counters() {
    let _hcas = FakeHcas::load(1);
    shell("ip netns add inner");
    let script = format!("ip netns exec inner strace -fe trace=%file {BINARY} show --json");
    let output = Output::of(Command::new("sh").args(["-c", &script]));
    shell("ip netns del inner");
    let port = &output.json()["devices"][0]["ports"][0];
    assert!(
        port["state"] == "ACTIVE"
            && port["rx_bytes"].is_null()
            && port["hw_counters"]["out_of_buffer"] == 0,
        "{port}"
    );
    assert!(
        output.stderr.contains("fake_0/fw_ver") && !output.stderr.contains("fake_0/hw_counters")
    );
}

#[test]
#[ignore = "needs the lab"]
fn rates_hold_across_a_clock_step_and_a_stop() {
    let hcas = FakeHcas::load(1);
    busy(&hcas, "fake_0", 160);
    let monitor = Terminal::start(&format!("env TZ=UTC {BINARY}"), 80, 24);
    shows(&monitor, "fake_0:1", 160.0);
    let both = format!("{} {}", monitor.pid(), reader_of(monitor.pid()).unwrap());
    shell(&format!("kill -STOP {both}; sleep 3; kill -CONT {both}"));
    let time = shell("date -u -s '-3 hours' +%H:%M:");
    monitor.line_with(&["hcatop", &time.trim()[..3]]);
    std::thread::sleep(Duration::from_secs(2));
    let screen = shows(&monitor, "fake_0:1", 160.0);
    shell("date -s '+3 hours'");
    assert!(!has_spike(&screen), "{screen}");
}

#[test]
#[ignore = "needs the lab"]
fn nothing_is_opened_for_writing() {
    let _hcas = FakeHcas::load(1);
    let trace = tempfile::NamedTempFile::new().unwrap();
    let strace = format!(
        "strace -fAo {} -e trace=open,openat,openat2,creat {BINARY}",
        trace.path().display()
    );
    for command in [
        "list",
        "show",
        "get lid",
        "check",
        "wait",
        "topo",
        "procs",
        "metrics",
        "capture /tmp/traced.tar.gz",
        "record --for 1s /tmp/traced.rec",
        "compat ibstat",
    ] {
        Output::of(Command::new("sh").args(["-c", &format!("{strace} {command}")]));
    }
    shell(&format!("{strace} watch | head -1"));
    let mut monitor = Terminal::start(&strace, 80, 24);
    monitor.line_with(&["fake_0:1"]);
    monitor.press("2\r").line_with(&["RX"]);
    monitor.press("3").line_with(&["PSID"]);
    assert_eq!(monitor.press("q").exit_code(), 0);
    let trace = fs::read_to_string(trace).unwrap();
    let opened: Vec<_> = trace
        .lines()
        .filter(|line| line.contains("/sys/") || line.contains("/dev/infiniband"))
        .collect();
    assert!(
        opened.len() > 100 && opened.iter().all(|line| line.contains("O_RDONLY")),
        "{opened:#?}"
    );
}

#[test]
#[ignore = "needs the lab"]
fn wait_sees_the_driver_load() {
    require_the_lab();
    let mut wait = Running::start(command("wait --timeout 30"));
    let _hcas = FakeHcas::load(8);
    assert_eq!(wait.exit_code(), 0);
    assert!(wait.line().starts_with("8 ports Active"));
}
