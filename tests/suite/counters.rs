//! Tests how counters are judged on every driver: by their rates, and by their old totals.

use serde_json::json;

use crate::expectations::expect;
use crate::last_run::between_runs;
use crate::support::changing::Watched;
use crate::support::run::Output;
use crate::support::side_by_side;
use crate::support::tree::{Card, Tree};

const NONE: [&str; 0] = [];
const PACKETS: &str = "counters/port_xmit_packets=1000000|counters/port_rcv_packets=900000";

/// Returns the verdict on a rise of one counter, during which a million packets were sent.
fn after_rise(counter: &str, rise: u64) -> Output {
    let (tree, cards) = Tree::with_cards(2);
    cards[1].port.set("link_layer=Ethernet").set(&format!("{counter}=0"));
    between_runs(&tree, || _ = cards[1].port.set(PACKETS).set(&format!("{counter}={rise}")))
}

#[test]
fn each_driver_s_counters_are_classed() {
    let (signal, drops) = ("errors-rising link", "drops-rising network");
    let (retries, buffers) = ("retries-rising network", "no-receive-buffer application");
    for (names, rise, found) in [
        ("CRC errors,rx_roce_errors,rx_icrc_encapsulated", 500, signal),
        ("tx_roce_discards,tx_roce_errors,rx_roce_discards,ip4InDiscards,rx_drops", 500, drops),
        ("packet_seq_err,out_of_sequence,RetransSegs,Nak Sequence Error", 500, retries),
        ("requester_oos_nak,tx_rdma_retx_pkts,req_rx_pkt_seq_err,retrans_pkts", 500, retries),
        (
            "local_ack_timeout_err,RTO,retrans_timeout_events,impaired_remote_conn_events",
            500,
            retries,
        ),
        ("req_transport_retries_exceeded,max_retry_exceeded,unrecoverable_err", 1, retries),
        ("requester_retries_exceeded,req_tx_retry_excd_err,unresponsive_remote_events", 1, retries),
        ("out_of_buffer,rnr_naks_rcvd,rx_out_of_buffer", 500, buffers),
    ] {
        for name in names.split(',') {
            let check = after_rise(&format!("hw_counters/{name}"), rise);
            assert_eq!(check.scoped_faults(), [format!("mlx5_1 {found}")], "{name}");
        }
    }
    for name in ["statistics/rx_crc_errors", "statistics/tx_carrier_errors"] {
        let check = after_rise(&format!("../../device/net/ib1/{name}"), 500);
        assert_eq!(check.scoped_faults(), [format!("mlx5_1 {signal}")], "{name}");
    }
    for name in ["carrier_down_count", "carrier_changes"] {
        let check = after_rise(&format!("../../device/net/ib1/{name}"), 6);
        assert_eq!(check.scoped_faults(), ["mlx5_1 link-flapping link"], "{name}");
    }
}

#[test]
fn one_event_and_rare_loss_are_information() {
    for (counter, rise) in [
        ("counters/symbol_error", 1),
        ("counters/link_error_recovery", 1),
        ("counters/port_xmit_discards", 1),
        ("counters/VL15_dropped", 5000),
        ("hw_counters/local_ack_timeout_err", 7),
        ("hw_counters/packet_seq_err", 100),
        ("hw_counters/out_of_buffer", 50),
    ] {
        let check = after_rise(counter, rise);
        assert_eq!(check.faults(), NONE, "{counter}");
        assert_eq!(check.json()["findings"][0]["evidence"]["rise"], rise, "{counter}");
    }
    assert_eq!(after_rise("hw_counters/np_cnp_sent", 900_000).json()["findings"], json!([]));
}

