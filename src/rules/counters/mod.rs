//! Rules about error counters.

mod explained;
mod lone_rail;
pub mod rising;
pub mod totals;
