//! Compares what hcatop reads from captures of real machines with what independent tools print.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

pub use crate::support::captures_folder as folder;
use crate::support::run::{Output, hcatop, items, text};
use crate::support::tree::Tree;

pub fn on(capture: &str, arguments: &str) -> Output {
    hcatop(&format!("--root {}/{capture}.tar.gz {arguments}", folder().display()))
}

/// Returns the name of each capture for which `tool` printed something, with that text.
pub fn expected(tool: &str) -> Vec<(String, String)> {
    let files = fs::read_dir(folder().join("expected")).unwrap().map(|entry| entry.unwrap().path());
    let of_tool = |path: PathBuf| {
        let capture = path.file_name()?.to_str()?.strip_suffix(&format!(".{tool}"))?.to_owned();
        Some((capture, fs::read_to_string(path).unwrap())).filter(|(_, text)| !text.is_empty())
    };
    let found: Vec<_> = files.filter_map(of_tool).collect();
    assert!(!found.is_empty());
    found
}

fn labelled(text: &str) -> BTreeMap<&str, &str> {
    text.lines()
        .filter_map(|line| line.split_once(':'))
        .map(|(label, value)| (label.trim(), value.trim()))
        .collect()
}

fn devices(capture: &str) -> Value {
    on(capture, "show --json").exits(0).json()["devices"].take()
}

#[test]
#[ignore = "needs the captures"]
fn a_list_is_the_same_whether_or_not_whole_identities_are_read() {
    for (capture, _) in expected("ibstatus.txt") {
        let (outlined, whole) = (on(&capture, "list").stdout, on(&capture, "list *").stdout);
        assert!(whole.contains(":1"));
        assert_eq!(outlined, whole);
    }
}

#[test]
#[ignore = "needs the captures"]
fn every_port_agrees_with_ibstatus() {
    for (capture, ibstatus) in expected("ibstatus.txt") {
        let devices = devices(&capture);
        let ports: Vec<_> = items(&devices)
            .flat_map(|device| items(&device["ports"]).map(move |port| (device, port)))
            .collect();
        let blocks: Vec<_> = ibstatus.split_terminator("\n\n").collect();
        assert_eq!(ports.len(), blocks.len(), "{capture}");
        for (device, port) in ports {
            let title = format!("'{}' port {} ", text(&device["name"]), port["number"]);
            let theirs = labelled(blocks.iter().find(|block| block.contains(&title)).unwrap());
            // A value is null if ibstatus calls it unknown, or if the capture has redacted it.
            let hex = |label| {
                theirs[label]
                    .strip_prefix("0x")
                    .map(|digits| u64::from_str_radix(digits, 16).unwrap())
            };
            assert_eq!(
                (port["lid"].as_u64(), port["sm_lid"].as_u64()),
                (hex("base lid"), hex("sm lid"))
            );
            assert_eq!(port["gids"][0]["gid"].as_str().unwrap_or("unknown"), theirs["default gid"]);
            assert_eq!(port["state"], theirs["state"][3..]);
            assert_eq!(port["phys_state"], theirs["phys state"][3..]);
            assert_eq!(port["link_layer"], theirs["link_layer"]);
            if theirs["state"] == "1: DOWN" {
                assert_eq!(port["rate"], Value::Null);
            } else {
                let [gbps, width, speed] =
                    ["gbps", "width", "speed"].map(|key| text(&port["rate"][key]));
                assert_eq!(
                    format!("{gbps} Gb/sec ({width} {speed})"),
                    theirs["rate"].replace("X)", "X SDR)")
                );
            }
        }
    }
}

#[test]
#[ignore = "needs the captures"]
fn identity_agrees_with_ibstat() {
    let guid = |value: &Value| format!("0x{}", text(value).replace(':', ""));
    for (capture, ibstat) in expected("ibstat.txt") {
        let (device, mut blocks) = (&devices(&capture)[0], ibstat.split("\n\tPort "));
        let card = labelled(blocks.next().unwrap());
        for (key, label) in [
            ("hca_type", "CA type"),
            ("fw_ver", "Firmware version"),
            ("hw_rev", "Hardware version"),
        ] {
            assert_eq!(device[key], card[label]);
        }
        assert_eq!(
            [&device["node_guid"], &device["sys_image_guid"]].map(guid),
            [card["Node GUID"], card["System image GUID"]]
        );
        assert_eq!(items(&device["ports"]).count().to_string(), card["Number of ports"]);
        for (port, theirs) in items(&device["ports"]).zip(blocks.map(labelled)) {
            for (key, label) in [
                ("lid", "Base lid"),
                ("sm_lid", "SM lid"),
                ("lmc", "LMC"),
                ("cap_mask", "Capability mask"),
            ] {
                assert_eq!(text(&port[key]), theirs[label]);
            }
            assert_eq!(guid(&port["port_guid"]), theirs["Port GUID"]);
        }
    }
}