#[test]
fn loss_is_a_share_of_the_packets_once_a_hundred_are_lost() {
    let check = after_rise("hw_counters/packet_seq_err", 50_000).exits(1).says("5.00% of packets");
    let evidence = &check.json()["findings"][0]["evidence"];
    assert_eq!([&evidence["packets"], &evidence["share"]], [&json!(1_000_000), &json!(0.05)]);
    after_rise("hw_counters/packet_seq_err", 101).exits(1).says("1 packet in 9901");
    let (tree, cards) = Tree::with_cards(1);
    cards[0].port.set("hw_counters/packet_seq_err=0");
    let idle = "hw_counters/packet_seq_err=99|counters/port_xmit_packets=200";
    between_runs(&tree, || _ = cards[0].port.set(idle)).exits(0);
}

/// Runs `check --for` while `counter` rises. The port sends twelve million packets a second, which
/// is 400 Gb/s.
fn while_counting(counter: &str, per_second: f64) -> Output {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].port.set(&format!("{counter}=0"));
    Watched::start(&tree, "--for 3s").during(|seconds| {
        let [packets, errors] = [12e6, per_second].map(|rate| (rate * seconds) as u64);
        cards[0].port.set(&format!("counters/port_xmit_packets={packets}|{counter}={errors}"));
    })
}

#[test]
fn a_watched_rail_is_judged_by_its_rates() {
    let cases = [
        ("hw_counters/packet_seq_err", 2.0, &NONE[..]),
        ("hw_counters/packet_seq_err", 600_000.0, &["mlx5_0 retries-rising network"]),
        ("counters/symbol_error", 20.0, &["mlx5_0 errors-rising link"]),
    ];
    side_by_side(cases, |(counter, rate, faults)| {
        assert_eq!(while_counting(counter, rate).scoped_faults(), faults, "{counter} at {rate}");
    });
}

#[test]
fn a_site_can_set_the_limits() {
    let after = |limits: &str, files: &str| {
        let (tree, cards) = Tree::with_cards(1);
        cards[0].port.set("hw_counters/packet_seq_err=0");
        let check = format!("check --json {}", expect(&tree, &format!("[limits]\n{limits}")));
        let check = format!("{check} --state {}", tree.root().at("state").0.display());
        tree.run(&check).exits(0);
        cards[0].port.set(PACKETS).set(files);
        tree.run(&check).code
    };
    assert_eq!(after("signal = { at_least = 1 }", "counters/symbol_error=1"), 1);
    assert_eq!(after("signal = { at_least = 600 }", "counters/symbol_error=500"), 0);
    let both = "signal = { off = true }\nsymbol_error = { at_least = 5 }";
    assert_eq!(
        ["symbol_error", "port_rcv_errors"]
            .map(|counter| after(both, &format!("counters/{counter}=50"))),
        [1, 0]
    );
    assert_eq!(after("loss = { one_in = 100 }", "hw_counters/packet_seq_err=5000"), 0);
    assert_eq!(
        after("loss = { one_in = 1000000, at_least = 5 }", "hw_counters/packet_seq_err=5"),
        1
    );
    assert_eq!(after("link_down = { at_least = 2 }", "counters/link_downed=1"), 0);
    let (tree, _) = Tree::with_cards(1);
    for (limits, message) in [
        ("los = { one_in = 5 }", "line 2: `los` is not an error counter"),
        ("loss = { per_second = 5 }", "line 2: unknown field `per_second`"),
        ("loss = 5", "such as { per_hour = 600 }"),
    ] {
        let file = expect(&tree, &format!("[limits]\n{limits}"));
        tree.run(&format!("check {file}")).exits(2).says(message);
    }
}

