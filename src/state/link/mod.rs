//! A link's steps and outages over time.

pub mod drops;
pub mod outage;
pub mod steps;
