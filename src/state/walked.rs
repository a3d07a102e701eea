//! The fabric, as a walk or a file has given it.

use std::sync::Arc;
use std::time::Duration;

use crate::model::fabric::{End, Fabric, Far, Node};
use crate::model::walk::{Progress, WalkNews, WalkStatus};

#[derive(Clone, Default)]
pub struct Walked {
    /// The fabric is shared with the copy of the state that a frozen screen holds.
    pub fabric: Arc<Fabric>,
    pub status: WalkStatus,
    /// The file that the fabric was read from, if it is not live.
    pub file: Option<String>,
    /// A number that changes whenever the fabric's verdict may change.
    pub revision: u64,
    /// The time for which the fabric was watched, if its verdict must cover all of that time.
    pub period: Option<Duration>,
    /// The switch ports whose cables came up last, all in one round.
    pub came_up: Vec<End>,
    /// False if cables have only gone down in the latest change.
    pub is_last_change_up: bool,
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

    /// Takes in a walk's news. Returns, for each switch port that changed, its switch's name, its
    /// number and what happened.
    pub fn apply(&mut self, WalkNews { status, nodes }: WalkNews) -> Vec<(String, u8, String)> {
        let was_whole = self.is_whole();
        let is_same = status.progress == self.status.progress
            && status.start == self.status.start
            && status.no_counters == self.status.no_counters;
        self.revision += u64::from(!nodes.is_empty() || !is_same);
        if matches!(status.progress, Progress::Starting | Progress::Failed(_)) {
            *self = Self { revision: self.revision + 1, ..Self::default() };
        }
        self.status = status;
        let mut changed = Vec::new();
        for node in nodes {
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
            (fabric.name_of(end.node), end.port, news)
        };
        reported.map(describe_change).collect()
    }
}

fn recabled(before: &Node, now: &Node) -> Vec<(End, Far, Far)> {
    let pairs = before.numbered_ports().zip(now.numbered_ports());
    pairs
        .map(|((end, was), (_, is))| (end, was.far, is.far))
        .filter(|(_, was, is)| was != is)
        .collect()
}
