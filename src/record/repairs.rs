//! What ends a fault that holds: a repair, a day of traffic, or an acknowledgement.

use std::time::Duration;

use super::file::checksum;
use super::keys::{Clock, identify};
use super::recall::{is_lost, is_named};
use super::types::{Ending, Record, SavedCounters, SavedDevice, SavedPort, Time};
use crate::model::kernel::{Kind, Message};
use crate::model::time::{DAY, between};
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::lasting::Lasting;
use crate::state::port::Port;

/// A saved log gives its times in whole seconds.
const LOG_PRECISION: Duration = Duration::from_secs(2);

/// Returns the time of a repair that the record does not have yet. `previous` is the time of the
/// record's reading before this one.
pub fn find(
    saved: &mut SavedPort,
    previous: Time,
    state: &State,
    (adapter, port): (&Adapter, &Port),
) -> Option<(Time, Ending)> {
    let (clock, mut repair) = (Clock::of(state), None);
    if state.kernel_log.access == Some(Ok(())) {
        let replug = last_replug(state, adapter);
        let mark = replug.map_or(0, |message| {
            let stamp = message
                .uptime
                .map_or_else(|| format!("{:?}", message.time), |uptime| format!("{uptime:?}"));
            checksum(stamp + &message.original)
        });
        let known = saved.replug.replace(mark);
        if let Some(message) = replug.filter(|_| known != Some(mark)) {
            let since_boot = || Some(clock.time_of(state.booted? + message.uptime?));
            let time = message.time.map(Time).or_else(since_boot).unwrap_or(clock.time);
            // The counters' rise since the last reading cannot be split at the repair.
            let is_since_then = known.is_some()
                || previous != Time::default() && between(time.0, previous.0) < LOG_PRECISION;
            repair = Some((
                if is_since_then { clock.time } else { time.min(clock.time) },
                Ending::Replugged,
            ));
        }
    }
    for (member, signal) in port.signals.all() {
        let Some(serial) = signal.module().and_then(|(_, module)| module.serial_number.as_ref())
        else {
            continue;
        };
        let mark = checksum(serial.trim());
        if saved
            .cables
            .insert(member.unwrap_or_default().to_owned(), mark)
            .is_some_and(|old| old != mark)
        {
            repair = Some((clock.time, Ending::NewCable));
        }
    }
    repair
}

/// Returns the last message that a cable was plugged in after it had been unplugged. A driver that
/// starts reports every cable as plugged, so that alone is no repair.
fn last_replug<'a>(state: &'a State, adapter: &Adapter) -> Option<&'a Message> {
    let all = state
        .kernel_log
        .latest
        .of_kinds(|kind| matches!(kind, Kind::CablePlugged | Kind::CableUnplugged));
    let is_own = |message: &&Message| {
        state.adapters_of(&message.sender).iter().any(|other| other.id == adapter.id)
    };
    let own: Vec<_> = all.into_iter().map(|(_, message)| message).filter(is_own).collect();
    let is_replug = |pair: &&[&Message]| {
        (pair[0].kind, pair[1].kind) == (Kind::CableUnplugged, Kind::CablePlugged)
    };
    own.windows(2).rfind(is_replug).map(|pair| pair[1])
}

fn clear_counters(counters: &mut SavedCounters, end: Time) {
    for counter in counters.values_mut() {
        counter.rises.retain(|rise| rise.until > end);
        counter.past = counter.value > 0;
    }
}

impl SavedPort {
    fn clear(&mut self, end: Time) {
        clear_counters(&mut self.counters, end);
        self.bit_totals_past |= end >= self.time;
    }
}

impl SavedDevice {
    pub(super) fn repair(&mut self, number: u32, time: Time, ending: Ending) {
        let of_link = self.faults.iter_mut().filter(|fault| fault.port == Some(number));
        let held =
            of_link.filter(|fault| fault.lasting != Lasting::WhileSeen && fault.last_seen <= time);
        held.for_each(|fault| fault.end(time, ending));
        for port in self
            .ports
            .iter_mut()
            .filter(|port| port.number == number && port.repaired_at < Some(time))
        {
            port.repaired_at = Some(time);
            port.clear(time);
        }
    }

