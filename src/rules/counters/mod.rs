//! Rules about error counters.

pub mod rising;
pub mod totals;
