//! Tests `check --gpudirect`, which says whether a node is ready for GPUDirect RDMA.

use crate::expectations::expect;
use crate::support::roce::Node;
use crate::support::run::{items, text};
use crate::support::tree::{CONNECTX_7, GPU, pcie};

const NONE: [&str; 0] = [];
const OPEN: &str =
    "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.86.15  Release Build";
const CLOSED: &str = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.183.01  Sun May 12 2024";
const LOW_LIMIT: &str =
    "limits=Max locked memory         8388608              8388608              bytes";

/// Writes the ACS capability into the `config` of the switch port above each GPU and card, with
/// request and completion redirect on or off.
fn set_acs(node: &Node, is_on: bool) {
    let mut config = vec![0u8; 4096];
    config[0x100..0x108].copy_from_slice(&[
        0x0d,
        0,
        1,
        0,
        0x1f,
        0,
        if is_on { 0x1d } else { 0 },
        0,
    ]);
    for device in node.gpus.iter().chain(node.cards.iter().map(|card| &card.pci)) {
        std::fs::write(device.at("../config").0, &config).unwrap();
    }
}

fn ready() -> Node {
    let node = Node::with_rails(2);
    node.tree.root().set(&format!(
        "proc/driver/nvidia/version={OPEN}|proc/sys/kernel/osrelease=6.8.0-51-generic"
    ));
    node.tree.root().set("proc/self/limits=Max locked memory         unlimited            unlimited            bytes");
    node.tree.sys().set("kernel/iommu_groups/7/type=identity");
    for (index, card) in node.cards.iter().enumerate() {
        card.pci.link("iommu_group", "/sys/kernel/iommu_groups/7");
        card.pci.set(&format!("infiniband_verbs/uverbs{index}/ibdev=mlx5_{index}"));
        node.tree.root().set(&format!("dev/infiniband/uverbs{index}="));
    }
    set_acs(&node, false);
    node
}

/// Returns the lines that do not pass, as "ITEM RESULT". Asserts that each has a remedy, and that
/// only a failed line changes the exit code.
fn others(node: &Node) -> Vec<String> {
    let output = node.tree.run("check --gpudirect --json");
    let json = output.json();
    assert_eq!(items(&json["gpudirect"]).count(), 6);
    let lines: Vec<_> = items(&json["gpudirect"]).filter(|line| line["result"] != "ok").collect();
    assert!(
        lines.iter().all(|line| line["action"].as_str().is_some_and(|action| action.len() > 10))
    );
    assert_eq!(output.code == 1, lines.iter().any(|line| line["result"] == "failed"), "{output:?}");
    lines.iter().map(|line| format!("{} {}", text(&line["item"]), text(&line["result"]))).collect()
}

#[test]
fn peermem_or_dmabuf_will_do() {
    let node = ready();
    let with = |driver: &str, kernel: &str| {
        node.tree.root().set(&format!(
            "proc/driver/nvidia/version={driver}|proc/sys/kernel/osrelease={kernel}"
        ));
        others(&node)
    };
    assert_eq!(with(OPEN, "5.12.0"), NONE);
    assert_eq!(with(OPEN, "5.4.0-200-generic"), ["peer-memory failed"]);
    assert_eq!(with(OPEN, "4.18.0-553.el8_10.x86_64"), ["peer-memory unknown"]);
    assert_eq!(with(CLOSED, "6.8.0"), ["peer-memory failed"]);
    node.tree.run("check").exits(0);
    let text = node.tree.run("check --gpudirect").says("modprobe nvidia_peermem").stdout;
    assert!(text.starts_with("GPUDirect RDMA: not ready: peermem or dmabuf\n"), "{text}");
    node.tree.sys().set("kernel/mm/memory_peers/amdkfd/version=1.0");
    assert_eq!(others(&node), ["peer-memory failed"]);
    node.tree.sys().set("module/nvidia_peermem/version=535.183.01");
    assert_eq!(with(CLOSED, "5.4.0"), NONE);
}

#[test]
fn acs_and_a_translating_iommu_fail_except_in_a_virtual_machine() {
    let node = ready();
    set_acs(&node, true);
    node.tree.sys().set("kernel/iommu_groups/7/type=DMA-FQ");
    assert_eq!(others(&node), ["acs failed", "iommu failed"]);
    node.tree.root().set("proc/cpuinfo=flags\t\t: fpu hypervisor lm");
    assert_eq!(others(&node), ["acs unknown", "iommu unknown"]);
}

#[test]
fn a_gpu_needs_an_adapter_near_it_or_a_link_to_the_processor() {
    let node = ready();
    node.tree
        .root()
        .at("sys/bus/pci/devices")
        .remove(node.gpus[0].name())
        .remove(node.gpus[1].name());
    let gpu = node.tree.behind("0000:e0:01.0/0000:e1:00.0", GPU, &pcie("32.0", 16));
    assert_eq!(others(&node), ["route failed"]);
    node.tree.run("check --gpudirect").says("the nearest to GPU0 is mlx5_0, at NODE");
    gpu.set("device=0x2342");
    assert_eq!(others(&node), NONE);
    gpu.set(GPU);
    node.tree.root().set("proc/cpuinfo=flags\t\t: fpu hypervisor lm");
    assert!(others(&node).contains(&"route unknown".to_owned()));
}

