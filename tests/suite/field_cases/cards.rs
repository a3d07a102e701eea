//! Tests of cards and links: a dead or missing card, a link at the wrong speed, and a DGX Spark.

use serde_json::Value;

use crate::expectations::expect;
use crate::support::kernel_log::{BANNER, FATAL, dated};
use crate::support::link_tool::{LINK, Node, Report};
use crate::support::machines::dgx_spark;
use crate::support::run::{Output, items, text};
use crate::support::tree::{CONNECTX_7, GPU, Tree, pcie};

const NONE: [&str; 0] = [];
const DEAD: &str = "class=0xffffff|vendor=0x15b3|device=0x1021";
const CONNECTX_5: &str = "device=0x1017";
const LOW_POWER: &str =
    "mlx5_pcie_event:326:(pid 12): Detected insufficient power on the PCIe slot (27W).";

/// Returns the first finding with this id.
#[track_caller]
pub fn finding(output: &Output, id: &str) -> Value {
    let json = output.json();
    let found = items(&json["findings"]).find(|finding| finding["id"] == id).cloned();
    found.unwrap_or_else(|| panic!("no {id} in {json}"))
}

#[track_caller]
pub fn lacks(output: &Output, words: &[&str]) {
    for word in words {
        assert!(!output.stdout.contains(word), "{word:?} is in:\n{}", output.stdout);
    }
}

#[test]
fn a_card_whose_class_is_all_ones_is_a_fault_alone_or_beside_good_ones() {
    for good in [0, 7] {
        let (tree, _) = Tree::with_cards(good);
        let other =
            tree.function("pci0000:80/0000:81:00.0", "class=0xffffff|vendor=0x144d|device=0xa80a");
        assert_eq!(tree.faults(), NONE, "a dead disk is not ours");
        other.set(DEAD);
        tree.function("pci0000:80/0000:81:00.1", DEAD);
        // No driver will start it, so the first minutes of a boot do not excuse it.
        tree.root().set("proc/uptime=60.0 1.0");
        assert_eq!(tree.faults(), ["0000:81:00.0 no-rdma-device", "0000:81:00.1 no-rdma-device"]);
        let told =
            tree.run("check").exits(1).says("does not answer on the PCI bus").says("1 critical");
        lacks(&told, &["modprobe"]);
    }
}

#[test]
fn other_makers_dead_cards_and_a_card_without_firmware_are_faults_too() {
    let (tree, cards) = Tree::with_cards(1);
    let card =
        tree.function("pci0000:80/0000:81:00.0", "class=0xffffff|vendor=0x14e4|device=0x1760");
    assert_eq!(tree.faults(), NONE, "nothing shows that this Ethernet card is for RDMA");
    cards[0].pci.set("vendor=0x14e4|device=0x1760|uevent=DRIVER=bnxt_en");
    assert_eq!(tree.faults(), ["0000:81:00.0 no-rdma-device"]);
    card.set("vendor=0x1d0f|device=0xefa1");
    assert_eq!(tree.faults(), ["0000:81:00.0 no-rdma-device"]);
    // pci.ids calls 15b3:0218 "ConnectX-7 Flash Recovery".
    card.set("class=0x058000|vendor=0x15b3|device=0x0218");
    tree.run("check").exits(1).says("no firmware").says("mstflint -d 0000:81:00.0");
    card.set("vendor=0x8086");
    assert_eq!(tree.faults(), NONE);
}

#[test]
fn a_card_that_is_gone_is_named_by_its_address_when_later_names_have_moved_up() {
    // The last slot has a storage card.
    let node = |slots: &[u32]| {
        let tree = Tree::empty();
        for (name, slot) in (0..).zip(slots) {
            let function = tree.function(&format!("pci0000:{slot}0/0000:{slot}1:00.0"), CONNECTX_7);
            let card = tree.adapter(function, name);
            if *slot == 5 {
                card.device.set("board_id=MT_0000000834");
            }
        }
        tree
    };
    let file = node(&[1, 2, 3, 4, 5]).run("check --learn").exits(0).stdout;
    let check = |tree: &Tree| tree.run(&format!("check --json {}", expect(tree, &file)));
    assert_eq!(check(&node(&[1, 2, 3, 4, 5])).faults(), NONE);
    let moved_up = check(&node(&[1, 3, 4, 5]));
    assert_eq!(moved_up.faults(), ["0000:21:00.0 adapter-missing"]);
    let missing = finding(&moved_up, "adapter-missing");
    assert_eq!(missing["evidence"]["address"], "0000:21:00.0");
    assert!(text(&missing["message"]).contains("It was mlx5_1"), "{missing}");
    let last = check(&node(&[1, 2, 3, 4])).says("It was at 0000:51:00.0");
    assert_eq!(last.faults(), ["mlx5_4 adapter-missing"]);
}

