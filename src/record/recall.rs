//! Gives the state what the records remember. They must have been advanced to it.

use itertools::Itertools;

use super::clock::Clock;
use super::keys::key;
use super::link_tool;
use super::lost::lost_cards;
use super::types::{Record, SavedFault, SavedPort};
use crate::host::attribute;
use crate::model::ids::{AdapterId, PciAddress};
use crate::model::link::Step;
use crate::model::text::printable;
use crate::model::time::Moment;
use crate::state::State;
use crate::state::held::{HeldFault, LostCard};
use crate::state::link::drops::LinkDrop;
use crate::state::port::Port;

/// `until` is the moment up to which the records were advanced.
pub fn recall(state: &mut State, records: &[&Record], until: Moment) {
    let (clock, acknowledged_at) = (Clock::of(state), state.acknowledged_at);
    let (mut faults, mut forgiven) = (Vec::new(), None);
    for adapter in state.adapters_mut() {
        let devices = records.iter().filter_map(|record| record.device(adapter)).collect_vec();
        let acknowledged = devices.iter().map(|device| device.acknowledged_at).min().flatten();
        if let Some(at) = acknowledged
            .map(|time| clock.moment_of(time))
            .filter(|&at| Some(at) > adapter.cleared_at)
        {
            adapter.forget_faults_until(at);
            forgiven = forgiven.max(adapter.gone_since.filter(|&since| since <= at));
        }
        for port in &mut adapter.ports {
            let saved =
                devices.iter().filter_map(|device| device.port(port.number())).collect_vec();
            recall_port(port, &saved, (clock, until), acknowledged_at.is_some());
        }
        let open =
            devices.iter().flat_map(|device| &device.faults).filter(|fault| fault.ended.is_none());
        faults.extend(open.filter_map(|fault| held(fault, adapter.id, clock)));
    }
    forgiven.into_iter().for_each(|since| state.forget_gone_until(since));
    let is_new = |last_seen| Some(last_seen) > acknowledged_at;
    faults.retain(|fault| is_new(fault.last_seen));
    let lost = records.iter().flat_map(|record| lost_cards(record, state));
    let lost = lost.unique_by(|device| device.pci_address.as_ref().unwrap_or(&device.name));
    let lost = lost.map(|device| LostCard {
        name: printable(device.name.as_bytes()),
        pci_address: device.pci_address.as_deref().and_then(PciAddress::parse),
        last_seen: clock.moment_of(device.seen_at),
    });
    state.recalled.lost_cards = lost.filter(|card| is_new(card.last_seen)).collect();
    state.recalled.faults = faults;
}

/// `is_acknowledged` says that this run's user has taken the links as they are.
fn recall_port(
    port: &mut Port,
    saved: &[&SavedPort],
    (clock, until): (Clock, Moment),
    is_acknowledged: bool,
) {
    if saved.is_empty() {
        return;
    }
    // What one record has cleared still counts if another has not.
    let earliest = |time_of: fn(&SavedPort) -> Option<_>| {
        saved.iter().map(|saved| time_of(saved)).min().flatten().map(|time| clock.moment_of(time))
    };
    if let Some(at) = earliest(SavedPort::cleared_at).filter(|&at| Some(at) > port.cleared_at) {
        port.forget_faults_until(at);
        if earliest(|saved| saved.acknowledged_at) == Some(at) {
            port.forget_best();
        }
    }
    let drops_of = |saved: &&SavedPort| {
        let drops = saved.drops.iter().filter(|drop| Some(drop.until) > saved.cleared_at());
        let drops = drops.map(|drop| LinkDrop {
            count: drop.count,
            since: clock.moment_of(drop.since),
            at: clock.moment_of(drop.until),
        });
        drops.filter(|drop| Some(drop.at) > port.cleared_at).collect_vec()
    };
    // Both records have the same drops, but the one that is written more often dates them better.
    let drops = saved.iter().map(drops_of).max_by_key(Vec::len).unwrap_or_default();
    port.flaps.recall(drops, until);
    for saved in saved {
        port.was_active |= saved.was_active;
        if !is_acknowledged {
            let best = saved.best_rate.as_deref().and_then(attribute::rate);
            port.best = best.into_iter().chain(port.best.take()).max_by_key(|rate| rate.nominal);
            port.was_up |= saved.was_up;
        }
        let in_init = port
            .steps
            .current
            .as_mut()
            .filter(|current| current.step == Step::Init && !current.was_entered);
        if let Some((current, since)) = in_init.zip(saved.in_init_since) {
            current.since = current.since.min(clock.moment_of(since));
        }
        link_tool::resume(port, saved, clock);
    }
    for (id, counter) in
        port.counters.tracks.iter_mut().filter(|(_, counter)| counter.old_total > 0)
    {
        let is_past =
            |saved: &&SavedPort| saved.counters.get(&key(id)).is_some_and(|saved| saved.past);
        counter.is_old_total_past |= saved.iter().all(is_past);
    }
    if saved.last().is_some_and(|of_root_if_any| of_root_if_any.bit_totals_past) {
        port.signals.all_mut().for_each(|signal| signal.are_totals_accepted = true);
    }
}

/// Returns `None` for a fault that only a later release knows.
fn held(fault: &SavedFault, adapter: AdapterId, clock: Clock) -> Option<HeldFault> {
    let text = |text: &String| printable(text.as_bytes());
    Some(HeldFault {
        id: fault.id.parse().ok()?,
        severity: fault.severity,
        scope: fault.scope.parse().ok()?,
        adapter,
        port: fault.port,
        member: fault.member.as_ref().map(text),
        message: text(&fault.message),
        action: text(&fault.action),
        evidence: fault.evidence.clone(),
        first_seen: clock.moment_of(fault.first_seen),
        last_seen: clock.moment_of(fault.last_seen),
        lasting: fault.lasting,
        rise: fault.rise.clone(),
    })
}
