//! The processes that use an adapter.

mod cgroup;
pub mod holders;
pub mod limits;
pub mod procfs;
pub mod totals;
mod users;
