//! RoCE's lossless settings and its statistics of pause.

mod arp;
pub mod dcb;
pub mod dcb_reply;
pub mod link_pause;
pub mod lossless;
pub mod statistic_names;
pub mod statistics;
