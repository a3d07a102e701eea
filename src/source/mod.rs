//! All I/O with the host: sysfs, procfs, netlink and umad. Any call here may block for minutes.

pub mod adapter;
pub mod changes;
pub mod counters;
mod ethtool;
pub mod link;
mod lldp;
mod netdev;
mod netlink;
pub mod nldev;
pub mod node;
pub mod pci;
pub mod root;
pub mod services;
pub mod tables;
pub mod tree;
mod umad;
