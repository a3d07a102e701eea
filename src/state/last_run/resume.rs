//! Compares this run's first readings with those that the last run saved.

use std::time::Duration;

use jiff::Timestamp;

use super::file::{SavedCounters, SavedDevice, SavedPort, SavedRise, StateFile};
use super::keys::{identify, key};
use super::series;
use crate::host::attribute;
use crate::model::counters::traffic::Measure;
use crate::model::counters::{Class, Group, PCIE_NAMES};
use crate::model::scan::Absence;
use crate::model::select::Selector;
use crate::model::time::Moment;
use crate::state::counters::counter::Counter;
use crate::state::counters::rises::Counted;
use crate::state::counters::{Counters, NoComparison};
use crate::state::lost_card::LostCard;
use crate::state::node::State;
use crate::state::port::Port;
use crate::state::series::Rise;

type Now = (Moment, Timestamp);

impl State {
    /// Takes over what `file` holds. Call it once, when every adapter has been read.
    pub fn resume(&mut self, file: &StateFile, boot_id: Option<&str>) {
        let (now, is_same_boot) = ((self.now, self.wall_time(self.now)), file.is_of_boot(boot_id));
        let known = file.devices.iter().filter(|_| is_same_boot);
        self.lost_cards = known.filter_map(|saved| self.as_lost(saved, file)).collect();
        for adapter in self.adapters.values_mut() {
            let saved = file.index_of(&identify(adapter)).map(|index| &file.devices[index]);
            let saved = saved.filter(|_| is_same_boot);
            for port in &mut adapter.ports {
                let mut ports = saved.iter().flat_map(|device| &device.ports);
                let compared = match ports.find(|old| old.number == port.number()) {
                    Some(saved) => {
                        resume_link(port, saved);
                        let compared = resume_port(port, saved, now);
                        // A link that went down meanwhile may have another cable.
                        if saved.up && port.flaps.recent(now.0).is_none() {
                            series::resume(port, saved, now);
                        }
                        compared
                    }
                    None if is_same_boot => Err(NoComparison::FirstRun),
                    None => Err(NoComparison::Restarted),
                };
                port.counters.no_comparison = port.counters.no_comparison.and(compared.err());
            }
            for (address, counters) in &mut adapter.pcie_errors.0 {
                let saved = saved.and_then(|device| device.pcie.get(&address.to_string()));
                saved.into_iter().for_each(|saved| resume_pcie(counters, saved, now));
            }
        }
    }

    /// A card is not lost if another has its place or its name, or if this run did not look for it.
    fn as_lost(&self, saved: &SavedDevice, file: &StateFile) -> Option<LostCard> {
        let is_sought =
            |selector: &Selector| selector.key.is_some() || selector.matches_name(&saved.name);
        let is_sought = !self.is_partial || self.selectors.iter().any(is_sought);
        let scan = self.scan.as_ref().filter(|_| saved.card && is_sought)?;
        let pci_address = saved.pci_address.clone()?;
        let is_present = |device: SavedDevice| {
            let is_moved = device.node_guid.is_some() && device.node_guid == saved.node_guid;
            let is_new = file.index_of(&device).is_none();
            is_new && (is_moved || device.name == saved.name)
                || device.pci_address == saved.pci_address
        };
        // A card that is on the bus without a device has a finding of its own.
        let is_accounted_for = self.devices().map(identify).any(is_present)
            || scan.excluded.contains(&saved.name)
            || scan.passed_over.contains(&saved.name)
            || self.unselected.values().any(|other| other.device == saved.name)
            || matches!(scan.absence, Some(Absence::ClassUnreadable(_)))
            || scan
                .unregistered
                .iter()
                .any(|card| card.function.address.to_string() == pci_address);
        (!is_accounted_for).then(|| LostCard { name: saved.name.clone(), pci_address })
    }
}

/// Returns how far the counter rose, or `None` if that is not known or the counter fell.
fn rise_of(counter: &Counter, name: &str, saved: &SavedCounters) -> Option<u64> {
    counter.value().and(counter.spec.width.rise(*saved.values.get(name)?, counter.old_total))
}

fn has_been_reset(counter: &Counter, name: &str, saved: &SavedCounters) -> bool {
    let old = saved.values.get(name).filter(|_| counter.value().is_some());
    old.is_some_and(|&old| counter.spec.width.rise(old, counter.old_total).is_none())
}

