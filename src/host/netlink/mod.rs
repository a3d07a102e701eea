//! Netlink's sockets and messages.

pub mod message;
pub mod socket;
