//! As much of the past as a ticket can carry.

use std::collections::VecDeque;

use crate::model::time::TimeRange;
use crate::recording::history::Floods;
use crate::state::event::Event;

/// From each end: the first fault is the cause, and the last events are the present.
const KEPT_AT_EACH_END: usize = 250;

pub struct History {
    pub(super) range: TimeRange,
    pub(super) first: Vec<Event>,
    /// Between the first and the last.
    pub(super) left_out: u64,
    pub(super) last: VecDeque<Event>,
    pub(super) repeats: u64,
}

impl History {
    pub fn of(range: TimeRange, events: impl Iterator<Item = Event>) -> Self {
        let (mut floods, mut last, mut left_out) = (Floods::default(), VecDeque::new(), 0);
        let mut events = events.filter(|event| !floods.is_repeat(event));
        let first = events.by_ref().take(KEPT_AT_EACH_END).collect();
        for event in events {
            left_out += last.drain(..usize::from(last.len() == KEPT_AT_EACH_END)).count() as u64;
            last.push_back(event);
        }
        Self { range, first, left_out, last, repeats: floods.left_out }
    }

    pub(super) fn events(&self) -> impl Iterator<Item = &Event> {
        self.first.iter().chain(&self.last)
    }
}