#[test]
fn a_virtual_function_is_judged_when_it_is_selected_or_alone() {
    let (tree, cards) = Tree::with_cards(1);
    let function = tree.virtual_function(&cards[0], 1, 1);
    let mut lost = 0;
    let mut faults = |selector: &str| {
        let state = tree.root().at("state").0;
        let check = format!("check --json --state {} {selector}", state.display());
        function.port.set(&format!("hw_counters/packet_seq_err={lost}"));
        tree.run(&check);
        lost += 500;
        function.port.set(&format!("hw_counters/packet_seq_err={lost}"));
        tree.run(&check).faults()
    };
    assert_eq!(faults(""), NONE);
    assert_eq!(faults("mlx5_1"), ["mlx5_1 retries-rising"]);
    assert_eq!(faults("mlx5_*"), ["mlx5_1 retries-rising"]);
    tree.sys().remove(&format!("class/infiniband/mlx5_0|bus/pci/devices/{}", cards[0].pci.name()));
    tree.root().remove("state");
    assert_eq!(faults(""), ["mlx5_1 retries-rising"]);
}

fn with_totals(counter: &str, totals: &[u64]) -> Output {
    let (tree, cards) = Tree::with_cards(totals.len() as u32);
    for (card, total) in cards.iter().zip(totals) {
        card.port.set(&format!("counters/{counter}={total}"));
    }
    tree.run("check --json")
}

#[test]
fn an_old_total_is_stated_and_is_a_fault_only_far_above_like_ports() {
    let odd = with_totals("link_downed", &[1, 212, 1, 1])
        .says("link_downed is 212; the other ports have 1");
    assert_eq!(odd.scoped_faults(), ["mlx5_1 errors-old link"]);
    assert_eq!(with_totals("link_downed", &[212, 1, 190, 1]).faults().len(), 2);
    assert_eq!(with_totals("symbol_error", &[0, 9, 0, 0]).says("symbol_error 9").faults(), NONE);
    // A high total is no fault if all ports have one, as after many restarts of the switch, or if
    // there is no other port to compare with.
    assert_eq!(with_totals("link_downed", &[205, 212, 198, 200]).faults(), NONE);
    assert_eq!(with_totals("link_downed", &[212]).says("link_downed 212").faults(), NONE);
    assert_eq!(with_totals("link_downed", &[255]).says("maximum (255)").faults(), NONE);
    assert_eq!(with_totals("link_downed", &[255, 0]).faults(), ["mlx5_0 errors-old"]);
}

fn set_pcie_errors(card: &Card, corrected: u64, uncorrected: u64) {
    card.pci.set(&format!(
        "aer_dev_correctable=RxErr {corrected}\nTOTAL_ERR_COR {corrected}\
         |aer_dev_nonfatal=TOTAL_ERR_NONFATAL {uncorrected}|aer_dev_fatal=TOTAL_ERR_FATAL 0"
    ));
}

#[test]
fn pcie_errors_are_stated_when_old_and_judged_when_new() {
    let after = |corrected, uncorrected| {
        let (tree, cards) = Tree::with_cards(2);
        cards.iter().for_each(|card| set_pcie_errors(card, 0, 0));
        let rise = between_runs(&tree, || set_pcie_errors(&cards[1], corrected, uncorrected));
        (rise, tree.run("check --json"))
    };
    assert_eq!(after(1, 0).0.says("+1 corrected").faults(), NONE);
    assert_eq!(after(5000, 0).0.scoped_faults(), ["mlx5_1 pcie-errors node"]);
    let (new, old) = after(0, 3);
    assert_eq!(new.json()["verdict"], "critical");
    assert_eq!(old.says("3 uncorrected").faults(), NONE);
    assert_eq!(after(0, 300).1.faults(), ["mlx5_1 pcie-errors-old"]);
}

#[test]
fn ionic_s_traffic_is_the_sum_of_unicast_and_multicast() {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].port.remove("counters").set(
        "hw_counters/rx_rdma_ucast_bytes=1000|hw_counters/rx_rdma_mcast_bytes=24\
         |hw_counters/tx_rdma_ucast_pkts=7|hw_counters/tx_rdma_mcast_pkts=1",
    );
    let values = ["rx_bytes", "tx_packets"].map(|field| tree.run(&format!("get {field}")).stdout);
    assert_eq!(values, ["1024\n", "8\n"]);
}
