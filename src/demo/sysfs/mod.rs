//! Builds a simulated node's sysfs, as the mlx5 driver lays it out.
//!
//! Each device has an index. It is the number in the device's name and the end of its GUID, and the
//! script identifies the device by it.

mod builder;
mod cards;
mod chip;
mod ports;
mod slots;

pub use self::builder::Builder;
pub use self::chip::{Chip, Medium};
pub use self::slots::Slot;
