//! The parts of a plan that say something which could not be read.

use crate::model::plan::{Plan, PlannedCable};
use crate::rules::gap::{Gap, Reason};

/// `cables` are those that were judged.
pub fn unread_parts<'a>(plan: &Plan, cables: impl Iterator<Item = &'a PlannedCable>) -> Vec<Gap> {
    let why = Reason::other("it has no name and port for each of two ends");
    let sheets = plan
        .unread_sheets
        .iter()
        .map(|sheet| Gap::new(format!("the plan's sheet {sheet}"), why.clone()));
    let rate = cables
        .filter(|cable| cable.notes().has_unread_rate)
        .min_by_key(|cable| cable.line)
        .map(|cable| {
            let why = format!(
                "{} of the plan has none that is known; write 400G or 4X NDR",
                cable.origin()
            );
            Gap::new("planned rates", Reason::Other(why))
        });
    sheets.chain(rate).collect()
}
