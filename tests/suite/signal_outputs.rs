//! Tests the signal in metrics, recordings, captures, comparisons and fleets.

use serde_json::{Value, json};

use crate::fleets::run;
use crate::stat::report;
use crate::support::cluster::Cluster;
use crate::support::link_tool::{LIGHT_IN, MODULE, Node, Report};
use crate::support::run::{hcatop, items};
use crate::support::terminal::Terminal;

fn sick() -> Report {
    Report::healthy().with(MODULE, LIGHT_IN, "1,1,1,-17 [-10..5]").symbol("2E-11", 306_000)
}

fn sick_node() -> Node {
    let node = Node::with_cards(2);
    node.set(&node.cards[1].pci, &sick());
    node
}

#[test]
fn metrics_have_the_rates_the_light_and_the_findings() {
    let text = sick_node().run("metrics --link").exits(0).stdout;
    let value = |name: &str, labels: &[&str]| {
        let has_all =
            |line: &&str| line.starts_with(name) && labels.iter().all(|label| line.contains(label));
        text.lines().find(has_all).and_then(|line| line.rsplit(' ').next()?.parse::<f64>().ok())
    };
    let ratio = "hcatop_link_bit_error_ratio";
    assert_eq!(value(ratio, &["mlx5_1", "symbol"]), Some(2e-11));
    assert_eq!(value(ratio, &["mlx5_0", "symbol"]), Some(0.0));
    assert_eq!(value("hcatop_link_bit_error_period_seconds", &[]), Some(36_000.0));
    assert_eq!(value("hcatop_module_light_dbm", &["mlx5_1", "\"in\"", "\"4\""]), Some(-17.0));
    assert_eq!(value("hcatop_module_light_limit_dbm", &["\"in\"", "low"]), Some(-10.0));
    assert_eq!(value("hcatop_finding{", &["lane-dark", "mlx5_1"]), Some(1.0));
    assert_eq!(value("hcatop_link_fec_margin_symbols", &[]), None);
}

#[test]
fn stat_reads_the_signal_before_and_after_the_command_if_asked_and_else_says_so() {
    let node = sick_node();
    let of = |flags: &str| {
        report(hcatop(&format!("{} -- true", node.args(&format!("stat --json {flags}")))))
    };
    let unasked = of("");
    let gap = json!({"what": "signal quality", "why": "pass --link"});
    assert!(items(&unasked["not_checked"]).any(|listed| *listed == gap), "{unasked}");
    assert_eq!(node.runs().len(), 0);
    let asked = of("--link");
    assert!(items(&asked["findings"]).any(|finding| finding["id"] == "lane-dark"), "{asked}");
    assert!(node.runs().len() >= 2 * node.cards.len());
}

#[test]
fn a_report_says_what_one_look_cannot_judge() {
    sick_node().run("report").says("error rates: they need two readings; leave out --for 0");
}

#[test]
fn a_capture_and_a_recording_answer_as_the_node_did() {
    let node = sick_node();
    let folder = node.tree.root().0.display().to_string();
    node.run(&format!("capture {folder}/node.tar.gz")).exits(0);
    node.run(&format!("record --link --for 200ms {folder}/node.rec")).exits(0);
    let live = node.run("link --json").json();
    let runs = node.runs().len();
    assert_eq!(
        hcatop(&format!("--root {folder}/node.tar.gz link --json")).json()["links"],
        live["links"]
    );
    hcatop(&format!("--root {folder}/node.tar.gz link --for 2s")).exits(2).says("one moment");
    let mut replay = Terminal::hcatop(&format!("replay {folder}/node.rec"));
    replay.shows("Lane 4 is dark").press("h").line_with(&["mlx5_1:1", "2e-9", "2e-11", "10 h"]);
    assert_eq!(node.runs().len(), runs);

    node.run(&format!("capture --redact {folder}/safe.tar.gz")).exits(0);
    assert!(!hcatop(&format!("--root {folder}/safe.tar.gz link")).exits(0).stdout.contains("ACME"));
}

#[test]
fn compare_finds_the_node_with_a_bad_cable_and_ignores_raw_rates() {
    let compare = |last: Report| {
        let node = Node::with_cards(1);
        let reports = [Report::healthy(), Report::healthy().raw("1E-7", [382_500_000; 4]), last];
        let files = (1..).zip(reports).map(|(number, report)| {
            node.set(&node.cards[0].pci, &report);
            let file = node.tree.root().0.join(format!("n{number}.json"));
            std::fs::write(&file, node.run(&format!("show --link --json --host n{number}")).stdout)
                .unwrap();
            file.display().to_string() + " "
        });
        let json = hcatop(&format!("compare --json {}", files.collect::<String>())).json();
        items(&json["outliers"])
            .map(|outlier| json!([outlier["host"], outlier["value"]]))
            .collect::<Vec<Value>>()
    };
    assert_eq!(compare(Report::healthy()), [Value::Null; 0]);
    assert_eq!(compare(sick()), [json!(["n3", "bit-errors, lane-dark"])]);
}

#[test]
#[ignore = "needs ClusterShell"]
fn a_fleet_finds_the_bad_cable_once_and_in_its_grid() {
    let (cluster, tools) = (Cluster::new(2, 2), [Node::with_cards(2), sick_node()]);
    for ((tree, _), tool) in cluster.nodes.iter().zip(&tools) {
        tree.root().set(&format!("etc/instead=set -- \"$@\" --link-tool {}", tool.tool()));
    }
    run(&cluster.command("--once")).exits(0);
    run(&cluster.command("--once --link")).exits(1).says("n2 mlx5_1:1  Lane 4 is dark");
    let grid = Terminal::start(&cluster.command("--link"), 100, 24);
    grid.line_with(&["n2", "● ▲", "Lane 4 is dark"]);
    grid.line_with(&["1 healthy", "1 warning"]);
}
