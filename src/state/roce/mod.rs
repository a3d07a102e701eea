//! Pause and congestion over time.

pub mod congestion;
pub mod periods;
