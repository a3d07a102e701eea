//! The keys that identify devices and counters in the state file.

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

    /// Finds a device's index in the file by its GUID and PCI address. A name may change, so it
    /// only tells apart the devices of one function.
    pub(super) fn index_of(&self, device: &SavedDevice) -> Option<usize> {
        let on_card = || {
            self.devices.iter().positions(|saved| {
                (&saved.node_guid, &saved.pci_address) == (&device.node_guid, &device.pci_address)
            })
        };
        let is_known = device.node_guid.is_some() || device.pci_address.is_some();
        let by_name = on_card().find(|&index| self.devices[index].name == device.name);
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
