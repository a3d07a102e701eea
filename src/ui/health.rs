//! How a row is doing, in one word and one symbol.

use ratatui::style::Style;

use super::item::Item;
use super::theme;
use crate::model::link::Step;
use crate::rules::{FindingId, Findings, Severity};
use crate::state::State;
use crate::state::adapter::{Adapter, Staleness};

/// The health of a row. The variants are ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Health {
    Lost,
    Down,
    ComingUp,
    Miscabled,
    Degraded,
    Unknown,
    Unused,
    Up,
}

impl Health {
    pub fn of(item: Item, state: &State, findings: &Findings) -> Self {
        let (adapter, port) = match item {
            Item::Unregistered(card) if card.is_spare() => return Self::Unused,
            Item::Unregistered(_) | Item::Missing(..) => return Self::Lost,
            Item::Holder(..) | Item::Job(_) => {
                let has_failed =
                    item.holders(state).iter().any(|(_, holder)| holder.failed_queue_pairs() > 0);
                return if has_failed { Self::Degraded } else { Self::Up };
            }
            Item::Device(adapter, Some(port)) => (adapter, port),
            Item::Member(adapter, port, member) => {
                return match (
                    Self::of(Item::Device(adapter, Some(port)), state, findings),
                    &member.is_up,
                ) {
                    (of_bond @ (Self::Lost | Self::Unknown | Self::Unused), _) => of_bond,
                    (_, Ok(true)) => Self::Up,
                    (_, Ok(false)) => Self::Down,
                    (_, Err(_)) => Self::Unknown,
                };
            }
            Item::Device(_, None) => {
                let devices = item.devices(state);
                let carriers =
                    devices.iter().filter(|adapter| !adapter.identity.is_smi || devices.len() == 1);
                return Self::of_devices(carriers.copied(), state, findings);
            }
        };
        let faults = || {
            findings
                .about(adapter.id, Some(port.number()))
                .filter(|finding| finding.severity.is_fault())
        };
        let has_fault = faults().next().is_some();
        let is_miscabled = faults().any(|finding| finding.id == FindingId::CableWrong);
        match adapter.staleness(port, state.now) {
            Some(Staleness::Gone(_)) if !has_fault => Self::Unused,
            Some(_) => Self::Lost,
            None if state.has_reader_stopped => Self::Unknown,
            None if port.link.state.is_err() => Self::Unknown,
            None if port.link.is_active() && is_miscabled => Self::Miscabled,
            None if port.link.is_active() && has_fault => Self::Degraded,
            None if port.link.is_active() => Self::Up,
            None if port.link.step() >= Some(Step::Training) => Self::ComingUp,
            None if has_fault => Self::Down,
            None => Self::Unused,
        }
    }

    pub fn of_devices<'a>(
        devices: impl IntoIterator<Item = &'a Adapter>,
        state: &State,
        findings: &Findings,
    ) -> Self {
        let ports = devices.into_iter().flat_map(|adapter| {
            adapter.ports.iter().map(move |port| Item::Device(adapter, Some(port)))
        });
        let healths = ports.map(|port| Self::of(port, state, findings));
        // The devices count as unused only if all their ports are unused.
        healths.min_by_key(|&health| (health == Self::Unused, health)).unwrap_or(Self::Unknown)
    }

    pub fn is_fault(self) -> bool {
        matches!(self, Self::Lost | Self::Down | Self::Miscabled | Self::Degraded)
    }

    pub fn symbol(self) -> (&'static str, Style) {
        match self {
            Self::Up => ("●", theme::GOOD),
            Self::Degraded | Self::Miscabled => theme::of_severity(Severity::Warning),
            Self::ComingUp => ("◐", theme::WARNING),
            Self::Down | Self::Lost => theme::of_severity(Severity::Critical),
            Self::Unused => ("○", theme::FAINT),
            Self::Unknown => ("?", theme::FAINT),
        }
    }

    /// Returns the style for text that describes this health.
    pub fn text_style(self) -> Style {
        match self {
            Self::Degraded | Self::Miscabled | Self::ComingUp => theme::WARNING_MARK,
            Self::Down | Self::Lost => theme::BAD_MARK,
            _ => self.symbol().1,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Up => "up",
            Self::Degraded => "degraded",
            Self::Miscabled => "miscabled",
            Self::ComingUp => "coming up",
            Self::Down => "down",
            Self::Lost => "lost",
            Self::Unused => "unused",
            Self::Unknown => "unknown",
        }
    }
}
