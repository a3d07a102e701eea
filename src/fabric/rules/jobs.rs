//! Turns the verdicts on planned cables into findings. Each finding is one job for a person.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;
use smol_str::SmolStr;

use super::exchanges::{self, Swap};
use super::misspelt;
use super::planned::Planned;
use super::site::{FabricSite, as_switch};
use super::words::Words;
use crate::model::cable::shortened;
use crate::model::fabric::End;
use crate::model::plan::notes::Location;
use crate::model::plan::{NearEnd, PlannedCable};
use crate::rules::cabling::{Verdict, action_for_rate};
use crate::rules::{Finding, FindingId as Id, Findings, Severity};

pub struct Jobs<'a, 'b> {
    pub site: &'b FabricSite<'a>,
    pub words: &'b Words<'b>,
    pub cables: &'b mut [(&'a PlannedCable, Planned)],
    pub findings: &'b mut Findings,
}

/// A host or a switch of the plan. Switches sort first, since one that is off hides its hosts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct NodeKey<'a> {
    is_host: bool,
    name: String,
    /// Some sheets give hosts in different racks the same name.
    rack: Option<&'a str>,
}

/// A node of the plan that the fabric does not have.
struct AbsentNode<'a> {
    name: String,
    location: &'a Location,
    cables: Vec<usize>,
}

fn label_prefix(cable: &PlannedCable) -> String {
    cable.notes().label.as_ref().map_or(String::new(), |label| format!("Cable {label}: "))
}

