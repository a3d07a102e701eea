//! Cabling plans: a CSV of host, device, port, switch and switch port, or ibnetdiscover output.
//!
//! A line that looks like a cable is read, or is an error that names it. An optional `schema`
//! column carries the format's version; without it, the version is 1.

mod cable;
mod columns;
mod format;
mod start;
mod swaps;
mod table;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::HashMap;

use self::format::MAX_CABLES_OF_A_HOST;
pub use self::format::{HEADER, PlanError, SCHEMA};
use super::{fabric, ibnetdiscover};
use crate::model::cable::RemotePort;
use crate::model::fabric::Fabric;
use crate::model::plan::{FarEnd, NearEnd, Plan, PlannedCable};

pub fn parse(bytes: &[u8]) -> Result<Plan, PlanError> {
    let text = as_seen(encoding_rs::UTF_8.decode(bytes).0);
    table::check_size(&text)?;
    let cables = match ibnetdiscover::cables(&text) {
        Some(cables) => {
            table::refuse_among_ibnetdiscover(&text)?;
            cables.map_err(|line| {
                let problem =
                    "this is not a cable as ibnetdiscover prints one; save its output again";
                PlanError::Line(line, problem.to_owned())
            })?
        }
        None => table::cables(&text)?,
    };
    swaps::refuse(&cables)?;
    let cables = without_repeats(cables)?;
    check_cables_per_host(&cables)?;
    let is_discovered = cables.iter().any(|it| matches!(it.near, NearEnd::Discovered { .. }));
    let fabric = is_discovered.then(|| fabric::ibnetdiscover::parse(&text).ok()).flatten();
    Ok(Plan { cables, between_switches: fabric.iter().flat_map(between_switches).collect() })
}

fn between_switches(fabric: &Fabric) -> impl Iterator<Item = PlannedCable> {
    let of_switches = fabric.cables().filter(|[first, _]| fabric.nodes[&first.node].is_switch());
    of_switches.map(|[near, far]| {
        let [node_desc, name] = [near, far].map(|end| fabric.nodes[&end.node].description.clone());
        PlannedCable {
            line: 0,
            near: NearEnd::Discovered { port_guid: near.node, node_desc, port: near.port.into() },
            far: FarEnd {
                guid: Some(far.node),
                name: Some(name),
                port: RemotePort::Number(far.port.into()),
            },
        }
    })
}

/// On its own host, each cable becomes a verdict or a finding, which is far larger than its row.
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

/// The text as it looks on a screen. What is pasted from a web page or a chat brings characters
/// that cannot be seen, and a host with one in its name would be another host.
fn as_seen(text: Cow<str>) -> Cow<str> {
    if text.is_ascii() && !['\r', '\0', '\x1a'].iter().any(|&c| text.contains(c)) {
        return text;
    }
    let mut seen = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(c) = characters.next() {
        match c {
            '\r' if characters.peek() == Some(&'\n') => {}
            '\r' => seen.push('\n'),
            '\0' | '\x1a' => {}
            _ if c.is_ascii() => seen.push(c),
            // Unicode's Default_Ignorable_Code_Point.
            '\u{ad}'
            | '\u{34f}'
            | '\u{61c}'
            | '\u{115f}'
            | '\u{1160}'
            | '\u{180b}'..='\u{180f}' => {}
            '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => {}
            '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' => {}
            '\u{e0000}'..='\u{e0fff}' => {}
            // Word processors put in these hyphens, which look like the plain one.
            '\u{2010}' | '\u{2011}' => seen.push('-'),
            _ if c.is_whitespace() => seen.push(' '),
            _ => seen.push(c),
        }
    }
    seen.into()
}

fn without_repeats(mut cables: Vec<PlannedCable>) -> Result<Vec<PlannedCable>, PlanError> {
    let mut first_mention = HashMap::with_capacity(cables.len());
    let mut is_first = Vec::new();
    for cable in &cables {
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
    Ok(cables)
}
