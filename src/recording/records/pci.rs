//! What a recording stores of PCI functions, and of the routes to them.

use super::convert::{Stores, stored, stored_as_number};
use super::reading::Reading;
use crate::model::ids::PciAddress;
use crate::model::pcie::{self, PcieSpeed};

stored_as_number!(PcieSpeed(u16));

stored!(struct Address for PciAddress { domain: u32, bus: u8, device: u8, function: u8 });
stored!(struct Id for pcie::PciId { vendor: u16, device: u16 });
stored!(struct Product for pcie::Product { id: Id, vendor: Option<String>, device: Option<String> });
stored!(struct Function for pcie::PciFunction {
    address: Address, product: Reading<Product>, driver: Option<String>, parent: Option<Address>,
});

stored!(struct Details for pcie::PciDetails {
    subsystem: Reading<Product>, revision: Reading<u8>, slot: Option<String>, route: Route,
    #[serde(default, skip_serializing_if = "Vec::is_empty")] other_routes: Vec<Route>,
});
stored!(struct Route for pcie::Route {
    root: Option<String>,
    bridges: Vec<Stop>,
    endpoint: Stop,
    numa_node: Option<u32>,
    cpus: Option<String>,
});
stored!(struct Stop for pcie::PciNode {
    address: Address,
    current: Option<PcieLink>,
    max: Option<PcieLink>,
    aer: Option<(u64, u64)>,
    acs_redirects: Option<bool>,
});
stored!(struct PcieLink for pcie::PcieLink { speed: u16, lanes: u8 });
