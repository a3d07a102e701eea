//! What all the reader's threads share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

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
    /// True once the kernel tells this process when a netdev changes.
    pub hears_netdevs: AtomicBool,
}

impl Context {
    pub fn new(root: Root, selection: Selection, clock: Clock, outbox: Arc<Outbox>) -> Self {
        let hears_netdevs = AtomicBool::new(false);
        Self { root: root.into(), selection: selection.into(), clock, outbox, hears_netdevs }
    }

    pub fn tell(&self, news: News) {
        self.outbox.push([Update::new(self.clock.now(), news)]);
    }
}
