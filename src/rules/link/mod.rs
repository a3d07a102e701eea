//! Rules about the state and the rate of links.

pub mod bonds;
pub mod cables;
pub mod dead_rails;
pub mod drops;
mod live_links;
pub mod planes;
pub mod planned_rates;
mod rates;
pub mod settings;
mod siblings;
pub mod spare;
pub mod states;
