//! Tests how mlxlink is run: what it is given, that it is never killed, and what is said without
//! it.

use std::process::Command;

use serde_json::json;

use crate::support::eventually;
use crate::support::link_tool::Node;
use crate::support::run::{Output, Running, command, items, shell, text};
use crate::support::terminal::Terminal;
use crate::support::tree::Tree;

/// A script that waits until the test releases it or has ended. It then writes its report, so a
/// broken pipe would kill it.
const STUCK: &str = "while [ -e log ] && [ ! -e go ]; do sleep 0.05; done
    cat \"$2\" && echo \"$2\" >>ended";

fn gaps(output: &Output) -> String {
    items(&output.json()["not_checked"])
        .map(|gap| text(&gap["what"]) + ": " + &text(&gap["why"]) + "\n")
        .collect()
}

#[test]
fn it_gets_the_pci_address_and_query_flags_and_a_lookup_does_not_run_it() {
    let node = Node::with_cards(1);
    node.tree.virtual_function(&node.cards[0], 1, 1);
    for arguments in ["show", "list", "get cable.vendor"] {
        node.run(arguments);
    }
    assert_eq!(node.runs(), [""; 0]);
    node.run("link").exits(0);
    assert_eq!(node.runs(), ["-d 0000:11:00.0 -m -c --json --rx_fec_histogram --show_histogram"]);
}

#[test]
fn a_version_without_the_histogram_is_asked_again_without_it() {
    let node = Node::with_cards(1);
    node.script(
        "case $* in *histogram*) echo '-E- Bad input parameter' >&2; exit 1;; esac; cat $2",
    );
    let link = &node.run("link --json").json()["links"][0];
    assert_eq!([&link["raw_ber"], &link["margin"]], [&json!(2e-9), &json!(null)]);
}

#[test]
fn without_a_usable_tool_the_rest_is_judged_and_the_gap_says_what_would_fill_it() {
    let node = Node::with_cards(3);
    node.cards[2].port.set("rate=100 Gb/sec (1X NDR)");
    let check = |output: Output, why: &str| {
        assert_eq!(output.faults(), ["mlx5_2 link-narrow"]);
        assert!(
            gaps(&output).lines().any(|line| line.starts_with("bit errors") && line.contains(why)),
            "{}",
            gaps(&output)
        );
    };
    check(node.tree.run("check --link --json"), "run this on the node itself");
    check(node.tree.run("check --link --json --link-tool none"), "--link-tool is none");
    check(node.tree.run("check --link --json --link-tool /no/mlxlink"), "does not exist");
    for (script, why) in [
        ("echo '{\"version\": 9, \"ports\": []}'", "try another version"),
        ("echo 'State : Active'", "try another version"),
        ("yes 2>/dev/null", "run it by hand"),
        ("echo '-E- Failed to open device, Permission denied' >&2; exit 1", "needs root"),
        (
            "echo '{\"status\":{\"code\":1,\"message\":\"No\\u001b[2J\"}}'; exit 1",
            r"says: No\x1b[2J",
        ),
    ] {
        node.script(script);
        check(node.run("check --link --json"), why);
    }
}

#[test]
fn the_same_refusal_from_all_cards_is_told_once() {
    let node = Node::with_cards(3);
    node.script("echo \"-E- Failed to open device: $2, Operation not supported\" >&2; exit 1");
    let check = node.run("check").exits(0);
    assert_eq!(check.stdout.matches("Failed to open device").count(), 1, "{}", check.stdout);
}

#[test]
fn another_makers_card_is_not_given_to_it() {
    let node = Node::with_cards(1);
    node.cards[0].pci.set("vendor=0x14e4|device=0x1750|uevent=DRIVER=bnxt_en");
    node.cards[0].device.remove("hca_type");
    node.run("link").exits(0).says("use the card maker's tool");
    assert_eq!(node.runs(), [""; 0]);
}

