//! The pool's jobs: when each is due, and how long its read has been running.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::job::{Job, JobId};
use crate::model::ids::AdapterId;
use crate::model::time::Moment;

/// A read that takes longer has "no answer".
pub const SILENT_AFTER: Duration = Duration::from_millis(1500);
/// A read that returns within this time was slow rather than stuck.
const LONGEST_SLOW_READ: Duration = Duration::from_secs(5);
/// A long round of slow reads reports its progress this often.
pub const PROGRESS_PERIOD: Duration = Duration::from_millis(250);

pub enum JobState<J> {
    Waiting { job: Box<J>, due: Moment },
    Running { reading_since: Moment },
}

pub struct Entry<J: Job> {
    pub adapter: AdapterId,
    pub state: JobState<J>,
    pub notices: Vec<J::Notice>,
    /// True once the job's first round is over.
    pub has_run: bool,
    pub is_reported_silent: bool,
    /// When the last slow read ended, and how long it took.
    pub slow_read: Option<(Moment, Duration)>,
    /// The time when a stuck read returned, if no round has gone well since.
    pub was_stuck: Option<Moment>,
}

impl<J: Job> Entry<J> {
    /// Returns how long a read may take. One that follows a slow read gets longer, or a slow
    /// adapter would count as silent at each read.
    pub fn timeout(&self, began: Moment) -> Duration {
        let recent = self.slow_read.filter(|&(ended, _)| began.since(ended) < SILENT_AFTER);
        SILENT_AFTER + recent.map_or(Duration::ZERO, |(_, took)| 2 * took)
    }

    pub fn note_return(&mut self, now: Moment) {
        let JobState::Running { reading_since } = self.state else { return };
        match now.since(reading_since) {
            took if took >= LONGEST_SLOW_READ && self.is_reported_silent => {
                self.was_stuck = Some(now)
            }
            took if took >= PROGRESS_PERIOD => {
                self.slow_read = Some((now, took.min(LONGEST_SLOW_READ)))
            }
            _ => {}
        }
    }
}

pub struct JobTable<J: Job> {
    pub entries: BTreeMap<JobId, Entry<J>>,
    pub queue: BTreeSet<(Moment, JobId)>,
    pub last_id: u64,
    pub threads: usize,
    pub has_idle_thread: bool,
    /// True if jobs are kept waiting, and no more threads can be started.
    pub lacks_threads: bool,
    /// The pool has been dropped, so its threads are to end.
    pub is_closed: bool,
    /// The time when a job was last started.
    pub last_start: Moment,
    /// The time and the processor time at the last dispatch.
    pub last_dispatch: (Moment, Duration),
}

impl<J: Job> JobTable<J> {
    pub fn next_due(&self) -> Option<Moment> {
        self.queue.first().map(|(due, _)| *due)
    }

    /// Returns whether the process has mostly been computing since the last dispatch.
    pub fn note_dispatch(&mut self, now: Moment, cpu_used: Duration) -> bool {
        let (then, used_then) = std::mem::replace(&mut self.last_dispatch, (now, cpu_used));
        cpu_used.saturating_sub(used_then) > now.since(then) * 3 / 4
    }
}
