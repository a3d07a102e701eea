//! Compares `compat` and `metrics` with the tools whose formats they follow.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use serde_json::json;

use crate::captures::{expected, on};
use crate::expectations::expect;
use crate::support::run::{Output, Running, hcatop, shell};
use crate::support::tree::{Card, POLLING, Tree};
use crate::support::{BINARY, eventually};

#[test]
#[ignore = "needs the captures"]
fn ibstat_and_ibstatus_are_byte_for_byte() {
    for tool in ["ibstat", "ibstatus"] {
        for (capture, theirs) in expected(&format!("{tool}.txt")) {
            assert_eq!(
                on(&capture, &format!("compat {tool}")).exits(0).stdout,
                theirs,
                "{capture}"
            );
        }
    }
    let verbose = on("mlx4-cx3-qdr-dualport-vpd", "compat ibdev2netdev -v").stdout;
    let second = "0000:13:00.0 mlx4_0 (MT4099 - 7046442    ) CX354A - ConnectX-3 QSFP fw 2.35.6312 port 2 (DOWN  ) ==> ib1 (Down)\n";
    assert!(verbose.ends_with(second), "{verbose}");
}

#[test]
fn a_link_s_name_picks_the_tool_and_a_broken_device_stops_nothing() {
    let (tree, cards) = Tree::with_cards(3);
    cards[1].port.remove("state");
    cards[2].port.set(POLLING);
    tree.root().link("ibdev2netdev", BINARY);
    let lines = shell(&format!("{}/ibdev2netdev {}", tree.root().0.display(), tree.args("")));
    assert!(lines.starts_with("mlx5_0 port 1 ==> ib0 (Up)\n"));
    tree.run("compat ibstat")
        .exits(255)
        .says("CA 'mlx5_2'")
        .says("\t\tRate: 10\n")
        .says("'mlx5_1' cannot be read");
    for arguments in ["ibstat mlx5_9", "ibstatus mlx5_9", "ibdev2netdev -x"] {
        tree.run(&format!("compat {arguments}")).exits(255);
    }
}

fn samples(text: &str, prefix: &str) -> BTreeMap<String, f64> {
    let samples = text.lines().filter_map(|line| line.strip_prefix(prefix)?.rsplit_once(' '));
    samples.map(|(name, value)| (name.to_owned(), value.parse().unwrap())).collect()
}

#[test]
#[ignore = "needs the captures"]
fn shared_metrics_equal_node_exporter_s() {
    for (capture, text) in expected("node_exporter.prom") {
        let ours =
            samples(&on(capture.trim_end_matches(".without-scif0"), "metrics").stdout, "hcatop_");
        for (name, theirs) in samples(&text, "node_infiniband_")
            .into_iter()
            .filter(|(name, _)| !name.starts_with("legacy"))
        {
            let is_down =
                ours.get(&name.replace("rate_bytes_per_second", "state_id")) == Some(&1.0);
            let expected = match name.split('_').take(2).collect::<Vec<_>>()[..] {
                ["rate", _] if is_down => None,
                // node_exporter takes Omni-Path's eight-byte flits for four-byte words.
                ["port", "data"] if name.contains("hfi1") => Some(2.0 * theirs),
                _ => Some(theirs),
            };
            assert_eq!(ours.get(&name).copied(), expected, "{capture} {name}");
        }
    }
}

#[test]
#[ignore = "needs Debian's prometheus and prometheus-node-exporter"]
fn prometheus_accepts_our_metrics_and_rules() {
    let (tree, cards) = Tree::with_cards(2);
    cards[0].device.set("board_id=a\"} 1\nevil{b=\"\\");
    cards[1].port.set(POLLING);
    let folder = tree.root().0.display().to_string();
    tree.run(&format!("metrics --output {folder}/hcatop.prom")).exits(0);
    shell(&format!(
        "promtool check metrics < {folder}/hcatop.prom; {BINARY} --demo metrics | promtool check metrics"
    ));
    let rules = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/examples/alerts.yml");
    Output::of(Command::new("promtool").args(["check", "rules", rules])).exits(0);
    let names = shell(&format!("grep -oE 'hcatop_[a-z_]+' {rules}"));
    let demo = hcatop("--demo metrics").stdout;
    assert!(names.lines().all(|name| demo.contains(&format!("TYPE {name} "))));

    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut exporter = Command::new("prometheus-node-exporter");
    exporter.args([
        "--collector.disable-defaults",
        "--collector.textfile",
        "--collector.textfile.directory",
        &folder,
    ]);
    exporter.arg(format!("--web.listen-address={address}"));
    let _exporter = Running::start(exporter);
    let (mut connection, mut served) = (
        eventually(|| TcpStream::connect(address).map_err(|error| error.to_string())),
        String::new(),
    );
    connection.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    connection.read_to_string(&mut served).unwrap();
    assert!(served.contains("node_textfile_scrape_error 0") && !served.contains("\nevil"));
    assert_eq!(
        samples(&served, "hcatop_"),
        samples(&shell(&format!("cat {folder}/hcatop.prom")), "hcatop_")
    );
}

#[test]
#[ignore = "needs Debian's prometheus"]
fn one_cause_pages_once_and_only_if_this_nodes_owner_can_fix_it() {
    const RETRIES: &str = "hw_counters/req_transport_retries_exceeded";
    type Change = fn(&[Card]);
    let crash: Change =
        |cards| cards.iter().for_each(|card| _ = card.port.set(&format!("{RETRIES}=4")));
    let cases: [(Change, &str, u32); 7] = [
        (|cards| _ = cards[1].port.set(POLLING).set("counters/link_downed=1"), "1x20", 1),
        (|cards| _ = cards[1].port.set(POLLING), "1 1 1 stale", 0),
        (|cards| _ = cards[1].pci.set("current_link_width=8"), "1x20", 1),
        (
            |cards| _ = cards[1].port.set("counters/link_downed=9|counters/symbol_error=900"),
            "1x20",
            1,
        ),
        (|cards| _ = cards[1].port.set("counters/link_downed=1"), "1x20", 0),
        (crash, "1x20", 0),
        (|cards| cards.iter().for_each(|card| _ = card.port.set("state=2: INIT")), "1x20", 0),
    ];
    let tests = cases.map(|(change, values, alerts)| {
        let (tree, cards) = Tree::with_cards(4);
        cards.iter().for_each(|card| _ = card.port.set(&format!("{RETRIES}=0")));
        let file = expect(&tree, &tree.run("check --learn").stdout);
        let metrics = format!("metrics {file} --state {}", tree.root().at("state").0.display());
        tree.run(&metrics);
        change(&cards);
        let page = tree.run(&metrics).stdout;
        let findings = page.lines().filter(|line| line.starts_with("hcatop_finding{"));
        let series: Vec<_> = findings
            .map(|line| json!({"series": line.trim_end_matches(" 1"), "values": values}))
            .collect();
        assert!(!series.is_empty());
        let fired = "count(max_over_time(ALERTS{alertstate='firing'}[1h]))";
        let samples =
            Vec::from_iter((alerts > 0).then(|| json!({"labels": "{}", "value": alerts})));
        json!({
            "name": json!(series).to_string(),
            "interval": "1m",
            "input_series": series,
            "promql_expr_test": [{"expr": fired, "eval_time": "20m", "exp_samples": samples}],
        })
    });
    let rules = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/examples/alerts.yml");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!({"rule_files": [rules], "tests": tests}).to_string()).unwrap();
    Output::of(Command::new("promtool").args(["test", "rules"]).arg(file.path())).exits(0);
}
