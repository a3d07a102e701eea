//! Tests that every command, flag, value and setting that the release accepts is still accepted.

use super::{binaries, both, command_of, path_in, release};
use crate::support::run::Output;
use crate::support::tree::Tree;

/// The flags of the release that are gone. CHANGELOG.md gives the reason for each.
const REMOVED_FLAGS: [&str; 1] = ["--all-kinds"];

/// Asserts that both builds accept `arguments`. The parser stops at `--help`, once it has accepted
/// all that comes before.
#[track_caller]
fn still_parses(arguments: &str) {
    for output in both(&format!("{arguments} --help")) {
        assert_eq!(output.code, 0, "{arguments}: {}", output.stderr);
    }
}

/// Returns the items of a list in one of the release's error messages.
fn listed(arguments: &str, before: &str, after: &str) -> Vec<String> {
    let message = release(arguments).stderr;
    let list = message.split_once(before).and_then(|(_, rest)| rest.split_once(after)).unwrap().0;
    list.split(", ").map(str::to_owned).collect()
}

fn values(placeholder: &str) -> &[&str] {
    match placeholder {
        "<TIME>" => &["2", "0.5", "500ms", "30s", "2m"],
        "<WHEN>" => &["auto", "always", "never"],
        "<GBPS>" => &["400", "2.5"],
        "<ID>" => &["port-down,link-slow"],
        "<KIND>" => &["ndr", "roce", "xdr"],
        "<SCOPE>" => &["node,link", "network,application"],
        "<SIZE>" => &["500M", "2G"],
        "<IP:PORT>" => &["127.0.0.1:9753"],
        "<N>" => &["0", "100"],
        _ => &["word"],
    }
}

/// Tries `command`'s flags and the commands under it, and returns how many spellings there were.
fn try_flags(command: &str) -> usize {
    still_parses(command);
    let (help, mut tried) = (release(&format!("{command} -h")).stdout, 0);
    for line in help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"))
    {
        let usage = line.trim_start().split("  ").next().unwrap();
        let (flags, placeholders): (Vec<_>, Vec<_>) = usage
            .split([' ', ','])
            .filter(|word| !word.is_empty())
            .partition(|word| word.starts_with('-'));
        for flag in flags.into_iter().filter(|flag| !REMOVED_FLAGS.contains(flag)) {
            tried += 1;
            match placeholders.first() {
                Some(placeholder) => values(placeholder)
                    .iter()
                    .for_each(|value| still_parses(&format!("{command} {flag}={value}"))),
                None => still_parses(&format!("{command} {flag}")),
            }
        }
    }
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in names.filter(|name| !["", "help"].contains(name)) {
        // A command that is gone would be taken for a selector, so our help must name the command.
        let [_, ours] = both(&format!("{command} {name} -h"));
        ours.says(&format!("{command} {name} "));
        assert!(
            both(&format!("{command} help {name}")).iter().all(|output| output.code == 0),
            "{name}"
        );
        tried += try_flags(&format!("{command} {name}"));
    }
    tried
}

#[test]
#[ignore = "needs the release"]
fn every_command_and_flag_is_still_taken() {
    // Each of the 26 help pages has at least a dozen flags.
    assert!(try_flags("") > 26 * 12);
}

#[test]
#[ignore = "needs the release"]
fn every_finding_id_is_still_taken() {
    let ids = listed("check --ignore ?", "[possible values: ", "]");
    assert_eq!(ids.len(), 77);
    still_parses(&format!("check --ignore {}", ids.join(",")));
}

#[test]
#[ignore = "needs the release"]
fn every_field_of_get_still_answers() {
    let fields = listed("get ?", "is one of ", ", counters.NAME");
    assert!(fields.len() > 60);
    for field in fields.iter().map(|field| &**field).chain(["numa_node", "counters.symbol_error"]) {
        let [release, ours] = both(&format!("--demo get {field} mlx5_0"));
        assert!(ours.code <= release.code && release.code < 2, "{field}: {}", ours.stderr);
    }
}

#[test]
#[ignore = "needs the release"]
fn every_setting_is_still_taken_from_a_file_and_from_a_variable() {
    let (tree, _) = Tree::with_cards(1);
    let settings = [
        ("interval", "500ms"),
        ("units", "bytes"),
        ("color", "never"),
        ("exclude", "rxe*"),
        ("ignore", "port-down"),
        ("expect", ""),
        ("plan", ""),
    ];
    let file = settings.map(|(key, value)| format!("{key} = {value:?}\n")).concat();
    tree.root().set(&format!("hcatop/config.toml=schema = 1\n{file}"));
    let variables = settings.map(|(key, value)| (format!("HCATOP_{}", key.to_uppercase()), value));
    for binary in binaries() {
        let mut list = command_of(binary, &tree.args("list"));
        list.env("XDG_CONFIG_HOME", path_in(&tree, "")).envs(variables.clone());
        // An unknown key would be an error, and an unknown variable would get a note.
        assert_eq!(Output::of(&mut list).exits(0).stderr, "");
    }
}

#[test]
fn the_changelog_names_every_flag_that_is_gone() {
    let changelog = include_str!("../../../CHANGELOG.md");
    assert!(REMOVED_FLAGS.iter().all(|flag| changelog.contains(&format!("`{flag}` is gone"))));
}
