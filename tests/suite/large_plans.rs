//! Tests that plans and saved fabrics of the worst shapes are read or refused within 1 GiB of
//! memory.

use std::fmt::Write;
use std::process::{Command, Stdio};

use crate::support::BINARY;
use crate::support::run::Output;
use crate::support::subnet::save;
use crate::support::tree::Tree;

const MAX_FILE_BYTES: usize = 64 << 20;

/// Runs hcatop with 1 GiB of memory. Its standard output may be huge, and is not kept.
fn limited(arguments: &str) -> Output {
    let script = format!("ulimit -v 1048576; exec {BINARY} {arguments}");
    Output::of(Command::new("bash").args(["-c", &script]).stdout(Stdio::null()))
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

/// Returns a saved fabric that is a ring of switches. Each switch has 254 cables, and almost half
/// of them are slow.
fn ring(switches: usize, name: &str) -> String {
    let mut text = String::new();
    for switch in 0..switches {
        writeln!(text, "Switch 255 \"S-{switch:x}\" # \"{switch}{name}\"").unwrap();
        for port in 1..=127 {
            let (next, width) = ((switch + 1) % switches, if port > 63 { 4 } else { 1 });
            writeln!(text, "[{port}] \"S-{next:x}\"[{}] # {width}xNDR", port + 127).unwrap();
        }
    }
    text
}

#[test]
fn a_huge_name_is_not_repeated_for_each_cable() {
    let (tree, name) = (Tree::empty(), "x".repeat(1_000_000));
    let fabric = save(&tree, "fabric", ring(8, &name));
    limited(&format!("fabric --json --from {fabric}")).exits(1);
    let ports = lines(2000, |port| format!("[{port}]({port}) \"S-1\"[{port}]"));
    let plan = save(&tree, "plan", format!("Ca 1 \"H-1\" # \"demo-node {name}\"\n{ports}"));
    limited(&format!("--demo check --plan {plan}")).exits(1);
}

#[test]
#[ignore = "takes many seconds in a debug build"]
fn two_million_rows_open_on_a_node_and_are_too_many_for_a_fabric() {
    let tree = Tree::empty();
    let rows = lines(1_999_000, |row| format!("n{row:x},d{row:x},1,s{row:x},p{row:x}x"));
    let header = "host,device,port,switch,switch port\ndemo-node,mlx5_0,1,leaf01,7\n";
    let plan = save(&tree, "plan", header.to_owned() + &rows);
    for command in ["neighbors", "check", "metrics"] {
        limited(&format!("--demo {command} mlx5_0 --plan {plan}")).exits(0);
    }
    // A busy machine may judge too slowly to end a watch in time, and then the verdict is unknown.
    let watched = limited(&format!("--demo check --for 1s mlx5_0 --plan {plan}"));
    assert!(matches!(watched.code, 0 | 2), "{watched:?}");
    limited(&format!("--demo fabric --plan {plan}")).exits(2).says("more than 200000 cables");
}

#[test]
#[ignore = "takes many seconds in a debug build"]
fn two_million_missing_cables_of_one_host_fail_its_check() {
    let tree = Tree::empty();
    let rows = lines(1_999_000, |row| format!("n.{:x},d,{},s,1", row / 9000, row % 9000));
    let header = "host,device,port,switch,switch port\n";
    let plan = save(&tree, "plan", header.to_owned() + &rows);
    limited(&format!("--demo --host n check --json --plan {plan}")).exits(1);
}

#[test]
#[ignore = "takes many seconds in a debug build"]
fn the_largest_fabric_is_held_to_the_largest_plan() {
    let (tree, name) = (Tree::empty(), "x".repeat(100));
    let fabric = save(&tree, "fabric", ring(1570, &name));
    let rows = lines(200_000, |row| format!("n{row}{name},d0{name},1,s{name},1"));
    let plan = save(&tree, "plan", rows);
    for form in ["--json", "--once"] {
        limited(&format!("fabric {form} --from {fabric} --plan {plan}")).exits(1);
    }
}

#[test]
#[ignore = "takes many seconds in a debug build"]
fn millions_of_cells_lines_or_items_are_read_or_refused() {
    let tree = Tree::empty();
    let filled = |start: &str, piece: &str, end: &str| {
        let text = [start, &piece.repeat((MAX_FILE_BYTES - 200) / piece.len()), end].concat();
        save(&tree, "input", text)
    };
    let one_row = filled("", &format!("\"a\nb\"{}", ",".repeat(1000)), "");
    limited(&format!("--demo check --plan {one_row}")).exits(2);
    for (start, piece, end, limit) in [
        ("Switch 8 \"S-1\"\n", "[1]\"1\"[2]\n", "", "200000 cables"),
        (r#"{"schema":1,"links":[],"nodes":["#, "0,", "0]}", "49152 nodes"),
        (r#"{"schema":1,"nodes":[],"links":["#, "{},", "{}]}", "200000 cables"),
    ] {
        limited(&format!("fabric --from {}", filled(start, piece, end))).exits(2).says(limit);
    }
}