#[test]
#[ignore = "needs the captures"]
fn cards_agree_with_lspci() {
    for (capture, lspci) in expected("lspci-nn.txt") {
        let json = on(&capture, "show --json").json();
        let cards =
            items(&json["devices"]).chain(items(&json["unregistered"])).map(|card| &card["pci"]);
        let ours: Vec<_> = cards.map(|pci| (text(&pci["address"]), text(&pci["model"]))).collect();
        let theirs = lspci.lines().filter(|line| line.contains("Mellanox"));
        let theirs = theirs
            .map(|line| (line[..12].to_owned(), line.split_once("]: ").unwrap().1.to_owned()));
        assert_eq!(ours, theirs.collect::<Vec<_>>());
    }
    let (capture, lspci) = &expected("lspci-vvv-hca.txt")[0];
    let (device, theirs) = (&devices(capture)[0], labelled(lspci));
    for (key, label) in [
        ("product_name", "Product Name"),
        ("part_number", "[PN] Part number"),
        ("serial_number", "[SN] Serial number"),
    ] {
        assert_eq!(device[key], theirs[label]);
    }
    assert_eq!(text(&device["pci"]["numa_node"]), theirs["NUMA node"]);
    assert!(theirs["LnkSta"].starts_with(&format!(
        "Speed {}GT/s, Width x{}",
        device["pci"]["link"]["gts"], device["pci"]["link"]["lanes"]
    )));
}

#[test]
#[ignore = "needs the captures"]
fn check_gives_each_machine_its_known_verdict() {
    for (capture, faults) in [
        ("dgx-a100-8x-hdr-good", &[][..]),
        ("mlx4-cx3-qdr-dualport-vpd", &[]),
        ("mlx4-cx3-fdr-2socket", &[]),
        // The link_downed of mlx5_1 is 255, and that of the other seven ports is 0.
        ("h100-8x-cx7-ndr", &["mlx5_1 errors-old"]),
        ("dgx-a100-8x-hdr-init", &["mlx5_6 no-subnet-manager", "mlx5_8 no-subnet-manager"]),
        ("dgx-a100-8x-hdr-ipoibdown", &["mlx5_6 netdev-down"]),
        (
            "cx4-pci-only-8ve-switches",
            &["0000:1a:00.0 no-rdma-device", "0000:3e:00.0 no-rdma-device"],
        ),
    ] {
        assert_eq!(on(capture, "check --json").faults(), faults, "{capture}");
    }
    on("dgx-a100-8x-hdr-ipoibdown", "check").says("ib4 is down");
}

#[test]
#[ignore = "needs the captures"]
fn a_real_fabric_is_a_plan() {
    let (tree, cards) = Tree::with_cards(3);
    // A port is matched by its GUID, whatever its description. Failing that, it is matched by its
    // description, but never by a factory description.
    cards[0].port.set("gids/0=fe80:0000:0000:0000:e09d:7303:007a:5a68");
    cards[1].device.set("node_desc=a06-p1-dgx-02-c01 HCA-6");
    cards[2].device.set("node_desc=MT4129 ConnectX7   Mellanox Technologies");
    let planned = |plan: &str| {
        let json = tree
            .run(&format!("neighbors --json --plan {}/other/{plan}", folder().display()))
            .json();
        items(&json["neighbors"]).map(|entry| text(&entry["planned"])).collect::<Vec<_>>()
    };
    let fabric = planned("ndr-dgx-2025.ibnetdiscover.txt");
    assert_eq!(fabric, ["A09-P1-IBLEAF-04-04 port 17", "A09-P1-IBLEAF-04-02 port 1", "null"]);
    cards[2].device.set("node_desc=o0002 HCA-1");
    assert_eq!(planned("small.ibnetdiscover-ports.txt"), ["null", "null", "ib-i1l1s01 port 11"]);
}
