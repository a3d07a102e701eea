//! RoCE's congestion and lossless settings.

pub mod arp;
pub mod congestion;
pub mod lossless;
