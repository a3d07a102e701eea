//! Tests links that come up, far ends and cable modules, on a real kernel.

use std::fs;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::lab::{FakeHcas, SoftRoce, as_nobody, require_the_lab};
use crate::support::run::{Output, Running, command, hcatop, items, shell};
use crate::support::terminal::Terminal;
use crate::support::{BINARY, eventually};

#[test]
#[ignore = "needs the lab"]
fn a_climb_appears_whole_and_in_order() {
    let hcas = FakeHcas::load(2);
    hcas.set("fake_1/1/state", 1);
    hcas.set("fake_1/1/phys_state", 3);
    let watch = Running::start(command("watch --json"));
    let mut monitor = Terminal::start(BINARY, 120, 40);
    watch.events_until("fake_1 phys_state Disabled");
    monitor.line_with(&["fake_1:1", "Disabled"]);
    monitor.press("2").line_with(&["STAGE", "FOR"]);
    for (state, phys_state) in [(1, 2), (1, 4), (2, 5), (3, 5), (4, 5)] {
        hcas.set("fake_1/1/phys_state", phys_state);
        hcas.set("fake_1/1/state", state);
        std::thread::sleep(Duration::from_millis(600));
    }
    let steps = ["Polling", "PortConfigurationTraining", "LinkUp", "INIT", "ARMED", "ACTIVE"];
    let events = watch.events_until("fake_1 state ACTIVE");
    let states = events
        .iter()
        .filter(|event| event.contains("state "))
        .filter_map(|event| event.rsplit(' ').next());
    assert_eq!(states.collect::<Vec<_>>(), steps);
    let screen = monitor.until(|screen| screen.contains("-> ACTIVE"));
    let newest_first = steps.map(|step| screen.find(&format!("-> {step}")).expect(&screen));
    assert!(newest_first.is_sorted_by(|earlier, later| earlier > later), "{screen}");
    monitor.line_with(&["Stages", "Polling", "s → Training", "s → Init", "s → Armed"]);
}

#[test]
#[ignore = "needs the lab"]
fn a_flap_that_only_moves_link_downed_is_reported() {
    let hcas = FakeHcas::load(1);
    let (watch, mut monitor) = (Running::start(command("watch --json")), Terminal::hcatop(""));
    watch.events_until("fake_0 phys_state LinkUp");
    monitor.line_with(&["fake_0:1", "%"]);
    hcas.set("fake_0/1/link_downed", 1);
    assert_eq!(watch.events_until("fake_0 flap 1").len(), 1);
    monitor.line_with(&["came back 1 time"]);
    monitor.press("c").until(|screen| !screen.contains("came back"));
}

#[test]
#[ignore = "needs the lab"]
fn carrier_loss_on_soft_roce_is_reported() {
    let _rxe = SoftRoce::add();
    hcatop("wait --timeout 20").exits(0);
    let watch = Running::start(command("watch --json"));
    watch.events_until("rxe0 phys_state LinkUp");
    shell("ip link set veth1 down");
    watch.events_until("rxe0 carrier down");
    hcatop("wait --timeout 0").exits(1).says("Waiting for a cable or the far port");
    shell("ip link set veth1 up");
    watch.events_until("rxe0 carrier up");
}

#[test]
#[ignore = "needs the lab"]
fn an_ethernet_neighbor_comes_from_lldpd() {
    let _rxe = SoftRoce::add();
    hcatop("neighbors").exits(2).says("lldpd");
    let mut lldpd = Command::new("lldpd");
    lldpd.args(["-d", "-I", "veth0,veth1"]);
    let mut lldpd = Running::start(lldpd);
    let far = eventually(|| {
        // When one lldpd serves both ends, they hear each other only at the next announcement.
        let _ = Command::new("lldpcli").arg("update").output();
        let output = hcatop("neighbors --json");
        if output.code == 0 { Ok(output.json()["neighbors"][0].take()) } else { Err(output.stderr) }
    });
    hcatop("capture --force --neighbors /tmp/lldp.tar.gz").exits(0);
    assert_eq!(hcatop("--root /tmp/lldp.tar.gz neighbors --json").json()["neighbors"][0], far);
    let theirs = shell("lldpctl -f keyvalue veth0");
    shell(&format!("kill {}", lldpd.child.id()));
    lldpd.child.wait().unwrap();
    assert_eq!(far["remote_port"], "veth1");
    assert!(theirs.contains(&format!("chassis.name={}\n", far["remote_name"].as_str().unwrap())));
}

#[test]
#[ignore = "needs the lab"]
fn an_lldpctl_that_hangs_is_no_fault_of_the_adapter() {
    let _rxe = SoftRoce::add();
    hcatop("wait rxe0").exits(0);
    shell(
        "mkdir -p /tmp/hung; cd /tmp/hung; printf '#!/bin/sh\nsleep 4711' > lldpctl; chmod +x lldpctl",
    );
    let hung = |arguments| Output::of(command(arguments).env("PATH", "/tmp/hung:/usr/bin:/bin"));
    assert!(!hung("neighbors").exits(2).says("no answer from lldpctl").stderr.contains("rxe0"));
    assert_eq!(hung("check --neighbors --json --for 6s").faults(), [""; 0]);
    assert_eq!(shell("pgrep -cf 'sleep 471[1]' || true"), "0\n");
}

