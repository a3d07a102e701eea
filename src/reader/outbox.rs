//! Gathers the reader's updates, so that a round of samples wakes the other process once.

use std::sync::{Mutex, PoisonError};

use crate::probe::update::Update;

/// A batch of this many updates saves writes, and still keeps both processes' buffers small.
const BATCH_SIZE: usize = 64;

type Deliver = Box<dyn Fn(&[Update]) + Send + Sync>;

pub struct Outbox {
    pending: Mutex<Vec<Update>>,
    deliver: Deliver,
}

impl Outbox {
    pub fn new(deliver: impl Fn(&[Update]) + Send + Sync + 'static) -> Self {
        Self { pending: Mutex::default(), deliver: Box::new(deliver) }
    }

    pub fn push(&self, updates: impl IntoIterator<Item = Update>) {
        self.add(updates, |pending| pending.len() >= BATCH_SIZE);
    }

    pub fn flush(&self) {
        self.add([], |pending| !pending.is_empty());
    }

    /// Sends now only if there is more than routine samples; those go with the next tick.
    pub fn flush_news(&self) {
        self.add([], |pending| pending.iter().any(|update| !update.news.is_routine()));
    }

    fn add(&self, updates: impl IntoIterator<Item = Update>, is_due: fn(&[Update]) -> bool) {
        let mut pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
        pending.extend(updates);
        if is_due(&pending) {
            (self.deliver)(&pending);
            pending.clear();
        }
    }
}
