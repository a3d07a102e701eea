//! What happened before anyone looked: the kernel's log, the journal and the flight recorder, as
//! one story.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::time::Duration;

use super::excerpt::Excerpt;
use super::reader::RecordingError;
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
use crate::state::timeline::BURST;

/// Of the recorder's. Older ones are dropped.
const MOST_EVENTS: usize = 100_000;
/// A counter that rises all night gets a line this often.
const LONGEST_BURST: Duration = Duration::from_secs(600);

pub struct Story<'a> {
    /// The node as it is now. It gives the kernel's messages their adapters.
    state: &'a State,
    range: TimeRange,
    events: Vec<Event>,
    /// A source had more than is kept, and only its newest are here.
    pub is_cut: bool,
    pub damaged_files: Vec<String>,
    /// The recordings are of this host, which is not ours.
    pub other_host: Option<String>,
}

impl<'a> Story<'a> {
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
        self.events.extend(messages.into_iter().flat_map(|it| events_of(state, range, it)));
    }

    /// A file, or a flight recorder's folder.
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
            // After a break in the recording, a port's first state is news if it is another.
            if let Change::State(from, to) = &mut event.change {
                let last = states.insert((event.device.clone(), event.port), to.clone());
                *from = from.take().or(last.filter(|last| last != to));
            }
            let is_wanted = match event.message() {
                Some(_) => with_messages,
                None => !event.change.is_first_sight(),
            };
            if is_wanted && self.range.contains(event.time) && self.is_selected(&event) {
                self.is_cut |= events.drain(..usize::from(events.len() == MOST_EVENTS)).count() > 0;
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
            Some(it) => event.port.is_none_or(|port| it.ports.iter().any(|it| it.number() == port)),
            None => {
                let mut excluded = state.scan.iter().flat_map(|scan| &scan.excluded);
                !state.is_partial && !excluded.any(|name| *name == event.device)
            }
        };
        is_shown || event.device.is_empty()
    }

    /// In order, and each message once, however many sources have it.
    pub fn into_events(mut self) -> Vec<Event> {
        let mut seen = HashMap::<_, Vec<usize>>::new();
        let mut told: Vec<Event> = Vec::new();
        for event in std::mem::take(&mut self.events) {
            if let Some(message) = event.message() {
                let alike = seen
                    .entry((
                        message.uptime.map_or(message.time, |_| None),
                        message.uptime,
                        event.device.clone(),
                    ))
                    .or_default();
                if alike
                    .iter()
                    .filter_map(|&index| told[index].message())
                    .any(|it| it.is_same(message))
                {
                    continue;
                }
                alike.push(told.len());
            }
            told.push(event);
        }
        told.sort_by_key(|event| event.time);
        join_rises(told)
    }
}

/// None if it is outside `range`. One without a date cannot be placed, and so stays.
pub fn events_of(state: &State, range: TimeRange, message: Message) -> Vec<Event> {
    match message.time.is_none_or(|time| range.contains(time)) {
        true => state.events_of(message, Moment::START, true),
        false => Vec::new(),
    }
}

/// A counter that keeps rising is told with its sum.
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

/// Tells which messages only repeat one that came a moment before.
#[derive(Default)]
pub struct Floods {
    /// The latest of each device and kind.
    latest: HashMap<(String, &'static str), Duration>,
    pub left_out: u64,
}

impl Floods {
    pub fn is_repeat(&mut self, event: &Event) -> bool {
        const MOST_FLOODS: usize = 4096;
        let Some(message) = event.message().filter(|it| it.kind.comes_in_floods()) else {
            return false;
        };
        if self.latest.len() == MOST_FLOODS {
            self.latest.clear();
        }
        let since_1970 = message.time.map(|time| time.as_duration().unsigned_abs());
        let now = since_1970.or(message.uptime).unwrap_or_default();
        let last = self.latest.insert((event.device.clone(), message.kind.into()), now);
        let is_repeat = last.is_some_and(|last| last.abs_diff(now) < BURST);
        self.left_out += u64::from(is_repeat);
        is_repeat
    }
}
