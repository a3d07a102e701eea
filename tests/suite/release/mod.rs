//! Tests two promises: what was written against the release keeps working, and what the release
//! stored opens whole. The release's own binary gives the expected values; `.ci/compare-release`
//! builds it.

mod exit_codes;
mod files;
mod flags;
mod fleets;
mod library;
mod library_checks;
mod output;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::BINARY;
use crate::support::run::Output;
use crate::support::tree::{POLLING, Tree};

const FROZEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats");

/// Returns the path of the release's binary, then that of ours.
fn binaries() -> [&'static str; 2] {
    let release = concat!(env!("CARGO_TARGET_TMPDIR"), "/../debug/hcatop-release");
    assert!(Path::new(release).exists(), "run .ci/compare-release, which builds {release}");
    [release, BINARY]
}

fn command_of(binary: &str, arguments: &str) -> Command {
    let mut command = Command::new(binary);
    command.args(arguments.split_whitespace());
    if binary != BINARY {
        // The release has no such setting, and would say so.
        command.env_remove("HCATOP_STATE");
    }
    command
}

fn release(arguments: &str) -> Output {
    Output::of(&mut command_of(binaries()[0], arguments))
}

/// Returns the release's output, then ours.
fn both(arguments: &str) -> [Output; 2] {
    binaries().map(|binary| Output::of(&mut command_of(binary, arguments)))
}

fn path_in(tree: &Tree, name: &str) -> String {
    tree.root().at(name).0.display().to_string()
}

/// Parses output that is one JSON document, or one document on each line.
fn documents(output: &Output) -> Vec<Value> {
    let documents = serde_json::Deserializer::from_str(&output.stdout).into_iter();
    let documents: Vec<Value> = documents.map(Result::unwrap).collect();
    assert!(!documents.is_empty(), "{output:?}");
    documents
}

/// Builds a node with enough faults to fill the fields that a healthy node leaves empty.
fn troubled_node() -> Tree {
    let (tree, cards) = Tree::with_cards(7);
    cards[0].port.set("counters/symbol_error=65535|hw_counters/out_of_buffer=3");
    for counter in "port_rcv_remote_physical_errors port_rcv_switch_relay_errors VL15_dropped \
        port_rcv_constraint_errors port_xmit_constraint_errors port_rcv_discards \
        local_link_integrity_errors excessive_buffer_overrun_errors unicast_rcv_packets \
        unicast_xmit_packets multicast_rcv_packets multicast_xmit_packets"
        .split(' ')
    {
        cards[0].port.set(&format!("counters/{counter}=0"));
    }
    cards[0].pci.set("aer_dev_correctable=TOTAL_ERR_COR 2|aer_dev_fatal=TOTAL_ERR_FATAL 0");
    cards[0].pci.set("aer_dev_nonfatal=TOTAL_ERR_NONFATAL 1");
    cards[1].port.set(POLLING);
    cards[2].port.set("rate=100 Gb/sec (1X NDR)");
    cards[2].device.set("fw_ver=28.36.1010");
    cards[3].port.set("link_layer=Ethernet|gid_attrs/types/0=RoCE v2|gid_attrs/ndevs/0=ib3");
    cards[4].device.remove("ports");
    tree.sys().remove("class/infiniband/mlx5_5");
    cards[5].pci.remove("infiniband");
    tree.virtual_function(&cards[6], 1, 7);
    tree
}

#[test]
#[ignore = "needs the release"]
fn the_release_is_another_build() {
    let [release, ours] = both("--version").map(|version| version.stdout.contains("+release"));
    assert!(release && !ours);
}
