//! Merges the kernel's log, the journal and the flight recorder into one list of past events.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::time::Duration;

use super::RecordingError;
use super::excerpt::Excerpt;
use super::sequence::Sequence;
use crate::host::files::input;
use crate::host::root::Root;
use crate::model::kernel::Message;
use crate::model::plan::is_same_host;
use crate::model::reading::Reading;
use crate::model::time::{Moment, TimeRange, between};
use crate::probe::kernel::logs::{self, journal};
use crate::state::State;
use crate::state::event::{Change, Event};
use crate::state::held::LostCard;
use crate::state::timeline::BURST;

/// The limit on events from recordings. Older ones are dropped.
const MAX_EVENTS: usize = 100_000;
/// A counter that rises all night gets a line this often.
const LONGEST_BURST: Duration = Duration::from_secs(600);

/// Collects past events from several sources.
pub struct EventCollector<'a> {
    /// The node as it is now. It is used to find the adapter of each kernel message.
    state: &'a State,
    range: TimeRange,
    events: Vec<Event>,
    /// True if a source had too many events, so that only its newest are here.
    pub is_cut: bool,
    pub damaged_files: Vec<String>,
    /// The host of the recordings, if it is not this host.
    pub other_host: Option<String>,
}

impl<'a> EventCollector<'a> {
    pub fn new(state: &'a State, range: TimeRange) -> Self {
        Self {
            state,
            range,
            events: Vec::new(),
            is_cut: false,
            damaged_files: Vec::new(),
            other_host: None,
        }
    }

    pub fn add_kernel_log(&mut self, root: &Root) -> Reading<()> {
        logs::so_far(root).map(|(messages, _)| self.add_messages(messages))
    }

    pub fn add_journal(&mut self) -> Reading<()> {
        let journal = journal::read(self.range)?;
        self.is_cut |= journal.is_cut;
        self.add_messages(journal.messages);
        Ok(())
    }

    fn add_messages(&mut self, messages: Vec<Message>) {
        let (state, range) = (self.state, self.range);
        self.events
            .extend(messages.into_iter().flat_map(|message| events_of(state, range, message)));
    }

    /// Adds events that come from elsewhere, if the range and the selectors take them.
    pub fn add(&mut self, mut events: Vec<Event>) {
        events.retain(|event| self.range.contains(event.time) && self.is_selected(event));
        self.events.extend(events);
    }

    /// Adds the events of a recording, or of a flight recorder's folder.
    pub fn add_recordings(
        &mut self,
        path: &Path,
        with_messages: bool,
    ) -> Result<(), RecordingError> {
        let sequence = match path.is_dir() {
            true => Sequence::of_folder(path, self.range)?,
            false => Sequence::of_file(input::open(path)?)?,
        };
        let mut excerpt =
            match Excerpt::of(sequence, TimeRange { since: None, ..self.range }, Vec::new()) {
                Err(RecordingError::OutsideRange) => return Ok(()),
                excerpt => excerpt?,
            };
        let (mut recorded, mut states, mut events) =
            (excerpt.state(), HashMap::new(), VecDeque::new());
        for mut event in excerpt.by_ref().flat_map(|update| recorded.apply(update)) {
            // After a break in the recording, a port's first state is a change if it differs from
            // the last one before.
            if let Change::State(from, to) = &mut event.change {
                let last = states.insert((event.device.clone(), event.port), to.clone());
                *from = from.take().or(last.filter(|last| last != to));
            }
            let is_wanted = match event.message() {
                Some(_) => with_messages,
                None => !event.change.is_first_sight(),
            };
            if is_wanted && self.range.contains(event.time) && self.is_selected(&event) {
                if events.len() == MAX_EVENTS {
                    events.pop_front();
                    self.is_cut = true;
                }
                events.push_back(event);
            }
        }
        self.events.extend(events);
        self.damaged_files = excerpt.sequence.losses().damaged_files;
        self.other_host = Some(recorded.host).filter(|host| !is_same_host(host, &self.state.host));
        Ok(())
    }

    fn is_selected(&self, event: &Event) -> bool {
        let state = self.state;
        let is_shown = match state.devices().find(|adapter| adapter.name == event.device) {
            Some(adapter) => event
                .port
                .is_none_or(|number| adapter.ports.iter().any(|port| port.number() == number)),
            None => {
                let mut excluded = state.scan.iter().flat_map(|scan| &scan.excluded);
                let is_lost = |card: &LostCard| {
                    card.name == event.device
                        || card
                            .pci_address
                            .is_some_and(|address| address.to_string() == event.device)
                };
                (!state.is_partial || state.recalled.lost_cards.iter().any(is_lost))
                    && !excluded.any(|name| *name == event.device)
            }
        };
        is_shown || event.device.is_empty()
    }

    /// Returns the events in order of time. A message that several sources have appears once.
    pub fn into_events(self) -> Vec<Event> {
        let mut seen = HashMap::<_, Vec<usize>>::new();
        let mut unique: Vec<Event> = Vec::new();
        for event in self.events {
            if let Some(message) = event.message() {
                // Sources may disagree on the time, so it is used only if there is no uptime.
                let time = message.time.filter(|_| message.uptime.is_none());
                let alike = seen.entry((time, message.uptime, event.device.clone())).or_default();
                let mut earlier = alike.iter().filter_map(|&index| unique[index].message());
                if earlier.any(|earlier| earlier.is_same(message)) {
                    continue;
                }
                alike.push(unique.len());
            }
            unique.push(event);
        }
        unique.sort_by_key(|event| event.time);
        // The record has a change that the recorder has too, with a later time.
        let mut latest = HashMap::new();
        unique.retain(|event| match &event.change {
            Change::Setting(setting) => {
                let key = (event.subject(), setting.name.clone());
                latest.insert(key, setting.clone()).as_ref() != Some(setting)
            }
            _ => true,
        });
        join_rises(unique)
    }
}

/// Returns the message's events, or none if it is outside `range`. A message without a date cannot
/// be placed, and so is kept.
pub fn events_of(state: &State, range: TimeRange, message: Message) -> Vec<Event> {
    match message.time.is_none_or(|time| range.contains(time)) {
        true => state.events_of(message, Moment::START, true),
        false => Vec::new(),
    }
}

/// Joins the events of a counter that keeps rising into one event with their sum.
fn join_rises(events: Vec<Event>) -> Vec<Event> {
    let (mut joined, mut bursts) = (Vec::<Event>::new(), HashMap::new());
    for event in events {
        if let Change::Errors { counter, .. } = &event.change {
            let key = (event.subject(), counter.clone());
            if let Some((index, last)) = bursts.get_mut(&key)
                && between(std::mem::replace(last, event.time), event.time) < BURST
                && let Some(first) = joined.get_mut::<usize>(*index)
                && between(first.time, event.time) < LONGEST_BURST
                && first.absorb(&event)
            {
                continue;
            }
            bursts.insert(key, (joined.len(), event.time));
        }
        joined.push(event);
    }
    joined
}
