//! The rows of a list: filtered, sorted, and nested.

use itertools::Itertools;

use super::controls::Controls;
use super::health::Health;
use super::item::{Item, RowKey};
use super::nesting::nests;
use crate::model::reading::Known;
use crate::rules::causes::Cause;
use crate::rules::{Finding, Findings};
use crate::state::State;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub item: Item<'a>,
    pub is_nested: bool,
    /// How many rows are hidden under this one.
    pub folded: usize,
}

pub fn rows<'a>(
    mut items: Vec<Item<'a>>,
    state: &'a State,
    findings: &Findings,
    controls: &Controls,
) -> Vec<Row<'a>> {
    let is_filtered = !controls.filter.trim().is_empty();
    items.retain(|item| !is_filtered || controls.matches(&search_text(*item, state, findings)));
    items.retain(|item| !controls.shows_only_faults || has_fault(*item, state, findings));
    controls.sort.apply(&mut items, state, findings);
    if controls.is_reversed {
        items.reverse();
    }
    let nests = nests(&items, state, findings);
    let placed = || items.iter().copied().zip(nests.iter().copied());
    let children =
        placed().filter_map(|(item, nest)| nest.map(|nest| (nest.under, (item, nest.folds))));
    let mut children = children.into_group_map();
    let is_open = controls.is_unfolded || controls.is_narrowed();
    let mut rows = Vec::with_capacity(items.len());
    for (item, _) in placed().filter(|(_, nest)| nest.is_none()) {
        let mut shown = children.remove(&item.key()).unwrap_or_default();
        let folded = shown.extract_if(.., |(_, folds)| *folds && !is_open).count();
        shown.sort_by_key(|(_, folds)| *folds);
        rows.push(Row { item, is_nested: false, folded });
        rows.extend(shown.into_iter().map(|(item, _)| Row { item, is_nested: true, folded: 0 }));
    }
    rows
}

fn has_fault(item: Item, state: &State, findings: &Findings) -> bool {
    Health::of(item, state, findings).is_fault()
        || item.findings(state, findings).iter().any(|finding| finding.severity.is_fault())
}

/// Returns the text that a filter searches: everything that names or describes the row.
fn search_text(item: Item, state: &State, findings: &Findings) -> String {
    let mut texts =
        vec![item.name(), item.status(state), Health::of(item, state, findings).word().to_owned()];
    texts.extend(item.model().into_iter().chain(item.address().map(|address| address.to_string())));
    if let Some(identity) = item.adapter().map(|adapter| &adapter.identity) {
        texts.extend([&identity.fw_ver, &identity.board_id].into_iter().flatten().cloned());
        texts.extend(
            item.port().map_or(&identity.netdevs, |port| &port.info.netdevs).iter().cloned(),
        );
    }
    if let Some(port) = item.port() {
        texts.extend(port.rate().ok().map(|rate| port.describe_rate(&rate)));
        texts.extend(port.latest.neighbor.known().map(|neighbor| neighbor.short_name()));
    }
    if let Item::Job(_) = item {
        let holders = item.holders(state).into_iter();
        texts.extend(
            holders.map(|(adapter, holder)| {
                search_text(Item::Holder(adapter, holder), state, findings)
            }),
        );
    }
    if let Some(holder) = item.holder() {
        let (pid, job) = (
            holder.pid().map(|pid| pid.to_string()),
            holder.process.job.as_ref().map(ToString::to_string),
        );
        texts.extend([holder.name(), holder.process.user.clone(), pid, job].into_iter().flatten());
    }
    texts.join(" ")
}

/// Returns the index of the selected row. If that row is not listed, as after a change of view,
/// returns a row of the same adapter, or else the first row.
pub fn selected_index(rows: &[Row], selected: Option<RowKey>) -> usize {
    let same_adapter = |row: &Row| match (row.item.key(), selected) {
        (
            RowKey::Device(listed, _) | RowKey::Holder(listed, _),
            Some(
                RowKey::Device(wanted, _) | RowKey::Member(wanted, ..) | RowKey::Holder(wanted, _),
            ),
        ) => listed == wanted,
        _ => false,
    };
    let exact = rows.iter().position(|row| Some(row.item.key()) == selected);
    exact.or_else(|| rows.iter().position(same_adapter)).unwrap_or(0)
}

pub fn row_about(
    cause: &Cause,
    rows: &[Row],
    state: &State,
    findings: &Findings,
) -> Option<RowKey> {
    let row_of = |finding: &Finding| {
        let is_same = |of_row: &&Finding| std::ptr::eq(*of_row, finding);
        rows.iter().find(|row| row.item.findings(state, findings).iter().any(is_same))
    };
    cause.findings().find_map(row_of).map(|row| row.item.key())
}
