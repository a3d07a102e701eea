//! How far the cabling of each rack has come.

use std::collections::HashMap;

use itertools::Itertools;

use super::planned::Planned;
use crate::model::plan::Plan;
use crate::rules::cabling::Verdict;

/// The cables that have an end in one rack.
#[derive(Default)]
pub struct Group {
    pub name: String,
    pub planned: usize,
    pub right: usize,
    /// The number of cables that are wrong or degraded.
    pub faulty: usize,
}

pub struct Progress {
    /// False if the plan has no racks, so that the cables are grouped by their switches.
    pub is_by_rack: bool,
    /// The groups that still need work come first.
    pub groups: Vec<Group>,
}

impl Progress {
    pub fn of(plan: &Plan, judged: &[Planned], is_degraded: impl Fn(&Planned) -> bool) -> Self {
        let cables = plan.all_cables().collect_vec();
        let has_rack =
            |index: usize| cables[index].notes().locations.iter().any(|end| end.rack.is_some());
        let is_by_rack = judged.iter().any(|planned| has_rack(planned.index));
        let mut groups = HashMap::<String, Group>::new();
        for planned in judged {
            let cable = cables[planned.index];
            let racks = cable.notes().locations.iter().filter_map(|end| end.rack.as_deref());
            let mut names =
                racks.dedup_by(|a, b| a.eq_ignore_ascii_case(b)).map(str::to_owned).collect_vec();
            if names.is_empty() {
                names.push(if is_by_rack { "no rack".to_owned() } else { cable.far.node_name() });
            }
            let is_degraded = is_degraded(planned);
            for name in names {
                let group =
                    groups.entry(name.to_lowercase()).or_insert(Group { name, ..Group::default() });
                group.planned += 1;
                group.right += usize::from(planned.verdict == Verdict::Right && !is_degraded);
                group.faulty += usize::from(planned.verdict == Verdict::Wrong || is_degraded);
            }
        }
        let is_done = |group: &Group| group.right == group.planned;
        let groups = groups.into_values().sorted_by(|a, b| {
            is_done(a).cmp(&is_done(b)).then_with(|| natord::compare(&a.name, &b.name))
        });
        Self { is_by_rack, groups: groups.collect() }
    }
}