/// Builds a rise from `since` until now, during which `moved` packets were received and sent.
fn rise(
    count: u64,
    since: Timestamp,
    moved: [Option<u64>; 2],
    (end, time): Now,
) -> Option<Rise<Counted>> {
    let [packets_before, packets_after] = Counters::marks_before(moved);
    let span = Duration::try_from(time.duration_since(since)).ok()?;
    let packets_after = Some(packets_after);
    let amount = Counted { count, packets_before, packets_after, is_excused: false };
    Some(Rise { amount, span, end })
}

/// What all counters of a port or a PCIe function have in common since the last run.
struct Interval<'a> {
    saved: &'a SavedCounters,
    moved: [Option<u64>; 2],
    was_down: bool,
    now: Now,
}

impl Interval<'_> {
    /// Gives the counter its rises from earlier runs, and returns its rise since the last one.
    fn resume(&self, counter: &mut Counter, name: &str) -> Option<u64> {
        let Self { saved, moved, was_down, now } = *self;
        let count = rise_of(counter, name, saved)?;
        let mut new = rise(count, saved.time, moved, now)?;
        new.amount.is_excused = was_down;
        let is_past = count == 0 || was_down || saved.past.contains(name);
        // A counter that is stuck at its maximum stands still whatever happens.
        counter.is_old_total_past = is_past && !counter.is_saturated();
        let take_over = |old: &SavedRise| {
            let moved =
                [0, 1].map(|direction| moved[direction]?.checked_add(old.packets?[direction]));
            rise(old.count, old.since, moved, now)
        };
        let earlier = saved.rises.get(name).filter(|_| !was_down).into_iter().flatten();
        counter.rises.earlier = earlier.filter_map(take_over).collect();
        counter.rises.begin_with(new);
        Some(count)
    }
}

fn resume_pcie(counters: &mut [Counter; 2], saved: &SavedCounters, now: Now) {
    let is_reset =
        counters.iter().zip(PCIE_NAMES).any(|(counter, name)| has_been_reset(counter, name, saved));
    let interval = Interval { saved, moved: [None; 2], was_down: false, now };
    for (counter, name) in counters.iter_mut().zip(PCIE_NAMES).filter(|_| !is_reset) {
        interval.resume(counter, name);
    }
}

fn resume_link(port: &mut Port, saved: &SavedPort) {
    let best = saved.best_rate.as_deref().and_then(attribute::rate);
    port.best = best.into_iter().chain(port.best.take()).max_by_key(|rate| rate.nominal);
    port.was_up |= saved.was_up || saved.up;
    port.is_resumed = true;
}

fn resume_port(
    port: &mut Port,
    SavedPort { up, netdev, counters: saved, .. }: &SavedPort,
    now: Now,
) -> Result<(), NoComparison> {
    let counters = &mut port.counters;
    let fallen =
        counters.tracks.iter().filter(|(id, counter)| has_been_reset(counter, &key(id), saved));
    let mut reset = Vec::new();
    for (id, counter) in fallen {
        // Traffic starts anew when the driver does; `perfquery -R` resets one group alone.
        if counter.spec.class == Class::Traffic {
            return Err(NoComparison::Reset);
        }
        reset.extend(counter.spec.is_reset_from(saved.values[&key(id)]).then_some(id.group));
    }
    let other_netdev = (netdev.as_deref() != port.info.netdev()).then_some(Group::Netdev);
    let moved = [Measure::RxPackets, Measure::TxPackets].map(|measure| {
        let rise = |(id, counter): (_, &Counter)| {
            rise_of(counter, &key(id), saved).filter(|_| !counter.is_saturated())
        };
        counters.tracks_of(measure)?.map(rise).try_fold(0u64, |sum, rise| sum.checked_add(rise?))
    });
    let (at, time) = now;
    if time < saved.time {
        return Err(NoComparison::ClockSetBack);
    }
    let interval = Interval { saved, moved, was_down: !up, now };
    let mut link_downs = 0;
    for (id, counter) in &mut counters.tracks {
        let is_comparable = !reset.contains(&id.group) && Some(id.group) != other_netdev;
        if counter.spec.class.is_error()
            && is_comparable
            && let Some(count) = interval.resume(counter, &key(id))
            && counter.spec.class == Class::LinkDown
        {
            link_downs = link_downs.max(id.link_downs(count));
        }
    }
    // A link that was down is being repaired.
    if *up && link_downs > 0 {
        port.flaps.add(at, link_downs);
    }
    if reset.is_empty() { Ok(()) } else { Err(NoComparison::Reset) }
}
