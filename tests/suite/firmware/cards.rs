//! Tests `firmware` on one node. The expected fixes are those of NVIDIA's security bulletins.

use serde_json::{Value, json};

use super::support::{RETAIL, cards, node, rows, set_devlink};
use crate::support::machines::{dgx_spark, hgx_b300, onboard_ethernet, pod, socket_direct};
use crate::support::run::{hcatop, items, text};
use crate::support::terminal::Terminal;
use crate::support::tree::{CONNECTX_7, Tree};
use crate::support::{BINARY, captures_folder};

/// Returns the branch, the status, the version to go to, and the bulletins of a card.
fn standing(card: &Value) -> String {
    let bulletins =
        card["advisories"].is_array().then(|| rows(&card["advisories"], "id").join(","));
    let fields = ["branch", "status", "newest"].map(|field| text(&card[field])).join(" | ");
    format!("{fields} | {}", bulletins.as_deref().unwrap_or("unknown"))
}

#[test]
fn a_version_is_compared_within_its_branch() {
    let cases = [
        (0x1021, "28.39.1002", "LTS 2023 | behind | 28.39.8002 | 5562,5655,5684,5699"),
        (0x1021, "28.39.3560", "LTS 2023 | behind | 28.39.8002 | 5655,5684,5699"),
        (0x1021, "28.39.8001", "LTS 2023 | behind | 28.39.8002 | 5699"),
        (0x1021, "28.39.8002", "LTS 2023 | current | 28.39.8002 | "),
        (0x1021, "28.39.10000", "LTS 2023 | newer-than-data | 28.39.8002 | "),
        (0x1021, "28.40.1000", "ended | behind | 28.43.8004 | 5562,5655,5684,5699"),
        (0x1021, "28.43.1014", "LTS 2024 | behind | 28.43.8004 | 5655,5684,5699"),
        (0x1021, "28.45.1020", "ended | behind | 28.47.2682 | 5684,5699"),
        (0x1021, "28.46.3008", "ended | behind | 28.47.2682 | "),
        (0x1021, "28.49.1014", "GA | current | 28.49.1014 | "),
        (0x1021, "28.50.1000", "null | newer-than-data | null | "),
        (0x1023, "40.43.8002", "ended | behind | 40.47.2682 | 5655,5684,5699"),
        (0x1017, "16.27.1016", "ended | behind | 16.35.8008 | 5459,5562,5655,5684,5699"),
        (0x1017, "16.35.8008", "LTS 2022 | current | 16.35.8008 | "),
        (0x1015, "14.32.1900", "final | behind | 14.32.1912 | 5655,5684,5699"),
        (0x1013, "12.28.4706", "final | current | 12.28.4706 | "),
        // ConnectX-3 has its own numbering, in which 35 is no LTS branch.
        (0x1003, "2.35.6312", "ended | behind | 2.42.5000 | unknown"),
        // This is a ConnectX-2, which the data does not have.
        (0x673c, "2.9.1200", "null | unknown | null | unknown"),
        (0x1021, "77.39.1002", "null | unknown | null | unknown"),
    ];
    let (tree, built) = node(&cases.map(|(_, version, _)| (RETAIL, version)));
    for (card, (device, ..)) in built.iter().zip(cases) {
        card.pci.set(&format!("device={device:#x}"));
    }
    onboard_ethernet(&tree, 50).device.set("fw_ver=28.39.1002");
    let json = tree.run("firmware --json").exits(0).json();
    let mut expected = cases.map(|(.., standing)| standing).to_vec();
    expected.push("null | unknown | null | unknown");
    assert_eq!(Vec::from_iter(items(&json["cards"]).map(standing)), expected);
}

#[test]
fn a_bulletin_names_the_cves_of_the_cards_own_chip_and_fails_no_check() {
    let (tree, built) = node(&[(RETAIL, "28.39.3004"), ("MT_0000000884", "32.38.3056")]);
    built[1].pci.set("device=0xa2dc");
    let json = tree.run("firmware --json").json();
    let first = |card: usize| &json["cards"][card]["advisories"][0];
    assert_eq!(
        [&first(0)["cves"], &first(0)["fixed_in"]],
        [&json!(["CVE-2024-0105"]), &json!("28.39.3560")]
    );
    assert_eq!(
        [&first(1)["cves"], &first(1)["fixed_in"]],
        [&json!(["CVE-2024-0106"]), &json!("32.39.3560")]
    );
    let date = text(&json["data"]["date"]);
    let printed =
        tree.run("firmware").exits(0).says(&format!("Firmware data of {date}, from NVIDIA"));
    printed
        .says("Bulletin 5562, for BlueField-3: CVE-2024-0106")
        .says("Bulletin 5684: CVE-2025-23299");
    assert_eq!(tree.faults(), [""; 0]);
}

#[test]
fn a_psid_proves_only_what_the_data_has() {
    let psids = [RETAIL, "MT_0000009999", "MT_0000000970", "DEL0000000036", "INT0020000001"];
    let (tree, _) = node(&psids.map(|psid| (psid, "28.39.1002")));
    assert_eq!(
        cards(&tree, "", "maker part_number"),
        ["Mellanox MCX75310AAS-NEA", "Mellanox null", "HPE P45645-001", "Dell null", "null null"]
    );
    let cautions = cards(&tree, "", "caution");
    let expected = ["null", "not prove a retail card", "HPE sells", "from Dell", "INT is unknown"];
    for (caution, words) in cautions.iter().zip(expected) {
        assert!(caution.contains(words), "{caution}");
    }
    let printed = tree.run("firmware").stdout;
    assert!(cautions[1..].iter().all(|caution| printed.contains(caution)), "{printed}");
}

