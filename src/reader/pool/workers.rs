//! The pool's threads. None is ever joined, since it may be stuck in the kernel.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::rc::Rc;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::job::{Job, JobId, Report};
use super::table::{Entry, JobState, JobTable, PROGRESS_PERIOD, SILENT_AFTER};
use crate::host::progress;
use crate::model::ids::AdapterId;
use crate::model::reading::Missing;
use crate::model::time::Moment;
use crate::probe::update::{AdapterNews, News, PortNews, Update};
use crate::reader::clock::Clock;
use crate::reader::outbox::Outbox;

/// How long a slow adapter can hold up the others.
pub const LONGEST_HOLD_UP: Duration = Duration::from_millis(25);
/// If a job was started this recently, the pool is busy and not blocked; more threads would only
/// compete for the CPU.
const BUSY_WINDOW: Duration = Duration::from_millis(2);
/// This replaces `BUSY_WINDOW` while the process is computing. It is limited, since some drivers
/// wait by spinning.
pub const BUSY_WINDOW_WHILE_COMPUTING: Duration = Duration::from_millis(100);
const NO_THREAD: &str = "stuck adapters hold every thread that `ulimit -u` and `-n` allow";
const STACK_BYTES: usize = 256 << 10;

struct Shared<J: Job> {
    jobs: Mutex<JobTable<J>>,
    changed: Condvar,
    clock: Clock,
    outbox: Arc<Outbox>,
    most_threads: usize,
}

pub struct WorkerPool<J: Job>(Arc<Shared<J>>);

impl<J: Job> WorkerPool<J> {
    pub fn start(clock: Clock, outbox: Arc<Outbox>, most_threads: usize) -> io::Result<Self> {
        let jobs = Mutex::new(JobTable {
            entries: BTreeMap::new(),
            queue: BTreeSet::new(),
            last_id: 0,
            threads: 0,
            has_idle_thread: false,
            lacks_threads: false,
            is_closed: false,
            last_start: Moment::START,
            last_dispatch: (clock.now(), clock.cpu_used()),
        });
        let pool =
            Self(Arc::new(Shared { jobs, changed: Condvar::new(), clock, outbox, most_threads }));
        pool.add_thread(&mut pool.0.jobs())?;
        Ok(pool)
    }

