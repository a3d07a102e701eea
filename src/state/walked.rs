//! The fabric, as a walk or a file has given it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::event::Change;
use super::history::History;
use super::mastership::Mastership;
use crate::model::fabric::{End, Fabric, Far, Node};
use crate::model::ids::PortNumber;
use crate::model::manager::{Manager, ManagerState};
use crate::model::time::Moment;
use crate::model::walk::{Progress, WalkNews, WalkStatus};

/// Beyond this many charts, those of the switches that are no longer open are dropped.
const MAX_HISTORIES: usize = 300;

/// A change in the fabric, with the name of its node and the number of its port.
type NodeChange = (String, Option<PortNumber>, Change);

#[derive(Clone, Default)]
pub struct Walked {
    /// The fabric is shared with the copy of the state that a frozen screen holds.
    pub fabric: Arc<Fabric>,
    pub status: WalkStatus,
    /// The file that the fabric was read from, if it is not live.
    pub file: Option<String>,
    /// A number that changes whenever the fabric's verdict may change.
    pub revision: u64,
    /// The revision in which anything but counters and managers last changed.
    pub cabling_revision: u64,
    /// The time for which the fabric was watched, if its verdict must cover all of that time.
    pub period: Option<Duration>,
    pub mastership: Mastership,
    /// The switch ports whose cables came up last, all in one round.
    pub came_up: Vec<End>,
    /// False if cables have only gone down in the latest change.
    pub is_last_change_up: bool,
    /// The bytes that each port has received and sent, for as long as it or its switch was open.
    pub histories: HashMap<End, History>,
}

impl Walked {
    pub fn of_file(fabric: Fabric, file: String) -> Self {
        let status = WalkStatus { progress: Progress::Done, ..WalkStatus::default() };
        Self { fabric: Arc::new(fabric), status, file: Some(file), ..Self::default() }
    }

    /// Whether every cable has been looked for.
    pub fn is_whole(&self) -> bool {
        matches!(self.status.progress, Progress::Counting | Progress::Done)
    }

    /// Takes in a walk's news, and returns what has changed.
    pub fn apply(&mut self, at: Moment, WalkNews { status, nodes }: WalkNews) -> Vec<NodeChange> {
        let was_whole = self.is_whole();
        let is_same = status.progress == self.status.progress
            && status.knows_managers == self.status.knows_managers
            && status.start == self.status.start
            && status.no_counters == self.status.no_counters;
        self.revision += u64::from(!nodes.is_empty() || !is_same);
        if matches!(status.progress, Progress::Starting | Progress::Failed(_)) {
            *self = Self { revision: self.revision + 1, ..Self::default() };
        }
        self.status = status;
        let is_recabled = |node: &Node| {
            self.fabric.nodes.get(&node.guid).is_none_or(|known| !known.has_same_cabling(node))
        };
        if !is_same || !was_whole || nodes.iter().any(is_recabled) {
            self.cabling_revision = self.revision;
        }
        let mut changed = Vec::new();
        let managers = was_whole.then(|| self.fabric.managers());
        for node in nodes {
            self.add_to_histories(at, &node);
            let fabric = Arc::make_mut(&mut self.fabric);
            let before =
                fabric.nodes.get(&node.guid).filter(|known| was_whole && known.is_switch());
            changed.extend(before.into_iter().flat_map(|before| recabled(before, &node)));
            fabric.nodes.insert(node.guid, node);
        }
        if !changed.is_empty() {
            let came_up: Vec<_> = changed
                .iter()
                .filter(|(.., is)| is.end().is_some())
                .map(|(end, ..)| *end)
                .collect();
            self.is_last_change_up = !came_up.is_empty();
            if self.is_last_change_up {
                self.came_up = came_up;
            }
        }
        let fabric = &self.fabric;
        if self.status.knows_managers {
            self.mastership.note(at, fabric);
        }
        // A cable between two switches is reported only once.
        let is_duplicate = |end: End, other: Option<End>| {
            other.is_some_and(|other| {
                other < end && changed.iter().any(|(changed_end, ..)| *changed_end == other)
            })
        };
        let reported =
            changed.iter().filter(|(end, was, is)| !is_duplicate(*end, is.end().or(was.end())));
        let describe_change = |&(end, was, is): &(End, Far, Far)| {
            let news = match (is, was.end()) {
                (Far::Is(far), _) => format!("cable to {}", fabric.describe(far)),
                (Far::Silent, _) => "the far end does not answer".to_owned(),
                (Far::Nothing, Some(far)) => format!("lost the link to {}", fabric.describe(far)),
                (Far::Nothing, None) => "lost its link".to_owned(),
            };
            (fabric.name_of(end.node), Some(end.port.into()), Change::Cabled(news))
        };
        let of_managers = managers.into_iter().flat_map(|before| manager_changes(&before, fabric));
        reported.map(describe_change).chain(of_managers).collect()
    }

    fn add_to_histories(&mut self, at: Moment, node: &Node) {
        let Some(open) = self.status.open.filter(|open| open.node == node.guid) else { return };
        if self.histories.len() > MAX_HISTORIES {
            self.histories.retain(|end, _| end.node == open.node);
        }
        for (end, port) in node.numbered_ports().filter(|(end, _)| open.port == 0 || *end == open) {
            let before = self.fabric.port(end).map(|port| (port.traffic, port.rates.span));
            if port.rates.sent_bytes.is_some() && before != Some((port.traffic, port.rates.span)) {
                let rates = [port.rates.received_bytes, port.rates.sent_bytes];
                let history = self.histories.entry(end).or_default();
                // A reading may be told late, and must still join the one before it.
                let late = history.latest().map(|last| at.since(last));
                let span =
                    late.filter(|late| *late < 2 * port.rates.span).unwrap_or(port.rates.span);
                history.push(at, span, rates.map(|rate| rate.map(f64::from)));
            }
        }
    }
}

fn manager_changes(before: &[(End, Manager)], fabric: &Fabric) -> Vec<NodeChange> {
    let now = fabric.managers();
    let state_before =
        |end| before.iter().find(|(known, _)| *known == end).map(|(_, was)| was.state);
    let changed = now.iter().filter(|(end, manager)| state_before(*end) != Some(manager.state));
    let describe = |&(end, Manager { state, .. }): &(End, Manager)| {
        let was_master =
            |(_, was): &&(End, Manager)| was.state == ManagerState::Master || was.state.is_lost();
        let is_master =
            |end| now.iter().any(|(known, is)| *known == end && is.state == ManagerState::Master);
        let former = before.iter().filter(was_master).find(|(end, _)| !is_master(*end));
        let news = match (state, former) {
            (ManagerState::Master, Some((former, _))) => {
                format!(
                    "failover: took over as master subnet manager from {}",
                    fabric.describe(*former)
                )
            }
            (ManagerState::Gone, _) => "its subnet manager is gone".to_owned(),
            (ManagerState::Silent, _) => "its subnet manager does not answer".to_owned(),
            _ => format!("its subnet manager is now {state}"),
        };
        (fabric.describe(end), None, Change::Manager(news))
    };
    // A master dies before another takes over.
    changed.rev().map(describe).collect()
}

fn recabled(before: &Node, now: &Node) -> Vec<(End, Far, Far)> {
    let pairs = before.numbered_ports().zip(now.numbered_ports());
    pairs
        .map(|((end, was), (_, is))| (end, was.far, is.far))
        .filter(|(_, was, is)| was != is)
        .collect()
}
