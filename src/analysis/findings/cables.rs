//! Findings against a cabling plan.

use super::{FindingId as Id, Findings, Severity, Subject};
use crate::analysis::cabling::{Cabling, Verdict};
use crate::model::plan::Plan;
use crate::state::State;

pub fn judge(state: &State, plan: &Plan, cabling: &Cabling, findings: &mut Findings) {
    for (adapter, port) in super::judged_ports(state) {
        let (id, verb, verdict) = match cabling.verdict(adapter, port) {
            Some(verdict @ Verdict::Wrong(..)) => (Id::CableWrong, "Move the cable to", verdict),
            Some(verdict @ Verdict::Missing(_)) => (Id::CableMissing, "Run a cable to", verdict),
            _ => continue,
        };
        let action = match plan.rival(&state.host, verdict.planned()) {
            Some((line, host)) => {
                format!("Mend the plan: line {line} gives that port to {host} too.")
            }
            None => format!("{verb} {}.", verdict.planned()),
        };
        findings.add(
            (id, Severity::Warning),
            (adapter, port),
            format!("The cable {verdict}."),
            action,
        );
    }
    for cable in &cabling.homeless {
        let (device, port) = cable.near.device_and_port();
        findings.add(
            (Id::CableMissing, Severity::Warning),
            Subject { adapter: None, device: Some(device.to_owned()), port: Some(port) },
            format!(
                "Line {} of the plan cables this port to {}, but it is not here.",
                cable.line, cable.far
            ),
            "Compare the plan with `hcatop list`.",
        );
    }
}
