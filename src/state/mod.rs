//! What is known about a node, built from updates alone: no clock and no I/O.

pub mod adapter;
mod bit_errors;
pub mod congestion;
pub mod counter;
pub mod counters;
pub mod event;
pub mod flow;
pub mod gpu_links;
pub mod hardware;
pub mod history;
pub mod kernel_log;
mod last_run;
pub mod lost_card;
pub mod metered;
mod node;
pub mod outage;
pub mod part;
pub mod pcie_errors;
pub mod periods;
pub mod port;
mod recap;
pub mod rises;
mod senders;
pub mod series;
pub mod signal;
mod signals;
pub mod slowness;
pub mod steps;
pub mod timeline;
pub mod walked;

#[cfg(test)]
pub mod tests;

pub use self::node::{PATIENCE, READER_QUIET, State, Unselected};
