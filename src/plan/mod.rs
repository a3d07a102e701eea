//! Cabling plans: a CSV of host, device, port, switch and switch port, or ibnetdiscover output.
//!
//! A line that looks like a cable is read, or is an error that names it. An optional `schema`
//! column carries the format's version; without it, the version is 1.

mod cable;
mod columns;
mod discovered;
mod format;
pub mod ibnetdiscover;
mod start;
mod swaps;
mod table;

#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;

pub use self::format::{HEADER, PlanError, SCHEMA};
use crate::formats::pasted;
use crate::model::plan::{MAX_CABLES_OF_A_HOST, NearEnd, Plan, PlannedCable};

pub fn parse(bytes: &[u8]) -> Result<Plan, PlanError> {
    let text = pasted::as_seen(bytes);
    if text.trim().is_empty() {
        return Err(PlanError::Blank);
    }
    table::check_size(&text)?;
    let mut plan = if discovered::is_output(&text) {
        table::refuse_among_ibnetdiscover(&text)?;
        discovered::parse(&text)?
    } else {
        Plan { cables: Arc::new(table::cables(&text)?), ..Plan::default() }
    };
    // The text of a huge plan is freed before the checks below build their tables.
    drop(text);
    swaps::refuse(&plan.cables)?;
    remove_repeats(Arc::make_mut(&mut plan.cables))?;
    check_cables_per_host(&plan.cables)?;
    Ok(plan)
}

fn check_cables_per_host(cables: &[PlannedCable]) -> Result<(), PlanError> {
    let mut counts = HashMap::<_, usize>::new();
    for cable in cables {
        let NearEnd::Named { host, .. } = &cable.near else { continue };
        if *counts.entry(host).and_modify(|count| *count += 1).or_insert(1) > MAX_CABLES_OF_A_HOST {
            let problem = format!(
                "this host has more than {MAX_CABLES_OF_A_HOST} cables; check the host column"
            );
            return Err(PlanError::Line(cable.line, problem));
        }
    }
    Ok(())
}

fn remove_repeats(cables: &mut Vec<PlannedCable>) -> Result<(), PlanError> {
    let mut first_mention = HashMap::with_capacity(cables.len());
    let mut is_first = Vec::new();
    for cable in cables.iter() {
        let first: &PlannedCable = first_mention.entry(&cable.near).or_insert(cable);
        is_first.push(first.line == cable.line);
        let (line, here, there) = (first.line, &cable.far, &first.far);
        if !here.is_same(there) {
            let clash =
                format!("this port goes to {here}, but to {there} on line {line}; delete one");
            return Err(PlanError::Line(cable.line, clash));
        }
    }
    let mut is_first = is_first.into_iter();
    cables.retain(|_| is_first.next() == Some(true));
    Ok(())
}
