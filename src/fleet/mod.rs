//! Many nodes: reaching them through ClusterShell, following them, and comparing them.

mod by_reason;
pub mod clush;
pub mod comparison;
pub mod firmware;
pub mod own_settings;
pub mod remote;
