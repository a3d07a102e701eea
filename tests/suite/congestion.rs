//! Tests who is blamed for congestion. Each faulty rail is tested beside the healthy rail that is
//! most similar to it.

use std::time::Duration;

use crate::support::changing::Watched;
use crate::support::record::{MINUTE, age};
use crate::support::roce::{Node, busy};
use crate::support::run::items;
use crate::support::tree::{CONNECTX_7, pcie};

const NONE: [&str; 0] = [];

fn rails<const N: usize>(rises: [&str; N]) -> (Node, [String; N]) {
    (Node::with_rails(N as u32), rises.map(busy))
}

#[test]
fn pause_is_judged_by_its_time_and_blames_the_side_that_sends_it() {
    let (node, rises) = rails([
        "rx_prio3_pause=900000 tx_prio3_pause=900000 tx_prio3_pause_duration=9000",
        "rx_prio3_pause_duration=300000",
        "tx_prio3_pause_duration=300000 outbound_pci_stalled_wr_events=1",
        // This is more than 100% of the time, which a driver that caches its counts can show.
        "rx_prio3_pause_duration=1400000",
        "tx_global_pause_duration=1400000",
        "tx_pause_storm_error_events=1",
        "tx_pause_storm_warning_events=1",
    ]);
    let output = node.watch("", &rises).says("PCIe stalled meanwhile").says("paused the link for");
    assert_eq!(
        output.scoped_faults(),
        [
            "mlx5_1 pause-received network",
            "mlx5_2 pause-sent node",
            "mlx5_3 pause-storm network",
            "mlx5_4 pause-storm node",
            "mlx5_5 pause-storm node",
        ]
    );
    let json = output.json();
    let of = |device| items(&json["findings"]).find(|finding| finding["device"] == device).unwrap();
    assert_eq!([&of("mlx5_0")["id"], &of("mlx5_6")["id"]], ["pause-sent", "pause-storm"]);
    assert_eq!(of("mlx5_1")["evidence"]["priority"], 3);
}

#[test]
fn a_site_sets_the_limit_and_the_network_drains_no_node() {
    let (node, rises) =
        rails(["tx_prio3_pause_duration=200000", "rx_prio3_pause_duration=1400000"]);
    let file = node.tree.root().set("site.toml=max_paused_percent = 50").at("site.toml").0;
    let output =
        node.after_a_minute(&format!("--scope node,link --expect {}", file.display()), &rises);
    output.exits(0).says("pause-storm").says("within the limit");
}

#[test]
fn discards_are_a_fault_only_where_pfc_should_prevent_them() {
    let (node, rises) = rails([
        "rx_prio0_discards=5000 rx_discards_phy=5000",
        "rx_prio3_discards=50 rx_discards_phy=50",
        "rx_prio3_buf_discard=50",
    ]);
    let lost = ["mlx5_1 lossless-discards network", "mlx5_2 lossless-discards network"];
    assert_eq!(node.after_a_minute("", &rises).scoped_faults(), lost);
}

#[test]
fn a_fabric_without_pfc_passes_with_its_discards_and_notices() {
    let lossy = "tx_prio3_bytes=0 rx_prio3_bytes=0 tx_prio0_bytes=40e9 rx_prio0_bytes=40e9 \
        rx_prio0_discards=40 hw_counters/rp_cnp_handled=90000";
    let (node, rises) = rails([lossy; 2]);
    ["ib0", "ib1"].iter().for_each(|netdev| node.set_qos(netdev, 0, &[]));
    assert_eq!(node.after_a_minute("", &rises).faults(), NONE);
}

#[test]
fn rdma_outside_pfc_is_a_fault_and_tcp_there_is_not() {
    let (node, rises) = rails([
        // This rail carries storage traffic over TCP, and little RDMA.
        "tx_prio0_bytes=30e9 tx_prio3_bytes=1e9 tx_vport_rdma_unicast_bytes=0.99e9",
        "tx_prio0_bytes=40e9 tx_prio3_bytes=0",
        "rx_prio0_bytes=20e9 rx_prio3_bytes=20e9",
        "tx_prio0_bytes=40e9 tx_prio3_bytes=0",
        // This rail is idle, and sends only a few management packets.
        "tx_prio3_bytes=0 tx_vport_rdma_unicast_bytes=9e4",
    ]);
    node.cards[3].device.set("tc/1/traffic_class=Global tclass=2");
    let output = node.after_a_minute("", &rises).says("NCCL_IB_TC=106").says("forced into class 2");
    assert_eq!(
        output.scoped_faults(),
        [
            "mlx5_1 traffic-not-lossless application",
            "mlx5_2 traffic-not-lossless network",
            "mlx5_3 traffic-not-lossless node",
        ]
    );
}

#[test]
fn one_rail_is_throttled_only_if_notices_slow_it() {
    let (node, rises) = rails([
        "",
        "hw_counters/rp_cnp_handled=40000 counters/port_xmit_data=3e9",
        "hw_counters/rp_cnp_handled=9000",
        // This rail is used less than the others, and nothing holds it back.
        "counters/port_xmit_data=3e9",
        "",
        "",
    ]);
    assert_eq!(node.after_a_minute("", &rises).scoped_faults(), ["mlx5_1 rail-throttled network"]);

    // A rail that is the only one in use has no other rail to be compared with.
    let idle = "counters/port_xmit_data=0 hw_counters/rp_cnp_handled=0";
    let (node, rises) = rails(["hw_counters/rp_cnp_handled=400000", idle, idle]);
    assert_eq!(node.after_a_minute("", &rises).faults(), NONE);
}