impl<'a> Jobs<'a, '_> {
    pub fn report(mut self) {
        self.absent_nodes();
        self.swaps();
        let right =
            (0..).zip(&*self.cables).filter(|(_, (_, cable))| cable.verdict == Verdict::Right);
        let rightly_taken: HashMap<End, usize> = right
            .flat_map(|(index, (_, cable))| cable.planned_ends.map(|end| Some((end?, index))))
            .flatten()
            .collect();
        for index in 0..self.cables.len() {
            let planned = &self.cables[index].1;
            let rival =
                planned.planned_ends.iter().flatten().find_map(|end| rightly_taken.get(end));
            match planned {
                Planned { action: Some(_), .. } => {}
                Planned { verdict: Verdict::Wrong | Verdict::Missing, .. } if rival.is_some() => {
                    rival.into_iter().for_each(|&rival| self.planned_twice(index, rival))
                }
                Planned { verdict: Verdict::Wrong, .. } => self.misplaced(index),
                Planned { verdict: Verdict::Missing, .. } => self.missing(index),
                Planned { shortfall: Some(id), .. } => self.slow(index, *id),
                _ => {}
            }
        }
    }

    fn add(&mut self, id: Id, cables: &[usize], message: String, action: String) -> &mut Finding {
        let shared = SmolStr::new(&action);
        cables.iter().for_each(|&index| self.cables[index].1.action = Some(shared.clone()));
        // A missing cable is marked at both its ports, unless another cable is there.
        let ends = cables.iter().flat_map(|&index| {
            let Planned { end, planned_ends: [_, far], verdict, .. } = self.cables[index].1;
            let is_empty = |far: &End| self.site.fabric.far_end(*far).is_none();
            end.into_iter().chain(far.filter(|far| verdict == Verdict::Missing && is_empty(far)))
        });
        let ends = ends.unique().collect_vec();
        let finding = self.findings.add((id, Severity::Warning), &ends[..], message, action);
        let (cable, planned) = &self.cables[cables[0]];
        let [near, far] = &cable.notes().locations;
        let known = [
            ("label", &cable.notes().label),
            ("rack", &near.rack),
            ("unit", &near.unit),
            ("planned_rack", &far.rack),
            ("planned_unit", &far.unit),
        ];
        for (name, text) in known.into_iter().filter(|_| cables.len() == 1) {
            text.iter().for_each(|text| _ = finding.with(name, text.as_str()));
        }
        finding.with("planned", &*planned.far)
    }

    /// Returns the name of a cable's near node, unless the fabric has that node.
    fn absent_near_node(&self, near: &NearEnd) -> Option<String> {
        let host = match (near, as_switch(near)) {
            (_, Some(switch)) if self.site.has_switch(&switch) => return None,
            (NearEnd::Discovered { .. }, Some(switch)) => return Some(switch.node_name()),
            (NearEnd::Discovered { node_desc, .. }, None) => node_desc.split(' ').next()?,
            _ => near.node()?,
        };
        self.site.cards_of(host).next().is_none().then(|| shortened(host).to_owned())
    }

    /// A node that is off is one job, however many cables it has.
    fn absent_nodes(&mut self) {
        let mut ends = Vec::new();
        for (index, &(cable, ref planned)) in self.cables.iter().enumerate() {
            if planned.verdict == Verdict::Right {
                continue;
            }
            let [near_location, far_location] = &cable.notes().locations;
            if !self.site.has_switch(&cable.far) {
                ends.push((index, cable.far.node_name(), far_location, true));
            }
            let near =
                self.absent_near_node(&cable.near).filter(|_| planned.planned_ends[0].is_none());
            ends.extend(near.map(|name| (index, name, near_location, false)));
        }
        let switches = ends
            .iter()
            .filter(|(.., is_far)| *is_far)
            .map(|(_, name, ..)| name.to_lowercase())
            .counts();
        let mut nodes = BTreeMap::new();
        for (index, name, location, _) in ends {
            let is_host = !switches.contains_key(&name.to_lowercase());
            let key = NodeKey {
                is_host,
                name: name.to_lowercase(),
                rack: location.rack.as_deref().filter(|_| is_host),
            };
            nodes
                .entry(key)
                .or_insert(AbsentNode { name, location, cables: Vec::new() })
                .cables
                .push(index);
        }
        let ports = self.cables.iter().filter(|_| !nodes.is_empty());
        let ports: HashSet<_> = ports.flat_map(|(_, cable)| cable.planned_ends).flatten().collect();
        for (key, node) in nodes {
            let cables = node.cables.iter().map(|&index| &self.cables[index]);
            let is_open = cables.clone().all(|(cable, planned)| {
                let is_typed = !matches!(cable.near, NearEnd::Discovered { .. });
                is_typed && planned.action.is_none() && cable.far.guid.is_none()
            });
            // `absent_node` tells of a switch whose several cables are all on another one.
            let may_be_misspelt = is_open && (key.is_host || node.cables.len() == 1);
            match misspelt::meant_node(self.site, cables, &ports).filter(|_| may_be_misspelt) {
                Some(other) => self.misspelt(node, &other),
                None => self.absent_node(node),
            }
        }
    }

    fn misspelt(&mut self, AbsentNode { name, location, cables }: AbsentNode, other: &str) {
        let (first, planned) = &self.cables[cables[0]];
        let id = if planned.verdict == Verdict::Wrong { Id::CableWrong } else { Id::CableMissing };
        let (prefix, what) = match cables.len() {
            1 => (label_prefix(first), "its cable".to_owned()),
            several => (String::new(), format!("its {several} cables")),
        };
        let absent = location.describe(&name, None);
        let message = format!("{prefix}{absent} is not on the fabric, and {other} has {what}.");
        let action = format!(
            "If the plan means {other}, correct the name in {}. If not, move {what} to {name}.",
            first.origin()
        );
        self.add(id, &cables, message, action).with("node", name).with("found", other);
    }

    fn absent_node(&mut self, AbsentNode { name, location, mut cables }: AbsentNode) {
        let (fabric, planned) = (self.site.fabric, cables.len());
        if planned < 2
            || cables.iter().any(|&index| self.cables[index].1.verdict == Verdict::Unverified)
        {
            return;
        }
        let wrong = cables
            .iter()
            .map(|&index| &self.cables[index].1)
            .filter(|cable| cable.verdict == Verdict::Wrong);
        let actual = wrong.filter_map(|cable| Some(cable.link(fabric)?[1].node)).collect_vec();
        let stand_in = actual.first().filter(|_| actual.len() >= 2 && actual.iter().all_equal());
        cables.retain(|&index| {
            let cable = &self.cables[index].1;
            cable.action.is_none() && (stand_in.is_some() || cable.verdict == Verdict::Missing)
        });
        let absent = format!("{} is not on the fabric", location.describe(&name, None));
        let (id, message, action) = match stand_in.map(|guid| fabric.name_of(*guid)) {
            _ if cables.is_empty() => return,
            Some(other) => (
                Id::CableWrong,
                format!("{absent}, and {} of its cables are on {other}.", actual.len()),
                format!(
                    "If {other} is that switch, correct its name in the plan or with \
                     --node-name-map. If not, move those cables to {name}."
                ),
            ),
            None => (
                Id::CableMissing,
                format!("{absent}: none of its {planned} cables has a link to it."),
                format!("Check that {name} has power and has started; then check its cables."),
            ),
        };
        self.add(id, &cables, message, action).with("node", name).with("cables", planned);
    }

    /// Two cables are swapped if each leads to one of the other's ports.
    fn swaps(&mut self) {
        let fabric = self.site.fabric;
        let wrong = self
            .cables
            .iter()
            .map(|(_, cable)| cable)
            .enumerate()
            .filter(|(_, cable)| cable.verdict == Verdict::Wrong);
        let wrong = wrong
            .filter_map(|(index, cable)| {
                Some((index, [cable.planned_ends[0]?, cable.planned_ends[1]?]))
            })
            .collect_vec();
        // Each planned port has its cable, and the port at the other end of that cable.
        let owners: HashMap<End, (usize, End)> = wrong
            .iter()
            .flat_map(|&(index, [near, far])| [(near, (index, far)), (far, (index, near))])
            .collect();
        let mut swaps = Vec::new();
        for (index, [near, far]) in wrong {
            let Some(actual) = fabric.far_end(near) else { continue };
            let Some(&(other, other_end)) = owners.get(&actual) else { continue };
            if other > index && fabric.far_end(far) == Some(other_end) {
                swaps.push(Swap {
                    cables: [index, other],
                    starts: [near, other_end],
                    ends: [actual, far],
                });
            }
        }
        let planned_ends = self.cables.iter().flat_map(|(_, cable)| cable.planned_ends).flatten();
        for (names, swaps) in exchanges::take(fabric, planned_ends, &mut swaps) {
            self.exchanged(names, &swaps);
        }
        for swap in swaps {
            let ([message, action], other) =
                (self.describe_swap(swap), self.cables[swap.cables[1]].1.near.clone());
            self.add(Id::CableWrong, &swap.cables, message, action).with("swapped_with", other);
        }
    }

    /// Two hosts or switches that have all of each other's cables are one job.
    fn exchanged(&mut self, names: [String; 2], swaps: &[Swap]) {
        let [first, second] = names.each_ref().map(|name| self.words.node(name));
        let message =
            format!("{first} and {second} have all of each other's cables, {} each.", swaps.len());
        let check = format!(
            "Check whether {} and {} have each other's names, or stand in each other's places.",
            names[0], names[1]
        );
        let cables = swaps.iter().flat_map(|swap| swap.cables).collect_vec();
        let action = format!("{check} If not, swap each pair of cables; --csv lists them.");
        let [node, other] = names;
        self.add(Id::CableWrong, &cables, message, action)
            .with("node", node)
            .with("swapped_with", other);
        for swap in swaps {
            let [_, action] = self.describe_swap(*swap);
            let action = SmolStr::new(format!("{check} If not: {action}"));
            swap.cables
                .iter()
                .for_each(|&index| self.cables[index].1.action = Some(action.clone()));
        }
    }

    /// Returns the message and the action.
    fn describe_swap(&self, Swap { cables, starts, ends }: Swap) -> [String; 2] {
        let describe = |index: usize, end: End| match &self.cables[index] {
            (cable, planned) if planned.planned_ends[0] == Some(end) => self.words.near(cable),
            _ => self.words.actual(end),
        };
        let [first, second] = [0, 1].map(|which| describe(cables[which], starts[which]));
        let [first_end, second_end] = ends.map(|end| self.words.actual(end));
        let which = match cables.map(|index| &self.cables[index].0.notes().label) {
            [Some(first), Some(second)] => format!("Cables {first} and {second}"),
            _ => "Two cables".to_owned(),
        };
        let message = format!(
            "{which} are swapped: {first} is on {first_end}, and {second} on {second_end}."
        );
        // The swap is least work where both plugs are in one box.
        let host =
            |end: End| self.site.fabric.nodes[&end.node].host_and_card().map(|(host, _)| host);
        let is_one_box =
            |[a, b]: [End; 2]| a.node == b.node || host(a).is_some() && host(a) == host(b);
        let action = match is_one_box(starts) && !is_one_box(ends) {
            true => format!("Swap the plugs in {first} and {second}."),
            false => format!("Swap the plugs in {first_end} and {second_end}."),
        };
        [message, action]
    }

    /// Nobody is sent to a port that the plan also gives to the cable that is in it.
    fn planned_twice(&mut self, index: usize, rival: usize) {
        let [(cable, planned), (rival, _)] = [index, rival].map(|index| &self.cables[index]);
        let id = if planned.verdict == Verdict::Wrong { Id::CableWrong } else { Id::CableMissing };
        let (near, far) = (self.words.near(cable), self.words.far(cable, planned.planned_ends[1]));
        let message = format!(
            "{}{near} belongs on {far}, but another planned cable is there.",
            label_prefix(cable)
        );
        let action = format!(
            "Fix the plan: {} and {} have a port in common.",
            cable.origin(),
            rival.origin()
        );
        self.add(id, &[index], message, action);
    }

    /// Says which cable must first leave a planned port, if one is there.
    fn obstacle(&self, port: Option<End>) -> String {
        let occupant = port.and_then(|port| self.site.fabric.far_end(port));
        occupant.map_or(String::new(), |end| {
            format!(" That port now has the cable of {}.", self.words.actual(end))
        })
    }

    fn misplaced(&mut self, index: usize) {
        let (cable, planned) = &self.cables[index];
        let Some([end, actual]) = planned.link(self.site.fabric) else { return };
        let mut described =
            [self.words.near(cable), self.words.far(cable, planned.planned_ends[1])];
        let mut ends = planned.planned_ends;
        if ends[0] != Some(end) {
            described.reverse();
            ends.reverse();
        }
        let ([right_end, target], actual) = (described, self.words.actual(actual));
        let message =
            format!("{}{right_end} is on {actual}, and belongs on {target}.", label_prefix(cable));
        let action = format!("Move the cable to {target}.{}", self.obstacle(ends[1]));
        self.add(Id::CableWrong, &[index], message, action).with("actual", actual);
    }

    fn missing(&mut self, index: usize) {
        let (cable, planned) = &self.cables[index];
        let (near, far) = (self.words.near(cable), self.words.far(cable, planned.planned_ends[1]));
        let message = format!("{}{near} has no link, and belongs on {far}.", label_prefix(cable));
        let action =
            format!("Plug it in, and seat both ends.{}", self.obstacle(planned.planned_ends[1]));
        self.add(Id::CableMissing, &[index], message, action);
    }

    fn slow(&mut self, index: usize, id: Id) {
        let (cable, planned) = &self.cables[index];
        let lanes = planned.link(self.site.fabric).and_then(|ends| self.site.fabric.lanes(ends));
        let Some((lanes, rate)) = lanes.zip(cable.notes().rate.clone()) else { return };
        let (near, far) = (self.words.near(cable), self.words.far(cable, planned.planned_ends[1]));
        let message = format!(
            "{}The link from {near} to {far} runs {lanes}; the plan has {rate}.",
            label_prefix(cable)
        );
        self.add(id, &[index], message, action_for_rate(id).to_owned())
            .with("runs", lanes.to_string())
            .with("planned_rate", rate.to_string());
    }
}
