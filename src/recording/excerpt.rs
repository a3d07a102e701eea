//! The part of a recording that a time range and some selectors ask for. It reads like a recording
//! that was made with only that part.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;

use super::Header;
use super::reader::RecordingError;
use super::sequence::Sequence;
use crate::model::ids::AdapterId;
use crate::model::key::{Key, Match};
use crate::model::reading::Known;
use crate::model::select::{Selection, Selector};
use crate::model::text::choices;
use crate::model::time::{TimeRange, between};
use crate::probe::update::{AdapterNews, News, Update};
use crate::rules::node::topology::Topology;
use crate::state::adapter::Adapter;
use crate::state::{READER_SILENCE_TIMEOUT, SILENCE_TIMEOUT, State};

/// The first look at a thousand ports takes fewer updates than this.
const MAX_UPDATES_KEPT: usize = 50_000;

pub struct Excerpt {
    pub sequence: Sequence,
    range: TimeRange,
    selection: Selection,
    /// The updates that describe the node at the excerpt's start. They are returned first.
    queued: VecDeque<Update>,
    names: HashMap<AdapterId, String>,
    /// The keys that selected each device at the excerpt's start, by the device's name.
    keys: HashMap<String, Vec<Match>>,
    is_over: bool,
    /// The wall-clock time of the first update within a range.
    began: Option<Timestamp>,
    /// True if something was recorded before the range.
    has_past: bool,
    /// The wall-clock time of the last update within the range.
    reached: Timestamp,
}

/// A part of the time asked for, at one of its ends, that was not recorded.
pub struct Unrecorded {
    pub lasted: Duration,
    /// True if the recorder should have been running at that time.
    pub is_gap: bool,
}

impl Excerpt {
    pub fn of(
        sequence: Sequence,
        range: TimeRange,
        selectors: Vec<Selector>,
    ) -> Result<Self, RecordingError> {
        let selection = Selection { selectors, ..Selection::default() };
        let mut excerpt = Self {
            sequence,
            range,
            selection,
            queued: VecDeque::new(),
            names: HashMap::new(),
            keys: HashMap::new(),
            is_over: false,
            began: None,
            has_past: false,
            reached: Timestamp::default(),
        };
        if range != TimeRange::default() || !excerpt.selection.selectors.is_empty() {
            excerpt.skip_to_start()?;
        }
        Ok(excerpt)
    }

    pub fn header(&self) -> &Header {
        &self.sequence.header
    }

    /// Returns the state before the first update.
    pub fn state(&self) -> State {
        let mut state = State::new(self.header().host.clone());
        state.selectors = self.selection.selectors.clone();
        state.is_partial = self.header().partial || !state.selectors.is_empty();
        state
    }

    pub fn unrecorded_start(&self) -> Option<Unrecorded> {
        let lasted = between(self.range.since?, self.began?);
        (lasted > READER_SILENCE_TIMEOUT).then_some(Unrecorded { lasted, is_gap: self.has_past })
    }

    /// Call this after the excerpt has been read. For a folder, a range that has only a start goes
    /// on until `now`.
    pub fn unrecorded_end(&self, now: Timestamp) -> Option<Unrecorded> {
        let TimeRange { since, until } = self.range;
        let is_open = since.is_some() && self.sequence.is_of_folder();
        let lasted = between(self.reached, until.or(is_open.then_some(now))?.min(now));
        (lasted > READER_SILENCE_TIMEOUT).then_some(Unrecorded { lasted, is_gap: until.is_some() })
    }

    /// Skips to the first update that is within the range, and at which the selected adapters have
    /// been read.
    fn skip_to_start(&mut self) -> Result<(), RecordingError> {
        let (mut state, mut failure) = (State::default(), RecordingError::OutsideRange);
        let (mut is_first, mut may_match) = (true, true);
        // A recap of the state lacks the first statistics, so the original updates are used if
        // possible.
        let mut from_the_start = Some(Vec::new());
        while let Some(update) = self.sequence.next() {
            let time = self.sequence.wall_time();
            if self.range.ends_before(time) {
                break;
            }
            let is_within = !self.range.starts_after(time);
            self.has_past |= !is_within;
            self.began = self.began.or(is_within.then_some(time));
            if std::mem::take(&mut is_first) && is_within && self.selection.selectors.is_empty() {
                self.queued.push_back(update);
                return Ok(());
            }
            // Only a device that is new can bring a match.
            may_match |= matches!(
                update.news,
                News::Adapter(_, AdapterNews::Settled(_)) | News::Surveyed(_)
            );
            if is_within
                && may_match
                && update.news != News::Resumed
                && state.is_settled(state.now, SILENCE_TIMEOUT)
            {
                self.keys = keys(&state);
                match self.check_selectors(&state) {
                    Ok(()) => {
                        let so_far = from_the_start.unwrap_or_else(|| state.recap());
                        self.queued = so_far.into_iter().chain([update]).collect();
                        return Ok(());
                    }
                    Err(error) => (failure, may_match) = (error, false),
                }
            }
            from_the_start.take_if(|kept| self.has_past || kept.len() == MAX_UPDATES_KEPT);
            from_the_start.iter_mut().for_each(|kept| kept.push(update.clone()));
            state.apply(update);
        }
        Err(failure)
    }

