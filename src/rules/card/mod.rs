//! Rules about whole cards.

pub mod adapters;
mod responsiveness;
pub mod temperature;
