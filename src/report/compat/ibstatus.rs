//! Prints the format of `ibstatus`, from rdma-core.

use std::io::{self, Write};

use crate::model::reading::Missing;
use crate::state::adapter::Adapter;

const LINES: [(&str, &str); 7] = [
    ("default gid:\t", "gids/0"),
    ("base lid:\t", "lid"),
    ("sm lid:\t\t", "sm_lid"),
    ("state:\t\t", "state"),
    ("phys state:\t", "phys_state"),
    ("rate:\t\t", "rate"),
    ("link_layer:\t", "link_layer"),
];

/// Writes one port's status. For a port that does not exist, the values are printed as unknown.
pub fn write(adapter: &Adapter, port: &str, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "Infiniband device '{}' port {port} status:", adapter.name)?;
    for (label, file) in LINES {
        match adapter.raw(&format!("ports/{port}/{file}")) {
            Some(Ok(text)) => writeln!(out, "\t{label} {text}")?,
            Some(Err(Missing::Blank)) => writeln!(out, "\t{label}")?,
            _ => {
                writeln!(out, "\t{label} {}", if file == "link_layer" { "IB" } else { "unknown" })?
            }
        }
    }
    writeln!(out)
}