#[test]
fn a_waiting_version_is_told_from_none_and_from_unknown() {
    let (tree, built) = Tree::with_cards(3);
    set_devlink(&tree, &built[0], "28.43.8004", None);
    set_devlink(&tree, &built[1], "28.39.1002", None);
    assert_eq!(
        cards(&tree, "", "pending pending_known"),
        ["28.43.8004 true", "null true", "null false"]
    );
    tree.run("firmware").says("mlx5_0: 28.43.8004 is flashed");
}

#[test]
fn each_card_has_one_row_however_many_devices_it_has() {
    assert_eq!(cards(&dgx_spark().0, "", "device"), ["mlx5_0"]);
    assert_eq!(cards(&socket_direct(16).0, "", "devices"), [r#"["mlx5_0","mlx5_1"]"#]);
    assert_eq!(cards(&hgx_b300(2).0, "", "device"), ["mlx5_0", "mlx5_1"]);
    assert_eq!(cards(&Tree::with_virtual_functions(), "", "device").len(), 8);
    assert_eq!(cards(&pod().0, "", "device"), ["mlx5_10", "mlx5_11"]);
}

#[test]
fn a_card_that_cannot_be_read_is_listed_with_the_reason() {
    let (tree, built) = Tree::with_cards(2);
    tree.second_function(&built[0]);
    built[1].device.remove("fw_ver");
    tree.function("pci0000:40/0000:40:00.0", CONNECTX_7).set("uevent=DRIVER=vfio-pci");
    assert_eq!(
        cards(&tree, "", "device model status"),
        [
            "mlx5_0 ConnectX-7 behind",
            "mlx5_1 ConnectX-7 unknown",
            "0000:40:00.0 ConnectX-7 unknown"
        ]
    );
    tree.run("firmware").says("mlx5_1: The firmware is unknown").says("passed through by vfio-pci");
    assert_eq!(cards(&tree, "ib1", "device"), ["mlx5_1"]);
    tree.run("firmware mlx5_9").exits(2).says("matches no adapter");
    assert_eq!(Tree::empty().run("firmware").exits(0).says("no RDMA devices").stdout, "");
}

#[test]
fn the_adapters_view_leads_with_the_card() {
    let of_hpe = ("MT_0000000970", "28.39.1002");
    let (tree, built) = node(&[of_hpe, (RETAIL, "28.39.8002"), of_hpe, of_hpe]);
    built[0].port.set("rate=100 Gb/sec (1X NDR)");
    set_devlink(&tree, &built[0], "28.43.8004", None);
    let mut monitor = Terminal::start(&format!("{} {}", BINARY, tree.args("")), 200, 50);
    let row = ["mlx5_0", "28.39.1002", "28.43.8004", "LTS 2023", "4 fixes", "HPE", "P45645-001"];
    monitor.shows("mlx5_1").press("3").line_with(&row);
    monitor.line_with(&["mlx5_1", "28.39.8002", "none", "Mellanox", "MCX75310AAS-NEA"]);
    let screen = monitor.until(|screen| screen.contains("Runs 1X"));
    let panel = screen.split_once("╭ mlx5_0").unwrap().1;
    assert!(
        panel.find("5562 5655 5684 5699").unwrap() < panel.find("Runs 1X").unwrap(),
        "{screen}"
    );
    monitor.press("\r").until(|screen| !screen.contains("MAKER"));
    monitor.line_with(&["Release", "LTS 2023"]);
    monitor.line_with(&["Security", "It lacks 4 security fixes"]);
}

#[test]
#[ignore = "needs the captures"]
fn real_machines_get_their_parts_and_branches() {
    let of = |capture: &str| {
        let root = captures_folder().join(format!("{capture}.tar.gz"));
        let json = hcatop(&format!("--root {} firmware --json", root.display())).exits(0).json();
        let mut rows = rows(&json["cards"], "model maker part_number newest");
        rows.dedup();
        rows
    };
    assert_eq!(of("mlx4-cx3-qdr-dualport-vpd"), ["ConnectX-3 Oracle 7046442 2.42.5000"]);
    assert_eq!(
        of("h100-8x-cx7-ndr"),
        [
            "ConnectX-7 Mellanox MCX75310AAS-NEA 28.43.8004",
            "BlueField-3 Mellanox 900-9D3B6-00CV-A 32.39.8002"
        ]
    );
}

#[test]
#[ignore = "needs the captures"]
fn no_firmware_that_came_with_a_driver_is_newer_than_the_data() {
    let table =
        std::fs::read_to_string(captures_folder().join("firmware/driver-firmware.tsv")).unwrap();
    let versions = table.lines().skip(1).filter_map(|row| row.rsplit('\t').next());
    let json = hcatop(&format!("identify --json {}", Vec::from_iter(versions).join(" "))).json();
    assert!(items(&json["words"]).count() > 50);
    for word in items(&json["words"]) {
        assert!(["current", "behind"].contains(&&*text(&word["firmware"]["status"])), "{word}");
    }
}