    fn add_thread(&self, jobs: &mut JobTable<J>) -> io::Result<()> {
        if jobs.threads >= self.0.most_threads {
            return Err(io::ErrorKind::QuotaExceeded.into());
        }
        let shared = Arc::clone(&self.0);
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || shared.work())?;
        jobs.threads += 1;
        Ok(())
    }

    pub fn add(&self, adapter: AdapterId, job: J) -> JobId {
        let (mut jobs, due) = (self.0.jobs(), self.0.clock.now());
        jobs.last_id += 1;
        let (id, state) = (JobId(jobs.last_id), JobState::Waiting { job: Box::new(job), due });
        let entry = Entry {
            adapter,
            state,
            notices: Vec::new(),
            has_run: false,
            is_reported_silent: false,
            slow_read: None,
            was_stuck: None,
        };
        jobs.entries.insert(id, entry);
        jobs.queue.insert((due, id));
        if jobs.has_idle_thread {
            self.0.changed.notify_one();
        }
        id
    }

    /// Removes a job. Nothing that it reads from now on is sent.
    pub fn remove(&self, id: JobId) {
        let mut jobs = self.0.jobs();
        if let Some(Entry { state: JobState::Waiting { due, .. }, .. }) = jobs.entries.remove(&id) {
            jobs.queue.remove(&(due, id));
        }
    }

    /// Gives a job a notice, and makes its next round due at once.
    pub fn notify(&self, id: JobId, notice: J::Notice) {
        let (JobTable { entries, queue, .. }, now) = (&mut *self.0.jobs(), self.0.clock.now());
        let Some(entry) = entries.get_mut(&id) else { return };
        entry.notices.push(notice);
        if let JobState::Waiting { due, .. } = &mut entry.state {
            queue.remove(&(*due, id));
            *due = now.min(*due);
            queue.insert((*due, id));
        }
    }

    #[cfg(test)]
    pub(super) fn threads(&self) -> usize {
        self.0.jobs().threads
    }

    /// Starts the jobs that are due, and sends what has been read. Returns when to be called again.
    pub fn dispatch(&self) -> Option<Moment> {
        let (mut jobs, now) = (self.0.jobs(), self.0.clock.now());
        self.0.outbox.flush();
        let next_due = jobs.next_due();
        let is_computing = jobs.note_dispatch(now, self.0.clock.cpu_used());
        let is_busy = now
            < jobs.last_start
                + if is_computing { BUSY_WINDOW_WHILE_COMPUTING } else { BUSY_WINDOW };
        if next_due.is_some_and(|due| due <= now) && jobs.has_idle_thread {
            self.0.changed.notify_one();
        } else if next_due.is_some_and(|due| due + LONGEST_HOLD_UP <= now) && !is_busy {
            let due = jobs.queue.iter().take_while(|(due, _)| *due <= now).count();
            let added = (0..due.min(jobs.threads * 3)).try_for_each(|_| self.add_thread(&mut jobs));
            jobs.lacks_threads = added.is_err();
        }
        let is_running = jobs.entries.len() > jobs.queue.len();
        let fresh =
            Some(jobs.last_start).filter(|&started| is_running && now < started + LONGEST_HOLD_UP);
        let watched = next_due.into_iter().chain(fresh).min()?;
        Some(if now < watched + LONGEST_HOLD_UP { watched } else { now } + LONGEST_HOLD_UP)
    }

    /// Reports, once, each read that is stuck, and each job for which stuck reads leave no thread.
    pub fn report_silence(&self) {
        let (mut jobs, now) = (self.0.jobs(), self.0.clock.now());
        let is_starved = jobs.lacks_threads && now.since(jobs.last_start) >= SILENT_AFTER;
        for entry in jobs.entries.values_mut().filter(|entry| !entry.is_reported_silent) {
            let (since, cause) = match entry.state {
                JobState::Running { reading_since } => (reading_since, None),
                JobState::Waiting { due, .. } if is_starved => (due, Some(NO_THREAD)),
                JobState::Waiting { .. } => continue,
            };
            entry.is_reported_silent = now.since(since) >= entry.timeout(since);
            if entry.is_reported_silent {
                log::warn!("a read has been stuck for {:?}", now.since(since));
                let update = |news| Update::new(now, News::Adapter(entry.adapter, news));
                let cause =
                    cause.map(|cause| AdapterNews::Unreadable(Missing::Because(cause.into())));
                self.0
                    .outbox
                    .push(cause.into_iter().chain([AdapterNews::Silent(since)]).map(update));
            }
        }
    }
}

impl<J: Job> Drop for WorkerPool<J> {
    fn drop(&mut self) {
        self.0.jobs().is_closed = true;
        self.0.changed.notify_all();
    }
}