#[test]
fn a_low_limit_fails_unless_it_does_not_hold_the_one_who_asks() {
    let node = ready();
    let own = node.tree.root().at("proc/self");
    own.set(LOW_LIMIT);
    assert_eq!(others(&node), ["locked-memory failed"]);
    node.tree.run("check --gpudirect --scope node,link").exits(0);
    own.set("status=CapEff:\t000001ffffffffff");
    assert_eq!(others(&node), ["locked-memory unknown"]);
}

#[test]
fn a_device_file_that_is_missing_is_named() {
    let node = ready();
    node.tree.root().remove("dev/infiniband/uverbs1");
    assert_eq!(others(&node), ["device-files failed"]);
    node.tree.run("check --gpudirect").says("has no file for mlx5_1");
    node.tree.run("check --gpudirect mlx5_0").exits(0);
}

#[test]
fn what_a_tree_does_not_hold_is_unknown_and_fails_nothing() {
    let node = Node::with_rails(2);
    let unknown = ["peer-memory", "acs", "iommu", "locked-memory", "device-files"];
    assert_eq!(others(&node), unknown.map(|item| format!("{item} unknown")));
    node.tree.run("check --gpudirect").says("no fault found; 5 of 6 lines unknown");
    let (without_gpus, _) = crate::support::tree::Tree::with_cards(1);
    without_gpus.root().at("proc/self").set(LOW_LIMIT);
    without_gpus.run("check --gpudirect").exits(0).says("no GPU was found");
}

#[test]
fn a_capture_a_recording_and_the_metrics_have_the_same_lines() {
    let node = ready();
    node.tree.sys().set("kernel/iommu_groups/7/type=DMA");
    node.tree.root().at("proc/self").set(LOW_LIMIT);
    let file = |name| node.tree.root().at(name).0.display().to_string();
    node.tree.run(&format!("capture {}", file("kept.tar.gz"))).exits(0);
    node.tree.run(&format!("record --for 200ms {}", file("kept.rec"))).exits(0);
    let lines = node.tree.run("check --gpudirect --json").json()["gpudirect"].take();
    for command in [
        format!("--root {} check", file("kept.tar.gz")),
        format!("replay --findings {}", file("kept.rec")),
    ] {
        let kept = crate::support::run::hcatop(&format!("{command} --gpudirect --json"));
        assert_eq!(kept.json()["gpudirect"], lines, "{command}");
    }
    (node.tree.run("metrics --gpudirect").says("hcatop_gpudirect_ready{item=\"iommu\"} 0"))
        .says("hcatop_gpudirect_ready{item=\"route\"} 1");
}

#[test]
fn selectors_leave_the_other_gpus_out() {
    let mut node = ready();
    node.gpus[1].set("iommu_group/type=DMA");
    assert_eq!(others(&node), ["iommu failed"]);
    node.tree.run("check --gpudirect gpu:0").exits(0);
    node.tree.run("check --gpudirect gpu:1").exits(1);
    node.gpus[1].set("iommu_group/type=identity");
    node.add(node.tree.behind("0000:e0:01.0/0000:e1:00.0", CONNECTX_7, &pcie("32.0", 16)));
    node.tree
        .run("check --gpudirect mlx5_2")
        .exits(0)
        .says("no selected adapter is on a PCIe switch");
}

#[test]
fn each_line_that_fails_is_a_finding_with_its_own_id() {
    type Change = fn(&Node);
    let cases: [(Change, &str); 5] = [
        (|node| _ = node.tree.root().set("proc/sys/kernel/osrelease=5.4.0"), "node no-peer-memory"),
        (|node| _ = node.tree.sys().set("kernel/iommu_groups/7/type=DMA"), "node iommu-translates"),
        (
            |node| {
                node.gpus
                    .iter()
                    .for_each(|gpu| _ = node.tree.sys().at("bus/pci/devices").remove(gpu.name()));
                node.tree.behind("0000:e0:01.0/0000:e1:00.0", GPU, &pcie("32.0", 16));
            },
            "node gpu-far-from-adapter",
        ),
        (|node| _ = node.tree.root().at("proc/self").set(LOW_LIMIT), "node locked-memory-low"),
        (|node| _ = node.tree.root().remove("dev/infiniband/uverbs1"), "node device-file-unusable"),
    ];
    for (change, fault) in cases {
        let node = ready();
        let faults = || node.tree.run("check --gpudirect --json").faults();
        assert_eq!(faults(), NONE);
        change(&node);
        assert_eq!(faults(), [fault]);
    }
}

#[test]
fn what_was_learned_of_gpudirect_must_keep_working_and_without_a_file_it_is_information() {
    let node = ready();
    node.tree.sys().set("module/nvidia_peermem/version=570.86.15");
    let learned = node.tree.run("check --learn").exits(0).stdout;
    let frozen = include_str!("../formats/expect-1-gpudirect.toml");
    let faults =
        |file| node.tree.run(&format!("check --json {}", expect(&node.tree, file))).faults();
    assert_eq!([faults(&learned), faults(frozen)], [NONE; 2]);
    // The limit of whoever runs the check is not that of the jobs.
    node.tree.root().at("proc/self").set(LOW_LIMIT);
    assert_eq!(faults(&learned), NONE);
    node.tree.sys().remove("module/nvidia_peermem");
    assert_eq!([faults(&learned), faults(frozen)], [["node no-peer-memory"]; 2]);
    node.tree.root().set(&format!("proc/driver/nvidia/version={CLOSED}"));
    node.tree.run("check").exits(0).says("[no-peer-memory]");
    assert!(!node.tree.run("check --learn").exits(0).stdout.contains("peer"));
}
