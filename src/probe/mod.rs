//! Everything that can be read of a node, a file for each source, and the messages that ask for it
//! and bring it.

mod bus;
mod cables;
mod counters;
pub mod demand;
mod driver_signal;
mod driver_version;
mod far_errors;
mod firmware;
mod gpudirect;
mod gpus;
mod health;
mod holders;
mod kernel_log;
mod last_drop;
mod link;
mod lossless;
mod member_modules;
mod module;
mod neighbor;
mod netlink_copy;
mod pci;
mod raw;
pub mod registry;
mod sensors;
pub mod spec;
mod statistics;
mod tables;
pub mod target;
mod tool_signal;
mod tool_target;
mod totals;
pub mod update;
pub mod vpd;
