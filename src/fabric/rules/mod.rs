//! What is wrong in a whole fabric, with a plan or without. docs/fabric.md has the rules.

mod links;
pub mod plan;
mod rails;
mod site;
mod start;
mod switches;
mod uplinks;

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;

use self::plan::Planned;
pub use self::start::walk_from;
use crate::model::fabric::{End, Fabric, Far, Port};
use crate::model::ids::Guid;
use crate::model::text::count;
use crate::rules::gap::{Gap, Reason};
use crate::rules::verdict::Verdict;
use crate::rules::{Criteria, Finding, FindingId as Id, Findings, Severity, cabling};
use crate::state::walked::Walked;

pub struct Survey {
    /// The switches, in the order of their names.
    pub switches: Vec<Guid>,
    /// The cables, in the order of their switches. A link to an aggregation node is no cable.
    pub cables: Vec<[End; 2]>,
    pub verdict: Verdict,
    pub planned: Vec<Planned>,

    /// The index of the worst finding at each port. A finding about a cable is at both its ends.
    finding_at: HashMap<End, usize>,
    /// The index of the planned cable at each port.
    planned_ends: HashMap<End, usize>,
}

impl Survey {
    pub fn of(walked: &Walked, criteria: &Criteria) -> Self {
        let fabric = &*walked.fabric;
        let is_inside = |[first, _]: &[End; 2]| fabric.nodes[&first.node].is_aggregation_node();
        let switches =
            fabric.reached().filter(|node| node.is_switch()).map(|node| (node.name(), node.guid));
        let switches = switches
            .sorted_by(|a, b| natord::compare(&a.0, &b.0))
            .map(|(_, guid)| guid)
            .collect_vec();
        let places: HashMap<_, _> = switches.iter().copied().zip(0..).collect();
        let place = |end: End| (*places.get(&end.node).unwrap_or(&usize::MAX), end.port);
        let mut cables = fabric.cables().filter(|ends| !is_inside(ends)).collect_vec();
        cables.sort_by_cached_key(|ends| ends.map(place).into_iter().min());
        // A part of a fabric would seem to lack cables, so only a whole one is judged.
        let plan = criteria.plan.as_ref().filter(|_| walked.is_whole());
        let planned = plan.map(|plan| plan::judge(fabric, plan)).unwrap_or_default();
        let planned_ends = at_both_ends(fabric, planned.iter().map(|cable| cable.end.as_slice()));
        let mut findings = Findings::default();
        if walked.is_whole() {
            links::judge(fabric, &cables, &mut findings);
            switches::judge(fabric, &mut findings);
            rails::judge(fabric, &cables, &mut findings);
        }
        findings.all.retain(|finding| !is_covered_by_plan(finding, fabric, &planned_ends));
        planned.iter().for_each(|cable| plan::report(fabric, cable, &mut findings));
        findings.all.retain(|finding| !criteria.ignored.contains(&finding.id));
        findings.all.sort_by(|a, b| {
            rank(a).cmp(&rank(b)).then_with(|| natord::compare(&a.message, &b.message))
        });
        let finding_at =
            at_both_ends(fabric, findings.all.iter().map(|finding| finding.subject.ends()));

        let mut gaps = Vec::from_iter(gap_at_start(walked));
        plan.iter().for_each(|plan| plan::gaps(plan, &planned, &mut gaps));
        links::gaps(walked, &cables, &mut gaps);
        gaps.extend(rails::gap(fabric).filter(|_| planned.is_empty()));
        let verdict = Verdict::new(findings, gaps);
        Self { switches, cables, verdict, planned, finding_at, planned_ends }
    }

    pub fn fault_at(&self, end: End) -> Option<&Finding> {
        Some(&self.verdict.findings.all[*self.finding_at.get(&end)?])
            .filter(|finding| finding.severity.is_fault())
    }

    pub fn planned_at(&self, end: End) -> Option<&Planned> {
        Some(&self.planned[*self.planned_ends.get(&end)?])
    }

    /// Describes the fabric's size, such as "40 switches, 542 adapters, 1074 cables".
    pub fn size(&self, fabric: &Fabric) -> String {
        let switches = self.switches.len();
        let adapters = fabric
            .reached()
            .filter(|node| !node.is_switch() && !node.is_aggregation_node())
            .count();
        let plural = if switches == 1 { "" } else { "es" };
        format!(
            "{switches} switch{plural}, {}, {}",
            count(adapters, "adapter"),
            count(self.cables.len(), "cable")
        )
    }

    /// Counts the planned cables by their verdict, such as "8 right, 1 missing".
    pub fn tally(&self) -> Option<String> {
        use cabling::Verdict::*;
        let counts = self.planned.iter().counts_by(|cable| cable.verdict);
        let all = [Right, Wrong, Missing, Unverified];
        let parts =
            all.iter().filter_map(|verdict| Some(format!("{} {verdict}", counts.get(verdict)?)));
        let unplanned =
            self.cables.iter().filter(|[end, _]| !self.planned_ends.contains_key(end)).count();
        let unplanned = (unplanned > 0).then(|| format!("{unplanned} not in the plan"));
        (!counts.is_empty()).then(|| parts.chain(unplanned).join(", "))
    }
}

fn gap_at_start(Walked { fabric, status, .. }: &Walked) -> Option<Gap> {
    let is_alone = fabric.port(status.start?)?.far == Far::Nothing;
    is_alone.then(|| Gap::required("the fabric", Reason::other("the local port has no link")))
}

/// Returns whether the plan covers the ports of a finding. There the rules need not guess.
fn is_covered_by_plan(finding: &Finding, fabric: &Fabric, planned: &HashMap<End, usize>) -> bool {
    let ports = || {
        finding.subject.guids().into_iter().flat_map(|guid| fabric.nodes[&guid].numbered_ports())
    };
    let is_uplink = |port: &Port| fabric.far_node(port).is_some_and(|far| far.is_switch());
    match (finding.id, finding.subject.ends()) {
        (Id::RailCrossed | Id::RailMissing, _) => {
            ports().any(|(end, _)| planned.contains_key(&end))
        }
        (Id::UplinkMissing, _) => {
            ports().any(|(end, port)| is_uplink(port) && planned.contains_key(&end))
        }
        (Id::PortDown, [near, _]) => planned.contains_key(near),
        (Id::PortDown, ends) => ends.iter().all(|end| planned.contains_key(end)),
        _ => false,
    }
}

/// Returns a finding's sort key. A silent switch and wrong cables come before the findings that may
/// follow from them.
fn rank(finding: &Finding) -> (Reverse<Severity>, bool, bool) {
    (Reverse(finding.severity), finding.id != Id::NodeSilent, finding.id == Id::UplinkMissing)
}

/// Maps each port to the index of the first list that names it, or that names its far end.
fn at_both_ends<'a>(
    fabric: &Fabric,
    lists: impl Iterator<Item = &'a [End]>,
) -> HashMap<End, usize> {
    let mut places = HashMap::new();
    for (index, ends) in lists.enumerate() {
        for end in ends.iter().flat_map(|&end| [end].into_iter().chain(fabric.far_end(end))) {
            places.entry(end).or_insert(index);
        }
    }
    places
}
