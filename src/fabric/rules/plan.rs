//! Holds a whole fabric to a plan.

use std::sync::Arc;

use itertools::Itertools;

use super::jobs::Jobs;
use super::planned::{self, Planned};
use super::recognition::recognise;
use super::site::FabricSite;
use super::words::Words;
use crate::model::fabric::{Fabric, MAX_CABLES};
use crate::model::plan::Plan;
use crate::rules::Findings;
use crate::rules::cabling::unread_parts;
use crate::rules::gap::{Gap, Reason};

/// Refuses a plan that no subnet can match. Its findings would fill the memory.
pub fn check_size(plan: &Plan) -> Result<(), String> {
    let fits = plan.cables.len() + plan.between_switches.len() <= MAX_CABLES;
    fits.then_some(()).ok_or_else(|| {
        format!("the plan has more than {MAX_CABLES} cables; give each subnet a plan of its own")
    })
}

/// Adds the parts of the plan that were not used, and the cables that could not be verified.
pub fn gaps(plan: &Plan, planned: &[Planned], gaps: &mut Vec<Gap>) {
    let unread = |line| format!("line {line} of the plan is not as ibnetdiscover prints it");
    let empty = || planned.is_empty().then(|| "the plan has no cable".to_owned());
    let unused = check_size(plan).err().or(plan.unread_line.map(unread)).or_else(empty);
    gaps.extend(unused.map(|why| Gap::required("the cabling", Reason::Other(why))));
    let whose = |Planned { near, found_name, .. }: &Planned| match found_name {
        Some(found) => format!("{near} (found {found})"),
        None => near.clone(),
    };
    let doubts = planned.iter().filter_map(|cable| Some((cable.doubt.as_ref()?, whose(cable))));
    for (why, whose) in doubts.into_group_map().into_iter().sorted() {
        gaps.push(Gap { whose, ..Gap::required("the cable", Reason::other(why)) });
    }
    gaps.extend(unread_parts(plan, plan.all_cables()));
}

/// Judges every cable, and adds the findings. Switches that are recognised by their cables get the
/// plan's names in `fabric`.
pub fn judge(fabric: &mut Arc<Fabric>, plan: &Plan, findings: &mut Findings) -> Vec<Planned> {
    if check_size(plan).is_err() {
        return Vec::new();
    }
    let replacements;
    (*fabric, replacements) = recognise(fabric, plan);
    let site = FabricSite::of(fabric, plan, &replacements);
    let mut cables = planned::judge(&site, plan);
    Jobs { site: &site, words: &Words::new(&site, plan), cables: &mut cables, findings }.report();
    cables.into_iter().map(|(_, planned)| planned).collect()
}
