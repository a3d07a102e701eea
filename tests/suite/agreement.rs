//! Tests that every command, the monitor and the library give one answer about one machine.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::support::cluster::Cluster;
use crate::support::kernel_log::{FATAL, dated, of_card};
use crate::support::run::{Output, command, hcatop, items, text};
use crate::support::terminal::Terminal;
use crate::support::tree::{Card, POLLING, Tree};

/// A set of faults, each written as "DEVICE ID".
type Faults = BTreeSet<String>;
type Machine = (fn(&Tree, &[Card]), &'static [&'static str]);

const CARDS: u32 = 4;
/// Each machine is a change to a healthy node, with the faults that docs/findings.md gives for it.
const MACHINES: [Machine; 8] = [
    (|_, _| {}, &[]),
    (|_, cards| _ = cards[1].port.set("rate=100 Gb/sec (1X NDR)"), &["mlx5_1 link-narrow"]),
    (|_, cards| _ = cards[2].port.set(POLLING), &["mlx5_2 port-down"]),
    (|_, cards| _ = cards[3].device.set("fw_ver=28.36.1010"), &["mlx5_3 firmware-mixed"]),
    (
        |_, cards| _ = cards[0].pci.set("current_link_width=8"),
        &["mlx5_0 pcie-downgraded", "mlx5_0 pcie-too-narrow"],
    ),
    (|_, cards| _ = cards[1].port.set("counters/symbol_error=5000"), &["mlx5_1 errors-old"]),
    (
        |_, cards| {
            _ = cards[2].pci.set("hwmon/hwmon0/temp1_input=106000|hwmon/hwmon0/temp1_crit=105000")
        },
        &["mlx5_2 temperature-high"],
    ),
    (
        |tree, _| {
            _ = tree
                .root()
                .set(&format!("hcatop-replies/kernel/log={}", dated(&[(5, of_card(3, FATAL))])))
        },
        &["mlx5_3 kernel-fatal"],
    ),
];

fn is_fault(finding: &&Value) -> bool {
    finding["severity"] != "info"
}

fn in_json(output: &Output) -> Faults {
    let json = output.json();
    let faults = items(&json["findings"]).filter(is_fault);
    faults.map(|fault| format!("{} {}", text(&fault["device"]), text(&fault["id"]))).collect()
}

fn in_metrics(output: &Output) -> Faults {
    let label = |line: &str, name: &str| {
        line.split(&format!("{name}=\"")).nth(1).unwrap().split('"').next().unwrap().to_owned()
    };
    let findings = output.stdout.lines().filter(|line| line.starts_with("hcatop_finding{"));
    let faults = findings.filter(|line| label(line, "severity") != "info");
    faults.map(|line| format!("{} {}", label(line, "device"), label(line, "id"))).collect()
}

/// Asserts that `metrics`, `replay` and the monitor find the faults that `check` finds, and returns
/// those faults. The flags in `node` choose the node, and those in `judging` say how to judge it.
#[track_caller]
fn agreed_faults(node: &str, judging: &str) -> Faults {
    let check = hcatop(&format!("{node} check --json {judging}"));
    let faults = in_json(&check);
    assert_eq!(in_metrics(&hcatop(&format!("{node} metrics {judging}"))), faults, "metrics");

    let folder = Tree::empty();
    let recording = folder.root().at("a.rec").0.display().to_string();
    hcatop(&format!("{node} record --for 100ms --neighbors {recording}")).exits(0);
    let replay =
        hcatop(&format!("replay {recording} --findings --json {judging}")).exits(check.code);
    assert_eq!(in_json(&replay), faults, "replay");

    let mut monitor =
        Terminal::start(&format!("{} {node} {judging}", crate::support::BINARY), 200, 50);
    monitor.shows("mlx5_0");
    monitor.press("6");
    for fault in items(&check.json()["findings"]).filter(is_fault) {
        monitor.shows(&text(&fault["message"]).chars().take(40).collect::<String>());
    }
    if faults.is_empty() {
        monitor.shows("no faults");
    }
    faults
}

