//! Conclusions drawn from the state: findings, and verdicts on cabling.

pub mod cabling;
pub mod chime;
pub mod findings;
pub mod likeness;
mod tools;
pub mod topology;
pub mod waiting;
