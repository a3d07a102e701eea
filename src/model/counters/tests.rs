//! Checks the catalogue against the drivers' source, and docs/counters.md against the catalogue.

use std::fmt::Write;

use itertools::Itertools;

use super::catalogue::{HARDWARE, NETDEV, STANDARD, hardware_width};
use super::*;
use crate::model::driver::Driver;

#[test]
fn a_name_means_one_thing() {
    let rows = HARDWARE.iter().map(|(names, _)| names.iter().map(|(_, name)| name).unique());
    assert_eq!(rows.flatten().duplicates().collect_vec(), [&""; 0]);
}

#[test]
fn bnxt_s_constraint_errors_are_discards_that_wrap() {
    let id = CounterId::new(Group::Standard, "port_rcv_constraint_errors");
    let (bnxt, usual) = (id.spec_on(Some(Driver::BnxtRe)), id.spec_on(Some(Driver::Mlx5)));
    assert!(!bnxt.meaning.contains("partition") && usual.meaning.contains("partition"));
    assert_eq!((bnxt.role, usual.role), (None, Some(CounterRole::WrongPartition)));
    assert!(!bnxt.is_saturated(255) && usual.is_saturated(255));
    assert!(!bnxt.is_reset_from(250) && usual.is_reset_from(250));
}

#[test]
fn only_a_large_total_is_far_above_small_ones() {
    let is_far = |name, total, usual| {
        CounterId::new(Group::Standard, name).spec().limit.is_far_above(total, usual)
    };
    assert!(is_far("link_downed", 212, 1) && is_far("symbol_error", 812, 0));
    assert!(!is_far("symbol_error", 9, 0) && !is_far("link_downed", 212, 190));
    assert!(!is_far("port_xmit_discards", 60_000, 0));
}

fn row(names: String, spec: &Spec) -> String {
    let width = match spec.width {
        Width::Sticks(bits) => format!("{bits}, sticks"),
        Width::SticksAt32Or64 => "32 or 64, sticks".to_owned(),
        Width::Wraps(bits) => bits.to_string(),
    };
    let Limit { at_least, or_readings, per_hour, one_in, old_total, .. } = spec.limit;
    let limit = [
        at_least.map(|count| format!("at_least {count}")),
        or_readings.map(|count| format!("or in {count} readings")),
        (per_hour > 0.0).then(|| format!("per_hour {per_hour}")),
        one_in.map(|packets| format!("one_in {packets}")),
        old_total.map(|total| format!("old_total {total}")),
    ];
    let limit = limit.into_iter().flatten().join(", ");
    format!("| {names} | {} | {} | {width} | {} | {limit} |\n", spec.class, spec.unit, spec.meaning)
}

fn tables() -> String {
    const HEAD: &str =
        "| Name | Class | Unit | Bits | Meaning | Default limit |\n|---|---|---|---|---|---|\n";
    let mut text = String::new();
    for (title, rows) in [("`counters/`", STANDARD), ("The netdev of an Ethernet port", NETDEV)] {
        write!(text, "\n### {title}\n\n{HEAD}").unwrap();
        text.extend(rows.iter().map(|(names, spec)| row(format!("`{}`", names[0]), spec)));
    }
    write!(text, "\n### The PCIe route\n\n{HEAD}").unwrap();
    text += &row("`pcie_corrected`".into(), &PCIE_CORRECTED);
    text += &row("`pcie_uncorrected`".into(), &PCIE_UNCORRECTED);
    let errors = || HARDWARE.iter().filter(|(_, spec)| spec.class.is_error());
    let drivers = errors().flat_map(|(names, _)| names.iter().map(|(driver, _)| *driver));
    for driver in drivers.sorted_by_key(|driver| driver.to_string()).dedup() {
        write!(text, "\n### `hw_counters/` of {driver}\n\n{HEAD}").unwrap();
        for (names, spec) in errors() {
            let driver_names = names.iter().filter(|(owner, _)| *owner == driver);
            let driver_names = driver_names.map(|(_, name)| format!("`{name}`")).join(", ");
            if !driver_names.is_empty() {
                text += &row(driver_names, &Spec { width: hardware_width(driver), ..*spec });
            }
        }
    }
    text
}

/// `UPDATE_DOCS=1 cargo test` rewrites the tables.
#[test]
fn the_manual_lists_the_catalogue() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/counters.md");
    let page = std::fs::read_to_string(path).unwrap();
    let wanted = page[..page.find("\n### ").unwrap_or(page.len())].to_owned() + &tables();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, wanted).unwrap();
    }
    assert_eq!(page, wanted);
}