#[test]
fn a_lone_card_that_its_cable_slows_down_is_a_fault() {
    let node = Node::with_cards(1);
    let card = &node.cards[0];
    card.pci.set(CONNECTX_5);
    card.port.set("rate=100 Gb/sec (4X EDR)");
    assert_eq!(node.faults_with(&Report::healthy()), NONE);
    assert_eq!(node.faults_with(&Report::healthy().status(25)), NONE, "it can do no more");
    for (rate, status) in
        [("10 Gb/sec (4X SDR)", 25), ("56 Gb/sec (4X FDR)", 34), ("40 Gb/sec (4X QDR)", 1043)]
    {
        card.port.set(&format!("rate={rate}"));
        assert_eq!(node.faults_with(&Report::healthy()), NONE, "{rate}");
        assert_eq!(node.faults_with(&Report::healthy().status(status)), ["link-slow"], "{rate}");
        node.run("check").says("no higher speed on this cable").says("Use a cable that is rated");
    }
}

#[test]
fn without_the_link_tool_only_the_lowest_speed_is_a_fault_of_a_lone_card() {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].pci.set(CONNECTX_5);
    cards[0].port.set("rate=56 Gb/sec (4X FDR)");
    assert_eq!(tree.faults(), NONE);
    cards[0].port.set("rate=10 Gb/sec (4X SDR)");
    assert_eq!(tree.faults(), ["mlx5_0 link-slow"]);
}

#[test]
fn beside_faster_ports_the_firmware_s_reason_is_given_too() {
    let node = Node::with_cards(3);
    node.cards[0].port.set("rate=200 Gb/sec (4X HDR)");
    assert_eq!(node.faults_with(&Report::healthy().status(26)), ["link-slow"]);
    let told = node.run("check").says("Runs HDR; 2 other ports run NDR. The firmware allows");
    lacks(&told, &["far port"]);
}

#[test]
fn a_port_that_is_down_on_a_trained_link_does_not_blame_the_cable() {
    let node = Node::with_cards(1);
    let card = &node.cards[0];
    card.pci.set("device=0xa2dc");
    assert_eq!(node.faults_with(&Report::healthy()), NONE);
    card.port.set("state=1: DOWN");
    let told =
        node.run("check --json").exits(1).says("has trained").says("DPU").says("subnet manager");
    assert_eq!(told.scoped_faults(), ["node no-active-port node", "mlx5_0 port-training node"]);
    lacks(&told, &["swap", "Seat"]);
    card.pci.set("device=0x1021");
    lacks(&node.run("check").says("virtualisation"), &["swap", "DPU"]);
    card.port.set("phys_state=4: PortConfigurationTraining");
    node.run("check").says("swap the cable");
}

/// The limits are the objectives of IEEE 802.3.
#[test]
fn ethernet_s_limit_on_bit_errors_goes_by_its_speed() {
    for (gbps, healthy, sick) in [
        (50, "9E-13", "2E-12"),
        (100, "1E-14", "2E-12"),
        (200, "9E-14", "2E-13"),
        (400, "1E-14", "2E-13"),
    ] {
        let (tree, mut cards) = Tree::with_cards(1);
        let node = Node::of(tree, vec![cards.remove(0).ethernet(gbps)]);
        let at = |rate| Report::healthy().effective(rate, 500).symbol(rate, 500);
        assert_eq!(node.faults_with(&at(healthy)), NONE, "{gbps}");
        assert_eq!(node.faults_with(&at(sick)), ["bit-errors"], "{gbps}");
    }
}

#[test]
fn infiniband_s_limit_goes_by_its_lanes_and_not_by_its_code() {
    let node = Node::with_cards(1);
    let report =
        Report::healthy().with(LINK, "FEC", "Standard_RS-FEC - (544,514)").effective("1E-14", 37);
    for (rate, faults) in [("100 Gb/sec (4X EDR)", 0), ("100 Gb/sec (2X HDR)", 1)] {
        node.cards[0].port.set(&format!("rate={rate}"));
        assert_eq!(node.faults_with(&report).len(), faults, "{rate}");
    }
}

fn of_hotplug(text: &str) -> String {
    format!("cx7-pcie-hotplug MTKP0001:00: {text}")
}

