//! What all the reader's threads share.

use std::sync::Arc;

use super::clock::Clock;
use super::outbox::Outbox;
use crate::host::root::Root;
use crate::model::select::Selection;
use crate::probe::update::{News, Update};

pub struct Context {
    pub root: Arc<Root>,
    pub selection: Arc<Selection>,
    pub clock: Clock,
    pub outbox: Arc<Outbox>,
}

impl Context {
    pub fn tell(&self, news: News) {
        self.outbox.push([Update::new(self.clock.now(), news)]);
    }
}
