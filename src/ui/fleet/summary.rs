//! What a node's row says. It is worked out again only when the node has changed, or has aged.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::time::{Duration, Instant};

use super::heat::PortLoad;
use crate::fleet::remote::{Contact, NEEDS_UPGRADE, Remote};
use crate::model::units::whole_age;
use crate::rules::{Criteria, FindingId, Findings, Severity};
use crate::ui::health::Health;
use crate::ui::item::{Item, links};

/// Findings age: a flap clears, a port gets stuck.
const KEPT_FOR: Duration = Duration::from_secs(3);

/// Worst first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NodeStatus {
    Unreachable,
    Silent,
    Critical,
    Warning,
    #[default]
    Connecting,
    Healthy,
}

#[derive(Clone, Copy)]
pub enum Cell {
    Port(Health),
    WrongCable,
}

#[derive(Default)]
pub struct Summary {
    pub status: NodeStatus,
    pub cells: Vec<Cell>,
    pub headline: String,
    pub findings: Findings,
    /// Only the heat map needs them.
    loads: OnceCell<Vec<PortLoad>>,
    made: Option<(u64, Instant)>,
}

pub fn describe(contact: &Contact) -> String {
    match contact {
        Contact::Connecting => "Connecting…".to_owned(),
        Contact::Streaming => String::new(),
        Contact::Silent(quiet) => format!("Silent for {}", whole_age(*quiet)),
        Contact::Lost(why) => format!("Unreachable: {why}"),
    }
}

impl Summary {
    /// Worst first.
    pub fn rank(&self) -> (NodeStatus, Reverse<usize>) {
        (self.status, Reverse(self.findings.all.iter().filter(|it| it.severity.is_fault()).count()))
    }

    /// None for a node that is not streaming.
    pub fn loads(&self, node: &Remote) -> &[PortLoad] {
        match self.made {
            Some(_) => self.loads.get_or_init(|| PortLoad::all(&node.state, &self.findings)),
            None => &[],
        }
    }

    pub fn refresh(&mut self, node: &Remote, criteria: &Criteria, now: Instant) {
        let (state, contact) = (&node.state, node.contact(now));
        if contact != Contact::Streaming {
            let status = match contact {
                Contact::Connecting => NodeStatus::Connecting,
                Contact::Silent(_) => NodeStatus::Silent,
                _ => NodeStatus::Unreachable,
            };
            let cells = vec![Cell::Port(Health::Unknown); self.cells.len()];
            *self = Self { status, cells, headline: describe(&contact), ..Self::default() };
            return;
        }
        if self
            .made
            .is_some_and(|(revision, then)| revision == node.revision && now - then < KEPT_FOR)
        {
            return;
        }
        let findings = Findings::of(state, criteria);
        let cell = |item: Item| match item
            .findings(state, &findings)
            .iter()
            .any(|it| it.id == FindingId::CableWrong)
        {
            true => Cell::WrongCable,
            false => Cell::Port(Health::of(item, state, &findings)),
        };
        let cells = links(state, &findings).map(cell).collect();
        let absence = state.scan.as_ref().and_then(|scan| scan.absence.as_ref());
        let (status, headline) =
            match findings.all.first().filter(|worst| worst.severity.is_fault()) {
                Some(worst) => (
                    if worst.severity == Severity::Critical {
                        NodeStatus::Critical
                    } else {
                        NodeStatus::Warning
                    },
                    format!("{} {}", worst.subject.label(), worst.message),
                ),
                None if node.needs_upgrade => {
                    (NodeStatus::Warning, format!("Unknown: {NEEDS_UPGRADE}"))
                }
                None if absence.is_some() => (NodeStatus::Warning, "No RDMA devices".to_owned()),
                None if criteria.plan.is_some() => {
                    (NodeStatus::Healthy, criteria.cabling(state).headline())
                }
                None => (NodeStatus::Healthy, String::new()),
            };
        let loads = OnceCell::new();
        *self = Self { status, cells, loads, headline, findings, made: Some((node.revision, now)) };
    }
}
