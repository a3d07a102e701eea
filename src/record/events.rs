//! The record's drops, faults and changes as events, for `history` and the ticket.

use super::types::{Ending, Record, SavedFault, Time};
use crate::model::ids::AdapterId;
use crate::model::text::printable;
use crate::model::time::{Moment, between};
use crate::state::event::{Change, Event, FaultEvent, SettingChange};

impl Ending {
    fn describe(self) -> &'static str {
        match self {
            Self::NotSeen => "it is no longer seen",
            Self::Reboot => "the node has restarted",
            Self::NewCard => "the card was replaced or moved",
            Self::NewCable => "the cable was replaced",
            Self::Replugged => "the cable was plugged in again",
            Self::DayOfTraffic => "a day of traffic has passed without it",
            Self::Acknowledged => "it was acknowledged",
        }
    }
}

fn event(time: Time, device: &str, port: Option<u32>, change: Change) -> Event {
    let device = printable(device.as_bytes());
    Event { at: Moment::START, time: time.0, adapter: AdapterId::NONE, device, port, change }
}

fn of_fault(fault: &SavedFault, device: &str) -> impl Iterator<Item = Event> + use<> {
    let about = |words: &str| {
        let [id, words] = [&*fault.id, words].map(|text| printable(text.as_bytes()));
        Box::new(FaultEvent { id, words })
    };
    let began = (fault.first_seen, Change::Fault(about(&fault.message)));
    let ended =
        fault.ended.map(|(time, ending)| (time, Change::FaultEnded(about(ending.describe()))));
    let (device, port) = (fault.card.as_deref().unwrap_or(device).to_owned(), fault.port);
    [began].into_iter().chain(ended).map(move |(time, change)| event(time, &device, port, change))
}

impl Record {
    /// Returns the events in no order.
    pub fn events(&self) -> Vec<Event> {
        let mut events: Vec<_> = self.faults.iter().flat_map(|fault| of_fault(fault, "")).collect();
        events.extend(self.changes.iter().map(|change| {
            let [name, from, to] =
                [&change.name, &change.from, &change.to].map(|text| printable(text.as_bytes()));
            let setting = Change::Setting(Box::new(SettingChange { name, from, to }));
            event(change.time, &change.device, change.port, setting)
        }));
        for device in &self.devices {
            events.extend(device.faults.iter().flat_map(|fault| of_fault(fault, &device.name)));
            for port in &device.ports {
                events.extend(port.drops.iter().map(|drop| {
                    let change = Change::Drop {
                        count: drop.count,
                        within: between(drop.since.0, drop.until.0),
                    };
                    event(drop.until, &device.name, Some(port.number), change)
                }));
            }
        }
        events
    }
}
