//! What carries management packets: an adapter's port, or a simulation of one.

use std::io;

use super::mad::Query;

pub trait Wire: Send {
    fn send(&mut self, query: &Query) -> io::Result<()>;

    /// Returns the next reply, or a query that has timed out. Returns `None` if nothing comes.
    fn receive(&mut self) -> io::Result<Option<Vec<u8>>>;
}