#[test]
fn all_agree_on_a_machine() {
    for (change, expected) in MACHINES {
        let (tree, cards) = Tree::with_cards(CARDS);
        change(&tree, &cards);
        let faults = agreed_faults(&tree.args(""), "");
        assert_eq!(Vec::from_iter(&faults), expected);

        let verdict = hcatop::Node::open(tree.root().0).unwrap().check().unwrap();
        let of_library =
            verdict.findings.iter().filter(|finding| finding.severity > hcatop::Severity::Info);
        let of_library =
            of_library.map(|fault| format!("{} {}", fault.device.as_ref().unwrap(), fault.id));
        assert_eq!(of_library.collect::<Faults>(), faults, "the library");

        let ticket = tree.run("report --json").json();
        assert_eq!(ticket["verdict"], tree.run("check --json").json()["verdict"]);
        for (_, id) in faults.iter().filter_map(|fault| fault.split_once(' ')) {
            assert!(text(&ticket["text"]).contains(&format!("[{id}]")), "{id}");
        }
    }
}

#[test]
#[ignore = "needs ClusterShell"]
fn the_fleet_agrees_on_each_machine() {
    let cluster = Cluster::new(MACHINES.len(), CARDS);
    MACHINES
        .iter()
        .zip(&cluster.nodes)
        .for_each(|((change, _), (tree, cards))| change(tree, cards));
    let fleet =
        Output::of(Command::new("sh").args(["-c", &cluster.command("--once --json")])).json();
    for (number, (_, expected)) in (1..).zip(MACHINES) {
        let own = items(&fleet["findings"]).filter(|fault| fault["host"] == format!("n{number}"));
        let own = own.map(|fault| format!("{} {}", text(&fault["device"]), text(&fault["id"])));
        assert_eq!(own.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn all_agree_on_a_plan() {
    // The demo's first cable is in the cage 1/4/1 of leaf01, and its second is in leaf02.
    let folder = Tree::empty();
    folder.root().set(
        "plan.csv=host,device,port,switch,switch port\n\
         demo-node,mlx5_0,1,leaf01,1/4/1\ndemo-node,mlx5_1,1,leaf05,1/9/2",
    );
    let plan = format!("--plan {}", folder.root().at("plan.csv").0.display());
    let faults = agreed_faults("--demo --exclude mlx5_[2-7]", &plan);
    assert_eq!(Vec::from_iter(&faults), ["mlx5_1 cable-wrong"]);

    let neighbors =
        hcatop(&format!("--demo neighbors mlx5_0 mlx5_1 --json {plan}")).exits(1).json();
    let verdicts = items(&neighbors["neighbors"]).map(|cable| text(&cable["verdict"]));
    assert_eq!(verdicts.collect::<Vec<_>>(), ["right", "wrong"]);
    hcatop(&format!("--demo check mlx5_1 {plan}")).says("is on leaf02 port 7 (1/4/1), belongs on");
    let fabric = hcatop(&format!("--demo fabric --json {plan}")).exits(1).json();
    let wrong = items(&fabric["findings"]).filter(|finding| finding["id"] == "cable-wrong");
    let wrong: Vec<_> = wrong.map(Value::to_string).collect();
    assert!(wrong.len() == 1 && wrong[0].contains("mlx5_1"), "{wrong:?}");
}

#[test]
fn all_use_the_settings_plan_and_ignore() {
    let (tree, cards) = Tree::with_cards(2);
    cards[1].port.set(POLLING);
    tree.root().set("plan.csv=n1,mlx5_1,1,leaf01,7");
    let [plan, recording] =
        ["plan.csv", "a.rec"].map(|name| tree.root().at(name).0.display().to_string());
    let with = |name, value: &str, arguments: &str| Output::of(command(arguments).env(name, value));
    for verdict in ["check", "metrics", "report"] {
        with("HCATOP_PLAN", &plan, &tree.args(&format!("{verdict} --host n1")))
            .says("cable-missing");
    }
    tree.run(&format!("record --for 100ms {recording}")).exits(0);
    for verdict in [tree.args("check"), format!("replay --findings {recording}")] {
        with("HCATOP_IGNORE", "", &verdict).exits(1);
        with("HCATOP_IGNORE", "port-down", &verdict).exits(0);
    }
}
