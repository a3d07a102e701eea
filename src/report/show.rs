//! The text output of `show`, which has everything about an adapter.

use std::collections::HashSet;
use std::io::{self, Write};

use super::counters::{self, Zeros};
use super::facts::{self, Facts};
use super::style::{BAD, HEADING, WARNING, paint};
use super::{roce, signal};
use crate::model::firmware::catalogue::Catalogue;
use crate::model::reading::Missing;
use crate::state::State;

/// The explanations that were given already, so that advice is not repeated for each port.
#[derive(Default)]
struct Explained(HashSet<String>);

impl Explained {
    fn once(&mut self, mut facts: Facts) -> Facts {
        for (label, value) in &mut facts {
            if let Err(Missing::Because(why)) = value
                && !self.0.insert(format!("{label}: {why}"))
            {
                *why = "as above".to_owned();
            }
        }
        facts
    }
}

pub fn write(
    state: &State,
    catalogue: &Catalogue,
    zeros: Zeros,
    out: &mut impl Write,
) -> io::Result<()> {
    let (mut separator, mut explained) = ("", Explained::default());
    let mut heading =
        |name: &str| format!("{}{}", std::mem::replace(&mut separator, "\n"), paint(HEADING, name));
    for adapter in state.devices() {
        writeln!(out, "{}", heading(&adapter.name))?;
        if let Some(error) = adapter.error() {
            writeln!(out, "  {}", paint(BAD, format!("Cannot be read: {error}")))?;
        }
        if !adapter.ports.is_empty() {
            let of_card = [facts::card(state, adapter, catalogue).all(), facts::pci(adapter)];
            facts::write(explained.once(of_card.concat()), "  ", out)?;
        }
        for port in &adapter.ports {
            writeln!(out, "\n  {}", paint(HEADING, format!("Port {}", port.number())))?;
            let of_port = [
                facts::link(port),
                facts::parts(state, adapter, port),
                roce::of_port((adapter, port)),
                signal::of_port(adapter, port, state.now),
                facts::tables(port),
                counters::why_none(port),
            ];
            facts::write(explained.once(of_port.concat()), "    ", out)?;
            counters::write((adapter, port), zeros, out)?;
        }
    }
    for idle in state.unregistered() {
        writeln!(out, "{}", heading(&idle.function.address.to_string()))?;
        writeln!(out, "  {}", paint(WARNING, format!("No RDMA device: {}", idle.reason())))?;
        facts::write(facts::function(&idle.function), "  ", out)?;
    }
    Ok(())
}
