//! Rules about the kernel's messages.

pub mod log;
