//! Keeps one cause from being reported by several rules.

use std::collections::HashSet;

use itertools::Itertools;

use super::planned::Planned;
use crate::model::fabric::{End, Fabric, Port};
use crate::model::ids::Guid;
use crate::model::plan::Plan;
use crate::model::plan::rate::PlannedRate;
use crate::model::rate::Width;
use crate::rules::{Finding, FindingId as Id, Findings, cabling};

/// A link that was seen to go down also explains the rail or the uplink that is now missing.
pub fn drop_signs_of_lost_links(fabric: &Fabric, findings: &mut Findings) {
    let box_of = |guid: Guid| {
        let node = &fabric.nodes[&guid];
        node.host_and_card().map_or_else(|| guid.hex(), |(host, _)| host.to_owned())
    };
    let lost = findings.all.iter().filter(|finding| finding.id == Id::PortDown);
    let lost = lost.flat_map(|finding| finding.subject.ends()).collect_vec();
    let (ports, boxes): (HashSet<_>, HashSet<_>) =
        lost.iter().map(|&&end| (end, box_of(end.node))).unzip();
    findings.all.retain(|finding| match (finding.id, finding.subject.ends()) {
        (Id::RailMissing, _) => {
            !finding.subject.guids().into_iter().all(|guid| boxes.contains(&box_of(guid)))
        }
        (Id::UplinkMissing, ends) => ends.is_empty() || !ends.iter().all(|end| ports.contains(end)),
        _ => true,
    });
}

/// The ports that a plan covers. There the other rules need not guess.
pub struct Covered {
    ports: HashSet<End>,
    /// The ports whose rates are judged by the plan alone.
    rated: HashSet<End>,
}

impl Covered {
    pub fn by(plan: &Plan, planned: &[Planned], fabric: &Fabric) -> Self {
        let cables = plan.all_cables().collect_vec();
        // A saved fabric may have recorded a fault, so only a rate that a person wrote excuses a
        // link that is slower than most. Nobody plans one lane of four.
        let is_excused = |cable: &Planned, ends: [End; 2]| {
            matches!(cables[cable.index].notes().rate, Some(PlannedRate::Total(_)))
                && cable.verdict == cabling::Verdict::Right
                && fabric.lanes(ends).is_some_and(|lanes| lanes.width > Width(1))
        };
        let rated = planned.iter().filter_map(|cable| {
            cable.link(fabric).filter(|ends| cable.shortfall.is_some() || is_excused(cable, *ends))
        });
        let ports = planned.iter().flat_map(|cable| {
            let actual = cable.link(fabric).into_iter().flatten();
            cable.planned_ends.into_iter().flatten().chain(actual)
        });
        Self { ports: ports.collect(), rated: rated.flatten().collect() }
    }

    pub fn has(&self, finding: &Finding, fabric: &Fabric) -> bool {
        let ports = || {
            finding
                .subject
                .guids()
                .into_iter()
                .flat_map(|guid| fabric.nodes[&guid].numbered_ports())
        };
        let is_uplink = |port: &Port| fabric.far_node(port).is_some_and(|far| far.is_switch());
        let mut ends = finding.subject.ends().iter();
        match finding.id {
            Id::RailCrossed | Id::RailMissing => ports().any(|(end, _)| self.ports.contains(&end)),
            Id::UplinkMissing => {
                ports().any(|(end, port)| is_uplink(port) && self.ports.contains(&end))
            }
            Id::PortDown => ends.any(|end| self.ports.contains(end)),
            Id::LinkNarrow | Id::LinkSlow => ends.any(|end| self.rated.contains(end)),
            _ => false,
        }
    }
}