/// Loads `dump` as the module of a soft-RoCE port, and returns the cable that `show --json`
/// reports.
fn cable(dump: &str) -> Value {
    let bytes =
        fs::read(crate::captures::folder().join(format!("other/eeprom/{dump}.bin"))).unwrap();
    let bytes: Vec<_> = bytes.iter().map(u8::to_string).collect();
    shell(&format!(
        "modprobe fakecable eeprom={}; rdma link add rxe0 type rxe netdev cable0",
        bytes.join(",")
    ));
    let cable = hcatop("show --json").json()["devices"][0]["ports"][0]["cable"].take();
    hcatop("capture --force /tmp/cable.tar.gz").exits(0);
    let denied = Output::of(Command::new("sh").args(["-c", &(as_nobody() + " show")]));
    let flag_reads = shell("cat /sys/module/fakecable/parameters/flag_reads");
    shell("rdma link del rxe0; rmmod fakecable");
    // Reading a module's latched flags would clear them. An SFP (identifier 3) has no flags there.
    assert!(flag_reads == "0\n" || bytes[0] == "3", "{dump}: {flag_reads}");
    let captured = hcatop("--root /tmp/cable.tar.gz show --json").json();
    assert_eq!(captured["devices"][0]["ports"][0]["cable"], cable);
    denied.says("needs root");
    cable
}

#[test]
#[ignore = "needs the lab"]
fn an_empty_cage_is_not_asked_again_and_again() {
    require_the_lab();
    shell("modprobe fakecable; rdma link add rxe0 type rxe netdev cable0");
    Output::of(command("check --link --for 11s").env("HCATOP_LOG", "/tmp/cage.log"));
    let shown = hcatop("show");
    let log = shell("rdma link del rxe0; rmmod fakecable; grep 'the cable module' /tmp/cage.log");
    shown.says("is the cage empty?");
    assert!(log.lines().count() == 1 && log.contains("no retry for 30s"), "{log}");
}

#[test]
#[ignore = "needs the lab"]
fn modules_agree_with_their_independent_decodings() {
    require_the_lab();
    for dump in ["FLEX-P.8596.02", "IN-Q2AY2-35", "TR-FC85S-N00"] {
        let decoded = fs::read_to_string(
            crate::captures::folder().join(format!("other/eeprom/{dump}.decoded.txt")),
        )
        .unwrap();
        let fields = || {
            decoded
                .lines()
                .filter_map(|line| line.split_once(':'))
                .map(|(label, reading)| (label.trim(), reading.trim()))
        };
        let theirs = |start| fields().find(|(label, _)| label.starts_with(start)).unwrap().1;
        let ours = cable(dump);
        assert_eq!(
            [&ours["vendor"], &ours["part_number"], &ours["serial_number"]],
            ["Vendor [", "Vendor PN", "Vendor SN"].map(theirs)
        );
        assert_eq!(
            format!("{:.3} °C", ours["temperature_c"].as_f64().unwrap()),
            theirs("Temperature")
        );
        for direction in ["rx", "tx"] {
            let is_power = |label: &str| {
                label.to_lowercase().starts_with(direction) && label.contains(" Power")
            };
            let levels = fields()
                .filter(|(label, _)| is_power(label))
                .map(|(_, level)| level[..6].to_owned());
            let lanes = items(&ours[format!("{direction}_mw")])
                .map(|milliwatts| format!("{:.4}", milliwatts.as_f64().unwrap()));
            assert_eq!(lanes.collect::<Vec<_>>(), levels.collect::<Vec<_>>());
        }
        assert!(ours["length_m"].is_null());
    }
    // The length is in the part number: 001 is 1 m, and 00A is 0.5 m.
    for (dump, part, metres) in
        [("sff8636", "MCP1650-V001E30", json!(1)), ("cmis", "MCP1660-W00AE30", json!(0.5))]
    {
        let ours = cable(&format!("mellanox-{part}-{dump}"));
        assert_eq!([&ours["vendor"], &ours["part_number"]], ["Mellanox", part]);
        assert_eq!(
            [&ours["length_m"], &ours["temperature_c"], &ours["rx_mw"]],
            [&metres, &Value::Null, &json!([])]
        );
    }
}

#[test]
#[ignore = "needs the lab"]
fn infiniband_cables_are_left_to_mlxlink() {
    let _hcas = FakeHcas::load(2);
    let shown = hcatop("show").stdout;
    assert_eq!(shown.matches("try --link, which runs mlxlink").count(), 1, "{shown}");
}

#[test]
#[ignore = "needs the lab"]
fn a_port_with_a_netdev_needs_no_polling() {
    let _rxe = SoftRoce::add();
    let watch = Running::start(command("watch --json -i 1h"));
    watch.events_until("rxe0 state ACTIVE");
    shell("ip link set veth1 down");
    watch.events_until("rxe0 state DOWN");
}