/// Returns what every Spark logs when it boots.
fn spark_boot() -> Vec<(u64, String)> {
    let functions = ["0000:01:00.0", "0000:01:00.1", "0002:01:00.0", "0002:01:00.1"];
    let power = functions.map(|address| format!("mlx5_core {address}: {LOW_POWER}"));
    let lines = [BANNER.to_owned()].into_iter().chain(power).chain([of_hotplug("Hotplug enabled")]);
    lines.map(|line| (30, line)).collect()
}

fn spark_without_its_card() -> Tree {
    let tree = Tree::empty();
    tree.behind("000f:00:00.0/000f:01:00.0", GPU, &pcie("32.0", 16)).set("device=0x2e12");
    tree
}

#[test]
fn a_spark_without_a_cable_is_told_to_plug_one_in() {
    let (cabled, _) = dgx_spark();
    let healthy = cabled.run_with_log("check --verbose", dated(&spark_boot())).exits(0);
    lacks(&healthy, &["power", "Plug"]);

    let (tree, mut log) = (spark_without_its_card(), spark_boot());
    log.extend([
        (29, of_hotplug("Cable removal")),
        (29, format!("mlx5_core 0000:01:00.0: {FATAL}")),
    ]);
    assert_eq!(
        tree.run_with_log("check --json", dated(&log)).scoped_faults(),
        ["node port-down link"]
    );
    let file = cabled.run("check --learn").stdout;
    for arguments in [String::new(), expect(&tree, &file)] {
        let told = tree.run_with_log(&format!("check --verbose {arguments}"), dated(&log));
        lacks(
            &told.exits(1).says("Plug in a cable").says("1 critical"),
            &["slot", "lspci", "no InfiniBand"],
        );
    }
    assert!(tree.history("", dated(&log)).contains(&"null card_switched_off".to_owned()));

    // With a cable in, a card that does not come back is not switched off.
    log.push((5, of_hotplug("Cable plugin")));
    lacks(&tree.run_with_log("check", dated(&log)).exits(1), &["Plug in a cable"]);
}

#[test]
fn a_user_who_cannot_read_the_log_is_told_the_same_of_a_spark() {
    let tree = spark_without_its_card();
    let hotplug = tree.sys().at("devices/platform/MTKP0001:00/pcie_hotplug");
    hotplug.set("hotplug_enabled=0");
    tree.run("check").exits(0).says("NOTHING TO CHECK");
    hotplug.set("hotplug_enabled=1");
    tree.run("check").exits(1).says("Plug in a cable");
}

/// The layout is that of `struct gpu_metrics_v1_9` and `DECLARE_SMU_METRICS_CLASS` in amdgpu.
#[test]
fn an_amd_gpu_s_table_that_describes_itself_gives_its_link_counters() {
    let (tree, _) = Tree::with_cards(1);
    let gpu = tree.behind(
        "0000:80:01.0/0000:81:00.0",
        "class=0x120000|vendor=0x1002|device=0x74a1",
        &pcie("32.0", 16),
    );
    // Each field has a type (2 is u16, 4 is u32 and 6 is u64), an id and its values.
    let fields: [(u64, u64, &[u64]); 6] = [
        (2, 0, &[45]),
        (4, 15, &[0]),
        (6, 24, &[3]),
        (6, 25, &[7]),
        (6, 29, &[u64::MAX, 1, 2, 3, 4, 5, 6, 7]),
        (6, 30, &[10; 8]),
    ];
    let mut table = vec![0, 0, 1, 9, fields.len() as u8, 0, 0, 0];
    for (kind, id, values) in fields {
        table.extend((kind << 20 | id << 10 | values.len() as u64).to_le_bytes());
        table.extend(
            values.iter().flat_map(|value| value.to_le_bytes()[..1 << (kind / 2)].to_vec()),
        );
    }
    let samples = |table: &[u8]| {
        std::fs::write(gpu.0.join("gpu_metrics"), table).unwrap();
        let page = tree.run("metrics").exits(0).stdout;
        let of_gpu =
            page.lines().filter(|line| line.starts_with("hcatop_gpu_") && line.contains("_total{"));
        let mut values: Vec<u64> =
            of_gpu.map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect();
        values.sort();
        values
    };
    assert_eq!(samples(&table), [3, 7, 28 * 1024, 80 * 1024]);
    assert_eq!(samples(&table[..table.len() - 1]), [3, 7], "a field that is cut short is unknown");
}
