//! Findings against an expectation file.

mod cards;
mod difference;
mod least_firmware;
pub mod matching;
mod missing;
mod names;
mod ports;
mod settings;
mod site_limits;

use std::collections::HashSet;

use enumset::enum_set;

use self::difference::CHANGE_THE_FILE;
use self::matching::{ExpectedSlot, Matching};
pub use self::ports::{expected_active, expected_ports};
pub use self::settings::expected_settings;
use super::finding::Severity;
use super::finding::list::Findings;
use super::gap::Gap;
use super::rule::{Inputs, Rule};
use crate::model::finding::FindingId as Id;
use crate::probe::registry::Probe;

/// This rule must follow the others, because it lowers the severity of the findings that the file
/// accepts.
pub const RULE: Rule =
    Rule::new(enum_set!(Probe::Link | Probe::Pci | Probe::Errors), judge).with_gaps(gaps);

fn gaps(inputs: &Inputs, gaps: &mut Vec<Gap>) {
    site_limits::gaps(inputs, gaps);
    least_firmware::gaps(inputs, gaps);
}

fn judge(Inputs { state, criteria, .. }: &Inputs, findings: &mut Findings) {
    let Some(expectations) = &criteria.expectations else { return };
    let Matching { slots, extra } = Matching::of(state, expectations);
    // A finding is accepted on the whole node, on one adapter, or on one port of an adapter.
    let mut accepted: HashSet<_> = expectations.accept.iter().map(|&id| (None, None, id)).collect();
    for &ExpectedSlot { group, adapter, .. } in &slots {
        let Some(adapter) = adapter else { continue };
        cards::judge(adapter, group, criteria.firmware_data(), findings);
        group.ports.iter().for_each(|expected| ports::judge(state, adapter, expected, findings));
        accepted.extend(group.accept.iter().map(|&id| (Some(adapter.id), None, id)));
        for port in group.ports.iter().filter(|port| !port.must_be_active()) {
            let ids = [Id::PortDown, Id::PortDisabled, Id::LinkLayerDiffers];
            accepted.extend(ids.map(|id| (Some(adapter.id), Some(port.number), id)));
        }
    }
    least_firmware::judge(state, expectations, criteria.firmware_data(), findings);
    missing::judge(state, &slots, findings);
    for adapter in extra.into_iter().filter(|_| !expectations.adapters.is_empty()) {
        let message = "The expectation file does not list it.";
        findings.add((Id::AdapterExtra, Severity::Info), adapter, message, CHANGE_THE_FILE);
    }
    names::judge(&slots, expectations, findings);
    site_limits::judge(state, expectations, findings);
    settings::judge(state, &slots, findings);
    for finding in &mut findings.all {
        let (adapter, port) = (finding.subject.adapter(), finding.subject.port());
        let subjects = [(None, None), (adapter, None), (adapter, port)];
        if subjects.iter().any(|&(adapter, port)| accepted.contains(&(adapter, port, finding.id))) {
            finding.severity = Severity::Info;
        }
    }
}
