//! What is wrong in a whole fabric, with a plan or without. docs/fabric.md has the rules.

mod finding;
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

pub use self::finding::Finding;
use self::plan::Planned;
pub use self::start::walk_from;
use super::cabling::Verdict;
use super::findings::{Criteria, FindingId as Id, Severity};
use super::verdict::NotChecked;
use crate::model::fabric::{End, Fabric, Far, Port};
use crate::model::ids::Guid;
use crate::model::text::{count, some_of};
use crate::state::walked::Walked;

#[derive(Default)]
pub struct Survey {
    /// The switches, in the order of their names.
    pub switches: Vec<Guid>,
    /// The cables, in the order of their switches. A link to an aggregation node is no cable.
    pub cables: Vec<[End; 2]>,
    /// The worst finding comes first.
    pub findings: Vec<Finding>,
    pub planned: Vec<Planned>,
    /// Why the plan, or a part of it, was not used.
    plan_gap: Option<String>,
    /// The worst finding at each port, by its index. A cable's is at both its ends.
    marks: HashMap<End, usize>,
    /// The planned cable at each port, by its index.
    verdicts: HashMap<End, usize>,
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
        if !walked.is_whole() {
            return Self { switches, cables, ..Self::default() };
        }
        let plan = criteria.plan.as_ref();
        let planned = plan.map(|plan| plan::judge(fabric, plan)).unwrap_or_default();
        let verdicts = at_both_ends(fabric, planned.iter().map(|cable| cable.end.as_slice()));
        let mut findings =
            [links::judge(fabric, &cables), switches::judge(fabric), rails::judge(fabric, &cables)]
                .into_iter()
                .flatten()
                .collect_vec();
        // What a plan covers is not guessed at.
        let is_planned = |finding: &Finding| {
            let mut ends =
                finding.nodes.iter().flat_map(|guid| fabric.nodes[guid].numbered_ports());
            let is_uplink = |port: &Port| fabric.far_node(port).is_some_and(|far| far.is_switch());
            match finding.id {
                Id::RailCrossed | Id::RailMissing => {
                    ends.any(|(end, _)| verdicts.contains_key(&end))
                }
                Id::UplinkMissing => {
                    ends.any(|(end, port)| is_uplink(port) && verdicts.contains_key(&end))
                }
                Id::PortDown => {
                    finding.ends.iter().all(|end| verdicts.contains_key(end))
                        || finding.ends.len() == 2 && verdicts.contains_key(&finding.ends[0])
                }
                _ => false,
            }
        };
        findings.retain(|finding| !is_planned(finding));
        findings.extend(planned.iter().filter_map(|cable| plan::finding(fabric, cable)));
        findings.retain(|finding| !criteria.ignored.contains(&finding.id));
        findings.sort_by(|a, b| {
            rank(a).cmp(&rank(b)).then_with(|| natord::compare(&a.message, &b.message))
        });
        let marks = at_both_ends(fabric, findings.iter().map(|finding| &finding.ends[..]));
        let plan_gap = plan.and_then(|plan| plan::gap(plan, &planned));
        Self { switches, cables, findings, planned, plan_gap, marks, verdicts }
    }

    pub fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().take_while(|finding| finding.severity.is_fault())
    }

    pub fn fault_at(&self, end: End) -> Option<&Finding> {
        Some(&self.findings[*self.marks.get(&end)?]).filter(|finding| finding.severity.is_fault())
    }

    pub fn planned_at(&self, end: End) -> Option<&Planned> {
        Some(&self.planned[*self.verdicts.get(&end)?])
    }

    /// "40 switches, 542 adapters, 1074 cables".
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

    /// "8 right, 1 missing".
    pub fn tally(&self) -> Option<String> {
        let counts = self.planned.iter().counts_by(|cable| cable.verdict);
        let all = [Verdict::Right, Verdict::Wrong, Verdict::Missing, Verdict::Unverified];
        let parts =
            all.iter().filter_map(|verdict| Some(format!("{} {verdict}", counts.get(verdict)?)));
        let unplanned =
            self.cables.iter().filter(|[end, _]| !self.verdicts.contains_key(end)).count();
        let unplanned = (unplanned > 0).then(|| format!("{unplanned} not in the plan"));
        (!counts.is_empty()).then(|| parts.chain(unplanned).join(", "))
    }

    pub fn not_checked(&self, walked: &Walked) -> Vec<NotChecked> {
        let fabric = &walked.fabric;
        let gap =
            |what: String, why: &str, is_basic| NotChecked { what, why: why.to_owned(), is_basic };
        let is_counted = |end| fabric.port(end).is_some_and(|port| port.errors.is_some());
        let uncounted = self
            .cables
            .iter()
            .flatten()
            .filter(|&&end| !is_counted(end))
            .map(|end| end.node)
            .unique()
            .collect_vec();
        let counters = match (&walked.status.no_counters, &walked.file) {
            _ if uncounted.is_empty() => None,
            (Some(why), _) => Some(gap("error counters".to_owned(), why, false)),
            (_, Some(_)) => Some(gap("error counters".to_owned(), "the file lacks them", false)),
            _ => {
                let names =
                    some_of(&uncounted.iter().map(|&guid| fabric.name_of(guid)).collect_vec());
                Some(gap(format!("error counters of {names}"), "no answer, or no LID", false))
            }
        };
        let doubts = self
            .planned
            .iter()
            .filter_map(|cable| Some((cable.doubt.as_deref()?, &cable.near)))
            .into_group_map();
        let doubts = doubts
            .into_iter()
            .sorted()
            .map(|(why, near)| gap(format!("the cable of {}", some_of(&near)), why, true));
        let nameless = fabric
            .reached()
            .filter(|node| {
                !node.is_switch() && !node.is_aggregation_node() && node.host_and_card().is_none()
            })
            .count();
        let nameless = (nameless > 0 && self.planned.is_empty()).then(|| {
            gap(
                format!("the rails of {}", count(nameless, "adapter")),
                "their descriptions name no host",
                false,
            )
        });
        let is_alone = walked
            .status
            .start
            .and_then(|end| fabric.port(end))
            .is_some_and(|port| port.far == Far::Nothing);
        let alone =
            is_alone.then(|| gap("the fabric".to_owned(), "the local port has no link", true));
        let unplanned = self.plan_gap.as_ref().map(|why| gap("the cabling".to_owned(), why, true));
        let unrated = self.cables.iter().filter(|ends| fabric.lanes(**ends).is_none()).count();
        let unrated = (unrated > 0 && walked.file.is_some()).then(|| {
            let why = "the file has no rate there; its lines may have been wrapped or cut";
            gap(format!("the rate of {}", count(unrated, "cable")), why, true)
        });
        let basic = [alone, unplanned, unrated].into_iter().flatten().chain(doubts);
        basic.chain(counters).chain(nameless).collect()
    }
}

/// A switch that is silent, and cables that are wrong, come before what may follow from them.
fn rank(finding: &Finding) -> (Reverse<Severity>, bool, bool) {
    (Reverse(finding.severity), finding.id != Id::NodeSilent, finding.id == Id::UplinkMissing)
}

/// The index of the first that names each port, or the port at its far end.
fn at_both_ends<'a>(fabric: &Fabric, all: impl Iterator<Item = &'a [End]>) -> HashMap<End, usize> {
    let mut places = HashMap::new();
    for (index, &end) in
        all.enumerate().flat_map(|(index, ends)| ends.iter().map(move |end| (index, end)))
    {
        for end in [end].into_iter().chain(fabric.far_end(end)) {
            places.entry(end).or_insert(index);
        }
    }
    places
}
