//! Narrows the rows of the Fabric view to those that match the filter, or that have a fault.

use std::collections::HashSet;

use super::sorts::severity;
use crate::fabric::rules::Survey;
use crate::model::fabric::{End, Fabric, Node};
use crate::model::ids::Guid;
use crate::model::walk::Destination;
use crate::rules::Finding;
use crate::ui::controls::Controls;
use crate::ui::spot::Spot;
use crate::ui::view::Listing;

pub struct Search<'a> {
    fabric: &'a Fabric,
    controls: &'a Controls,
    /// The nodes that match. It is `None` if there is no filter.
    nodes: Option<HashSet<Guid>>,
    /// False if the filter is a LID, which must not match the numbers in a text.
    is_for_text: bool,
}

impl<'a> Search<'a> {
    pub fn new(fabric: &'a Fabric, controls: &'a Controls) -> Self {
        let filter = controls.filter.trim().to_lowercase();
        let (words, guid): (Vec<_>, _) =
            (filter.split_whitespace().collect(), Guid::parse(&filter));
        let lid = match filter.replace("lid ", "lid:").parse() {
            Ok(Destination::Lid(lid)) => Some(lid),
            _ => None,
        };
        let is_for_text = lid.is_none() || !filter.starts_with("lid");
        let is_named = |node: &Node| {
            let text =
                if node.has_own_name() { node.description.to_lowercase() } else { node.guid.hex() };
            is_for_text && words.iter().all(|word| text.contains(word))
        };
        let nodes = fabric.nodes.values().filter(|node| {
            is_named(node)
                || lid.is_some_and(|lid| node.own_ports().any(|(_, port)| port.status.has_lid(lid)))
                || guid.is_some_and(|wanted| {
                    wanted == node.guid || node.ports.iter().any(|port| port.guid == guid)
                })
        });
        let nodes = (!words.is_empty()).then(|| nodes.map(|node| node.guid).collect());
        Self { fabric, controls, nodes, is_for_text }
    }

    /// Returns false if there is no filter.
    pub fn has_found(&self, node: Guid) -> bool {
        self.nodes.as_ref().is_some_and(|nodes| nodes.contains(&node))
    }

    pub fn has_found_beyond(&self, end: End) -> bool {
        self.fabric.far_end(end).is_some_and(|far| self.has_found(far.node))
    }

    pub fn takes_text(&self, text: &str) -> bool {
        self.nodes.is_none() || self.is_for_text && self.controls.matches(text)
    }

    pub fn takes_finding(&self, finding: &Finding) -> bool {
        self.nodes.is_none()
            || self.takes_text(&format!("{} {}", finding.id, finding.message))
            || finding.subject.guids().into_iter().any(|guid| self.has_found(guid))
    }

    fn takes(&self, spot: Spot, survey: &Survey) -> bool {
        let is_for_id = |end| {
            survey.finding_at(end).is_some_and(|finding| self.takes_text(&finding.id.to_string()))
        };
        match spot {
            _ if self.nodes.is_none() => true,
            Spot::Switch(guid) => {
                let mut far_ends =
                    self.fabric.nodes[&guid].ports.iter().filter_map(|port| port.far_end());
                self.has_found(guid) || far_ends.any(|far| self.has_found(far.node))
            }
            Spot::Port(end) => {
                self.has_found(end.node) || self.has_found_beyond(end) || is_for_id(end)
            }
            Spot::Finding(key) => {
                survey.finding(key).is_some_and(|finding| self.takes_finding(finding))
            }
            Spot::Gap(_) | Spot::Change(_) => true,
        }
    }
}

/// Filters and sorts the rows of a lens.
pub fn arrange(
    &Listing { survey, controls, .. }: &Listing,
    spots: impl Iterator<Item = Spot>,
) -> Vec<Spot> {
    let search = Search::new(&survey.fabric, controls);
    let has_fault = |spot| severity(spot, survey).is_some_and(|severity| severity.is_fault());
    let wanted = spots.filter(|spot| {
        (!controls.shows_only_faults || has_fault(*spot)) && search.takes(*spot, survey)
    });
    let mut spots: Vec<_> = wanted.collect();
    controls.sort.apply_in_fabric(&mut spots, survey);
    if controls.is_reversed {
        spots.reverse();
    }
    spots
}
