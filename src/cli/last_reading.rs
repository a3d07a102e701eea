//! Errors, heat and PCIe are read only every few seconds. People stop a recording just after the
//! fault shows, and zero the errors just after touching a cable. So each takes one more reading.

use std::time::Duration;

use crate::model::congestion::BETWEEN_READS;
use crate::model::time::Moment;
use crate::state::State;

const PATIENCE: Duration = Duration::from_secs(1);

/// When it was asked for, by raising `Demand::recounts`.
#[derive(Clone, Copy)]
pub struct LastReading(pub Moment);

impl LastReading {
    pub fn is_awaited(self, state: &State, now: Moment) -> bool {
        let answering = state.ports().filter(|(it, port)| it.staleness(port, state.now).is_none());
        let mut awaited = answering.flat_map(|(adapter, port)| {
            // Statistics that were read a moment ago are not read again.
            let statistics = port.congestion.whole.read_at.map(|at| at + BETWEEN_READS);
            // Updates are stamped to the millisecond.
            statistics.into_iter().chain([adapter.last_settled + Duration::from_millis(1)])
        });
        now.since(self.0) < PATIENCE && awaited.any(|at| at < self.0)
    }
}
