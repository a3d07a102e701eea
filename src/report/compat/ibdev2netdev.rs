//! Prints the format of `ibdev2netdev`, from mlnx-tools.

use std::io::{self, Write};

use crate::model::link::NetdevState;
use crate::model::reading::Known;
use crate::state::adapter::Adapter;

/// Writes a line for each port that has a netdev.
pub fn write(adapter: &Adapter, is_verbose: bool, out: &mut impl Write) -> io::Result<()> {
    let (name, identity, vpd) =
        (&adapter.name, &adapter.identity, adapter.latest.vpd.clone().unwrap_or_default());
    for port in &adapter.ports {
        let (number, Some(netdev)) = (port.number(), port.info.netdev()) else { continue };
        if is_verbose {
            let address =
                identity.pci_address().map_or("NA".to_owned(), |address| address.to_string());
            let [hca_type, firmware] = [&identity.hca_type, &identity.fw_ver]
                .map(|reading| reading.as_deref().unwrap_or("NA"));
            let (part, product) = (
                vpd.part_number.as_deref().unwrap_or("NA"),
                vpd.product_name.as_deref().unwrap_or(""),
            );
            let state = port.link.state.known().map_or("NA", |state| &state.name);
            write!(
                out,
                "{address} {name} ({hca_type} - {part:11}) {product:15} fw {firmware} port {number} ({state:6})"
            )?;
        } else {
            write!(out, "{name} port {number}")?;
        }
        let carrier = if port.link.netdev_state == Ok(NetdevState::Up) { "Up" } else { "Down" };
        writeln!(out, " ==> {netdev} ({carrier})")?;
    }
    Ok(())
}
