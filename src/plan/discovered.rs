//! A plan, built from the entries of saved `ibnetdiscover` output.
//!
//! People edit such a plan, so it need not be whole. An adapter's cable is taken from the adapter's
//! own entry, and deleting that entry takes the cable out of the plan.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use smol_str::SmolStr;

use super::format::PlanError;
use super::ibnetdiscover::{self, Cable, End, Entry};
use crate::model::cable::RemotePort;
use crate::model::fabric::NodeKind::{Adapter, Switch};
use crate::model::fabric::{Fabric, Lanes};
use crate::model::ids::Guid;
use crate::model::plan::notes::Notes;
use crate::model::plan::rate::PlannedRate;
use crate::model::plan::{FarEnd, NearEnd, Plan, PlannedCable};

pub fn is_output(text: &str) -> bool {
    ibnetdiscover::entries(text).any(|(_, entry)| !matches!(entry, Entry::Start(_)))
}

pub fn parse(text: &str) -> Result<Plan, PlanError> {
    let nodes = Nodes::of(text);
    let (mut cables, mut between_switches, mut unread_line) = (Vec::new(), Vec::new(), None);
    let is_cut_short = nodes.start.is_some_and(|start| !nodes.with_cables.contains(&start));
    for (line, entry) in ibnetdiscover::entries(text) {
        let (near, far, lanes) = match entry {
            Entry::Cable(Cable { near, far, lanes, .. }) => (near, far, lanes),
            Entry::Damaged(Some(Adapter)) => return Err(damaged(line)),
            Entry::Damaged(_) => {
                unread_line.get_or_insert(line);
                continue;
            }
            Entry::Start(_) | Entry::Node(_) | Entry::EmptyPort(..) => continue,
        };
        let is_far_listed = nodes.with_cables.contains(&far.node);
        let cable = |near, far| nodes.cable(line, [near, far], lanes);
        match (near.kind, far.kind) {
            (Adapter, _) if near.port_guid.is_none() => return Err(damaged(line)),
            (Adapter, _) => cables.push(cable(near, far)),
            // The adapters come last, so the switches still tell what a cut has taken away.
            (Switch, Adapter) if is_cut_short && !is_far_listed => {
                cables.push(cable(far, near));
            }
            (Switch, Switch) if is_cut_short && !is_far_listed => return Err(PlanError::CutShort),
            (Switch, Switch) if (near.node, near.port) < (far.node, far.port) => {
                between_switches.push(cable(near, far));
            }
            (Switch, Switch) => between_switches.push(cable(far, near)),
            _ => {}
        }
    }
    if cables.is_empty() && between_switches.is_empty() {
        return Err(unread_line.map_or(PlanError::CutShort, damaged));
    }
    // Both switches list the cable between them.
    between_switches.sort_unstable_by_key(|cable| (ends(cable), cable.line));
    between_switches.dedup_by_key(|cable| ends(cable));
    let (cables, between_switches) = (Arc::new(cables), Arc::new(between_switches));
    Ok(Plan { cables, between_switches, unread_line, ..Plan::default() })
}

/// Makes a plan of every cable in a fabric, with its rate.
pub fn of_fabric(fabric: &Fabric) -> Plan {
    let (mut cables, mut between_switches) = (Vec::new(), Vec::new());
    for (line, ends @ [near, far]) in (1..).zip(fabric.cables()) {
        let [node, far_node] = ends.map(|end| &fabric.nodes[&end.node]);
        let port_guid = fabric.port(near).and_then(|port| port.guid).filter(|_| !node.is_switch());
        let list = if node.is_switch() { &mut between_switches } else { &mut cables };
        list.push(PlannedCable {
            line,
            near: NearEnd::Discovered {
                port_guid: port_guid.unwrap_or(near.node),
                node_desc: node.description.as_str().into(),
                port: near.port.into(),
            },
            far: FarEnd {
                guid: Some(far.node),
                name: Some(far_node.description.as_str().into())
                    .filter(|name: &SmolStr| !name.is_empty()),
                port: RemotePort::Number(far.port.into()),
            },
            notes: Notes::of_rate(fabric.lanes(ends).cloned().map(PlannedRate::Lanes)),
        });
    }
    Plan {
        cables: Arc::new(cables),
        between_switches: Arc::new(between_switches),
        ..Plan::default()
    }
}

fn damaged(line: u64) -> PlanError {
    let problem = "this is not as ibnetdiscover prints it; it may have been wrapped or cut short, \
        so save the output straight to a file";
    PlanError::Line(line, problem.to_owned())
}

fn ends(cable: &PlannedCable) -> Option<[(Guid, u32); 2]> {
    match (&cable.near, &cable.far.port) {
        (NearEnd::Discovered { port_guid, port, .. }, RemotePort::Number(far_port)) => {
            Some([(*port_guid, *port), (cable.far.guid?, *far_port)])
        }
        _ => None,
    }
}

/// What the whole output says about its nodes.
#[derive(Default)]
struct Nodes {
    start: Option<Guid>,
    with_cables: HashSet<Guid>,
    switch_names: HashMap<Guid, SmolStr>,
}

impl Nodes {
    fn of(text: &str) -> Self {
        let mut nodes = Self::default();
        for (_, entry) in ibnetdiscover::entries(text) {
            match entry {
                Entry::Start(guid) => nodes.start = Some(guid),
                Entry::Cable(Cable { near, .. }) => {
                    if nodes.with_cables.insert(near.node) && near.kind == Switch {
                        nodes.switch_names.insert(near.node, near.description);
                    }
                }
                Entry::Node(_) | Entry::EmptyPort(..) | Entry::Damaged(_) => {}
            }
        }
        nodes
    }

    /// Returns the name of an end. A line that was wrapped lacks the name of its far end, so the
    /// switch's own entry gives it.
    fn name(&self, end: &End) -> SmolStr {
        let listed = self.switch_names.get(&end.node).filter(|_| end.description.is_empty());
        listed.unwrap_or(&end.description).clone()
    }

    fn cable(&self, line: u64, [near, far]: [End; 2], lanes: Option<Lanes>) -> PlannedCable {
        let far_name = self.name(&far);
        PlannedCable {
            line,
            near: NearEnd::Discovered {
                port_guid: near.port_guid.unwrap_or(near.node),
                node_desc: self.name(&near),
                port: near.port,
            },
            far: FarEnd {
                guid: Some(far.node),
                name: (!far_name.is_empty()).then_some(far_name),
                port: RemotePort::Number(far.port),
            },
            notes: Notes::of_rate(lanes.map(PlannedRate::Lanes)),
        }
    }
}
