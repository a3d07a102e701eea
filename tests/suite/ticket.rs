//! Tests `report`, which writes the text of a support ticket.

use crate::support::kernel_log::*;
use crate::support::link_tool::Node;
use crate::support::run::{Output, command, hcatop};
use crate::support::tree::{Place, Tree};

#[test]
fn a_ticket_has_what_a_vendor_asks_for() {
    let ticket = hcatop("--demo --color always report mlx5_5").exits(0).stdout;
    for (label, value) in [
        ("Model", "ConnectX-7"),
        ("Part number", "MCX75310AAS-NEAT"),
        ("Serial number", "DEMO000005"),
        ("Board ID (PSID)", "MT_0000000838"),
        ("Firmware", "28.39.1002"),
        ("Driver", "mlx5_core"),
        ("Kernel", "6.8.0"),
        ("Slot", ""),
        ("Cable", "serial"),
        ("Far end", "leaf06 port 7"),
        ("Since cleared", "raw"),
        ("symbol_error", "148"),
        ("warning", "[lane-dark]"),
    ] {
        let has = |line: &str| line.trim_start().starts_with(label) && line.contains(value);
        assert!(ticket.lines().any(has), "no {label} in:\n{ticket}");
    }
    assert!(
        ticket.contains("Cable unplugged")
            && !ticket.contains(['\x1b'])
            && !ticket.contains("mlx5_4")
    );
}

#[test]
fn what_could_not_be_read_is_listed() {
    let (tree, cards) = Tree::with_cards(2);
    tree.root().set("sys/module/mlx5_core/version=24.10-1.1.4");
    cards[1].device.remove("board_id");
    let ticket = tree.run("report").exits(0).says("24.10-1.1.4").stdout;
    let unread = ticket.split_once("== Could not be read ==").unwrap().1;
    for gap in
        ["Serial number of mlx5_0, mlx5_1:", "(PSID) of mlx5_1:", "Far end of", "the kernel log:"]
    {
        assert_eq!(unread.matches(gap).count(), 1, "{gap} in {unread}");
    }
}

#[test]
fn redaction_leaves_the_fault_and_no_name() {
    let ticket = hcatop("--demo report --redact")
        .exits(0)
        .says("MCX75310AAS-NEAT")
        .says("[lane-dark]")
        .stdout;
    for secret in ["demo-node", "DEMO0000", "DEMOC", "leaf0", "0002:c903"] {
        assert!(!ticket.contains(secret), "{secret} in:\n{ticket}");
    }
    let (tree, cards) = Tree::with_cards(1);
    std::fs::rename(&cards[0].netdev.0, cards[0].netdev.0.with_file_name("acme_store")).unwrap();
    let log = dated(&[
        (9, "mlx5_core 0000:11:00.0 enxb8599fd42c3a: Link down".to_owned()),
        (8, of_card(0, "set_roce_addr:12:(pid 7): project zebra")),
        (
            7,
            of_card(
                0,
                "Port module event[error]: module 0, Cable error, 10.1.2.3 fe80::1 b8:59:9f:d4:2c:3a /home/ann NODE07.hpc.example",
            ),
        ),
        (6, of_card(0, "print_health_info:459:(pid 0): ext_synd 0x0041")),
        (5, BANNER.to_owned()),
    ]);
    let [whole, redacted] = ["report", "report --redact --json"]
        .map(|arguments| tree.run_with_log(arguments, &log).stdout);
    for secret in [
        "node07",
        "hpc.example",
        "acme",
        "b8599f",
        "b8:59",
        "b859:",
        "zebra",
        "10.1.2.3",
        "fe80",
        "ann ",
    ] {
        assert!(
            whole.contains(secret) && !redacted.to_lowercase().contains(secret),
            "{secret} in:\n{redacted}"
        );
    }
    assert!(
        ["ext_synd 0x0041", "0000:11:00.0", "Link down"].iter().all(|part| redacted.contains(part))
    );
}

#[test]
fn redaction_passes_no_text_from_a_source_that_it_does_not_know() {
    let node = Node::with_cards(2);
    let renamed = node.cards[1].device.0.with_file_name("zebra_store");
    std::fs::rename(&node.cards[1].device.0, &renamed).unwrap();
    node.tree.sys().remove("class/infiniband/mlx5_1");
    node.tree.list("class/infiniband", &Place(renamed));
    node.script("echo 'carol is not in the sudoers file' >&2; exit 1");
    node.cards[0].port.set("counters/symbol_error=hunter");
    node.cards[0].device.set("node_desc=cable room 4");
    node.tree
        .root()
        .set("proc/sys/kernel/osrelease=6.1.0-initech|etc/os-release=PRETTY_NAME=Globex OS");
    node.tree.sys().set("class/dmi/id/sys_vendor=Hooli|class/dmi/id/product_name=Box|class/dmi/id/bios_version=Piper1");
    let [whole, redacted] = ["", "--redact"]
        .map(|flag| node.run(&format!("report --exclude zebra* {flag}")).exits(0).stdout);
    for secret in
        ["zebra", "carol", "sudoers", "hunter", "room 4", "initech", "Globex", "Hooli", "Piper"]
    {
        assert!(whole.contains(secret) && !redacted.contains(secret), "{secret} in:\n{redacted}");
    }
    assert!(
        redacted.contains("name1: excluded") && redacted.contains("6.1.0-redacted"),
        "{redacted}"
    );
}

#[test]
fn redaction_changes_only_the_lines_that_identify() {
    for machine in ["ndr", "roce", "xdr"] {
        let ticket = hcatop(&format!("--demo-node {machine} report --redact")).exits(0).stdout;
        let labels = [
            "Host",
            "GUID",
            "Description",
            "Serial number",
            "Far end",
            ", serial redacted,",
            "redacted  Active",
        ];
        for line in ticket.lines().filter(|line| line.contains("redacted")) {
            assert!(labels.iter().any(|label| line.contains(label)), "{line}");
        }
    }
}

#[test]
fn a_file_is_told_from_a_selector_and_is_not_overwritten() {
    let (tree, _) = Tree::with_cards(2);
    let run = |arguments| Output::of(command(&tree.args(arguments)).current_dir(tree.root().0));
    run("report ticket.txt ib1").exits(0).says("saved the report");
    assert!(tree.root().get("ticket.txt").contains("Adapter mlx5_1"));
    run("report ticket.txt").exits(2).says("--force");
    run("report 11:00.0").exits(0).says("Adapter mlx5_0");
    run("report mlx5_1/1").exits(0).says("Adapter mlx5_1");
    run("report ticket").exits(2).says("give ./ticket");
}

#[test]
fn only_the_faulty_adapters_are_in_full_unless_they_are_selected_or_none_is_faulty() {
    let (tree, cards) = Tree::with_cards(4);
    let in_full = |arguments| tree.run(arguments).stdout.matches("== Adapter ").count();
    assert_eq!(in_full("report"), 4);
    cards[2].port.set("rate=100 Gb/sec (1X NDR)");
    assert_eq!((in_full("report"), in_full("report mlx5_*")), (1, 4));
    tree.run("report")
        .says("== Adapter mlx5_2")
        .says("mlx5_3  0000:17:00.0  ConnectX-7  28.39.1002");
    assert!(hcatop("--demo report").stdout.lines().count() < 250);
}
