//! Gathers the reader's updates, so that a round of samples wakes the other process once.

use std::sync::{Mutex, PoisonError};

use crate::model::update::Update;

/// Enough to save writes, and few enough to keep both processes' buffers small.
const BATCH: usize = 64;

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
        self.add(updates, BATCH);
    }

    pub fn flush(&self) {
        self.add([], 1);
    }

    fn add(&self, updates: impl IntoIterator<Item = Update>, enough: usize) {
        let mut pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
        pending.extend(updates);
        if pending.len() >= enough {
            (self.deliver)(&pending);
            pending.clear();
        }
    }
}
