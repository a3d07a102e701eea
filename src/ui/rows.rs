//! The rows of a list: filtered, sorted, and with virtual functions folded under their parents.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use itertools::Itertools;
use ratatui::style::Style;

use super::controls::{Controls, Sort, View};
use super::theme;
use crate::analysis::findings::{Finding, FindingId, Findings, Severity};
use crate::model::adapter::Role;
use crate::model::ids::{AdapterId, PciAddress, PortNumber};
use crate::model::link::Step;
use crate::model::pci::Unregistered;
use crate::model::reading::Known;
use crate::model::traffic::Measure;
use crate::model::usage::Holder;
use crate::report::processes::holders;
use crate::state::State;
use crate::state::adapter::{Adapter, Lapse};
use crate::state::port::Port;

/// Names a row across changes of order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowKey {
    Device(AdapterId, Option<PortNumber>),
    Function(PciAddress),
    /// With a hash of the owner.
    Holder(AdapterId, u64),
}

#[derive(Clone, Copy)]
pub enum Item<'a> {
    /// With no port in the Adapters view, or if it has none.
    Device(&'a Adapter, Option<&'a Port>),
    Idle(&'a Unregistered),
    Holder(&'a Adapter, &'a Holder),
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub item: Item<'a>,
    pub is_nested: bool,
    /// Virtual functions hidden under this row.
    pub folded: usize,
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Health {
    Lost,
    Down,
    Climbing,
    Degraded,
    Unknown,
    Unused,
    Up,
}

impl Health {
    pub fn of(item: Item, state: &State, findings: &Findings) -> Self {
        let (adapter, port) = match item {
            Item::Idle(idle) if idle.is_spare() => return Self::Unused,
            Item::Idle(_) => return Self::Lost,
            Item::Holder(_, holder) if holder.failed_queue_pairs() > 0 => return Self::Degraded,
            Item::Holder(..) => return Self::Up,
            Item::Device(adapter, Some(port)) => (adapter, port),
            Item::Device(adapter, None) => {
                let ports = adapter
                    .ports
                    .iter()
                    .map(|it| Self::of(Item::Device(adapter, Some(it)), state, findings));
                // One port in use makes the adapter so.
                return ports
                    .min_by_key(|&health| (health == Self::Unused, health))
                    .unwrap_or(Self::Unknown);
            }
        };
        let own = findings.about(adapter.id, Some(port.number()));
        let has_fault = own.into_iter().any(|it| it.severity.is_fault());
        match adapter.lapse(port, state.now) {
            Some(Lapse::Gone(_)) if !has_fault => Self::Unused,
            Some(_) => Self::Lost,
            None if port.link.state.is_err() => Self::Unknown,
            None if port.link.is_active() && has_fault => Self::Degraded,
            None if port.link.is_active() => Self::Up,
            None if port.link.step() >= Some(Step::Training) => Self::Climbing,
            None if has_fault => Self::Down,
            None => Self::Unused,
        }
    }

    pub fn symbol(self) -> (&'static str, Style) {
        match self {
            Self::Up => ("●", theme::GOOD),
            Self::Degraded => theme::of_severity(Severity::Warning),
            Self::Climbing => ("◐", theme::WARNING),
            Self::Down | Self::Lost => theme::of_severity(Severity::Critical),
            Self::Unused => ("○", theme::FAINT),
            Self::Unknown => ("?", theme::FAINT),
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Up => "up",
            Self::Degraded => "degraded",
            Self::Climbing => "coming up",
            Self::Down => "down",
            Self::Lost => "lost",
            Self::Unused => "unused",
            Self::Unknown => "unknown",
        }
    }
}

impl<'a> Item<'a> {
    pub fn key(self) -> RowKey {
        match self {
            Self::Device(adapter, port) => RowKey::Device(adapter.id, port.map(Port::number)),
            Self::Idle(idle) => RowKey::Function(idle.function.address),
            Self::Holder(adapter, holder) => RowKey::Holder(
                adapter.id,
                BuildHasherDefault::<DefaultHasher>::new().hash_one(&holder.owner),
            ),
        }
    }

    pub fn adapter(self) -> Option<&'a Adapter> {
        match self {
            Self::Device(adapter, _) | Self::Holder(adapter, _) => Some(adapter),
            Self::Idle(_) => None,
        }
    }

    pub fn port(self) -> Option<&'a Port> {
        match self {
            Self::Device(_, port) => port,
            Self::Idle(_) | Self::Holder(..) => None,
        }
    }

    pub fn holder(self) -> Option<&'a Holder> {
        if let Self::Holder(_, holder) = self { Some(holder) } else { None }
    }

    pub fn name(self) -> String {
        match self {
            Self::Device(adapter, Some(port)) => adapter.label(port),
            Self::Device(adapter, None) | Self::Holder(adapter, _) => adapter.name.clone(),
            Self::Idle(idle) => idle.function.address.to_string(),
        }
    }

    pub fn status(self, state: &State) -> String {
        match self {
            Self::Device(adapter, Some(port)) => adapter.describe(port, state.now),
            Self::Device(adapter, None) if adapter.error().is_some() => "Unreadable".to_owned(),
            Self::Device(..) | Self::Holder(..) => String::new(),
            Self::Idle(_) => "No RDMA device".to_owned(),
        }
    }

    pub fn model(self) -> Option<String> {
        match self {
            Self::Device(adapter, _) | Self::Holder(adapter, _) => adapter.model(),
            Self::Idle(idle) => idle.function.product.known()?.short_name(),
        }
    }

    pub fn address(self) -> Option<PciAddress> {
        match self {
            Self::Device(adapter, _) | Self::Holder(adapter, _) => adapter.identity.pci_address(),
            Self::Idle(idle) => Some(idle.function.address),
        }
    }

    pub fn parent(self) -> Option<PciAddress> {
        match self {
            Self::Device(adapter, _) => match adapter.role() {
                Role::Virtual(parent) => Some(parent),
                _ => None,
            },
            Self::Idle(idle) => idle.function.parent,
            Self::Holder(..) => None,
        }
    }

    pub fn findings(self, findings: &Findings) -> Vec<&Finding> {
        match self {
            Self::Device(adapter, port) => {
                findings.about(adapter.id, port.map(Port::number)).collect()
            }
            Self::Holder(..) => Vec::new(),
            Self::Idle(_) => {
                let name = Some(self.name());
                findings
                    .all
                    .iter()
                    .filter(|it| it.id == FindingId::NoRdmaDevice && it.subject.device == name)
                    .collect()
            }
        }
    }

    /// What a filter searches: everything that names or describes the row.
    fn words(self, state: &State, findings: &Findings) -> String {
        let mut texts = vec![
            self.name(),
            self.status(state),
            Health::of(self, state, findings).word().to_owned(),
        ];
        texts.extend(self.model().into_iter().chain(self.address().map(|it| it.to_string())));
        if let Some(identity) = self.adapter().map(|adapter| &adapter.identity) {
            texts.extend([&identity.fw_ver, &identity.board_id].into_iter().flatten().cloned());
            texts.extend(
                self.port().map_or(&identity.netdevs, |port| &port.info.netdevs).iter().cloned(),
            );
        }
        if let Some(port) = self.port() {
            texts.extend(port.rate().ok().map(|rate| port.describe_rate(&rate)));
            texts.extend(port.neighbor.known().map(|neighbor| neighbor.short_name()));
        }
        if let Some(holder) = self.holder() {
            let (pid, job) = (
                holder.pid().map(|it| it.to_string()),
                holder.process.job.as_ref().map(ToString::to_string),
            );
            texts.extend(
                [holder.name(), holder.process.user.clone(), pid, job].into_iter().flatten(),
            );
        }
        texts.join(" ")
    }
}

