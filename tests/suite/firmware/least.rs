//! Tests the least versions of an expectation file.

use super::support::{RETAIL, node};
use crate::support::run::Output;

fn check(running: &str, file: &str) -> Output {
    let (tree, _) = node(&[(RETAIL, running), (RETAIL, running)]);
    tree.root().set(&format!("good.toml={file}"));
    tree.run(&format!("check --for 0 --expect {}", tree.root().at("good.toml").0.display()))
}

fn entry(key: &str, least: &str) -> String {
    format!("[firmware]\n{key} = \"{least}\"")
}

#[test]
fn a_mistyped_entry_is_neither_silent_nor_a_reason_to_flash() {
    let with = |key, least| check("28.39.1002", &entry(key, least));
    for key in ["MT_000000838", "ConnectX-7", "MCX75310AAS-NEAT"] {
        with(key, "28.43.8002").exits(2).says(&format!("\"{key}\" under [firmware] is not a PSID"));
    }
    for least in ["20.43.8002", "32.43.8002", "43.8002", "28.8002"] {
        let why = format!("the file has {least}, but a version for ConnectX-7 starts with 28");
        assert!(!with(RETAIL, least).exits(2).says(&why).stdout.contains("Flash"), "{least}");
    }
    with("MT_0000000883", "28.43.8002").exits(0).says("the file has none for MT_0000000838");
    for (least, code) in [("28.39", 0), ("28.43", 1), ("28.39.10.02", 0), ("28.39.10.03", 1)] {
        assert!(!with(RETAIL, least).exits(code).stdout.contains("the least firmware"), "{least}");
    }
    let of_group = |least| check("28.39.1002", &format!("[[adapters]]\nfw_min = \"{least}\""));
    of_group("20.43.8002").exits(2).says("starts with 28");
    of_group("43.8002").exits(1).says("Correct the expectation");
}

#[test]
fn a_later_branch_that_lacks_the_fixes_of_the_least_version_is_noted() {
    let id = "firmware-lacks-fixes";
    check("28.45.1020", &entry(RETAIL, "28.39.8002")).exits(0).says(id).says("has (5684 5699)");
    for (running, least) in [("28.43.8004", "28.39.8002"), ("28.45.1020", "28.39.3560")] {
        assert!(!check(running, &entry(RETAIL, least)).exits(0).stdout.contains(id), "{running}");
    }
}