#[test]
fn a_run_that_hangs_blames_no_adapter_is_not_killed_and_keeps_others_off_its_card() {
    let node = Node::with_cards(2);
    node.script(&format!("[ $2 = 0000:11:00.0 ] || exec cat $2\n{STUCK}"));
    let log = node.tree.root().at("log").0;
    let first =
        Output::of(command(&node.args("check --link --json")).env("HCATOP_LOG", &log)).exits(0);
    assert!(gaps(&first).contains("bit errors of mlx5_0:1: no answer in 10 s"), "{}", gaps(&first));
    let log = std::fs::read_to_string(log).unwrap();
    assert!(
        log.lines().any(|line| line.contains("WARN") && line.contains("no answer in 10 s")),
        "{log}"
    );
    // The first hcatop has ended, but its run of the tool still holds the card.
    let second = node.run("link --json").exits(0);
    assert!(gaps(&second).contains("mlx5_0:1: another run of the link tool"), "{}", gaps(&second));
    assert_eq!(second.json()["links"][1]["raw_ber"], 2e-9);
    assert_eq!(node.runs().iter().filter(|run| run.contains("11:00.0")).count(), 1);
    node.touch("go");
    eventually(|| (node.file("ended") == "0000:11:00.0\n").then_some(()).ok_or("killed".into()));
    assert_eq!(node.run("link --json").json()["links"][0]["raw_ber"], 2e-9);
}

#[test]
fn no_way_of_ending_hcatop_ends_the_run() {
    for signal in ["INT", "HUP", "TERM", "KILL"] {
        let node = Node::with_cards(1);
        node.script(STUCK);
        let mut monitor = Terminal::hcatop(&node.args("--link"));
        eventually(|| (node.runs().len() == 1).then_some(()).ok_or("no run".into()));
        // The signal goes to the process groups of the monitor and of its reader.
        let reader = crate::support::changing::reader_of(monitor.pid()).unwrap();
        Output::of(Command::new("kill").args([
            "-s",
            signal,
            "--",
            &format!("-{}", monitor.pid()),
            &format!("-{reader}"),
        ]));
        monitor.exit_code();
        drop(monitor);
        node.touch("go");
        eventually(|| {
            (!node.file("ended").is_empty()).then_some(()).ok_or(format!("killed by {signal}"))
        });
    }
}

#[test]
fn the_functions_and_halves_of_one_card_take_turns_across_processes() {
    let (tree, mut cards) = Tree::with_cards(2);
    let half = cards.pop().unwrap().on_board_of(&cards[0]);
    let second = tree.adapter(tree.second_function(&cards[0]), 2);
    cards.extend([half, second]);
    let node = Node::of(tree, cards);
    node.script("mkdir busy || echo overlap >>overlaps; sleep 0.1; rmdir busy; cat $2");
    let start = |selector| Running::start(command(&node.args(&format!("link {selector}"))));
    for mut running in ["mlx5_0", "mlx5_1", "mlx5_2", ""].map(start) {
        assert_eq!(running.exit_code(), 0);
    }
    assert_eq!((node.runs().len(), &*node.file("overlaps")), (6, ""));
}

#[test]
fn the_last_drop_is_asked_for_only_on_request() {
    let node = Node::with_cards(1);
    // The titles and names are those of mstflint's amBER collector.
    let table = "Port_Number,down_blame,local_reason_opcode,remote_reason_opcode,\\n\
                 1(1),Remote_phy,Alignment_loss,Cable_was_unplugged,\\n";
    node.script(&format!("[ $3 = --amber_collect ] || exec cat $2\nprintf '{table}' >$4"));
    let output = node.run("link --last-drop");
    output.says("the far end dropped it; this end says: the signal was lost (Alignment_loss); the far end says: the cable was pulled");
    assert_eq!(node.run("link --last-drop --json").json()["links"][0]["last_drop"]["by"], "remote");
    let file =
        node.runs().iter().find_map(|run| Some(run.split_once("--amber_collect ")?.1.to_owned()));
    shell(&format!("[ ! -e {} ]", file.unwrap()));
}

#[test]
fn systemd_does_not_kill_it_in_any_unit_that_runs_as_root() {
    let units = shell(&format!(
        "cd {}; grep -L '^DynamicUser=yes' packaging/*.service assets/examples/*.service",
        env!("CARGO_MANIFEST_DIR")
    ));
    assert!(units.contains("hcatop-metrics.service"), "{units}");
    for unit in units.lines() {
        let text = std::fs::read_to_string(format!("{}/{unit}", env!("CARGO_MANIFEST_DIR")));
        assert!(text.unwrap().contains("\nKillMode=process\n"), "{unit}");
    }
}
