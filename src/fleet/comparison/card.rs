//! What is kept of each card in a snapshot.

use itertools::Itertools;

use crate::report::snapshot::{self, Device};

/// A card's cells in the inventory, after the host.
pub struct Card(pub [String; 9]);

impl Card {
    /// Returns the card's model, its PSID, and its PCI address without the function.
    pub fn place(&self) -> [&str; 3] {
        let [_, model, _, _, psid, .., address] = &self.0;
        [model, psid, address.split('.').next().unwrap_or_default()]
    }
}

/// Groups the devices into cards. A snapshot from hcatop 0.1.0 lists no `cards`, so there the
/// functions of one PCI device count as a card.
pub fn cards<'a>(
    devices: impl Iterator<Item = &'a Device>,
    cards: &'a [snapshot::Card],
) -> Vec<Card> {
    let place = |device: &'a Device| {
        let card = cards.iter().find(|card| card.devices.contains(&device.name));
        let slot = || device.pci.as_ref().and_then(|pci| pci.address.split('.').next());
        card.map(|card| &*card.devices[0]).or_else(slot).unwrap_or(&device.name)
    };
    let devices: Vec<_> = devices.collect();
    let card = |first: &&'a Device| {
        let names = devices
            .iter()
            .filter(|device| place(device) == place(first))
            .map(|device| &device.name)
            .join(" ");
        let (slot, address) = first
            .pci
            .as_ref()
            .map_or((None, None), |pci| (pci.slot.clone(), Some(pci.address.clone())));
        let Device { model, part_number, serial_number, board_id, fw_ver, node_guid, .. } = first;
        [
            &slot,
            model,
            part_number,
            serial_number,
            board_id,
            fw_ver,
            node_guid,
            &Some(names),
            &address,
        ]
        .map(|cell| cell.clone().unwrap_or_default())
    };
    devices.iter().unique_by(|device| place(device)).map(card).map(Card).collect()
}
