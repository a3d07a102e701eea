//! Tests pause and priorities in snapshots, metrics, recordings and on the screen, and the output
//! of real drivers.

use serde_json::{Value, json};

use crate::support::roce::{Node, busy};
use crate::support::run::{Running, command, hcatop};
use crate::support::terminal::Terminal;

fn real(name: &str) -> String {
    std::fs::read_to_string(crate::captures::folder().join("roce").join(name)).unwrap()
}

fn port_with(statistics: &str) -> Value {
    let node = Node::with_rails(1);
    node.replies().remove("dcb");
    node.set_statistics("ib0", statistics);
    node.tree.run("show --json").json()["devices"][0]["ports"][0].take()
}

#[test]
#[ignore = "needs the captures"]
fn real_drivers_statistics_are_understood() {
    let cx5 = port_with(&real("ethtool-S-mlx5-cx5-pfc.txt"));
    let cx4 = port_with(&real("ethtool-S-mlx5-cx4.txt"));
    let (bnxt, ice) =
        (port_with(&real("ethtool-S-bnxt_en.txt")), port_with(&real("ethtool-S-ice.txt")));
    for (port, name, value) in [
        (&cx5, "rx_prio3_pause_frames", json!(696)),
        (&cx5, "rx_prio3_paused_microseconds", json!(608)),
        (&cx5, "tx_prio3_paused_microseconds", json!(114)),
        (&cx5, "tx_prio3_bytes", json!(124_422_973_040u64)),
        (&cx4, "rx_prio0_packets", json!(845_715_962)),
        (&cx4, "tx_paused_microseconds", json!(0)),
        (&cx4, "tx_stalled_write_seconds", json!(0)),
        (&bnxt, "rx_discards", json!(49_337)),
        (&bnxt, "tx_prio7_paused_microseconds", json!(0)),
        // This card moved 577 TB, but its driver counts none of that in any priority.
        (&bnxt, "rx_prio0_bytes", Value::Null),
        (&ice, "rx_prio3_pause_frames", json!(0)),
        (&ice, "rx_discards", json!(0)),
        (&ice, "rx_prio3_paused_microseconds", Value::Null),
    ] {
        assert_eq!(port["statistics"][name], value, "{name}");
    }
    // mlnx_qos shows PFC on priority 3 for the same ConnectX-5.
    let pfc = [cx5, cx4, bnxt, ice].map(|port| port["lossless"]["pfc"].clone());
    assert_eq!(pfc, [json!([3]), json!([]), Value::Null, Value::Null]);
}

#[test]
#[ignore = "needs the captures"]
fn a_real_dscp_map_is_told_as_ranges() {
    let (node, qos) = (Node::with_rails(1), real("mlnx_qos-cx5.txt"));
    let rows =
        qos.lines().filter_map(|line| line.trim().strip_prefix("prio:")?.split_once(" dscp:"));
    let map = rows.flat_map(|(priority, values)| {
        values.split_terminator(',').map(|dscp| (dscp.parse().unwrap(), priority.parse().unwrap()))
    });
    node.set_qos("ib0", 1 << 3, &map.collect::<Vec<_>>());
    node.tree.run("show").says("0-7 to 0; 8-15 to 1; 16-23 to 2; 24-31 to 3; 32-39 to 4;");
}

#[test]
fn metrics_are_in_seconds_and_by_priority() {
    let node = Node::with_rails(1);
    node.set_statistics(
        "ib0",
        "rx_prio3_pause_duration: 2500000\ntx_prio3_bytes: 77\nrx_discards_phy: 4",
    );
    let (metrics, own) = (node.tree.run("metrics").stdout, r#"member="",port="1""#);
    for sample in [
        format!(r#"paused_seconds_total{{device="mlx5_0",direction="rx",{own},priority="3"}} 2.5"#),
        format!(r#"priority_bytes_total{{device="mlx5_0",direction="tx",{own},priority="3"}} 77"#),
        format!(r#"discards_total{{device="mlx5_0",direction="rx",{own},priority="link"}} 4"#),
        format!(r#"pfc_enabled{{device="mlx5_0",{own},priority="3"}} 1"#),
        format!(r#"mtu_bytes{{device="mlx5_0",{own}}} 4200"#),
    ] {
        assert!(metrics.contains(&format!("\nhcatop_{sample}\n")), "no {sample} in {metrics}");
    }
}

#[test]
fn a_short_recording_holds_a_storm_and_a_rail_that_differs() {
    let (node, rises) = (Node::with_rails(3), ["", "tx_prio3_pause_duration=2e6", ""].map(busy));
    node.cards[2].netdev.set("mtu=1500");
    node.advance(&rises, 0.0);
    let (file, start) = (node.tree.root().at("kept.rec").0, std::time::Instant::now());
    let mut record =
        Running::start(command(&node.tree.args(&format!("record --for 4s {}", file.display()))));
    while record.child.try_wait().unwrap().is_none() {
        node.advance(&rises, start.elapsed().as_secs_f64());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let replayed = hcatop(&format!("replay --findings --json {}", file.display()));
    assert_eq!(replayed.faults(), ["mlx5_1 pause-storm", "mlx5_2 rail-differs"]);
}

#[test]
fn the_demo_has_a_storm_on_one_rail_and_the_lens_shows_its_priority() {
    let mut monitor = Terminal::hcatop("--demo --demo-node roce mlx5_2 mlx5_3");
    monitor.shows("mlx5_2:1");
    monitor
        .press("ll")
        .shows("PAUSE IN")
        .shows("PRIORITY  PFC")
        .shows("Pause storm from the network");
    monitor.shows("paused priority 3 for 9");
}