impl<J: Job> Shared<J> {
    fn jobs(&self) -> MutexGuard<'_, JobTable<J>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(self: &Arc<Self>) {
        let mut jobs = self.jobs();
        while !jobs.is_closed {
            let now = self.clock.now();
            match jobs.queue.first() {
                Some(&(due, id)) if due <= now => jobs = self.run(jobs, id, now),
                _ => {
                    self.outbox.flush_news();
                    if std::mem::replace(&mut jobs.has_idle_thread, true) {
                        jobs.threads -= 1;
                        // The idle thread may not know of the job that this thread put back.
                        return self.changed.notify_one();
                    }
                    let wait = jobs.next_due().map_or(Duration::MAX, |due| due.since(now));
                    let woken = self.changed.wait_timeout(jobs, wait);
                    jobs = woken.unwrap_or_else(PoisonError::into_inner).0;
                    jobs.has_idle_thread = false;
                }
            }
        }
    }

    /// Runs the first job of the queue, with the table unlocked.
    fn run<'a>(
        self: &'a Arc<Self>,
        mut jobs: MutexGuard<'a, JobTable<J>>,
        id: JobId,
        started: Moment,
    ) -> MutexGuard<'a, JobTable<J>> {
        jobs.queue.pop_first();
        jobs.last_start = started;
        let Some(entry) = jobs.entries.get_mut(&id) else { return jobs };
        let running = JobState::Running { reading_since: started };
        let JobState::Waiting { mut job, .. } = std::mem::replace(&mut entry.state, running) else {
            return jobs;
        };
        let (adapter, notices) = (entry.adapter, std::mem::take(&mut entry.notices));
        drop(jobs);

        let last_delivery = Rc::new(Cell::new(started));
        let deliver = |updates: &mut Vec<Update>| {
            last_delivery.set(self.deliver(id, started, false, updates));
        };
        // Many slow reads in a row must not be taken for one that is stuck.
        let (shared, last) = (Arc::clone(self), Rc::clone(&last_delivery));
        let after_each_read = move || {
            let now = shared.clock.now();
            if now >= last.get() + PROGRESS_PERIOD {
                let answered = Update::new(now, News::Adapter(adapter, AdapterNews::Answered));
                last.set(shared.deliver(id, started, false, &mut vec![answered]));
            }
        };
        let mut report = Report::new(self.clock, adapter, &deliver);
        let next = progress::during(after_each_read, || job.round(notices, &mut report));
        self.deliver(id, started, true, &mut report.updates);

        let mut jobs = self.jobs();
        match (next, jobs.entries.get_mut(&id)) {
            (Some(next), Some(entry)) => {
                let due = if entry.notices.is_empty() { next } else { self.clock.now() };
                entry.state = JobState::Waiting { job, due };
                jobs.queue.insert((due, id));
            }
            _ => drop(jobs.entries.remove(&id)),
        }
        jobs
    }

    /// Sends a job's updates. It holds the table's lock, so that nothing follows the news that the
    /// adapter is gone.
    fn deliver(
        &self,
        id: JobId,
        started: Moment,
        is_last: bool,
        updates: &mut Vec<Update>,
    ) -> Moment {
        let (mut jobs, now) = (self.jobs(), self.clock.now());
        let Some(entry) = jobs.entries.get_mut(&id) else {
            updates.clear();
            return now;
        };
        // Silence is looked for only once a second, and this silence has ended between two checks.
        if let JobState::Running { reading_since: since } = entry.state
            && now.since(since) >= entry.timeout(since)
            && !std::mem::replace(&mut entry.is_reported_silent, true)
        {
            updates
                .push(Update::new(now, News::Adapter(entry.adapter, AdapterNews::Silent(since))));
        }
        entry.note_return(now);
        entry.was_stuck.take_if(|returned| is_last && *returned <= started);
        if entry.was_stuck.is_some() {
            // After a stuck read, the adapter counts as answering only once a whole round has gone
            // well.
            updates
                .retain(|update| !matches!(update.news, News::Adapter(_, AdapterNews::Answered)));
        } else if std::mem::take(&mut entry.is_reported_silent) {
            updates.push(Update::new(now, News::Adapter(entry.adapter, AdapterNews::Answered)));
        }
        // A link's change does not wait for the counters and probes that it has made due.
        let is_link = |update: &Update| {
            matches!(update.news, News::Adapter(_, AdapterNews::Port(_, PortNews::Link(_))))
        };
        let is_urgent = entry.has_run && updates.iter().any(is_link);
        entry.has_run |= is_last;
        self.outbox.push(updates.drain(..));
        // `dispatch` is no longer called for a round that is this late, so send from here.
        if is_urgent || now >= started + LONGEST_HOLD_UP {
            self.outbox.flush();
        }
        // Sending may have blocked, which is not the adapter's fault.
        let reading_since = self.clock.now();
        entry.state = JobState::Running { reading_since };
        // More threads would not have helped a blocked send either.
        if reading_since.since(now) >= BUSY_WINDOW {
            jobs.last_start = reading_since;
        }
        reading_since
    }
}
