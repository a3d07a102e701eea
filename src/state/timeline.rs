//! The latest events, in bounded memory.

use std::collections::VecDeque;
use std::time::Duration;

use super::event::Event;
use crate::model::time::between;

pub const CAPACITY: usize = 2000;
/// What happens again within this time continues its burst.
pub const BURST: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Timeline(VecDeque<Event>);

impl Timeline {
    pub fn record(&mut self, event: &Event) {
        if event.is_detail() || self.extend_burst(event) {
            return;
        }
        if self.0.len() == CAPACITY {
            self.0.pop_front();
        }
        // Events can arrive out of order. They are sorted by two clocks, because the wall clock may
        // be stepped, and a fleet's node restarts its monotonic clock when it reconnects.
        let later =
            self.newest_first().take_while(|old| old.at > event.at && old.time > event.time);
        self.0.insert(self.0.len() - later.count(), event.clone());
    }

    fn extend_burst(&mut self, event: &Event) -> bool {
        let recent = self.0.iter_mut().rev();
        event.may_repeat()
            && recent
                .take_while(|old| between(old.time, event.time) < BURST)
                .any(|old| old.absorb(event))
    }

    pub fn newest_first(&self) -> impl ExactSizeIterator<Item = &Event> {
        self.0.iter().rev()
    }
}
