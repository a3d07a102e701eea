//! Reads a node once, on threads of the caller's own process. The library cannot fork, since its
//! caller may have threads.

use std::io;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::clock::Clock;
use super::context::Context;
use super::outbox::Outbox;
use super::supervisor::Supervisor;
use crate::host::root::Root;
use crate::model::select::Selection;
use crate::model::time::Moment;
use crate::probe::demand::Demand;
use crate::probe::registry::Probes;
use crate::probe::update::Update;

const POLL_PERIOD: Duration = Duration::from_millis(50);

/// Passes on the updates and the time until `take` says that it has enough. Returns that time.
pub fn look(
    root: Root,
    selection: Selection,
    probes: Probes,
    mut take: impl FnMut(Vec<Update>, Moment) -> bool,
) -> io::Result<Moment> {
    let (clock, (sender, inbox)) = (Clock::start(), mpsc::channel());
    let outbox = Arc::new(Outbox::new(move |updates| drop(sender.send(updates.to_vec()))));
    let context = Context::new(root, selection, clock, outbox);
    Supervisor::new(context, Demand::once(probes))?.look(|timeout| {
        let batches = inbox.recv_timeout(timeout.min(POLL_PERIOD)).into_iter();
        take(batches.chain(inbox.try_iter()).flatten().collect(), clock.now())
    });
    Ok(clock.now())
}
