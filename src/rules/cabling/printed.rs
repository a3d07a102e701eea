//! The ports of this node by the names that are printed on it.

use crate::model::ids::PortNumber;
use crate::model::plan::labels::{PortLabels, in_words};
use crate::model::reading::Known;
use crate::model::select::Pattern;
use crate::rules::node::likeness::DevicePort;
use crate::state::State;
use crate::state::adapter::Adapter;

/// Returns whether the port is the one that a device's name and a port's number stand for. A netdev
/// needs no number.
pub fn is_called((adapter, port): DevicePort, device: &str, number: PortNumber) -> bool {
    let has_address = |address| Pattern::Exact(device.to_owned()).matches_address(address);
    // `fabric --csv` names a card by the word in its description, such as `HCA-1`.
    let card = adapter.identity.node_desc.known().and_then(|text| text.split_once(' '));
    let is_adapter = adapter.name.eq_ignore_ascii_case(device)
        || card
            .is_some_and(|(_, card)| card.starts_with("HCA-") && card.eq_ignore_ascii_case(device))
        || adapter.identity.pci_address().is_some_and(has_address);
    is_adapter && port.number() == number
}

pub fn has_netdev((_, port): DevicePort, name: &str) -> bool {
    port.info.netdevs.iter().any(|netdev| netdev.eq_ignore_ascii_case(name))
}

/// Returns the site's label for the port, or else its slot and its place on the card.
pub fn printed_name(state: &State, labels: &PortLabels, port: DevicePort) -> Option<String> {
    let known = labels.of_host(&state.host).find(|known| {
        is_called(port, &known.device, known.port) || has_netdev(port, &known.device)
    });
    known.map(|known| in_words(&known.label)).or_else(|| slot_and_port(state, port))
}

/// Returns a name such as "slot 4, port 2". A slot with a PCIe switch and several cards has none.
pub fn slot_and_port(state: &State, (adapter, port): DevicePort) -> Option<String> {
    fn slot_of(adapter: &Adapter) -> Option<&str> {
        adapter.latest.pci.known()?.slot.as_deref().filter(|_| adapter.is_physical())
    }
    let (slot, address) = (slot_of(adapter)?, adapter.identity.pci_address()?);
    let is_other_card = |other: &Adapter| {
        slot_of(other) == Some(slot)
            && other
                .identity
                .pci_address()
                .is_some_and(|other| other.first_function() != address.first_function())
    };
    let cage =
        port.info.cage.as_ref().and_then(|cage| cage.strip_prefix('p')?.parse::<PortNumber>().ok());
    let number = cage.map_or(PortNumber::from(address.function) + port.number(), |cage| cage + 1);
    (!state.devices().any(is_other_card)).then(|| format!("slot {slot}, port {number}"))
}
