//! Findings about the adapters that an expectation file lists, and that are not there.

use itertools::Itertools;

use super::matching::{ExpectedSlot, is_same};
use crate::model::expectation::ExpectedAdapters;
use crate::model::finding::FindingId as Id;
use crate::model::ids::PciAddress;
use crate::model::reading::{Known, Missing};
use crate::model::scan::{Absence, Unregistered};
use crate::model::select::Selector;
use crate::rules::finding::Severity;
use crate::rules::finding::evidence::Detail;
use crate::rules::finding::list::Findings;
use crate::rules::finding::subject::Subject;
use crate::rules::node::sight::is_every_device_read;
use crate::rules::node::spark::unless_switched_off;
use crate::state::adapter::Adapter;
use crate::state::{State, Unselected};

pub fn judge(state: &State, slots: &[ExpectedSlot], findings: &mut Findings) {
    let mut idle = state.unregistered().collect_vec();
    for slot in missing_slots(state, slots) {
        missing_card(state, slot, slots, &mut idle, findings);
    }
}

/// Returns the empty slots, except those whose adapter may be among the devices that were not read.
fn missing_slots<'a>(state: &State, slots: &'a [ExpectedSlot<'a>]) -> Vec<&'a ExpectedSlot<'a>> {
    let Some(scan) = state.scan.as_ref().filter(|_| is_every_device_read(state)) else {
        return Vec::new();
    };
    if matches!(scan.absence, Some(Absence::AllExcluded | Absence::ClassUnreadable(_))) {
        return Vec::new();
    }
    let unselected = state.unselected.iter().filter(|(id, _)| state.adapter(**id).is_none());
    let is_pod = !state.adapters().any(Adapter::is_physical) && state.adapters().next().is_some();
    let could_be_listed = |unselected: &&Unselected| {
        unselected.is_physical
            || is_pod
            || slots.iter().any(|slot| slot.is_called(&unselected.device))
    };
    let unselected = unselected
        .map(|(_, unselected)| unselected)
        .filter(could_be_listed)
        .map(|unselected| &*unselected.device);
    let denied = state.devices().filter(|adapter| adapter.unreadable == Some(Missing::Denied));
    let unread: Vec<_> = unselected
        .chain(scan.passed_over.iter().map(|name| &**name))
        .chain(denied.map(|adapter| &*adapter.name))
        .collect();
    let empty = slots.iter().filter(|slot| slot.adapter.is_none());
    let is_unread = |slot: &ExpectedSlot| {
        let excluded = scan.excluded.iter().map(|name| &**name);
        unread.iter().copied().chain(excluded).any(|name| slot.is_called(name))
    };
    let mut empty: Vec<_> = empty.filter(|slot| !is_unread(slot)).collect();
    let is_selected = |slot: &ExpectedSlot| {
        slot.name
            .is_some_and(|name| state.selectors.iter().any(|selector| selector.matches_name(name)))
    };
    if state.is_partial && slots.iter().any(is_selected) {
        // The selectors go by the file's names, and so tell exactly which are wanted.
        empty.retain(|slot| is_selected(slot));
    } else if state.is_partial && !state.selectors.iter().any(Selector::may_take_any) {
        empty.clear();
    } else {
        // Each device that was not read, and that the file does not name, may fill an empty slot.
        let unlisted = unread.iter().filter(|name| !slots.iter().any(|slot| slot.is_called(name)));
        empty.truncate(empty.len().saturating_sub(unlisted.count()));
    }
    empty
}

fn missing_card(
    state: &State,
    slot @ ExpectedSlot { group, .. }: &ExpectedSlot,
    slots: &[ExpectedSlot],
    idle: &mut Vec<&Unregistered>,
    findings: &mut Findings,
) {
    let make = group.model.as_deref().or(group.board_id.as_deref()).unwrap_or("adapter");
    let present =
        slots.iter().filter(|other| std::ptr::eq(other.group, *group) && other.adapter.is_some());
    let listed_at = slot.address.filter(|_| slot.is_by_address);
    let (idle_at, action) = take_idle_card(idle, group, listed_at, findings).unzip();
    // When a card is gone, the kernel gives its name to the next one, and so on down the list.
    let (label, place) = match (listed_at, slot.taken_name) {
        (Some(address), Some(name)) => (
            Some(address.to_string()),
            format!(" It was {name}, and another card has that name now."),
        ),
        (Some(address), None) => (slot.name.map(str::to_owned), format!(" It was at {address}.")),
        (None, _) => (slot.name.map(str::to_owned), String::new()),
    };
    let address = listed_at.or(idle_at);
    (findings.add(
        (Id::AdapterMissing, Severity::Critical),
        Subject::without_device(label),
        format!("One {make} of {} expected is missing.{place}", group.count()),
        action.unwrap_or_else(|| unless_switched_off("Look for it in `lspci` and `dmesg`.", state)),
    ))
    .with("expected", group.count())
    .with("found", present.count())
    .with("address", address.map(|address| address.to_string()))
    .detailed(address.map_or(Detail::None, Detail::Function));
}

/// Removes from `idle` the card that has no device, and is at `listed_at` or else of this model.
/// Returns its address and the remedy.
fn take_idle_card(
    idle: &mut Vec<&Unregistered>,
    group: &ExpectedAdapters,
    listed_at: Option<PciAddress>,
    findings: &Findings,
) -> Option<(PciAddress, String)> {
    let (place, finding) = idle.iter().enumerate().find_map(|(place, card)| {
        let model = card.function.product.known().and_then(|product| product.short_name());
        let address = card.function.address.to_string();
        let mut faults = findings.all.iter().filter(|finding| finding.severity.is_fault());
        let finding = faults.find(|fault| {
            fault.id == Id::NoRdmaDevice && fault.subject.device() == Some(&address)
        })?;
        let is_of_model = is_same(group.model.as_ref(), model.as_ref());
        listed_at
            .map_or(is_of_model, |listed| listed == card.function.address)
            .then_some((place, finding))
    })?;
    Some((idle.remove(place).function.address, finding.action.clone()))
}
