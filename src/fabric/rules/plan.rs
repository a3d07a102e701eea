//! The verdicts and findings of a whole fabric against a plan.

use itertools::Itertools;

use super::site::FabricSite;
use crate::model::cable::{short_switch_name, shortened};
use crate::model::fabric::{End, Fabric, MAX_CABLES, is_aggregation_node};
use crate::model::plan::{NearEnd, Plan, SWITCH};
use crate::rules::cabling::{self, Judged, Verdict};
use crate::rules::gap::{Gap, Reason};
use crate::rules::{FindingId as Id, Findings, Severity};

/// A judged cable in words, which can be kept after the plan has been replaced.
pub struct Planned {
    pub verdict: Verdict,
    /// The near end and the far end are named as in the plan.
    pub near: String,
    pub far: String,
    /// The port that stands for the cable in the fabric, if any does.
    pub end: Option<End>,
    /// The reason why the cable could not be verified.
    pub doubt: Option<String>,
}

fn describe(near: &NearEnd) -> String {
    let (device, port) = near.device_and_port();
    match near {
        NearEnd::Named { host, .. } if device == SWITCH => {
            format!("{} port {port}", shortened(host))
        }
        NearEnd::Named { host, .. } => format!("{} {device}:{port}", shortened(host)),
        NearEnd::Discovered { .. } => format!("{} port {port}", short_switch_name(device)),
    }
}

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
    let doubts =
        planned.iter().filter_map(|cable| Some((cable.doubt.as_ref()?, cable.near.clone())));
    for (why, whose) in doubts.into_group_map().into_iter().sorted() {
        gaps.push(Gap { whose, ..Gap::required("the cable", Reason::other(why)) });
    }
}

pub fn judge(fabric: &Fabric, plan: &Plan) -> Vec<Planned> {
    if check_size(plan).is_err() {
        return Vec::new();
    }
    let cables = plan.cables.iter().chain(&*plan.between_switches);
    let cables = cables.filter(|cable| !is_aggregation_node(cable.near.device_and_port().0));
    let in_words = |Judged { cable, port, verdict, doubt }| Planned {
        verdict,
        near: describe(&cable.near),
        far: cable.far.to_string(),
        end: port,
        doubt: doubt.map(|doubt| doubt.to_string()),
    };
    cabling::judge(&FabricSite::of(fabric), cables.collect()).map(in_words).collect()
}

pub fn report(
    fabric: &Fabric,
    Planned { verdict, near, far, end, .. }: &Planned,
    findings: &mut Findings,
) {
    let (id, message, action) = match (verdict, end.and_then(|end| fabric.far_end(end))) {
        (Verdict::Wrong, Some(actual)) => (
            Id::CableWrong,
            format!("{near} is on {}, and belongs on {far}.", fabric.describe(actual)),
            "Move the cable.",
        ),
        (Verdict::Missing, _) => (
            Id::CableMissing,
            format!("{near} has no link, and belongs on {far}."),
            "Plug it in, and seat both ends.",
        ),
        _ => return,
    };
    findings.add((id, Severity::Warning), end.as_slice(), message, action).with("planned", &**far);
}
