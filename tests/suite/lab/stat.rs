//! Tests `stat` on a real kernel.

use serde_json::{Value, json};

use crate::stat::{report, script};
use crate::support::lab::{CONTROLS, FakeHcas};
use crate::support::run::{hcatop, items};
use crate::support::tree::Tree;

#[test]
#[ignore = "needs the lab"]
fn rates_stay_true_at_a_millisecond() {
    let (hcas, home) = (FakeHcas::load(1), Tree::empty());
    hcas.set("fake_0/1/tx_bytes_per_sec", 20_000_000_000);
    let trace = home.root().at("trace").0;
    let stat =
        report(hcatop(&format!("stat --json -i 1ms --trace {} -- sleep 3", trace.display())));
    let mean = stat["ports"][0]["tx_mean_gbps"].as_f64().unwrap();
    assert!((155.0..165.0).contains(&mean), "{stat}");
    let trace: Value = serde_json::from_slice(&std::fs::read(trace).unwrap()).unwrap();
    let sent = items(&trace["traceEvents"]).filter(|event| event["name"] == "fake_0:1 tx");
    let rates: Vec<_> = sent.map(|event| event["args"]["Gb/s"].as_f64().unwrap()).collect();
    let false_rates: Vec<_> = rates.iter().filter(|rate| !(135.0..185.0).contains(*rate)).collect();
    assert!(rates.len() > 20 && false_rates.is_empty(), "{false_rates:?} of {}", rates.len());
}

#[test]
#[ignore = "needs the lab"]
fn an_adapter_that_sticks_leaves_the_command_and_the_other_totals_alone() {
    let (hcas, home) = (FakeHcas::load(2), Tree::empty());
    let job = format!(
        "echo 30000000 > {CONTROLS}/fake_0/delay_us; echo 250 > {CONTROLS}/fake_1/1/port_xmit_data"
    );
    let stat = report(hcatop(&format!("stat --json -- {}", script(&home, &job))));
    let sent =
        items(&stat["ports"]).map(|port| json!([port["tx_bytes"], port["error"].is_string()]));
    assert_eq!(sent.collect::<Value>(), json!([[null, true], [1000, false]]));
    hcatop("stat -- echo ran").exits(0).says("ran").says("fake_0");
    hcas.set("fake_0/delay_us", 0);
}