    /// Counts `busy` towards the end of the faults of a port, or of those of the card itself.
    pub(super) fn count_traffic(&mut self, number: Option<u32>, busy: Duration, now: Time) {
        for fault in self.faults.iter_mut().filter(|fault| fault.port == number && fault.holds()) {
            fault.seconds_of_traffic += busy.min(between(fault.last_seen.0, now.0)).as_secs();
            if fault.seconds_of_traffic >= DAY.as_secs() {
                fault.end(now, Ending::DayOfTraffic);
                // What it counted must not add up with the next error or drop.
                match self.ports.iter_mut().find(|port| Some(port.number) == number) {
                    Some(port) => {
                        port.repaired_at = port.repaired_at.max(Some(fault.last_seen));
                        port.clear(fault.last_seen);
                    }
                    None => self
                        .pcie
                        .values_mut()
                        .for_each(|counters| clear_counters(counters, fault.last_seen)),
                }
            }
        }
    }

    /// Acknowledges the card's own faults if `number` is `None`, and else those of that port.
    fn acknowledge(&mut self, number: Option<u32>, time: Time) {
        let faults = self.faults.iter_mut().filter(|fault| fault.port == number);
        let held =
            faults.filter(|fault| fault.lasting != Lasting::WhileSeen && fault.last_seen <= time);
        held.for_each(|fault| fault.end(time, Ending::Acknowledged));
        if number.is_none() {
            self.acknowledged_at = Some(time);
            self.card &= self.seen_at >= time;
            self.pcie.values_mut().for_each(|counters| clear_counters(counters, time));
        }
        for port in self.ports.iter_mut().filter(|port| Some(port.number) == number) {
            (port.acknowledged_at, port.was_up, port.best_rate) = (Some(time), false, None);
            port.clear(time);
        }
    }
}

impl Record {
    /// Acknowledges what the selectors take: the ports and cards that are here, and the lost cards.
    /// The record must have been advanced to `state`.
    pub(super) fn acknowledge(&mut self, state: &State) {
        let now = Clock::of(state).time;
        // A slot or a GPU stands for a lost card only if it has no card that is here.
        let is_meant = |device: &SavedDevice| {
            !state.is_partial
                || state.devices().next().is_none()
                || state.selectors.iter().any(|selector| is_named(device, selector, state))
        };
        let lost =
            self.devices.iter().map(|device| is_lost(device, self, state) && is_meant(device));
        let lost: Vec<_> = lost.collect();
        for (device, _) in self.devices.iter_mut().zip(lost).filter(|(_, is_lost)| *is_lost) {
            let labels = [Some(device.name.clone()), device.pci_address.clone()];
            let of_card = self.faults.iter_mut().filter(|fault| labels.contains(&fault.card));
            of_card.for_each(|fault| fault.end(now, Ending::Acknowledged));
            let numbers: Vec<_> = device.ports.iter().map(|port| Some(port.number)).collect();
            numbers.into_iter().chain([None]).for_each(|number| device.acknowledge(number, now));
        }
        for adapter in state.adapters() {
            let Some(device) = self.device_mut(adapter) else { continue };
            let numbers = adapter.ports.iter().map(|port| Some(port.number()));
            numbers.chain([None]).for_each(|number| device.acknowledge(number, now));
            device.card = identify(adapter).card;
        }
    }

    /// Takes over the repairs and acknowledgements of root's record. It does not work the other
    /// way, so that no user can pass a node that the scheduler fails.
    pub(super) fn follow(&mut self, of_root: &Self) {
        for device in &mut self.devices {
            let Some(theirs) = of_root.index_of(device).map(|index| &of_root.devices[index]) else {
                continue;
            };
            if let Some(time) =
                theirs.acknowledged_at.filter(|&time| Some(time) > device.acknowledged_at)
            {
                device.acknowledge(None, time);
            }
            for port in &theirs.ports {
                let Some(own) = device.port(port.number) else { continue };
                let acknowledged =
                    port.acknowledged_at.filter(|&time| Some(time) > own.acknowledged_at);
                let repaired = port.repaired_at.filter(|&time| Some(time) > own.repaired_at);
                acknowledged
                    .into_iter()
                    .for_each(|time| device.acknowledge(Some(port.number), time));
                repaired
                    .into_iter()
                    .for_each(|time| device.repair(port.number, time, Ending::Replugged));
            }
        }
    }
}
