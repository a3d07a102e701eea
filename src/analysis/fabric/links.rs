//! Findings about single cables: slow, narrow, or taking errors.

use std::collections::HashMap;

use itertools::Itertools;

use super::finding::Finding;
use crate::analysis::findings::{FindingId as Id, Severity};
use crate::analysis::likeness::Totals;
use crate::model::counter::Class;
use crate::model::fabric::{End, Fabric, Lanes, Port, Rise, Stage};
use crate::model::port_errors::{FIELDS, spec_of};
use crate::model::rate::Speed;
use crate::model::rate::Width;
use crate::model::units::age;

const SWAP: &str = "Clean and reseat both ends; then swap the cable.";
/// In a saved fabric nothing tells what the ends can do. If more than one in this many of like
/// links are as slow, they are taken to be so on purpose, as split cables are.
const ONE_IN: usize = 10;

pub fn judge(fabric: &Fabric, cables: &[[End; 2]]) -> Vec<Finding> {
    let models = |ends: &[End; 2]| {
        let [a, b] =
            ends.map(|end| &fabric.nodes[&end.node]).map(|node| (node.kind, node.device_id));
        (a.min(b), a.max(b))
    };
    let rated =
        cables.iter().filter_map(|ends| Some((models(ends), (*ends, fabric.lanes(*ends)?))));
    let mut all = Vec::new();
    for like in rated.into_group_map().into_values() {
        let counts =
            like.iter().map(|(_, lanes)| (lanes.width.0, lanes.speed.to_string())).counts();
        let count_of = |lanes: &Lanes| counts[&(lanes.width.0, lanes.speed.to_string())];
        let Some(usual) =
            like.iter().map(|(_, lanes)| *lanes).max_by_key(|lanes| (count_of(lanes), *lanes))
        else {
            continue;
        };
        let is_rare = |own: &Lanes| count_of(own) <= (like.len() / ONE_IN).max(1);
        all.extend(
            like.iter().filter_map(|&(ends, own)| rate(fabric, ends, own, usual, || is_rare(own))),
        );
    }
    let (mut totals, is_managed) =
        (HashMap::new(), cables.iter().any(|ends| stage(fabric, *ends) == Stage::Active));
    for &ends @ [a, b] in cables {
        for (end, far) in [(a, b), (b, a)] {
            let Some(port) = fabric.port(end) else { continue };
            let rising = rising(fabric, (end, far), port);
            let old = || old_errors(fabric, (end, far), port, &mut totals);
            all.extend(rising.or_else(old));
        }
        all.extend(
            flapping(fabric, ends)
                .into_iter()
                .chain(unmanaged(fabric, ends).filter(|_| is_managed)),
        );
    }
    all
}

fn stage(fabric: &Fabric, ends: [End; 2]) -> Stage {
    let mut known = ends.into_iter().filter_map(|end| Some(fabric.port(end)?.status.stage));
    known.find(|stage| *stage != Stage::Unknown).unwrap_or_default()
}

pub fn describe(fabric: &Fabric, [a, b]: [End; 2]) -> String {
    format!("The link from {} to {}", fabric.describe(a), fabric.describe(b))
}

fn rate(
    fabric: &Fabric,
    ends: [End; 2],
    own: &Lanes,
    usual: &Lanes,
    is_rare: impl Fn() -> bool,
) -> Option<Finding> {
    let enabled =
        ends.iter().filter_map(|&end| fabric.port(end)?.status.enabled.as_ref()).collect_vec();
    let is_known = enabled.len() == 2;
    let can_do_width = |width| enabled.iter().all(|modes| modes.widths.contains(&width));
    // One lane of four is never meant, even if every link is so.
    let is_one_of_four = own.width == Width(1) && is_known && can_do_width(Width(4));
    let (id, action) = match () {
        () if is_one_of_four || own.width < usual.width && can_do_width(usual.width) => {
            (Id::LinkNarrow, SWAP)
        }
        () if own.speed < usual.speed
            && enabled.iter().all(|modes| modes.speeds.contains(&usual.speed)) =>
        {
            (Id::LinkSlow, "Check that the cable is rated for that speed; then reseat or swap it.")
        }
        () => return None,
    };
    let contrast = if own == usual {
        "both ends can do 4X".to_owned()
    } else {
        format!("most like it run {usual}")
    };
    let finding = Finding::at(
        id,
        &ends,
        format!("{} runs {own}; {contrast}.", describe(fabric, ends)),
        action,
    );
    // One lane, and the lowest speed, are what a link falls back to.
    let is_fallback = own.width == Width(1) || own.speed == Speed::Sdr;
    let severity =
        if is_known || is_fallback || is_rare() { Severity::Warning } else { Severity::Info };
    Some(Finding {
        severity,
        ..finding.with("runs", own.to_string()).with("usual", usual.to_string())
    })
}

