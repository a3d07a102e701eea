//! What is wrong in a whole fabric, with a plan or without. docs/fabric.md has the rules.

mod exchanges;
mod jobs;
mod links;
mod misspelt;
mod numbering;
mod overlap;
pub mod plan;
pub mod planned;
pub mod progress;
mod rails;
mod recognition;
mod rivals;
mod site;
mod start;
mod switches;
mod unchecked;
mod uplinks;
mod words;

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use self::overlap::{Covered, drop_signs_of_lost_links};
use self::planned::Planned;
use self::progress::Progress;
pub use self::start::walk_from;
use crate::model::fabric::{End, Fabric, Far};
use crate::model::finding::Scope;
use crate::model::ids::Guid;
use crate::model::plan::Plan;
use crate::model::text::count;
use crate::rules::bell::Bell;
use crate::rules::gap::{Gap, Reason};
use crate::rules::verdict::Verdict;
use crate::rules::{Criteria, Finding, FindingId as Id, Findings, Severity, cabling};
use crate::state::walked::Walked;

const DEGRADED: &str = "degraded";

/// The verdict on a cable that has just come up.
#[derive(Clone, Copy, strum::Display, PartialEq, Eq, PartialOrd, Ord)]
#[strum(serialize_all = "lowercase")]
pub enum Arrival {
    Wrong,
    Slow,
    #[strum(to_string = "extra")]
    Unplanned,
    #[strum(to_string = "unsure")]
    Unverified,
    Right,
}

pub struct Survey {
    /// The fabric, where switches that were recognised by their cables have the plan's names.
    pub fabric: Arc<Fabric>,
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
    progress: OnceCell<Progress>,
}

impl Survey {
    pub fn of(walked: &Walked, criteria: &Criteria) -> Self {
        // A part of a fabric would seem to lack cables, so only a whole one is judged.
        let plan = criteria.plan.as_ref().filter(|_| walked.is_whole());
        let (mut named, mut of_plan) = (Arc::clone(&walked.fabric), Findings::default());
        let planned =
            plan.map(|plan| plan::judge(&mut named, plan, &mut of_plan)).unwrap_or_default();
        let fabric = &*named;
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
        let planned_ends = at_both_ends(fabric, planned.iter().map(|cable| cable.end.as_slice()));
        let mut findings = Findings::default();
        if walked.is_whole() {
            links::judge(fabric, &cables, walked.period.is_some(), &mut findings);
            switches::judge(fabric, &mut findings);
            rails::judge(fabric, &cables, &mut findings);
        }
        drop_signs_of_lost_links(fabric, &mut findings);
        if let Some(plan) = plan {
            let covered = Covered::by(plan, &planned, fabric);
            findings.all.retain(|finding| !covered.has(finding, fabric));
            let cables = plan.all_cables().collect_vec();
            for finding in findings.all.iter_mut().filter(|finding| finding.scope == Scope::Link) {
                let index = finding.subject.ends().first().and_then(|end| planned_ends.get(end));
                let cable = index
                    .map(|&index| &planned[index])
                    .filter(|cable| cable.verdict == cabling::Verdict::Right);
                cable
                    .into_iter()
                    .for_each(|cable| words::add_whereabouts(finding, cables[cable.index]));
            }
        }
        findings.all.append(&mut of_plan.all);
        findings.all.retain(|finding| !criteria.ignored.contains(&finding.id));
        findings.all.sort_by(|a, b| {
            rank(a).cmp(&rank(b)).then_with(|| natord::compare(&a.message, &b.message))
        });
        let finding_at =
            at_both_ends(fabric, findings.all.iter().map(|finding| finding.subject.ends()));

        let mut gaps = Vec::from_iter(gap_at_start(walked));
        if let Some(plan) = plan {
            plan::gaps(plan, &planned, &mut gaps);
            let unplanned = cables.iter().filter(|[end, _]| !planned_ends.contains_key(end));
            gaps.extend(unchecked::gaps(plan, &planned, [&walked.fabric, fabric], unplanned));
        }
        links::gaps(walked, &cables, &mut gaps);
        gaps.extend(rails::gap(fabric).filter(|_| planned.is_empty()));
        let verdict = Verdict::new(findings, gaps);
        Self {
            fabric: named,
            switches,
            cables,
            verdict,
            planned,
            finding_at,
            planned_ends,
            progress: OnceCell::new(),
        }
    }

    pub fn fault_at(&self, end: End) -> Option<&Finding> {
        self.finding_at(end).filter(|finding| finding.severity.is_fault())
    }

    pub fn finding_at(&self, end: End) -> Option<&Finding> {
        Some(&self.verdict.findings.all[*self.finding_at.get(&end)?])
    }

    pub fn planned_at(&self, end: End) -> Option<&Planned> {
        Some(&self.planned[*self.planned_ends.get(&end)?])
    }

    /// Returns whether a cable is in its place, and has a fault such as a low rate or errors.
    pub fn is_degraded(&self, cable: &Planned) -> bool {
        let fault = cable.end.and_then(|end| self.fault_at(end));
        cable.verdict == cabling::Verdict::Right
            && fault.is_some_and(|fault| fault.scope == Scope::Link)
    }

    /// Returns the word for a cable in the worklist and in the tally.
    pub fn word_for(&self, cable: &Planned) -> &'static str {
        if self.is_degraded(cable) { DEGRADED } else { cable.verdict.into() }
    }

    /// `plan` must be the one that the fabric was held to.
    pub fn progress(&self, plan: &Plan) -> &Progress {
        self.progress
            .get_or_init(|| Progress::of(plan, &self.planned, |cable| self.is_degraded(cable)))
    }

    /// Returns the cable that came up last and is still up. Of several, it returns the worst.
    pub fn last_arrival(&self, walked: &Walked) -> Option<(End, Arrival)> {
        let arrival = |end: End| {
            let is_slow = self
                .fault_at(end)
                .is_some_and(|fault| matches!(fault.id, Id::LinkNarrow | Id::LinkSlow));
            match self.planned_at(end).map(|cable| cable.verdict) {
                Some(cabling::Verdict::Wrong) => Arrival::Wrong,
                _ if is_slow => Arrival::Slow,
                Some(cabling::Verdict::Right) => Arrival::Right,
                Some(_) => Arrival::Unverified,
                None if self.planned.is_empty() => Arrival::Right,
                None => Arrival::Unplanned,
            }
        };
        let up = walked.came_up.iter().filter(|end| self.fabric.far_end(**end).is_some());
        up.map(|&end| (end, arrival(end))).min_by_key(|(_, arrival)| *arrival)
    }

    /// Returns the bell for the latest change of the cables.
    pub fn bell(&self, walked: &Walked) -> Bell {
        match self.last_arrival(walked).filter(|_| walked.is_last_change_up) {
            Some((_, Arrival::Right | Arrival::Unverified)) => Bell::Up,
            _ => Bell::Trouble,
        }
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
        let counts = self.planned.iter().counts_by(|cable| self.word_for(cable));
        let all = [Right.into(), DEGRADED, Wrong.into(), Missing.into(), Unverified.into()];
        let parts = all.iter().filter_map(|word| Some(format!("{} {word}", counts.get(word)?)));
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

/// Returns a finding's sort key. A silent switch and wrong cables come before the findings that may
/// follow from them.
fn rank(finding: &Finding) -> (Reverse<Severity>, u8) {
    let place = match finding.id {
        Id::NodeSilent => 0,
        Id::CableWrong => 1,
        Id::CableMissing | Id::UplinkMissing => 3,
        _ => 2,
    };
    (Reverse(finding.severity), place)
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
