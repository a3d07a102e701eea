//! Tests that a bad file costs one value, and never a port or an adapter.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::support::run::shell;
use crate::support::tree::{Place, Tree};

/// Files of the first adapter, each with the part of its JSON that may depend on it.
const FILES: &[(&str, &[&str])] = &[
    ("fw_ver", &["fw_ver"]),
    ("hca_type", &["hca_type"]),
    ("board_id", &["board_id", "board_vendor"]),
    ("node_guid", &["node_guid", "guid_vendor"]),
    ("node_desc", &["node_desc"]),
    ("node_type", &["node_type"]),
    ("device/vendor", &["pci/model", "model"]),
    ("device/numa_node", &["pci/numa_node"]),
    ("device/current_link_width", &["pci/link", "pci/narrowest_link"]),
    ("device/net/ib0/operstate", &["ports/0/netdev_state"]),
    // If both state files are damaged, nothing shows that the rate is real.
    ("ports/1/state", &["ports/0/state", "ports/0/rate", "ports/0/capacity_gbps"]),
    ("ports/1/phys_state", &["ports/0/phys_state"]),
    ("ports/1/rate", &["ports/0/rate", "ports/0/capacity_gbps"]),
    ("ports/1/lid", &["ports/0/lid"]),
    ("ports/1/link_layer", &["ports/0/link_layer"]),
    ("ports/1/gids/0", &["ports/0/gids", "ports/0/port_guid"]),
    ("ports/1/pkeys/0", &["ports/0/pkeys"]),
    ("ports/1/counters/port_rcv_data", &["ports/0/counters/port_rcv_data", "ports/0/rx_bytes"]),
    ("ports/1/counters/symbol_error", &["ports/0/counters/symbol_error"]),
];

#[derive(Clone, Debug)]
enum Harm {
    Missing,
    Content(Vec<u8>),
    Directory,
    Fifo,
    LinkLoop,
}

impl Harm {
    fn apply(&self, file: &Place) {
        fs::remove_file(&file.0).unwrap();
        match self {
            Self::Missing => {}
            Self::Content(bytes) => fs::write(&file.0, bytes).unwrap(),
            Self::Directory => fs::create_dir(&file.0).unwrap(),
            Self::Fifo => drop(shell(&format!("mkfifo {}", file.0.display()))),
            Self::LinkLoop => std::os::unix::fs::symlink(file.name(), &file.0).unwrap(),
        }
    }
}

fn harm() -> impl Strategy<Value = Harm> {
    let odd = ["", "\n", "-1", "99999999999999999999999", "\x1b[2J"]
        .map(|text| Harm::Content(text.into()));
    prop_oneof![
        prop::sample::select(
            [&odd[..], &[Harm::Missing, Harm::Directory, Harm::Fifo, Harm::LinkLoop]].concat()
        ),
        prop::collection::vec(any::<u8>(), 0..6000).prop_map(Harm::Content),
    ]
}

/// Returns the JSON of the devices. The first device lacks its `error` and the values at `paths`.
fn devices_without(tree: &Tree, paths: &[&str]) -> Value {
    let mut devices = tree.run("show --json").exits(0).json()["devices"].take();
    for path in paths.iter().chain(&["error"]) {
        let path = format!("/0/{path}");
        let (parent, key) = path.rsplit_once('/').unwrap();
        devices.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(key);
    }
    devices
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damage_costs_only_the_damaged_values(harms in prop::collection::btree_map(0..FILES.len(), harm(), 1..5)) {
        let (tree, cards) = Tree::with_cards(2);
        let at_stake: Vec<_> = harms.keys().flat_map(|&file| FILES[file].1).copied().collect();
        let before = devices_without(&tree, &at_stake);
        harms.iter().for_each(|(&file, harm)| harm.apply(&cards[0].device.at(FILES[file].0)));
        prop_assert_eq!(devices_without(&tree, &at_stake), before);
        let shown = tree.run("show").exits(0);
        prop_assert!(!(shown.stdout + &shown.stderr).contains(|letter: char| letter.is_control() && letter != '\n'));
    }
}

#[test]
fn an_unreadable_state_costs_not_even_the_rate() {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].port.remove("state");
    assert_eq!(tree.run("get rate").exits(0).stdout, "400\n");
}

#[test]
fn an_escape_sequence_is_shown_as_text() {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].device.set("node_desc=\x1b]0;pwned\x07");
    for command in ["show --color always", "get node_desc"] {
        tree.run(command).says(r"\x1b]0;pwned\x07");
    }
}

#[test]
fn a_dangling_device_is_flagged_beside_the_good_ones() {
    let (tree, _) = Tree::with_cards(8);
    tree.sys().link("class/infiniband/mlx5_8", "../../devices/nowhere/infiniband/mlx5_8");
    let json = tree.run("show --json").exits(0).says("mlx5_8 cannot be read").json();
    assert_eq!(json["devices"].as_array().unwrap().len(), 8);
    assert_eq!(json["unreadable"][0]["name"], "mlx5_8");
}
