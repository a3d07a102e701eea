//! What holding a fabric to a plan leaves unchecked, even where every cable is right.

use std::collections::HashSet;

use itertools::Itertools;

use super::planned::Planned;
use crate::model::fabric::{End, Fabric};
use crate::model::plan::Plan;
use crate::rules::gap::{Gap, Reason};

/// The two fabrics are the one that was found, and the one with the names of recognised switches.
pub fn gaps<'a>(
    plan: &Plan,
    planned: &[Planned],
    [found, named]: [&Fabric; 2],
    unplanned: impl Iterator<Item = &'a [End; 2]>,
) -> Vec<Gap> {
    let gap = |what: &str, whose: Vec<String>, why: &str| {
        (!whose.is_empty()).then(|| Gap { whose, ..Gap::new(what, Reason::other(why)) })
    };
    let cables = plan.all_cables().collect_vec();
    let judged: HashSet<_> = planned.iter().map(|cable| cable.index).collect();
    let of_ethernet = (0..)
        .zip(&cables)
        .filter(|(index, cable)| !judged.contains(index) && cable.ethernet_ends().contains(&true));
    let of_ethernet = of_ethernet.map(|(_, cable)| cable.near.to_string()).collect();
    let unplanned = unplanned.filter(|_| !planned.is_empty());
    let unplanned =
        unplanned.map(|ends| ends.map(|end| named.describe(end)).join(" to ")).collect();
    let recognised =
        named.reached().filter(|node| node.description != found.nodes[&node.guid].description);
    let recognised =
        recognised.map(|node| node.name()).sorted_by(|a, b| natord::compare(a, b)).collect();
    let unrated = planned.iter().filter(|cable| {
        let notes = cables[cable.index].notes();
        notes.rate.is_none() && !notes.has_unread_rate
    });
    let unrated = unrated.map(|cable| cable.near.clone()).collect_vec();
    let rates = match unrated.len() == planned.len() && !planned.is_empty() {
        true => Some(Gap::new(
            "planned rates",
            Reason::other("the plan gives none; add a column Speed"),
        )),
        false => gap("the planned rate", unrated, "the plan gives none"),
    };
    let others = [
        gap("the cable", unplanned, "not in the plan"),
        gap("the cable", of_ethernet, "Ethernet, by the port's name"),
        gap(
            "the names",
            recognised,
            "inferred from their cables; confirm them with --node-name-map",
        ),
    ];
    others.into_iter().chain([rates]).flatten().collect()
}
