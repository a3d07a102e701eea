//! Carries a node from one run to the next, so that what happened in between is judged.
//!
//! Whatever puts a change in doubt (a reboot, a reset, another card) drops the comparison.

pub mod file;
mod keys;
mod resume;
mod save;
mod series;
