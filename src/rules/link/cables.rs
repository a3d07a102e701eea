//! Findings against a cabling plan.

use enumset::enum_set;
use itertools::Itertools;

use crate::model::finding::FindingId as Id;
use crate::model::plan::Plan;
use crate::probe::registry::Probe;
use crate::rules::cabling::OwnCable;
use crate::rules::finding::Severity;
use crate::rules::finding::list::Findings;
use crate::rules::finding::subject::Subject;
use crate::rules::gap::{Gap, Reason};
use crate::rules::node::likeness::DevicePort;
use crate::rules::node::ports::judged_ports;
use crate::rules::rule::{Inputs, Rule};
use crate::state::State;

pub const RULE: Rule = Rule::new(enum_set!(Probe::Link), judge).with_gaps(gaps);

fn judge(Inputs { state, criteria, cabling }: &Inputs, findings: &mut Findings) {
    let Some(plan) = &criteria.plan else { return };
    let faulty = judged_ports(state).filter_map(|member @ (adapter, port)| {
        let judged = cabling.verdict(adapter, port)?;
        judged.verdict.is_fault().then_some((member, judged))
    });
    let mut faulty = faulty.collect_vec();
    faulty.reverse();
    while let Some((member, judged)) = faulty.pop() {
        match faulty.iter().position(|(_, other)| are_swapped(judged, *other)) {
            Some(place) => swapped(member, judged, faulty.remove(place), findings),
            None => misplaced(state, plan, member, judged, findings),
        }
    }
    for cable in &cabling.without_port {
        let (device, port) = cable.near.device_and_port();
        (findings.add(
            (Id::CableMissing, Severity::Warning),
            Subject::Link { adapter: None, name: device.to_owned(), port },
            format!(
                "Line {} of the plan cables this port to {}, but it is not here.",
                cable.line, cable.far
            ),
            "Compare the plan with `hcatop list`.",
        ))
        .with("planned", cable.far.to_string())
        .with("line", cable.line);
    }
}

fn are_swapped(a: OwnCable, b: OwnCable) -> bool {
    let belongs_where = |judged: OwnCable, other: OwnCable| {
        other.misplaced_on().is_some_and(|actual| judged.cable.far.matches(actual))
    };
    belongs_where(a, b) && belongs_where(b, a)
}

fn swapped(
    member @ (adapter, port): DevicePort,
    judged: OwnCable,
    (other @ (other_adapter, other_port), other_judged): (DevicePort, OwnCable),
    findings: &mut Findings,
) {
    let (own_name, other_name) = (adapter.label(port), other_adapter.label(other_port));
    let (planned, actual) = (&judged.cable.far, &other_judged.cable.far);
    let finding = findings.add(
        (Id::CableWrong, Severity::Warning),
        member,
        format!(
            "Two cables are swapped: {own_name} is on {actual}, and {other_name} on {planned}."
        ),
        format!("Swap the cables of {own_name} and {other_name}, at one end."),
    );
    finding.with("planned", planned.to_string()).with("actual", actual.to_string());
    finding.with("swapped_with", other_name).also.push(other.into());
}

fn misplaced(
    state: &State,
    plan: &Plan,
    port: DevicePort,
    judged: OwnCable,
    findings: &mut Findings,
) {
    let (planned, actual) = (&judged.cable.far, judged.misplaced_on());
    let (id, verb) = match actual {
        Some(_) => (Id::CableWrong, "Move the cable to"),
        None => (Id::CableMissing, "Run a cable to"),
    };
    let action = match plan.rival(&state.host, planned) {
        Some((line, host)) => format!("Fix the plan: line {line} gives that port to {host} too."),
        None => format!("{verb} {planned}."),
    };
    (findings.add((id, Severity::Warning), port, format!("The cable {judged}."), action))
        .with("planned", planned.to_string())
        .with("actual", actual.map(ToString::to_string));
}

fn gaps(Inputs { state, criteria, cabling }: &Inputs, gaps: &mut Vec<Gap>) {
    if criteria.plan.is_some() && cabling.is_empty() {
        let why = format!(
            "the plan names no port of {}; if the host goes by another name there, pass --host",
            state.host
        );
        return gaps.push(Gap::required("cables", Reason::Other(why)));
    }
    let planned = state.ports().filter_map(|(adapter, port)| {
        cabling.verdict(adapter, port).map(|cable| (adapter.label(port), cable))
    });
    gaps.extend(Gap::required_of_each("the cable", &planned.collect_vec(), |cable| {
        Some((true, Reason::other(cable.doubt?)))
    }));
}
