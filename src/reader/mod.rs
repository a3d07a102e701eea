//! The process that reads a node.
//!
//! Its supervisor keeps a table of devices, with a sampler for each adapter. A pool of threads runs
//! the samplers, and they run the probes that are due.

mod adapter;
mod clock;
mod context;
mod counters;
mod devices;
mod finder;
mod gpu_links;
mod gpus;
mod identifier;
pub mod in_process;
mod kernel_log;
mod meter;
mod outbox;
mod plan;
mod pool;
mod port;
mod probes;
pub mod process;
mod scan;
mod schedule;
mod supervisor;
pub mod wait;
mod walking;

#[cfg(test)]
mod tests;
