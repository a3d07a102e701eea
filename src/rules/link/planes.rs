//! Findings about the planes of a link that is up.

use enumset::enum_set;
use itertools::Itertools;

use crate::model::finding::FindingId as Id;
use crate::probe::registry::Probe;
use crate::rules::finding::Severity;
use crate::rules::finding::list::Findings;
use crate::rules::node::advice::{Shows, link_tool, with_command};
use crate::rules::node::likeness::DevicePort;
use crate::rules::node::ports::judged_ports;
use crate::rules::rule::{Inputs, Rule};
use crate::state::part::Part;
use crate::state::port::Port;

pub const RULE: Rule = Rule::new(enum_set!(Probe::Link), judge);

fn judge(Inputs { state, .. }: &Inputs, findings: &mut Findings) {
    let planes = state.ports().filter_map(|(adapter, port)| match port.part {
        Part::Plane(link) if adapter.staleness(port, state.now).is_none() => Some((link, port)),
        _ => None,
    });
    let planes = planes.into_group_map();
    // A link that is down as a whole has its own finding.
    for member @ (adapter, port) in judged_ports(state).filter(|(_, port)| port.link.is_up()) {
        if let Some(planes) = planes.get(&(adapter.id, port.number())) {
            compare_planes(member, planes, findings);
        }
    }
}

/// Planes are read less often than their link, so they are compared only with each other.
fn compare_planes(member @ (adapter, port): DevicePort, planes: &[&Port], findings: &mut Findings) {
    let known = planes.iter().filter(|plane| plane.link.state.is_ok());
    let (up, down): (Vec<&Port>, Vec<_>) = known.partition(|plane| plane.link.is_up());
    if !up.is_empty() && !down.is_empty() {
        let down = down.iter().map(|plane| plane.number()).collect_vec();
        (findings.add(
            (Id::PlaneDown, Severity::Warning),
            member,
            format!(
                "Runs on {} of {} planes; down: {}.",
                up.len(),
                planes.len(),
                down.iter().join(", ")
            ),
            with_command(
                "Clean and reseat both ends, then swap the cable",
                link_tool(adapter, port, Shows::Cable),
            ),
        ))
        .with("planes", planes.len())
        .with("planes_down", down);
    }
}
