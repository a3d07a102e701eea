//! Findings about single cables: slow, narrow, or taking errors.

use std::collections::HashMap;

use itertools::Itertools;

use crate::model::counters::Class;
use crate::model::fabric::{End, Fabric, Lanes, Port, Rise, Stage};
use crate::model::port_errors::{FIELDS, spec_of};
use crate::model::rate::{Speed, Width};
use crate::model::text::count;
use crate::model::units::age;
use crate::rules::gap::{Gap, Reason};
use crate::rules::node::likeness::Totals;
use crate::rules::{Finding, FindingId as Id, Findings, Severity};
use crate::state::walked::Walked;

const SWAP_ACTION: &str = "Clean and reseat both ends; then swap the cable.";
/// A saved fabric does not say what the ends can do. If more than one in this many similar links
/// are equally slow, they are taken to be slow on purpose, as split cables are.
const RARE_ONE_IN: usize = 10;

/// With `covers_period`, errors and drops count even if the link has been quiet since.
pub fn judge(fabric: &Fabric, cables: &[[End; 2]], covers_period: bool, findings: &mut Findings) {
    let models = |ends: &[End; 2]| {
        let [a, b] =
            ends.map(|end| &fabric.nodes[&end.node]).map(|node| (node.kind, node.device_id));
        (a.min(b), a.max(b))
    };
    let rated =
        cables.iter().filter_map(|ends| Some((models(ends), (*ends, fabric.lanes(*ends)?))));

    for like in rated.into_group_map().into_values() {
        let counts =
            like.iter().map(|(_, lanes)| (lanes.width.0, lanes.speed.to_string())).counts();
        let count_of = |lanes: &Lanes| counts[&(lanes.width.0, lanes.speed.to_string())];
        let Some(usual) =
            like.iter().map(|(_, lanes)| *lanes).max_by_key(|lanes| (count_of(lanes), *lanes))
        else {
            continue;
        };
        let is_rare = |lanes: &Lanes| count_of(lanes) <= (like.len() / RARE_ONE_IN).max(1);
        for &(ends, lanes) in &like {
            rate(fabric, ends, [lanes, usual], || is_rare(lanes), findings);
        }
    }
    let mut totals = HashMap::new();
    let is_managed = cables.iter().any(|ends| stage(fabric, *ends) == Stage::Active);
    for &ends @ [a, b] in cables {
        for (end, far) in [(a, b), (b, a)] {
            let Some(port) = fabric.port(end) else { continue };
            let rises = if covers_period { &port.watched.rises_over_limit } else { &port.rises };
            if !rising(fabric, [end, far], rises, findings) {
                old_errors(fabric, [end, far], port, &mut totals, findings);
            }
        }
        flapping(fabric, ends, covers_period, findings);
        if is_managed {
            unmanaged(fabric, ends, findings);
        }
    }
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
    [actual, usual]: [&Lanes; 2],
    is_rare: impl Fn() -> bool,
    findings: &mut Findings,
) {
    let enabled =
        ends.iter().filter_map(|&end| fabric.port(end)?.status.enabled.as_ref()).collect_vec();
    let is_known = enabled.len() == 2;
    let can_do_width = |width| enabled.iter().all(|modes| modes.widths.contains(&width));
    // Nobody wants one lane of four, so that is a fault even if every link runs that way.
    let is_one_of_four = actual.width == Width(1) && is_known && can_do_width(Width(4));
    let (id, action) = match () {
        () if is_one_of_four || actual.width < usual.width && can_do_width(usual.width) => {
            (Id::LinkNarrow, SWAP_ACTION)
        }
        () if actual.speed < usual.speed
            && enabled.iter().all(|modes| modes.speeds.contains(&usual.speed)) =>
        {
            (Id::LinkSlow, "Check that the cable is rated for that speed; then reseat or swap it.")
        }
        () => return,
    };
    let contrast = if actual == usual {
        "both ends can do 4X".to_owned()
    } else {
        format!("most like it run {usual}")
    };
    let message = format!("{} runs {actual}; {contrast}.", describe(fabric, ends));
    // One lane, and the lowest speed, are what a link falls back to.
    let is_fallback = actual.width == Width(1) || actual.speed == Speed::Sdr;
    let severity = Severity::warning_if(is_known || is_fallback || is_rare());
    findings
        .add((id, severity), &ends[..], message, action)
        .with("runs", actual.to_string())
        .with("usual", usual.to_string());
}

/// Adds a finding about the errors that `end` has counted. They are in the data that `far` sends.
fn add_errors<'a>(
    fabric: &Fabric,
    id: Id,
    ends @ [end, far]: [End; 2],
    (counted, action): (String, &str),
    findings: &'a mut Findings,
) -> &'a mut Finding {
    let message =
        format!("{} takes errors from {}: {counted}.", fabric.describe(end), fabric.describe(far));
    findings
        .add((id, Severity::Warning), &ends[..], message, action)
        .with("receiver", fabric.describe(end))
}

