//! Finds the sysfs folders of an adapter.

use super::pci;
use super::tree::Dir;
use crate::model::ids::{PciAddress, PortNumber};

#[derive(Clone)]
pub struct AdapterDirs {
    /// The folder `sys/class/infiniband/NAME`.
    pub class: Dir,
    pub ports: Dir,
    /// The target of the adapter's `device` link: a PCI function, an auxiliary device, or nothing.
    pub device: Dir,
    /// The folder that holds the netdevs of `device`.
    pub net: Dir,
    pub pci: Option<pci::Function>,
}

impl AdapterDirs {
    pub fn locate(class: Dir) -> Self {
        let class = class.real();
        // A copied tree may have lost the link, and still hold the adapter under its function.
        let parent = class.ancestors().nth(2).filter(|_| class.ancestors().any(is_function));
        let device = parent.map_or_else(|| class.join("device").real(), |(_, parent)| parent);
        let pci = pci::function_of(&device);
        Self { ports: class.join("ports"), net: device.join("net"), class, device, pci }
    }

    pub fn port(&self, number: PortNumber) -> Dir {
        self.ports.join(number.to_string())
    }
}

fn is_function((name, _): (&str, Dir)) -> bool {
    PciAddress::parse(name).is_some()
}
