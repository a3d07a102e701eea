//! Rules about pause, congestion and lossless settings.

pub mod arp;
pub mod lossless;
pub mod pause;
pub mod settings;
pub mod throttling;
