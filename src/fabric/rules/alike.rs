//! Makes one finding of many that are alike, so that they do not bury the others.

use itertools::Itertools;

use crate::model::fabric::Fabric;
use crate::model::text::some_of;
use crate::rules::{Detail, Finding, FindingId as Id, Subject};

/// Fewer findings than this are each told by themselves.
const MIN_ALIKE: usize = 5;

/// Returns what follows the number in the message of a finding that stands for many like this one.
fn in_plural(finding: &Finding) -> Option<&'static str> {
    Some(match finding.id {
        Id::UplinkMissing if finding.detail == Detail::Spine => {
            "spines have fewer uplinks than the spines beside them"
        }
        Id::UplinkMissing => "leaves have fewer uplinks than the leaves beside them",
        Id::LinkNarrow => "links run on fewer lanes than they might",
        Id::LinkSlow => "links run at a lower speed than most like them",
        Id::ErrorsRising => "ports take errors",
        Id::ErrorsOld => "ports have taken far more errors than most",
        Id::LinkFlapping => "links went down and came back",
        Id::DropsRising => "ports discard packets",
        Id::KeyViolations => "ports refuse packets that have a wrong key",
        Id::Congestion => "links are each the start of congestion",
        Id::PortDown => "links or nodes have gone down",
        Id::NodeSilent => "nodes do not answer",
        Id::NoSubnetManager => "links are in Init, while others are Active",
        Id::PortArmed => "links are in Armed, while others are Active",
        Id::RailCrossed => "hosts have crossed rails",
        Id::RailMissing => "hosts or groups of hosts lack a rail",
        Id::DuplicateGuid => "GUIDs are each used by several nodes",
        Id::DuplicateLid => "LIDs are each used by several ports",
        _ => return None,
    })
}

/// Each merged finding takes the place of its first part. Findings that `stays_single` accepts are
/// left as they are.
pub fn merge(
    fabric: &Fabric,
    all: Vec<Finding>,
    stays_single: impl Fn(&Finding) -> bool,
) -> Vec<Finding> {
    let kind = |finding: &Finding| {
        let is_of_spine = finding.detail == Detail::Spine;
        (in_plural(finding).is_some() && !stays_single(finding)).then_some((
            finding.id,
            finding.severity as u8,
            is_of_spine,
        ))
    };
    let counts = all.iter().filter_map(kind).counts();
    let (mut merged, mut places) = (Vec::<Finding>::new(), Vec::new());
    for finding in all {
        let Some(kind) = kind(&finding).filter(|kind| counts[kind] >= MIN_ALIKE) else {
            merged.push(finding);
            continue;
        };
        let place = places.iter().find(|(known, _)| *known == kind).map(|(_, place)| *place);
        let place = place.unwrap_or_else(|| {
            let message = format!("{} {}.", counts[&kind], in_plural(&finding).unwrap_or_default());
            let mut whole =
                Finding::new((finding.id, finding.severity), Subject::Host, message, "");
            (whole.detail, whole.parts) =
                (finding.detail.clone(), Vec::with_capacity(counts[&kind]));
            merged.push(whole);
            places.push((kind, merged.len() - 1));
            merged.len() - 1
        });
        merged[place].parts.push(finding);
    }
    places.into_iter().for_each(|(_, place)| sum_up(fabric, &mut merged[place]));
    merged
}

fn sum_up(fabric: &Fabric, whole: &mut Finding) {
    let subjects = || whole.parts.iter().map(|part| &part.subject);
    let guids = subjects().flat_map(Subject::guids).unique().collect_vec();
    let ends = subjects().flat_map(Subject::ends).copied().collect();
    let first = subjects().filter_map(|subject| subject.guids().first().copied());
    let names = first.unique().map(|guid| fabric.name_of(guid)).collect_vec();
    whole.message += &format!(" Look at {}.", some_of(&names));
    whole.action = match whole.parts.iter().map(|part| &part.action).all_equal_value() {
        Ok(shared) => shared.clone(),
        Err(_) if whole.id == Id::UplinkMissing => {
            "Look for the cables at their empty uplink ports, which the map marks.".to_owned()
        }
        Err(_) => "Each has its own next step.".to_owned(),
    };
    whole.subject = Subject::FabricNodes { guids, ends };
    let count = whole.parts.len();
    whole.with("count", count);
}
