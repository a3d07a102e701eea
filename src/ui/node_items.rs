//! Lists the ports and cards of a node that get a row.

use itertools::Itertools;

use super::item::Item;
use crate::rules::{Detail, Finding, FindingId, Findings};
use crate::state::State;
use crate::state::part::Part;

/// Returns a row for each port or, without `by_port`, for each adapter.
pub fn items<'a>(
    state: &'a State,
    findings: &'a Findings,
    by_port: bool,
) -> impl Iterator<Item = Item<'a>> {
    let devices =
        state.devices().filter(|adapter| !adapter.ports.is_empty() || adapter.error().is_some());
    let devices = devices.flat_map(move |adapter| {
        let ports = adapter.ports.iter().filter(move |_| by_port).map(Some);
        ports.pad_using(1, |_| None).flat_map(move |port| {
            let members = port.into_iter().flat_map(move |port| {
                port.link.members.iter().map(move |member| Item::Member(adapter, port, member))
            });
            [Item::Device(adapter, port)].into_iter().chain(members)
        })
    });
    devices.chain(cards_without_device(state, findings))
}

/// Returns a row for each card that has no RDMA device. A card that was removed while hcatop
/// watched is left out, because it still has its old row.
fn cards_without_device<'a>(state: &'a State, findings: &'a Findings) -> Vec<Item<'a>> {
    let gone = state.adapters().filter(|adapter| adapter.gone_since.is_some());
    let gone = gone.filter_map(|adapter| adapter.identity.pci_address()).collect_vec();
    let idle = state.unregistered().collect_vec();
    let has_row = |finding: &Finding| {
        idle.iter().any(|card| finding.detail == Detail::Function(card.function.address))
            || state.devices().any(|adapter| finding.subject.device() == Some(&adapter.name))
    };
    let missing = findings.all.iter().filter(|finding| {
        matches!(finding.id, FindingId::AdapterMissing | FindingId::AdapterGone)
            && finding.severity.is_fault()
            && !has_row(finding)
    });
    let missing = missing.zip(0..).map(|(finding, place)| Item::Missing(finding, place));
    let shown = idle.iter().filter(|card| !gone.contains(&card.function.address));
    shown.map(|card| Item::Unregistered(card)).chain(missing).collect()
}

/// Returns the rows that a summary counts: each link once, and virtual functions only if there is
/// nothing else.
pub fn links<'a>(state: &'a State, findings: &'a Findings) -> impl Iterator<Item = Item<'a>> {
    let has_physical = items(state, findings, true)
        .any(|item| item.parent().is_none() && !matches!(item, Item::Missing(..)));
    let is_link = |item: &Item| match *item {
        Item::Device(adapter, Some(port)) => port.part == Part::Link && !adapter.is_dormant(port),
        _ => item.member().is_none(),
    };
    items(state, findings, true)
        .filter(is_link)
        .filter(move |item| !has_physical || item.parent().is_none())
}