pub fn items(state: &State, by_port: bool) -> impl Iterator<Item = Item<'_>> {
    let devices = state.devices().filter(|it| !it.ports.is_empty() || it.error().is_some());
    let devices = devices.flat_map(move |adapter| {
        let ports = adapter.ports.iter().filter(move |_| by_port).map(Some);
        ports.pad_using(1, |_| None).map(move |port| Item::Device(adapter, port))
    });
    devices.chain(state.scan.iter().flat_map(|scan| &scan.unregistered).map(Item::Idle))
}

pub fn rows<'a>(state: &'a State, findings: &Findings, controls: &Controls) -> Vec<Row<'a>> {
    let is_filtered = !controls.filter.trim().is_empty();
    let mut items: Vec<_> = match controls.view {
        View::Processes => {
            holders(state).map(|(adapter, holder)| Item::Holder(adapter, holder)).collect()
        }
        view => items(state, view != View::Adapters).collect(),
    };
    items.retain(|item| !is_filtered || controls.matches(&item.words(state, findings)));
    sort(&mut items, controls, state, findings);
    let physical = items.iter().enumerate().filter(|(_, item)| item.parent().is_none());
    let parents: HashMap<_, _> =
        physical.filter_map(|(index, item)| Some((item.address()?, index))).collect();
    let parent_of = |item: &Item| parents.get(&item.parent()?).copied();
    let mut children =
        items.iter().filter_map(|item| Some((parent_of(item)?, *item))).into_group_map();
    let mut rows = Vec::with_capacity(items.len());
    for (index, &item) in items.iter().enumerate().filter(|(_, item)| parent_of(item).is_none()) {
        let children = children.remove(&index).unwrap_or_default();
        let is_open = controls.is_unfolded || is_filtered;
        rows.push(Row { item, is_nested: false, folded: if is_open { 0 } else { children.len() } });
        rows.extend(children.into_iter().filter(|_| is_open).map(|item| Row {
            item,
            is_nested: true,
            folded: 0,
        }));
    }
    rows
}

