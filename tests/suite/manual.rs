//! Tests the help, the man pages, and the examples in the docs.

use std::path::Path;
use std::process::Command;

use crate::support::BINARY;
use crate::support::run::{Output, hcatop, shell};
use crate::support::tree::Tree;

/// Returns the commands under `parent`, as its help lists them.
pub fn commands(parent: &str) -> Vec<String> {
    let help = hcatop(&format!("{parent} --help")).stdout;
    // The groups of commands stand between the usage and the arguments.
    let listed = help.lines().skip_while(|line| !line.starts_with("Usage:"));
    let listed = listed.take_while(|line| !["Arguments:", "Options:"].contains(line));
    let listed = listed.filter(|line| line.starts_with("  ") && !line.starts_with("   "));
    let names = listed.filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(|name| format!("{parent} {name}")).collect()
}

fn helps() -> Vec<String> {
    let all = [vec![String::new()], commands(""), commands("compat")].concat();
    assert!(all.len() > 18, "{all:?}");
    all.iter().map(|command| hcatop(&format!("{command} --help")).exits(0).stdout).collect()
}

#[test]
fn every_help_has_examples_and_every_command_a_page() {
    helps().iter().for_each(|help| assert!(help.contains("Examples:\n  "), "{help}"));
    let folder = Tree::empty();
    hcatop(&format!("man {}", folder.root().0.display())).exits(0);
    for command in commands("") {
        assert!(folder.root().at(&format!("hcatop-{}.1", command.trim())).0.is_file(), "{command}");
    }
}

/// Runs each example as written, on the simulated node. Exit code 2 means that it could not run.
#[test]
#[ignore = "needs ClusterShell"]
fn the_examples_run() {
    const STAND_INS: &str = r#"
        hcatop() {
            [[ $1 == --root || $1 == --demo ]] || set -- --demo "$@"
            # Some examples never end. One that writes a plan must end, since the next one reads the plan.
            [[ $* == *--csv* ]] && seconds=60 || seconds=5
            timeout $seconds "$BINARY" "$@" || [[ $? != 2 ]] || touch failed
        }
        sudo() { "$@"; }; pdsh() { "${@:3}"; }; srun() { "${@:2}"; }
    "#;
    let (folder, project) = (Tree::empty(), env!("CARGO_MANIFEST_DIR"));
    let blocks = shell(&format!("cd '{project}'; sed -sn '/^```sh/,/^```$/p' README.md docs/*.md"));
    // Examples with `@` are left out, because each site defines its own node groups.
    let examples = blocks.lines().filter(|line| !line.contains('@')).filter(|line| {
        ["hcatop", "sudo hcatop", "eval", "pdsh", "srun"]
            .iter()
            .any(|start| line.starts_with(start))
    });
    let inputs = "hcatop neighbors --csv | tee plan.csv >rack4.csv; mkdir snapshots
        hcatop fabric --json >fabric.txt
        hcatop show --json | tee before.json after.json >snapshots/a.json";
    for example in [inputs].into_iter().chain(examples) {
        let mut bash = Command::new("bash");
        bash.args(["-c", &format!("{STAND_INS}{example}")]).env("BINARY", BINARY);
        let output = Output::of(bash.current_dir(&folder.root().0));
        assert!(!folder.root().at("failed").0.exists(), "{example}: {}", output.stderr);
    }
}

/// Times and rates differ from run to run, so lines are compared by their words.
#[test]
#[ignore = "takes a minute"]
fn the_guide_shows_what_is_printed() {
    let guide = include_str!("../../docs/guide.md");
    let blocks = |kind| guide.split(kind).skip(1).map(|block| block.split_once("```").unwrap().0);
    let words = |line: &str| {
        let words =
            line.split("Seen ").next().unwrap().split(|letter: char| !letter.is_alphabetic());
        words.filter(|word| word.len() > 2).collect::<Vec<_>>().join(" ")
    };
    let folder = Tree::empty();
    std::fs::write(folder.root().at("rack4.csv").0, blocks("```csv\n").next().unwrap()).unwrap();
    assert!(blocks("```console\n$ hcatop").count() > 8);
    for block in blocks("```console\n$ hcatop") {
        let (arguments, shown) = block.split_once('\n').unwrap();
        let mut bash = Command::new("bash");
        bash.args(["-c", &format!("{BINARY}{arguments} 2>&1")]).current_dir(&folder.root().0);
        let printed = Output::of(&mut bash).stdout;
        for line in shown.lines().map(words).filter(|line| !line.is_empty()) {
            assert!(
                printed.lines().any(|printed_line| words(printed_line) == line),
                "no {line:?} in:\n{printed}"
            );
        }
    }
}

#[test]
fn every_link_between_the_pages_leads_somewhere() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let anchor = |heading: &str| {
        let kept = heading
            .trim_start_matches('#')
            .trim()
            .chars()
            .filter(|letter| letter.is_alphanumeric() || " -_".contains(*letter));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let pages = shell(&format!("ls '{0}'/*.md '{0}'/docs/*.md", project.display()));
    for page in pages.lines().map(Path::new) {
        let text = std::fs::read_to_string(page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.into() } else { page.with_file_name(file) };
            let has_anchor = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            assert!(target.exists() && (wanted.is_empty() || has_anchor()), "{link} in {page:?}");
        }
    }
}