fn is_over_limit(&Rise { counter, count, readings, span }: &Rise, class: Class) -> bool {
    let spec = spec_of(FIELDS[counter].0);
    spec.class == class && spec.limit.is_passed_by(count, readings, span)
}

/// The receiver counts errors, so they are of what comes from `far`.
fn damage(fabric: &Fabric, id: Id, (end, far): (End, End), counted: String) -> Finding {
    let message =
        format!("{} takes errors from {}: {counted}.", fabric.describe(end), fabric.describe(far));
    Finding::at(id, &[end, far], message, SWAP).with("receiver", fabric.describe(end))
}

fn rising(fabric: &Fabric, ends: (End, End), port: &Port) -> Option<Finding> {
    let over = port.rises.iter().filter(|rise| is_over_limit(rise, Class::Signal)).collect_vec();
    let Rise { counter, count, span, .. } = **over.first()?;
    let counted =
        over.iter().map(|rise| format!("{} +{}", FIELDS[rise.counter].0, rise.count)).join(", ");
    let finding = damage(fabric, Id::ErrorsRising, ends, format!("{counted} in {}", age(span)));
    Some(finding.with("counter", FIELDS[counter].0).with("rise", count))
}

fn old_errors(
    fabric: &Fabric,
    ends: (End, End),
    port: &Port,
    totals: &mut HashMap<&'static str, Totals>,
) -> Option<Finding> {
    let of_all = |name| {
        let ports =
            fabric.reached().flat_map(|node| &node.ports).filter(|port| port.far_end().is_some());
        ports
            .filter_map(|port| Some(port.errors?.named().find(|(own, _)| *own == name)?.1))
            .collect()
    };
    let (name, total, usual) = port.errors?.damage().find_map(|(name, total)| {
        let limit = Some(spec_of(name).limit).filter(|limit| limit.is_far_above(total, 0))?;
        let usual = totals.entry(name).or_insert_with(|| of_all(name)).usual_beside(total)?;
        limit.is_far_above(total, usual).then_some((name, total, usual))
    })?;
    let counted = format!("{name} is {total} since its last reset, and {usual} on most ports");
    let action = "Unless it was repaired since, reseat or swap the cable.".to_owned();
    Some(Finding {
        action,
        ..damage(fabric, Id::ErrorsOld, ends, counted).with("counter", name).with("total", total)
    })
}

fn flapping(fabric: &Fabric, ends: [End; 2]) -> Option<Finding> {
    let rises = ends.iter().filter_map(|&end| fabric.port(end)).flat_map(|port| &port.rises);
    let rise =
        rises.filter(|rise| is_over_limit(rise, Class::LinkDown)).max_by_key(|rise| rise.count)?;
    let message =
        format!("{} went down and came back: link_downed +{}.", describe(fabric, ends), rise.count);
    Some(Finding::at(Id::LinkFlapping, &ends, message, SWAP).with("rise", rise.count))
}

fn unmanaged(fabric: &Fabric, ends: [End; 2]) -> Option<Finding> {
    let stage = stage(fabric, ends);
    let id = match stage {
        Stage::Init => Id::NoSubnetManager,
        Stage::Armed => Id::PortArmed,
        _ => return None,
    };
    let message = format!("{} is in {stage}, while others are Active.", describe(fabric, ends));
    Some(Finding::at(id, &ends, message, "If it stays so, read the subnet manager's log."))
}