/// The items come in the order of their names, which breaks ties. Numbers sort largest first.
fn sort(items: &mut [Item], controls: &Controls, state: &State, findings: &Findings) {
    let number = |item: &Item| match controls.sort {
        Sort::QueuePairs => Some(item.holder()?.queue_pairs.len() as f64),
        Sort::Memory => Some(item.holder()?.memory_bytes as f64),
        Sort::Rate => item.port()?.rate().ok().map(|rate| rate.nominal.gbps()),
        Sort::Rx => item.port()?.counters.rate(Measure::RxBytes),
        Sort::Tx => item.port()?.counters.rate(Measure::TxBytes),
        _ => item.port()?.counters.new_errors().map(|errors| errors as f64),
    };
    let text = |item: &Item| match controls.sort {
        Sort::Model => item.model(),
        _ => item.adapter()?.identity.fw_ver.known().cloned(),
    };
    match controls.sort {
        Sort::Name => {}
        Sort::State => items.sort_by_cached_key(|item| Health::of(*item, state, findings)),
        Sort::Model | Sort::Firmware => {
            items.sort_by(|a, b| {
                natord::compare(&text(a).unwrap_or_default(), &text(b).unwrap_or_default())
            });
        }
        _ => items.sort_by(|a, b| number(b).partial_cmp(&number(a)).unwrap_or(Ordering::Equal)),
    }
    if controls.is_reversed {
        items.reverse();
    }
}

/// The selected row; else one of the same adapter, as after a change of view; else the first.
pub fn selected_index(rows: &[Row], selected: Option<RowKey>) -> usize {
    let same_adapter = |row: &Row| matches!((row.item.key(), selected), (RowKey::Device(a, _), Some(RowKey::Device(b, _))) if a == b);
    let exact = rows.iter().position(|row| Some(row.item.key()) == selected);
    exact.or_else(|| rows.iter().position(same_adapter)).unwrap_or(0)
}
