//! Tells which of the record's cards are lost.

use std::collections::HashSet;

use super::keys::identify;
use super::types::{Record, SavedDevice};
use crate::model::ids::PciAddress;
use crate::model::scan::Absence;
use crate::model::select::Selector;
use crate::state::State;
use crate::state::adapter::Adapter;

pub fn lost_cards<'a>(
    record: &'a Record,
    state: &'a State,
) -> impl Iterator<Item = &'a SavedDevice> {
    // Nearly every card is still in its place, and need not be compared with all adapters.
    let taken = state.widest().devices().filter_map(|adapter| adapter.identity.pci_address());
    let taken: HashSet<_> = taken.map(|address| address.to_string()).collect();
    record.devices.iter().filter(move |saved| {
        !saved.pci_address.as_ref().is_some_and(|address| taken.contains(address))
            && is_lost(saved, record, state)
    })
}

/// A card is not lost if another has its place or its GUID, or if this run did not look for it.
pub fn is_lost(saved: &SavedDevice, record: &Record, state: &State) -> bool {
    let address = saved.pci_address.as_deref().and_then(PciAddress::parse);
    let (Some(scan), true) = (&state.scan, saved.card) else {
        return false;
    };
    let is_sought =
        |selector: &Selector| selector.key.is_some() || is_named(saved, selector, state);
    let everything = state.widest();
    let is_present = |adapter: &Adapter| {
        let device = identify(adapter);
        let is_moved = device.node_guid.is_some() && device.node_guid == saved.node_guid;
        // Only the name is left of a card that cannot be read, or that never showed its address. A
        // bond has taken over a second function.
        (adapter.ports.is_empty() || address.is_none()) && adapter.name == saved.name
            || is_moved && record.index_of(&device).is_none()
            || address.is_some_and(|address| adapter.stands_for(address))
    };
    // A card that is on the bus without a device has a finding of its own.
    let is_accounted_for = everything.devices().any(is_present)
        || scan.excluded.contains(&saved.name)
        || scan.passed_over.contains(&saved.name)
        || everything.unselected.values().any(|other| other.device == saved.name)
        || matches!(scan.absence, Some(Absence::ClassUnreadable(_)))
        || scan.unregistered.iter().any(|card| Some(card.function.address) == address);
    let is_read =
        everything.devices().all(|adapter| adapter.is_settled || adapter.silent_since.is_some());
    (!state.is_partial || state.selectors.iter().any(is_sought)) && is_read && !is_accounted_for
}

/// True if the selector names this lost card. A name that another card has taken means that card.
pub fn is_named(saved: &SavedDevice, selector: &Selector, state: &State) -> bool {
    let is_taken = !selector.is_glob() && state.devices().any(|other| other.name == saved.name);
    let address = saved.pci_address.as_deref().and_then(PciAddress::parse);
    selector.matches_name(&saved.name) && !is_taken
        || address.is_some_and(|address| selector.matches_address(address))
}
