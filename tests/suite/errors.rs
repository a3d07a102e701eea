//! Tests the message that a command prints when it cannot run.

use crate::support::run::{Output, command};
use crate::support::tree::Tree;

/// Each row has the arguments, the cause that the message must name, and the remedy that it must
/// give.
const MISTAKES: &[[&str; 3]] = &[
    ["--root nowhere list", "no such file", "holds sys/"],
    ["--root folder list", "no sys/", "name the directory"],
    ["--root text list", "neither a directory", "hcatop replay"],
    ["--nvml-library nowhere topo", "No such file", "check the path"],
    ["--demo list mlx9", "matches no adapter", "There are: mlx5_0:1"],
    ["--demo lsit", "matches no adapter", "hcatop --help"],
    ["--demo get firmware", "invalid value", "fw_ver"],
    ["--demo -i 0 list", "invalid value", "give 10ms to 1h"],
    ["--demo --bell list", "`list` has no --bell", "the monitor, watch"],
    ["--demo --plan plan check", "--plan", "must come after `check`"],
    [
        "--demo watch --plan plan",
        "unexpected argument",
        "a flag of the monitor, neighbors, fabric, stat, check",
    ],
    ["--demo neighbors plan.csv", "matches no adapter", "--plan"],
    ["--demo get mlx5_0 fw_ver", "invalid value", "the field comes first"],
    ["--demo check --expect plan", "line 1", "check --learn"],
    ["--root . check --plan own", "cannot verify the cable of mlx5_0:1", "UNKNOWN: "],
    ["replay folder", "holds no recording", "end in .rec"],
    ["fleet node01", "give an IP address or a GID", "nodes are named with -w"],
    ["--demo check --expect nowhere", "No such file", "check the path"],
    ["--demo check --expect folder", "Is a directory", "name a file"],
    ["--demo check --expect empty", "expects nothing", "check --learn"],
    ["--demo check --expect /dev/zero", "may never end", "name a file"],
    ["--demo check --nagios=1", "--nagios", "--help"],
    ["--demo neighbors --plan text", "neither ibnetdiscover", "host,device,port"],
    ["--demo neighbors --plan plan", "names no port", "--host"],
    ["--demo topo --env --json", "prints shell", "leave out --json"],
    ["--root . neighbors", "it was not captured", "on the node itself"],
    ["--root . check --learn --exclude *", "no adapter to learn from", "a good node"],
    ["--demo capture text", "exists", "--force"],
    ["--demo capture nowhere/a.tar.gz", "No such file", "check the path"],
    ["--demo record --force /dev/full", "No space left", "make room"],
    ["--demo metrics -o nowhere/a.prom", "No such file", "check the path"],
    ["replay nowhere", "No such file", "check the path"],
    ["replay text", "not a recording", "hcatop record"],
    ["compare text", "holds no snapshot", "show --json"],
    ["compare cut", "is damaged", "save it again"],
    ["compare folder", "Is a directory", "name a file"],
    ["fleet", "name the nodes", "-w 'node[01-16]'"],
    ["fleet -w a;b", "not a host's name", "node[01-16]"],
    ["--root . fleet -w a", "--root is for this host", "--remote-command"],
    ["man nowhere", "No such file", "check the path"],
];

#[test]
fn a_mistake_is_told_with_its_cause_and_what_to_try() {
    let (tree, _) = Tree::with_cards(1);
    tree.root().set("own=node07,mlx5_0,1,leaf01,3");
    let files = r#"folder/a=|text=words|empty=|plan=other,mlx5_0,1,leaf01,3|cut={"schema":1,"#;
    let folder = tree.root().set(files).0.clone();
    for [arguments, cause, remedy] in MISTAKES {
        let output = Output::of(command(arguments).current_dir(&folder));
        assert!(!output.stderr.contains("os error"), "{}", output.stderr);
        output.exits(2).says(cause).says(remedy);
    }
}
