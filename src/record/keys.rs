//! How the record identifies devices, ports and counters.

use itertools::Itertools;

use super::types::{Record, SavedDevice, SavedPort, Time};
use crate::model::counters::{Class, CounterId};
use crate::model::reading::Known;
use crate::state::adapter::Adapter;
use crate::state::counters::counter::Counter;
use crate::state::port::Port;

pub fn key(id: &CounterId) -> String {
    format!("{}/{}", id.group.name(), id.name)
}

impl Record {
    pub(super) fn is_of_boot(&self, boot_id: Option<&str>) -> bool {
        self.boot_id.as_deref().zip(boot_id).is_none_or(|(then, now)| then == now)
    }

    /// Finds a device's index by its GUID and PCI address. A name may change, so it only tells
    /// apart the devices of one function.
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

    pub(super) fn device(&self, adapter: &Adapter) -> Option<&SavedDevice> {
        self.index_of_adapter(adapter).map(|index| &self.devices[index])
    }

    pub(super) fn device_mut(&mut self, adapter: &Adapter) -> Option<&mut SavedDevice> {
        self.index_of_adapter(adapter).map(|index| &mut self.devices[index])
    }

    /// An smi device has the GUID and the address of its parent, and must not be taken for it.
    fn index_of_adapter(&self, adapter: &Adapter) -> Option<usize> {
        self.index_of(&identify(adapter)).filter(|_| !adapter.identity.is_smi)
    }
}

impl SavedDevice {
    pub(super) fn port(&self, number: u32) -> Option<&SavedPort> {
        self.ports.iter().find(|port| port.number == number)
    }

    pub(super) fn port_mut(&mut self, number: u32) -> Option<&mut SavedPort> {
        self.ports.iter_mut().find(|port| port.number == number)
    }
}

impl SavedPort {
    pub(super) fn has_other_netdev_than(&self, port: &Port) -> bool {
        self.netdev.as_deref() != port.info.netdev()
    }

    /// Returns the time up to which drops and errors are not judged.
    pub(super) fn cleared_at(&self) -> Option<Time> {
        self.repaired_at.max(self.acknowledged_at)
    }
}

/// Returns an entry that has only what identifies the adapter.
pub fn identify(adapter: &Adapter) -> SavedDevice {
    SavedDevice {
        name: adapter.name.clone(),
        node_guid: adapter.identity.node_guid.known().map(ToString::to_string),
        pci_address: adapter.identity.pci_address().map(|address| address.to_string()),
        // Software devices come and go. They have neither a PCI address nor a PSID.
        card: adapter.is_physical()
            && (adapter.identity.pci.is_some() || adapter.identity.psid().is_some()),
        ..SavedDevice::default()
    }
}

/// True if the record keeps this adapter. One that is gone or has no ports has nothing to add.
pub fn is_kept(adapter: &Adapter, is_partial: bool) -> bool {
    (adapter.is_judged() || is_partial && !adapter.identity.is_smi)
        && adapter.gone_since.is_none()
        && !adapter.ports.is_empty()
}

pub fn drop_counters(port: &Port) -> impl Iterator<Item = (&CounterId, &Counter)> {
    port.counters.errors().filter(|(_, counter)| counter.spec.class == Class::LinkDown)
}
