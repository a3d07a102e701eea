//! Everything that can be read of a node, a folder for each subject, and the messages that ask for it
//! and bring it.

mod cables;
mod card;
pub mod counters;
pub mod demand;
pub mod firmware;
pub mod gpu;
pub mod kernel;
pub mod link;
pub mod pcie;
pub mod processes;
pub mod registry;
pub mod roce;
pub mod signal;
pub mod spec;
pub mod target;
pub mod update;
