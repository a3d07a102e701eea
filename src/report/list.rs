//! `list`: a line per port.

use std::io::{self, Write};

use super::style::{BAD, FAINT, GOOD, WARNING};
use super::table::{Cell, Table, or_dash};
use crate::model::reading::Known;
use crate::state::State;

pub fn write(state: &State, out: &mut impl Write) -> io::Result<()> {
    let idle = state.scan.as_ref().map_or(&[][..], |scan| &scan.unregistered);
    if state.devices().next().is_none() && idle.is_empty() {
        return Ok(());
    }
    let mut table = Table::with_header(["PORT", "NETDEV", "STATE", "RATE", "MODEL", "FIRMWARE"]);
    for adapter in state.devices() {
        for port in &adapter.ports {
            let style = match adapter.lapse(port, state.now) {
                Some(_) => BAD,
                None if port.link.is_active() => GOOD,
                None if port.link.is_up() => WARNING,
                None => FAINT,
            };
            table.row([
                adapter.label(port).into(),
                or_dash(port.info.netdev()).into(),
                Cell(style, adapter.describe(port, state.now)),
                or_dash(port.rate().ok().map(|rate| port.describe_rate(&rate))).into(),
                or_dash(adapter.model()).into(),
                or_dash(adapter.identity.fw_ver.known()).into(),
            ]);
        }
        if adapter.ports.is_empty() {
            table.row(portless(
                adapter.name.clone(),
                "Unreadable",
                None,
                adapter.error().unwrap_or_default(),
            ));
        }
    }
    for idle in idle {
        let product = idle.function.product.known();
        let model = product.map(|it| it.short_name().unwrap_or(it.id.to_string()));
        table.row(portless(
            idle.function.address.to_string(),
            "No RDMA device",
            model,
            idle.reason(),
        ));
    }
    table.write(out, "")
}

fn portless(name: String, state: &str, model: Option<String>, reason: String) -> [Cell; 6] {
    let reason = Cell(FAINT, format!("- ({reason})"));
    [
        name.into(),
        "-".into(),
        Cell(BAD, state.to_owned()),
        "-".into(),
        or_dash(model).into(),
        reason,
    ]
}
