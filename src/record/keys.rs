//! How the record identifies devices, ports, counters and times.

use std::time::Duration;

use itertools::Itertools;

use super::types::{Record, SavedDevice, SavedPort, Time};
use crate::model::counters::CounterId;
use crate::model::reading::Known;
use crate::model::time::{Moment, between};
use crate::state::State;
use crate::state::adapter::Adapter;

/// Another run may have written a time that is this much later than our latest reading.
const MAX_LEAD: Duration = Duration::from_secs(60);

pub fn key(id: &CounterId) -> String {
    format!("{}/{}", id.group.name(), id.name)
}

/// Converts between a run's moments and the record's times.
#[derive(Clone, Copy)]
pub struct Clock {
    pub now: Moment,
    pub time: Time,
}

impl Clock {
    pub fn of(state: &State) -> Self {
        Self { now: state.now, time: Time(state.wall_time(state.now)) }
    }

    pub fn time_of(self, at: Moment) -> Time {
        let later = self.time.0.checked_add(at.since(self.now)).unwrap_or(self.time.0);
        Time(later.checked_sub(self.now.since(at)).unwrap_or(later))
    }

    pub fn moment_of(self, time: Time) -> Moment {
        (self.now + between(self.time.0, time.0)).earlier_by(self.age_of(time))
    }

    pub fn age_of(self, time: Time) -> Duration {
        between(time.0, self.time.0)
    }

    /// True if the clock must have been set back since `time` was written.
    pub fn is_in_future(self, time: Time) -> bool {
        between(self.time.0, time.0) > MAX_LEAD
    }

    /// True if another run has made a reading at `theirs`, after ours.
    pub fn is_overtaken(self, ours: Time, theirs: Time) -> bool {
        theirs > ours && !self.is_in_future(theirs)
    }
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
}

impl SavedPort {
    /// Returns the time up to which drops and errors are not judged.
    pub(super) fn cleared_at(&self) -> Option<Time> {
        self.repaired_at.max(self.acknowledged_at)
    }
}

pub fn identify(adapter: &Adapter) -> SavedDevice {
    SavedDevice {
        name: adapter.name.clone(),
        node_guid: adapter.identity.node_guid.known().map(ToString::to_string),
        pci_address: adapter.identity.pci_address().map(|address| address.to_string()),
        card: adapter.is_physical() && adapter.identity.pci.is_some(),
        ..SavedDevice::default()
    }
}

/// True if the record keeps this adapter. One that is gone or has no ports has nothing to add.
pub fn is_kept(adapter: &Adapter, is_partial: bool) -> bool {
    (adapter.is_judged() || is_partial && !adapter.identity.is_smi)
        && adapter.gone_since.is_none()
        && !adapter.ports.is_empty()
}
