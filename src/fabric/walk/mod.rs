//! Walks the whole subnet from one port. docs/fabric.md says what goes on the wire.

mod back_off;
mod channel;
mod counted_port;
mod counting;
mod firmware;
mod managers;
mod map;
mod run;
mod schedule;
mod trace;
mod walker;

#[cfg(test)]
pub mod tests;

pub use self::run::{Client, run};