#[test]
fn other_drivers_are_judged_as_far_as_they_count() {
    let node = Node::with_rails(5);
    let rises = [
        // The next two rails use the counter names of bnxt_en.
        "pfc_pri3_rx_duration_us=300000 rx_pfc_ena_frames_pri3=9000",
        "counters/port_xmit_data=5e9 tx_bytes_pri0=20e9 tx_bytes_pri3=0",
        // The next two rails use the counter names of ionic.
        "tx_pripause_3_1us_count=300000",
        "frames_rx_pri_3=9e6 frames_rx_pri_0=100 frames_rx_dropped=900",
        // The last rail uses the counter names of ice.
        "rx_priority_3_xoff.nic=900000 rx_dropped.nic=900",
    ];
    let output = node.after_a_minute("", &rises.map(str::to_owned));
    let output = output.says("time paused of mlx5_4:1").says("the driver counts only frames");
    assert_eq!(
        output.faults(),
        [
            "mlx5_0 pause-received",
            "mlx5_1 traffic-not-lossless",
            "mlx5_2 pause-sent",
            "mlx5_3 lossless-discards"
        ]
    );
}

#[test]
fn runs_are_compared_through_the_state_file_and_old_totals_are_no_fault() {
    let (node, rises) =
        rails(["rx_prio3_pause_duration=9e5", "rx_prio3_discards=9 tx_pause_storm_error_events=1"]);
    let state = format!("check --json --state {}", node.tree.root().at("state").0.display());
    node.advance(&rises, 9000.0);
    node.tree.run("check").exits(0).says("pause and discards (they need two readings, 2 s apart)");
    let after = |seconds| {
        std::thread::sleep(Duration::from_millis(1100));
        node.advance(&rises, seconds);
        node.tree.run(&state).faults()
    };
    assert_eq!(node.tree.run(&state).faults(), NONE);
    assert_eq!(
        after(9100.0),
        ["mlx5_0 pause-storm", "mlx5_1 pause-storm", "mlx5_1 lossless-discards"]
    );
    // Only a storm that the card itself has counted holds for longer than a quarter of an hour.
    assert_eq!(after(9100.0).len(), 3);
    age(&node.tree, 16 * MINUTE);
    assert_eq!(after(9100.0), ["mlx5_1 pause-storm"]);
    node.tree.run(&format!("{state} --acknowledge")).exits(0);
    // The counters fall, as they do when the driver is loaded again.
    assert_eq!(after(50.0), NONE);
}

#[test]
fn notices_and_loopback_are_not_taken_for_a_job_outside_pfc() {
    let (node, rises) = rails([
        // This rail is a receiver, so it sends only acknowledgements and congestion notices.
        "tx_prio3_bytes=2e7 tx_prio6_bytes=1.56e7 tx_prio6_packets=2e5 tx_vport_rdma_unicast_bytes=3.56e7",
        // This rail has RDMA between two programs of this host, and only TCP on the wire.
        "tx_prio3_bytes=0 tx_prio0_bytes=30e9 tx_vport_unicast_bytes=29.9e9",
    ]);
    assert_eq!(node.after_a_minute("", &rises).faults(), NONE);
}

#[test]
fn a_virtual_functions_traffic_is_judged_at_its_parent() {
    let idle_parent = "tx_vport_rdma_unicast_bytes=0 counters/port_xmit_data=0";
    let outside = format!("{idle_parent} tx_prio3_bytes=0 tx_prio0_bytes=40e9");
    let (mut node, parents) = rails([idle_parent, &outside]);
    for index in 0..2 {
        let function = node.tree.virtual_function(&node.cards[index], 1, 2 + index as u32);
        node.cards.push(function.ethernet(400));
    }
    let rises = [parents, ["counters/port_xmit_data=10e9"; 2].map(str::to_owned)].concat();
    assert_eq!(node.watch("", &rises).faults(), ["mlx5_1 traffic-not-lossless"]);
    node.tree.run("check --verbose mlx5_2").says("a virtual function does not count them");
}

#[test]
fn most_rails_can_be_throttled_and_a_storage_port_is_no_rail() {
    let slowed = "hw_counters/rp_cnp_handled=200000 counters/port_xmit_data=2e9";
    let mut node = Node::with_rails(3);
    node.add(node.tree.behind("0000:e0:01.0/0000:e1:00.0", CONNECTX_7, &pcie("32.0", 16)));
    let output = node.after_a_minute("", &[slowed, slowed, "", slowed].map(busy));
    assert_eq!(output.faults(), ["mlx5_0 rail-throttled", "mlx5_1 rail-throttled"]);
}

#[test]
fn discards_after_pfc_was_turned_off_are_this_hosts_fault() {
    let (node, rises) = rails(["", ""]);
    node.advance(&rises, 0.0);
    let output = Watched::start(&node.tree, "--for 3s").during(|seconds| {
        node.set_qos("ib1", 0, &[(26, 3)]);
        let discards = 1000 + (seconds * 500.0) as u64;
        node.set_statistics("ib1", &format!("rx_prio0_bytes: 9000\nrx_prio3_discards: {discards}"));
    });
    assert_eq!(output.scoped_faults(), ["mlx5_1 rail-differs node"]);
}

#[test]
fn link_pause_that_bnxt_en_does_not_time_is_listed_as_not_checked() {
    let rises = ["rx_pause_frames=20000", "rx_pause_frames=0"]
        .map(|frames| format!("{frames} pfc_pri3_rx_duration_us=0"));
    Node::with_rails(2).after_a_minute("", &rises).exits(0).says("time paused of mlx5_0:1\"");
}
