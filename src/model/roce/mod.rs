//! RoCE's congestion and lossless settings.

pub mod congestion;
pub mod lossless;
