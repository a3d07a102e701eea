//! Which adapter is which of an expectation file's, and which are missing.

use crate::model::expectation::{Expectations, ExpectedAdapters};
use crate::model::ids::PciAddress;
use crate::model::reading::{Known, Missing};
use crate::model::scan::Absence;
use crate::model::select::Selector;
use crate::state::adapter::Adapter;
use crate::state::{State, Unselected};

/// One adapter that there should be.
pub struct ExpectedSlot<'a> {
    pub group: &'a ExpectedAdapters,
    /// From the file. If another card has taken an empty slot's name, it gets that card's old one.
    pub name: Option<&'a str>,
    pub address: Option<PciAddress>,
    pub adapter: Option<&'a Adapter>,
    /// Whether its adapter was found by its address.
    pub is_by_address: bool,
}

pub fn is_same(expected: Option<&String>, actual: Option<&String>) -> bool {
    expected
        .is_none_or(|expected| actual.is_some_and(|actual| actual.eq_ignore_ascii_case(expected)))
}

impl ExpectedSlot<'_> {
    pub fn is_called(&self, name: &str) -> bool {
        self.name.is_some_and(|own| own.eq_ignore_ascii_case(name))
    }

    fn has_place(&self, adapter: &Adapter) -> bool {
        self.address.is_some() && self.address == adapter.identity.pci_address()
    }

    fn has_make(&self, adapter: &Adapter) -> bool {
        is_same(self.group.board_id.as_ref(), adapter.identity.board_id.known())
            && is_same(self.group.model.as_ref(), adapter.identity.model.as_ref())
    }
}

pub struct Matching<'a> {
    pub slots: Vec<ExpectedSlot<'a>>,
    /// The adapters that the file does not list.
    pub extra: Vec<&'a Adapter>,
}

impl<'a> Matching<'a> {
    /// Addresses tell like adapters apart where they fit, and else names: the cable stays with the
    /// slot when names change. But like nodes may place and name theirs differently.
    pub fn of(state: &'a State, expectations: &'a Expectations) -> Self {
        let slots = expectations.adapters.iter().flat_map(|group| {
            (0..group.count()).map(move |index| ExpectedSlot {
                group,
                name: group.names.get(index).map(|it| &**it),
                address: group.pci_addresses.get(index).copied(),
                adapter: None,
                is_by_address: false,
            })
        });
        let mut slots: Vec<_> = slots.collect();
        // A file that 0.1.0 learnt lists smi devices too.
        let smi = state.adapters().filter(|it| it.identity.is_smi && it.gone_since.is_none());
        let has_planes: Rule = |slot, it| slot.group.ports.len() > 2 && slot.has_make(it);
        fill(&mut slots, &mut smi.collect(), &[|slot, it| slot.is_called(&it.name), has_planes]);
        let mut extra: Vec<_> = listed(state).filter(|it| it.gone_since.is_none()).collect();
        if has_same_layout(&slots, &extra) {
            // Several devices may be on one PCI function.
            let is_in_place: Rule = |slot, it| slot.has_place(it) && slot.has_make(it);
            let is_unchanged: Rule =
                |slot, it| slot.has_place(it) && slot.has_make(it) && slot.is_called(&it.name);
            fill(&mut slots, &mut extra, &[is_unchanged, is_in_place]);
            slots.iter_mut().for_each(|slot| {
                slot.is_by_address = slot.adapter.is_some_and(|it| slot.has_place(it))
            });
            pass_names_on(&mut slots);
        }
        let rules: [Rule; 3] = [
            |slot, it| slot.is_called(&it.name) && slot.has_make(it),
            |slot, it| slot.has_make(it),
            |slot, it| slot.is_called(&it.name),
        ];
        fill(&mut slots, &mut extra, &rules);
        Self { slots, extra }
    }
}

/// The adapters that a file is about: virtual functions only where there is nothing else.
pub fn listed(state: &State) -> impl Iterator<Item = &Adapter> {
    let has_physical = state.adapters().any(Adapter::is_physical);
    state.adapters().filter(move |it| if has_physical { it.is_physical() } else { it.is_judged() })
}

type Rule = fn(&ExpectedSlot, &Adapter) -> bool;

fn fill<'a>(slots: &mut [ExpectedSlot<'a>], adapters: &mut Vec<&'a Adapter>, rules: &[Rule]) {
    for fits in rules {
        for slot in slots.iter_mut().filter(|slot| slot.adapter.is_none()) {
            slot.adapter =
                adapters.iter().position(|it| fits(slot, it)).map(|index| adapters.remove(index));
        }
    }
}

/// Cards may be lost, or added. Where it looks like both, the buses are numbered in another way,
/// and an address that matches does so by chance.
fn has_same_layout(slots: &[ExpectedSlot], adapters: &[&Adapter]) -> bool {
    let placed = || slots.iter().filter(|slot| slot.address.is_some());
    let is_lost = |slot: &ExpectedSlot| !adapters.iter().any(|it| slot.has_place(it));
    let is_added = |it: &&Adapter| {
        placed().any(|slot| slot.has_make(it)) && !placed().any(|slot| slot.has_place(it))
    };
    !(placed().any(is_lost) && adapters.iter().any(is_added))
}

/// Selectors and `--exclude` go by today's names, so an empty slot must too.
fn pass_names_on(slots: &mut [ExpectedSlot]) {
    let moves = slots.iter().filter_map(|slot| Some((&slot.adapter?.name, slot.name?)));
    let mut moves: Vec<_> = moves.collect();
    for slot in slots.iter_mut().filter(|slot| slot.adapter.is_none()) {
        while let Some(index) = moves.iter().position(|(now, _)| slot.is_called(now)) {
            slot.name = Some(moves.swap_remove(index).1);
        }
    }
}

/// The empty slots, less those whose adapter may be among the devices that were not read.
pub fn missing<'a>(state: &State, slots: &'a [ExpectedSlot<'a>]) -> Vec<&'a ExpectedSlot<'a>> {
    let is_read = state.devices().all(|it| it.is_settled || it.silent_since.is_some());
    let Some(scan) = state.scan.as_ref().filter(|_| is_read) else { return Vec::new() };
    if matches!(scan.absence, Some(Absence::AllExcluded | Absence::ClassUnreadable(_))) {
        return Vec::new();
    }
    let unselected = state.unselected.iter().filter(|(id, _)| state.adapter(**id).is_none());
    let is_pod = !state.adapters().any(Adapter::is_physical) && state.adapters().next().is_some();
    let could_be_listed = |it: &&Unselected| {
        it.is_physical
            || is_pod
            || slots.iter().any(|slot| it.device().is_some_and(|name| slot.is_called(name)))
    };
    let unselected =
        unselected.map(|(_, it)| it).filter(could_be_listed).filter_map(Unselected::device);
    let denied = state.devices().filter(|it| it.unreadable == Some(Missing::Denied));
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
        slot.name.is_some_and(|name| state.selectors.iter().any(|it| it.matches_name(name)))
    };
    if state.is_partial && slots.iter().any(is_selected) {
        // The selectors go by the file's names, and so tell exactly which are wanted.
        empty.retain(|slot| is_selected(slot));
    } else if state.is_partial && !state.selectors.iter().any(Selector::may_take_any) {
        empty.clear();
    } else {
        let strangers = unread.iter().filter(|name| !slots.iter().any(|it| it.is_called(name)));
        empty.truncate(empty.len().saturating_sub(strangers.count()));
    }
    empty
}
