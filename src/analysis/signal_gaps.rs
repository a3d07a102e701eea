//! What is not known of a cable's signal, and what would make it known.

use super::cable::Cable;
use super::hints::Hints;
use crate::model::cable::{Direction, Module};
use crate::model::reading::Missing;
use crate::model::signal::Stage;

pub const PARTS: [&str; 5] =
    ["bit errors", "the latest signal", "the module", "the module's limits", "the diagnosis"];

/// For each of [`PARTS`] why it is unknown, if it is.
pub fn of(cable: Cable, hints: Hints) -> [Option<String>; PARTS.len()] {
    let signal = cable.signal;
    let mut periods = signal.judged_totals().chain(signal.watched_periods());
    let has_rate =
        periods.any(|(_, it)| Stage::AFTER_FEC.iter().any(|&stage| it[stage].rate.is_some()));
    let has_counts = signal.totals().is_some_and(|(_, totals)| totals.count_after_fec().is_some());
    let bit_errors = match () {
        () if has_rate || !cable.is_up() => None,
        () if has_counts => Some(hints.needs_time("a rate takes two readings; pass --for 10s")),
        () => Some(of_tool(cable)),
    };
    let module = signal.module().is_none() && cable.is_up();
    let reason = signal.diagnosis().is_none() && !cable.is_up();
    let has_stopped = signal.tool.gap.is_some() && signal.tool.last.is_some();
    let lacks_limits = signal.module().is_some_and(|(_, module)| lacks_limits(module));
    [
        bit_errors,
        has_stopped.then(|| of_tool(cable)),
        module.then(|| of_module(cable)),
        lacks_limits.then(|| "it states none; see its data sheet".to_owned()),
        reason.then(|| of_tool(cable)),
    ]
}

/// For something that it measures.
fn lacks_limits(module: &Module) -> bool {
    let of_light = |way| !module.light(way).is_empty() && module.light_limits(way).is_none();
    module.celsius.is_some() && module.limits.celsius.is_none()
        || Direction::BOTH.into_iter().any(of_light)
}

/// Why the link tool has not given a value.
pub fn of_tool(cable: Cable) -> String {
    let tool = &cable.signal.tool;
    match (&tool.gap, tool.report().and_then(|report| report.complaint.as_ref())) {
        (Some(Missing::NoAnswer), _) => "not read".to_owned(),
        (Some(why), _) => why.to_string(),
        (None, Some(complaint)) => format!("the link tool says: {complaint}"),
        (None, None) => "the link tool does not give it for this card".to_owned(),
    }
}

/// On Ethernet the kernel can read it too.
fn of_module(cable: Cable) -> String {
    match of_eeprom(cable) {
        Some(Missing::Because(why)) if cable.port.info.is_ethernet() => why,
        _ => of_tool(cable),
    }
}

/// Why the kernel has not given the module.
pub fn of_eeprom(cable: Cable) -> Option<Missing> {
    match cable.signal.eeprom.gap.clone()? {
        failure @ Missing::Failed(_) => {
            Some(Missing::Because(format!("no module answers ({failure}); is the cage empty?")))
        }
        why => Some(why),
    }
}
