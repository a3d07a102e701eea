//! Rules about PCIe.

pub mod capacity;
pub mod errors;
pub mod links;
