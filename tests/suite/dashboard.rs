//! Tests the queries of the Grafana dashboard and of the alert rules against what hcatop exports.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::exporter::Exporter;
use crate::support::prometheus::{ALERTS, Prometheus};
use crate::support::run::{hcatop, items, text};
use crate::support::tree::Tree;

const DASHBOARD: &str = include_str!("../../assets/examples/grafana-dashboard.json");

/// Returns the flags for three nodes that together have every metric of the dashboard. One of the
/// nodes is built in `tree`.
fn nodes(tree: &Tree) -> [String; 3] {
    let card = tree.card(0).ethernet(100);
    card.netdev.set("carrier_down_count=1|statistics/rx_crc_errors=2");
    card.pci.set("aer_dev_correctable=TOTAL_ERR_COR 3|aer_dev_fatal=TOTAL_ERR_FATAL 0");
    card.pci.set("aer_dev_nonfatal=TOTAL_ERR_NONFATAL 0");
    ["--demo-node ndr --link".to_owned(), "--demo-node roce --link".to_owned(), tree.args("")]
}

fn metrics_named_in(text: &str) -> BTreeSet<&str> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.filter(|word| word.starts_with("hcatop_")).collect()
}

#[test]
fn every_query_names_real_metrics() {
    let tree = Tree::empty();
    let pages =
        nodes(&tree).map(|node| hcatop(&format!("metrics {node}")).exits(0).stdout).concat();
    let exported = metrics_named_in(&pages);
    for queries in [DASHBOARD, &fs::read_to_string(ALERTS).unwrap()] {
        let named = metrics_named_in(queries);
        assert!(named.contains("hcatop_verdict"), "{named:?}");
        assert_eq!(Vec::from_iter(named.difference(&exported)), [] as [&&str; 0]);
    }
}

#[test]
#[ignore = "needs Debian's prometheus"]
fn prometheus_answers_every_panel_with_the_labels_of_its_legend() {
    let tree = Tree::empty();
    let exporters = nodes(&tree).map(|node| Exporter::start(&node));
    let prometheus = Prometheus::scraping(&exporters.each_ref().map(|exporter| exporter.address));
    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let panels = items(&dashboard["panels"]).filter(|panel| panel["type"] != "row");
    for target in panels.flat_map(|panel| items(&panel["targets"])) {
        // These replacements fill in the variables as Grafana would. They also remove the filter
        // with which the error panels hide counters that do not rise.
        let query = text(&target["expr"])
            .replace("$instance", ".+")
            .replace("$__rate_interval", "1m")
            .replace("$__range", "1h")
            .replace(" > 0", "");
        let labels = &prometheus.first_result(&query)["metric"];
        for label in target["legendFormat"].as_str().unwrap_or_default().split("{{").skip(1) {
            let label = label.split("}}").next().unwrap();
            // Only a bond has members, and Grafana leaves a missing label blank.
            assert!(
                labels.get(label).is_some() || label == "member",
                "{query} has no {label}: {labels}"
            );
        }
    }
}
