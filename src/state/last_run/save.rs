//! Builds the state file that this run leaves for the next.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::file::{SavedCounters, SavedPort, SavedRise, StateFile};
use super::keys::{identify, key};
use super::series::{save_bit_errors, save_congestion};
use crate::model::counters::PCIE_NAMES;
use crate::model::counters::traffic::measure_of;
use crate::state::counters::counter::Counter;
use crate::state::counters::rises::{Counted, PacketMark};
use crate::state::node::State;
use crate::state::port::Port;
use crate::state::series::Rise;

/// How long the file keeps a device that no run has seen.
const UNSEEN_KEPT_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);
const MAX_UNSEEN_DEVICES: usize = 256;
const RISES_KEPT_FOR: SignedDuration = SignedDuration::from_hours(24);
/// This many rises are kept for each counter. Ten single errors reach the default limit.
const MAX_RISES: usize = 12;

impl State {
    /// Returns the present state, together with what `file` has of the devices and ports that this
    /// run did not read.
    pub fn save(&self, mut file: StateFile, boot_id: Option<&str>) -> StateFile {
        let time = self.wall_time(self.now);
        let is_fresh = |port: &SavedPort| time.duration_since(port.counters.time) < UNSEEN_KEPT_FOR;
        let is_same_boot = file.is_of_boot(boot_id);
        file.devices.retain(|device| is_same_boot && device.ports.iter().any(is_fresh));
        let mut devices = Vec::new();
        for adapter in self.adapters() {
            let mut device = identify(adapter);
            let pcie = adapter.pcie_errors.0.iter().map(|(address, tracks)| {
                let named = PCIE_NAMES.map(str::to_owned).into_iter().zip(tracks);
                (address.to_string(), self.save_counters(named, PacketMark::default()))
            });
            device.pcie = pcie.collect();
            let earlier = file.index_of(&device).map(|index| file.devices.remove(index).ports);
            let earlier = earlier.unwrap_or_default();
            let ports = adapter.ports.iter().map(|port| self.save_port(port, &earlier));
            device.ports = ports.chain(earlier.clone()).unique_by(|port| port.number).collect();
            // The card that this one has replaced is not lost.
            let is_replaced = |address: &_| device.card && device.pci_address == *address;
            file.devices.iter_mut().for_each(|old| old.card &= !is_replaced(&old.pci_address));
            devices.push(device);
        }
        devices.extend(file.devices.into_iter().take(MAX_UNSEEN_DEVICES));
        StateFile { boot_id: boot_id.map(str::to_owned), devices }
    }

    fn save_port(&self, port: &Port, earlier: &[SavedPort]) -> SavedPort {
        let tracks = port.counters.tracks.iter();
        let tracks = tracks
            .filter(|(id, counter)| counter.spec.class.is_error() || measure_of(id).is_some());
        let tracks = tracks.map(|(id, counter)| (key(id), counter));
        let saved = SavedPort {
            number: port.number(),
            up: port.link.is_up(),
            was_up: port.was_up,
            best_rate: (port.best.as_ref())
                .map(|best| format!("{} Gb/sec ({})", best.nominal.gbps(), best.lanes())),
            netdev: port.info.netdev().map(str::to_owned),
            counters: self.save_counters(tracks, port.counters.packet_mark),
            bit_errors: save_bit_errors(self, port),
            congestion: save_congestion(self, port),
        };
        // Counters that cannot be read now are compared in the run that can.
        let has_more = |old: &&SavedPort| {
            old.number == saved.number
                && saved.counters.values.is_empty()
                && !old.counters.values.is_empty()
        };
        earlier.iter().find(has_more).cloned().unwrap_or(saved)
    }

    fn save_counters<'a>(
        &self,
        tracks: impl Iterator<Item = (String, &'a Counter)>,
        packets: PacketMark,
    ) -> SavedCounters {
        let (time, (values, past, rises)) = (self.wall_time(self.now), Default::default());
        let mut saved = SavedCounters { time, values, past, rises };
        for (name, counter) in tracks {
            let rises = counter.rises.since_repair();
            let rises = rises.filter_map(|rise| self.save_rise(rise, time, packets));
            let rises = rises.tail(MAX_RISES).collect_vec();
            saved.rises.extend((!rises.is_empty()).then(|| (name.clone(), rises)));
            saved
                .past
                .extend((counter.is_old_total_past && counter.old_total > 0).then(|| name.clone()));
            saved.values.extend(counter.reading().ok().map(|value| (name, value)));
        }
        saved
    }

    fn save_rise(
        &self,
        rise: &Rise<Counted>,
        now: Timestamp,
        packets: PacketMark,
    ) -> Option<SavedRise> {
        let since = self.wall_time(rise.end).checked_sub(rise.span).ok()?;
        let packets = packets.moved_since(rise.amount.packets_before);
        (now.duration_since(since) < RISES_KEPT_FOR).then_some(SavedRise {
            count: rise.amount.count,
            since,
            packets,
        })
    }
}
