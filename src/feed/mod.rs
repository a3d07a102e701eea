//! Where updates come from.
//!
//! A reader process runs a [`supervisor`], which keeps a [`worker`] thread per adapter.

pub mod demo;
mod port;
pub mod process;
pub mod recording;
pub mod remote;
mod schedule;
pub mod supervisor;
mod surveyor;
mod tally;
mod worker;
