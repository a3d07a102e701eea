//! What carries management packets: an adapter's port, or a simulation of one.

use std::io;
use std::time::{Duration, Instant};

use super::mad::Query;

pub trait Wire: Send {
    fn send(&mut self, query: &Query) -> io::Result<()>;

    /// Returns the next reply, or a query that has timed out. Returns `None` if nothing comes.
    fn receive(&mut self) -> io::Result<Option<Vec<u8>>>;

    /// Returns the time on this wire. A simulation may have its own.
    fn now(&self) -> Instant {
        Instant::now()
    }

    fn pause(&mut self, time: Duration) {
        std::thread::sleep(time);
    }
}
