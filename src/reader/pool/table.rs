//! The pool's jobs: when each is due, and how long its read has been running.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::job::{Job, JobId};
use crate::model::ids::AdapterId;
use crate::model::time::Moment;

/// A read that takes longer has "no answer".
pub const SILENT_AFTER: Duration = Duration::from_millis(1500);
/// A read that returns within this time was slow rather than stuck.
const SLOWEST: Duration = Duration::from_secs(5);
/// How often a long round of slow reads says that it is getting on.
pub const PROGRESS: Duration = Duration::from_millis(250);

pub enum JobState<J> {
    Waiting { job: Box<J>, due: Moment },
    Running { reading_since: Moment },
}

pub struct Entry<J: Job> {
    pub adapter: AdapterId,
    pub state: JobState<J>,
    pub notices: Vec<J::Notice>,
    /// Its first round is over.
    pub has_run: bool,
    pub is_reported_silent: bool,
    /// When the last slow read ended, and how long it took.
    pub slow_read: Option<(Moment, Duration)>,
    /// A stuck read has returned at this moment, and no round has gone well since.
    pub was_stuck: Option<Moment>,
}

impl<J: Job> Entry<J> {
    /// A read that follows a slow one gets longer, or a slow adapter would be silent at each.
    pub fn timeout(&self, began: Moment) -> Duration {
        let recent = self.slow_read.filter(|&(ended, _)| began.since(ended) < SILENT_AFTER);
        SILENT_AFTER + recent.map_or(Duration::ZERO, |(_, took)| 2 * took)
    }

    pub fn note_return(&mut self, now: Moment) {
        let JobState::Running { reading_since } = self.state else { return };
        match now.since(reading_since) {
            took if took >= SLOWEST && self.is_reported_silent => self.was_stuck = Some(now),
            took if took >= PROGRESS => self.slow_read = Some((now, took.min(SLOWEST))),
            _ => {}
        }
    }
}

pub struct JobTable<J: Job> {
    pub entries: BTreeMap<JobId, Entry<J>>,
    pub queue: BTreeSet<(Moment, JobId)>,
    pub issued: u64,
    pub threads: usize,
    pub has_idle_thread: bool,
    /// Jobs are kept waiting, and no thread is to be had.
    pub lacks_threads: bool,
    /// The pool has been dropped, so its threads are to end.
    pub is_closed: bool,
    /// When a job was last started.
    pub started: Moment,
    /// The time and the processor time at the last dispatch.
    pub dispatched: (Moment, Duration),
}

impl<J: Job> JobTable<J> {
    pub fn next_due(&self) -> Option<Moment> {
        self.queue.first().map(|(due, _)| *due)
    }

    /// Returns whether the process has mostly been computing since the last dispatch.
    pub fn note_dispatch(&mut self, now: Moment, cpu_used: Duration) -> bool {
        let (then, used_then) = std::mem::replace(&mut self.dispatched, (now, cpu_used));
        cpu_used.saturating_sub(used_then) > now.since(then) * 3 / 4
    }
}
