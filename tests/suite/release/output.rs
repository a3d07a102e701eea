//! Tests that every JSON field and every metric that the release prints is still printed, with its
//! type.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{FROZEN, binaries, both, command_of, documents, path_in, release, troubled_node};
use crate::support::run::{Output, Running};
use crate::support::tree::Tree;

/// Adds the path of each field, such as `.devices[].name`. A field that is not null is added again
/// with its type, as in `.devices[].name: text`.
fn add_fields(path: &str, value: &Value, fields: &mut BTreeSet<String>) {
    fields.insert(path.to_owned());
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "decimal",
        Value::Number(_) => "integer",
        Value::String(_) => "text",
        Value::Array(items) => {
            items.iter().for_each(|element| add_fields(&format!("{path}[]"), element, fields));
            "list"
        }
        Value::Object(inner) => {
            inner
                .iter()
                .for_each(|(key, field)| add_fields(&format!("{path}.{key}"), field, fields));
            "object"
        }
    };
    fields.insert(format!("{path}: {kind}"));
}

/// Returns the fields of all documents. Each kind of event has fields of its own, so an event's
/// paths start with its kind.
fn fields(documents: &[Value]) -> BTreeSet<String> {
    let mut fields = BTreeSet::new();
    for document in documents {
        add_fields(document["event"].as_str().unwrap_or_default(), document, &mut fields);
    }
    fields
}

#[track_caller]
fn nothing_is_lost(case: &str, [release, ours]: [BTreeSet<String>; 2]) {
    assert!(!release.is_empty(), "{case}");
    let lost: Vec<_> = release.difference(&ours).collect();
    assert!(lost.is_empty(), "`{case}` no longer prints {lost:#?}");
}

#[track_caller]
fn keeps_its_fields(case: &str) {
    let [mut release, ours] = both(case).map(|output| fields(&documents(&output)));
    // The demo's old errors are few for its uptime, so they are no fault now, and have less evidence.
    let of_old_errors = ["counter", "total", "like_ports"].map(|name| format!(".evidence.{name}"));
    release.retain(|field| {
        !case.starts_with("--demo") || !of_old_errors.iter().any(|name| field.contains(name))
    });
    nothing_is_lost(case, [release, ours]);
}

#[test]
#[ignore = "needs the release"]
fn the_json_of_a_node_keeps_its_fields() {
    let troubled = troubled_node();
    for node in ["--demo", &format!("--root {FROZEN}/capture-1.tar.gz"), &troubled.args("")] {
        for command in
            ["", "list", "show", "check", "topo", "get rate", "get fw_ver", "link", "report"]
        {
            keeps_its_fields(&format!("{node} {command} --json"));
        }
    }
    for command in [
        "procs",
        "procs --qps",
        "neighbors --counters",
        "fabric",
        "show --link",
        "check --link --gpudirect",
        "history mlx5_5",
    ] {
        keeps_its_fields(&format!("--demo {command} --json"));
    }
    keeps_its_fields(&format!("--demo neighbors --json --plan {FROZEN}/plan-1.csv"));
    keeps_its_fields("--demo-node roce show --json");
    keeps_its_fields("--demo stat --json --output /dev/stdout -- true");
    keeps_its_fields(&troubled.args("wait --timeout 1 --json"));
}

#[test]
#[ignore = "needs the release and ClusterShell"]
fn the_json_of_many_nodes_keeps_its_fields() {
    let (troubled, (healthy, _)) = (troubled_node(), Tree::with_cards(7));
    let snapshot = |(host, tree): (_, &Tree)| {
        release(&tree.args(&format!("show --json --host {host}"))).stdout
    };
    let lines = [("n1", &healthy), ("n2", &healthy), ("n3", &troubled)].map(snapshot).concat();
    let file = path_in(&healthy, "snapshots");
    std::fs::write(&file, lines + "clush: n4: exited with exit code 255\n").unwrap();
    keeps_its_fields(&format!("compare --json {file}"));
    keeps_its_fields("--demo fleet --once --json");
}

#[test]
#[ignore = "needs the release"]
fn events_keep_their_fields() {
    keeps_its_fields(&format!("replay --json {FROZEN}/recording-1.rec"));
    keeps_its_fields(&format!("replay --json {FROZEN}/recording-1-kinds.jsonl"));
    keeps_its_fields(&format!("replay --json --findings {FROZEN}/recording-1.rec"));
    let (tree, _) = Tree::with_cards(1);
    let first_events = binaries().map(|binary| {
        let watch = Running::start(command_of(binary, &tree.args("watch --json")));
        fields(&[watch.line(), watch.line()].map(|line| line.parse().unwrap()))
    });
    nothing_is_lost("watch --json", first_events);
}

/// Returns the `# TYPE` lines, the name of each series, and that name with each of its labels.
fn metrics(output: Output) -> BTreeSet<String> {
    let output = output.exits(0).stdout;
    let series = |line: &str| {
        let name = line.split(['{', ' ']).next().unwrap();
        let labels = line.split("=\"").filter_map(|before| before.rsplit(['{', ',']).next());
        let labels = labels.take(line.matches("=\"").count()).chain([""]);
        labels.map(|label| format!("{name}{{{label}}}")).collect::<Vec<_>>()
    };
    let lines = output.lines().filter(|line| !line.starts_with("# HELP"));
    lines
        .flat_map(|line| if line.starts_with('#') { vec![line.to_owned()] } else { series(line) })
        .collect()
}

#[test]
#[ignore = "needs the release"]
fn metrics_keep_their_names_types_and_labels() {
    let troubled = troubled_node();
    for case in ["--demo metrics --link", "--demo-node roce metrics", &troubled.args("metrics")] {
        nothing_is_lost(case, both(case).map(metrics));
    }
}
