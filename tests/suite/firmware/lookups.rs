//! Tests what `list`, `show`, `get` and the ticket say about firmware, drivers and serial numbers.

use super::support::{node, set_devlink};
use crate::support::run::hcatop;
use crate::support::tree::Tree;

fn has_fact(printed: &str, label: &str, value: &str) -> bool {
    printed.lines().any(|line| line.trim().strip_prefix(label).map(str::trim) == Some(value))
}

#[test]
fn the_serial_number_comes_from_devlink_where_the_label_cannot_be_read() {
    let (tree, cards) = Tree::with_cards(2);
    set_devlink(&tree, &cards[0], "28.39.1002", Some("MT2314X01234"));
    set_devlink(&tree, &cards[1], "28.39.1002", None);
    assert_eq!(tree.run("get serial").exits(1).stdout, "MT2314X01234\n\n");
    for command in ["show", "report"] {
        assert!(has_fact(&tree.run(command).stdout, "Serial number", "MT2314X01234"), "{command}");
    }
    assert_eq!(tree.run("report mlx5_0").stdout.matches("Serial number").count(), 1);
    set_devlink(&tree, &cards[1], "28.39.1002", Some("2314001234"));
    assert!(!tree.run("report --redact").exits(0).stdout.contains("2314001234"));
    assert!(!tree.run("report --redact").exits(0).stdout.contains("X01234"));
}

#[test]
fn get_takes_the_short_names_and_list_has_the_psid() {
    for (word, value) in [("psid", "MT_0000000838"), ("fw", "28.39.1002"), ("serial", "DEMO000005")]
    {
        assert_eq!(hcatop(&format!("--demo get {word} mlx5_5")).exits(0).stdout.trim(), value);
    }
    let list = hcatop("--demo list").stdout;
    assert!(list.lines().skip(1).all(|line| line.ends_with("MT_0000000838")), "{list}");
}

#[test]
fn every_command_names_the_same_maker() {
    let (tree, _) = node(&[("MT_0000000970", "28.39.1002"), ("DEL0000000036", "28.41.1000")]);
    assert_eq!(tree.run("get maker").exits(0).stdout, "HPE\nDell\n");
    assert_eq!(tree.run("get branch").exits(0).stdout, "LTS 2023\nended\n");
    for command in ["show", "report", "report --redact"] {
        tree.run(command).says("MT_0000000970 (sold by HPE)").says("(takes Dell firmware)");
    }
    node(&[("INT0020000001", "28.39.1002")]).0.run("get maker").exits(1).says("has no maker");
}

#[test]
fn the_kernels_own_driver_has_the_kernels_version() {
    let (tree, _) = Tree::with_cards(1);
    tree.root().set("proc/sys/kernel/osrelease=6.8.0-45-generic");
    tree.run("get driver_version").exits(1);
    for (file, version) in
        [("initstate=live", "6.8.0-45-generic"), ("version=24.10-1.1.4", "24.10-1.1.4")]
    {
        tree.sys().at("module/mlx5_core").set(file);
        for command in ["show", "report"] {
            assert!(has_fact(&tree.run(command).stdout, "Driver version", version), "{command}");
        }
    }
}

#[test]
fn a_modules_firmware_comes_from_its_eeprom_or_from_the_link_tool() {
    assert_eq!(hcatop("--demo-node roce get cable.fw_ver mlx5_0").stdout, "46.120\n");
    for command in ["show --link", "report"] {
        let printed = hcatop(&format!("--demo {command} mlx5_0")).stdout;
        assert!(has_fact(&printed, "Cable firmware", "46.120.0"), "{printed}");
    }
}
