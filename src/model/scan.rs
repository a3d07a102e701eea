//! What a look at the node as a whole finds, besides its adapters.

use serde::{Deserialize, Serialize};

use super::driver::Driver;
use super::pcie::PciFunction;
use super::reading::Missing;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scan {
    pub unregistered: Vec<Unregistered>,
    /// Devices that are not read, because the selectors name others.
    pub passed_over: Vec<String>,
    /// Devices that are not read, because they are excluded.
    pub excluded: Vec<String>,
    /// Why there is no RDMA device, if there is none.
    pub absence: Option<Absence>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Absence {
    AllExcluded,
    ClassUnreadable(Missing),
    DriverNotLoaded,
    Container,
    NoHardware,
    /// There is no PCI bus to look at either.
    NoEvidence,
    /// This is a DGX Spark that switches its card off while no cable is plugged in.
    SwitchedOff,
}

impl Absence {
    pub fn explain(&self) -> String {
        match self {
            Self::AllExcluded => "--exclude leaves out every device".to_owned(),
            Self::ClassUnreadable(why) => format!("sys/class/infiniband cannot be read: {why}"),
            Self::DriverNotLoaded => {
                "there are adapters on the PCI bus, but no driver has registered them".to_owned()
            }
            Self::Container => "this is a container, and it sees none. If the host has some, \
                mount the host's /sys at /host/sys and pass --root /host"
                .to_owned(),
            Self::NoHardware => "there is no InfiniBand or NVIDIA adapter on the PCI bus. \
                Other Ethernet cards need their RDMA module, such as irdma or bnxt_re"
                .to_owned(),
            Self::SwitchedOff => {
                "this machine switches its card off until you plug in a cable".to_owned()
            }
            Self::NoEvidence => {
                "sys/class/infiniband lists none, and there is no PCI bus to look at".to_owned()
            }
        }
    }
}

/// An RDMA-capable function on the bus that has no RDMA device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unregistered {
    pub function: PciFunction,
    /// An Ethernet card is of use without RDMA; an InfiniBand card is not.
    pub is_ethernet: bool,
    /// True if the function is listed, and gives no answer on the bus.
    pub is_dead: bool,
}

/// Why no driver can make a card work.
#[derive(Clone, Copy, PartialEq)]
pub enum CardFailure {
    NoAnswer,
    NoFirmware,
}

impl Unregistered {
    pub fn is_passed_through(&self) -> bool {
        let driver = self.function.driver.as_deref();
        driver.is_some_and(|name| name.contains("vfio") || name.contains("stub"))
    }

    /// Whether the function is meant for a guest, so that this host is not missing it.
    pub fn is_spare(&self) -> bool {
        self.is_passed_through() || self.function.parent.is_some()
    }

    pub fn failure(&self) -> Option<CardFailure> {
        let product = self.function.product.as_ref();
        let has_no_firmware = product.is_ok_and(|product| product.id.is_in_flash_recovery());
        self.is_dead
            .then_some(CardFailure::NoAnswer)
            .or(has_no_firmware.then_some(CardFailure::NoFirmware))
    }

    /// The kernel module that would register the RDMA device.
    pub fn module(&self) -> Option<String> {
        let id = self.function.product.as_ref().ok()?.id;
        // Of Intel's cards, only Omni-Path ones are listed.
        Driver::of_chip(id).or((id.vendor == 0x8086).then_some(Driver::Hfi1)).map(Driver::module)
    }

    pub fn reason(&self) -> String {
        let remedy = self.module().map_or(String::new(), |name| format!("; it needs {name}"));
        match (self.failure(), &self.function.driver) {
            (Some(CardFailure::NoAnswer), _) => "it does not answer on the PCI bus".to_owned(),
            (Some(CardFailure::NoFirmware), _) => "it has no firmware that it can start".to_owned(),
            (None, Some(driver)) if self.is_passed_through() => {
                format!("passed through by {driver}")
            }
            (None, Some(driver)) => format!("bound to {driver}{remedy}"),
            (None, None) => format!("no driver is bound{remedy}"),
        }
    }
}
