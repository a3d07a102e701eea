//! Tests which helper programs are run, and when.

use std::process::Command;

use crate::support::BINARY;
use crate::support::link_tool::Node;
use crate::support::run::{Output, hcatop, shell};
use crate::support::terminal::Terminal;
use crate::support::tree::Tree;

/// Builds a folder with a script for each of these names. Each script appends its name and its PATH
/// to the file `ran`.
fn folder_of_programs(names: &str) -> Tree {
    let folder = Tree::empty();
    let path = folder.root().0.display().to_string();
    shell(&format!(
        "cd {path}; for name in {names}; do printf '#!/bin/sh\\necho %s $PATH >> {path}/ran\\n' $name > $name; chmod +x $name; done; touch ran"
    ));
    folder
}

#[test]
fn no_program_is_run_from_the_working_folder() {
    let folder = folder_of_programs("journalctl nodeset clush mlxlink");
    let (node, _) = Tree::with_cards(1);
    for path in [None, Some(":.:sys/..:/usr/bin")] {
        for arguments in [
            "history",
            "--demo fleet --once -w a --timeout 100ms",
            &node.args("link --link-tool mlxlink"),
        ] {
            let mut command = Command::new(BINARY);
            command
                .args(arguments.split_whitespace())
                .env_clear()
                .envs(path.map(|path| ("PATH", path)));
            Output::of(command.current_dir(folder.root().0));
            assert_eq!(folder.root().get("ran"), "", "{arguments} with {path:?}");
        }
    }
}

#[test]
fn a_helper_gets_only_absolute_folders_and_a_standard_path_where_there_is_none() {
    let (folder, (node, _)) = (folder_of_programs("mlxlink"), Tree::with_cards(1));
    let link = |tool: &str, path: Option<String>| {
        let mut command = Command::new(BINARY);
        command.args(node.args(&format!("link --link-tool {tool}")).split_whitespace());
        command.env_clear().envs(path.map(|path| ("PATH", path)));
        Output::of(command.current_dir(folder.root().0))
    };
    let own = folder.root().0.display().to_string();
    link("mlxlink", Some(format!(".:{own}::bin")));
    assert_eq!(folder.root().get("ran"), format!("mlxlink {own}:/usr/sbin"));
    link("./mlxlink", None);
    assert!(folder.root().get("ran").ends_with("/usr/sbin:/usr/bin:/sbin:/bin"));
    link("false", None).says("the link tool failed");
}

#[test]
fn stat_passes_on_whether_its_caller_ignores_sigpipe() {
    let (tree, _) = Tree::with_cards(1);
    let report = "grep ^SigIgn /proc/self/status";
    let ignored = ["", "trap '' PIPE;"].map(|trap| {
        let direct = shell(&format!("{trap} {report}"));
        assert_eq!(shell(&format!("{trap} {BINARY} {} -- {report}", tree.args("stat"))), direct);
        direct
    });
    assert_ne!(ignored[0], ignored[1]);
}

#[test]
fn while_mstflint_access_is_loaded_the_link_tool_runs_only_on_request() {
    let node = Node::with_cards(1);
    let capture = format!("capture --force {}", node.tree.root().at("a.tar.gz").0.display());
    node.run("report").exits(0);
    let without_the_module = node.runs().len();
    assert!(without_the_module > 0);

    node.tree.sys().set("module/mstflint_access/refcnt=0");
    node.run("report").exits(0).says("not run unasked while mstflint_access is loaded");
    node.run(&capture).exits(0);
    let mut monitor = Terminal::hcatop(&node.args(""));
    monitor.line_with(&["mlx5_0"]);
    monitor.press("h").line_with(&["mstflint_access"]);
    assert_eq!(node.runs().len(), without_the_module);

    for arguments in
        ["link", "check --link", "show --link", "report --link", &format!("{capture} --link")]
    {
        let before = node.runs().len();
        hcatop(&node.args(arguments));
        assert!(node.runs().len() > before, "{arguments}");
    }
}
