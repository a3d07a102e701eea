//! What devices and counters are known by in the state file.

use itertools::Itertools;

use super::file::{SavedDevice, StateFile};
use crate::model::counters::CounterId;
use crate::model::reading::Known;
use crate::state::adapter::Adapter;

pub(super) fn key(id: &CounterId) -> String {
    format!("{}/{}", id.group.name(), id.name)
}

impl StateFile {
    pub(super) fn is_of_boot(&self, boot_id: Option<&str>) -> bool {
        self.boot_id.as_deref().zip(boot_id).is_none_or(|(then, now)| then == now)
    }

    /// A name may change, and tells apart only the devices of one function.
    pub(super) fn place_of(&self, device: &SavedDevice) -> Option<usize> {
        let on_card = || {
            self.devices.iter().positions(|saved| {
                (&saved.node_guid, &saved.pci_address) == (&device.node_guid, &device.pci_address)
            })
        };
        let is_known = device.node_guid.is_some() || device.pci_address.is_some();
        let by_name = on_card().find(|&place| self.devices[place].name == device.name);
        by_name.or_else(|| on_card().exactly_one().ok().filter(|_| is_known))
    }
}

pub(super) fn identify(adapter: &Adapter) -> SavedDevice {
    SavedDevice {
        name: adapter.name.clone(),
        node_guid: adapter.identity.node_guid.known().map(ToString::to_string),
        pci_address: adapter.identity.pci_address().map(|address| address.to_string()),
        card: adapter.is_physical() && adapter.identity.pci.is_some(),
        pcie: Default::default(),
        ports: Vec::new(),
    }
}
