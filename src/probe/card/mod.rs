//! A card's sensors, and the files that the classic tools print.

pub mod raw;
pub mod sensors;
