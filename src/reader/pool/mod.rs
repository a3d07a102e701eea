//! The threads that read adapters: one while all is well, and more while some are slow or stuck.
//!
//! A thread per adapter would cost a wake-up each, several times a second. So one thread takes the
//! jobs in turn, and whoever owns the pool calls [`WorkerPool::dispatch`], which adds threads when jobs are
//! kept waiting.

mod job;
mod table;
mod workers;

#[cfg(test)]
mod tests;

pub use self::job::{Job, JobId, Report};
pub use self::workers::{LONGEST_HOLD_UP, WorkerPool};
