//! The kernel's messages. `reader::kernel_log` follows them, on a thread of its own.

pub mod kernel_release;
pub mod logs;
pub mod messages;

use super::spec::{Cadence, Cost, Spec};

pub const KERNEL_LOG: Spec = Spec::new("the kernel log", Cost::Files, Cadence::Once);
