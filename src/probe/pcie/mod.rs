//! The PCI bus, and the route from the root complex to each card.

mod acs;
pub mod bus;
pub mod pci;
pub mod route;
pub mod unregistered;
