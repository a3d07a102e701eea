//! Builds a simulated node's sysfs, as the mlx5 driver lays it out.
//!
//! A device has an index, which is the number in its name, the end of its GUID, and what the
//! script knows it by.

mod builder;
mod cards;
mod chip;
mod ports;
mod slots;

pub use self::builder::Builder;
pub use self::chip::{Chip, Medium};
pub use self::slots::Slot;