    fn check_selectors(&self, state: &State) -> Result<(), RecordingError> {
        let is_matched = |selector: &Selector| {
            let mut idle = state.scan.iter().flat_map(|scan| &scan.unregistered);
            idle.any(|idle| selector.matches_function(&idle.function))
                || state.ports().any(|(adapter, port)| {
                    let mut identity = adapter.identity.clone();
                    identity.matches = self.keys.get(&adapter.name).cloned().unwrap_or_default();
                    selector.matches_port(&adapter.name, &identity, &port.info)
                })
        };
        let Some(selector) = self.selection.selectors.iter().find(|selector| !is_matched(selector))
        else {
            return Ok(());
        };
        let names = state.ports().map(|(adapter, port)| port.info.describe(&adapter.name));
        let names = choices(names.collect(), ", and more");
        Err(RecordingError::NoMatch { selector: selector.text.clone(), names })
    }

    fn select(&mut self, news: &mut News) {
        match news {
            News::Scanned(scan) => scan.unregistered.retain(|idle| {
                self.selection.wants(|selector| selector.matches_function(&idle.function))
            }),
            News::Adapter(id, AdapterNews::Found(name)) => {
                drop(self.names.insert(*id, name.clone()))
            }
            News::Adapter(id, AdapterNews::Gone) => drop(self.names.remove(id)),
            News::Adapter(id, news) => {
                let (AdapterNews::Identity(identity), Some(name)) =
                    (&mut *news, self.names.get(id))
                else {
                    return;
                };
                identity.matches = self.keys.get(name).cloned().unwrap_or_default();
                let dropped = self.selection.narrow(name, identity);
                if identity.ports.is_empty() {
                    let ports = dropped.iter().map(|port| port.describe(name)).collect();
                    *news = AdapterNews::Unselected {
                        ports,
                        wholly: true,
                        is_physical: true,
                        is_compared: false,
                    };
                }
            }
            _ => {}
        }
    }
}

/// Returns the serial numbers, slots, LIDs and GPUs that select each device.
fn keys(state: &State) -> HashMap<String, Vec<Match>> {
    let keys_of = |adapter: &Adapter| {
        let serial = adapter.latest.vpd.known().and_then(|vpd| vpd.serial_number.as_deref());
        let slot = adapter.latest.pci.known().and_then(|pci| pci.slot.clone());
        let of_card = serial.map(Key::serial).into_iter().chain(slot.map(Key::Slot));
        let lids = adapter.ports.iter().filter(|port| port.link.is_up()).filter_map(|port| {
            Some(Match { key: Key::Lid(port.link.lid.known()?.0), port: Some(port.number()) })
        });
        (
            adapter.name.clone(),
            of_card.map(|key| Match { key, port: None }).chain(lids).collect_vec(),
        )
    };
    let (mut all, topology): (HashMap<_, _>, _) =
        (state.adapters().map(keys_of).collect(), Topology::of(state));
    for gpu in &topology.gpus {
        let key = gpu.gpu_number().map(Key::Gpu);
        for adapter in topology.nearest_adapters(gpu) {
            all.entry(adapter.label.clone())
                .or_default()
                .extend(key.clone().map(|key| Match { key, port: None }));
        }
    }
    all
}

impl Iterator for Excerpt {
    type Item = Update;

    fn next(&mut self) -> Option<Update> {
        let mut update = self.queued.pop_front().or_else(|| {
            let next = (!self.is_over).then(|| self.sequence.next())??;
            self.is_over =
                self.range.until.is_some() && self.range.ends_before(self.sequence.wall_time());
            (!self.is_over).then_some(next)
        })?;
        if self.range != TimeRange::default() {
            self.reached = self.sequence.wall_time();
        }
        if !self.selection.selectors.is_empty() {
            self.select(&mut update.news);
        }
        Some(update)
    }
}
