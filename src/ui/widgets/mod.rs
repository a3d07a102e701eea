//! Pieces that views are made of. Most produce lines, which can then be stacked and scrolled.

pub mod bars;
pub mod chart;
pub mod grid;
pub mod lines;
pub mod panel;