/// Adds a finding if the port's errors are rising, and returns whether they are.
fn rising(fabric: &Fabric, ends: [End; 2], rises: &[Rise], findings: &mut Findings) -> bool {
    let over = rises.iter().filter(|rise| rise.is_over_limit(Class::Signal)).collect_vec();
    let Some(&&Rise { counter, count, span, .. }) = over.first() else { return false };
    let counted =
        over.iter().map(|rise| format!("{} +{}", FIELDS[rise.counter].0, rise.count)).join(", ");
    let counted = format!("{counted} in {}", age(span));
    add_errors(fabric, Id::ErrorsRising, ends, (counted, SWAP_ACTION), findings)
        .with("counter", FIELDS[counter].0)
        .with("rise", count);
    true
}

fn old_errors(
    fabric: &Fabric,
    ends: [End; 2],
    port: &Port,
    totals: &mut HashMap<&'static str, Totals>,
    findings: &mut Findings,
) {
    let Some(errors) = port.errors else { return };
    let of_all = |name| {
        let ports =
            fabric.reached().flat_map(|node| &node.ports).filter(|port| port.far_end().is_some());
        ports
            .filter_map(|port| Some(port.errors?.named().find(|(counter, _)| *counter == name)?.1))
            .collect()
    };
    let far_above = errors.damage().find_map(|(name, total)| {
        let limit = Some(spec_of(name).limit).filter(|limit| limit.is_far_above(total, 0))?;
        let usual = totals.entry(name).or_insert_with(|| of_all(name)).usual_beside(total)?;
        limit.is_far_above(total, usual).then_some((name, total, usual))
    });
    let Some((name, total, usual)) = far_above else { return };
    let counted = format!("{name} is {total} since its last reset, and {usual} on most ports");
    let action = "Unless it was repaired since, reseat or swap the cable.";
    add_errors(fabric, Id::ErrorsOld, ends, (counted, action), findings)
        .with("counter", name)
        .with("total", total);
}

fn flapping(fabric: &Fabric, ends: [End; 2], covers_period: bool, findings: &mut Findings) {
    let ports = || ends.iter().filter_map(|&end| fabric.port(end));
    let rises = ports().flat_map(|port| &port.rises);
    let recent = rises.filter(|rise| rise.is_over_limit(Class::LinkDown)).map(|rise| rise.count);
    let watched = ports()
        .filter(|_| covers_period)
        .map(|Port { watched, .. }| watched.outages.max(watched.counts.unwrap_or_default().drops));
    let Some(drops @ 1..) = recent.chain(watched).max() else { return };
    let message =
        format!("{} went down and came back: link_downed +{drops}.", describe(fabric, ends));
    findings
        .add((Id::LinkFlapping, Severity::Warning), &ends[..], message, SWAP_ACTION)
        .with("rise", drops);
}

fn unmanaged(fabric: &Fabric, ends: [End; 2], findings: &mut Findings) {
    let stage = stage(fabric, ends);
    let id = match stage {
        Stage::Init => Id::NoSubnetManager,
        Stage::Armed => Id::PortArmed,
        _ => return,
    };
    let message = format!("{} is in {stage}, while others are Active.", describe(fabric, ends));
    let action = "If it stays so, read the subnet manager's log.";
    findings.add((id, Severity::Warning), &ends[..], message, action);
}

pub fn gaps(
    Walked { fabric, status, file, period, .. }: &Walked,
    cables: &[[End; 2]],
    gaps: &mut Vec<Gap>,
) {
    let unrated = cables.iter().filter(|ends| fabric.lanes(**ends).is_none()).count();
    if unrated > 0 && file.is_some() {
        let why = "the file has no rate there; its lines may have been wrapped or cut";
        gaps.push(Gap::required(
            format!("the rate of {}", count(unrated, "cable")),
            Reason::other(why),
        ));
    }
    let is_read_once = |end: &End| {
        fabric.port(*end).is_some_and(|port| port.errors.is_some() && port.watched.counts.is_none())
    };
    let read_once = cables.iter().filter(|ends| period.is_some() && ends.iter().any(is_read_once));
    if let cables @ 1.. = read_once.count() {
        let why = Reason::other("read only once; watch for longer");
        gaps.push(Gap::new(format!("new errors on {}", count(cables, "cable")), why));
    }
    let is_counted = |end| fabric.port(end).is_some_and(|port| port.errors.is_some());
    let uncounted = cables.iter().flatten().filter(|&&end| !is_counted(end));
    let uncounted = uncounted.map(|end| end.node).unique().collect_vec();
    let (why, whose) = match &status.no_counters {
        _ if uncounted.is_empty() => return,
        Some(why) => (&**why, Vec::new()),
        None if file.is_some() => ("the file lacks them", Vec::new()),
        None => {
            ("no answer, or no LID", uncounted.iter().map(|&guid| fabric.name_of(guid)).collect())
        }
    };
    gaps.push(Gap { whose, ..Gap::new("error counters", Reason::other(why)) });
}
