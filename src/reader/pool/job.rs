//! A job of the pool, and how it hands over what it has read.

use crate::model::ids::{AdapterId, PortNumber};
use crate::model::time::Moment;
use crate::probe::update::{AdapterNews, News, PortNews, Update};
use crate::reader::clock::Clock;

/// The reading of one adapter. At most one thread has it at a time.
pub trait Job: Send + 'static {
    type Notice: Send;

    /// Returns when the next round is due, if there is one.
    fn round(&mut self, notices: Vec<Self::Notice>, report: &mut Report) -> Option<Moment>;
}

/// Names a job. An adapter that returns gets a new one, while the old one may still be stuck.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobId(pub(super) u64);

/// Where a round puts what it has read.
pub struct Report<'a> {
    clock: Clock,
    adapter: AdapterId,
    pub(super) updates: Vec<Update>,
    deliver: &'a dyn Fn(&mut Vec<Update>),
}

impl<'a> Report<'a> {
    pub fn new(clock: Clock, adapter: AdapterId, deliver: &'a dyn Fn(&mut Vec<Update>)) -> Self {
        Self { clock, adapter, updates: Vec::new(), deliver }
    }

    pub fn push(&mut self, news: AdapterNews) {
        self.updates.push(Update::new(self.clock.now(), News::Adapter(self.adapter, news)));
    }

    /// Sends what was pushed so far, so that it gets out even if the next read never returns.
    pub fn send(&mut self) {
        (self.deliver)(&mut self.updates);
    }

    pub fn send_of_port(&mut self, port: PortNumber, news: impl IntoIterator<Item = PortNews>) {
        news.into_iter().for_each(|news| self.push(AdapterNews::Port(port, news)));
        self.send();
    }
}
