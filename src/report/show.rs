//! The text output of `show`, which has everything about an adapter.

use std::io::{self, Write};

use super::facts::{self, Facts};
use super::style::{BAD, FAINT, HEADING, PLAIN, WARNING, paint};
use super::table::{Cell, Table};
use super::{roce, signal};
use crate::model::counters::Group;
use crate::model::firmware::catalogue::Catalogue;
use crate::rules::node::likeness::DevicePort;
use crate::rules::node::netdev::Netdev;
use crate::state::State;
use crate::state::port::Port;

const LABEL_WIDTH: usize = 15;

pub fn write(state: &State, catalogue: &Catalogue, out: &mut impl Write) -> io::Result<()> {
    let mut separator = "";
    for adapter in state.devices() {
        writeln!(
            out,
            "{}{}",
            std::mem::replace(&mut separator, "\n"),
            paint(HEADING, &adapter.name)
        )?;
        if let Some(error) = adapter.error() {
            writeln!(out, "  {}", paint(BAD, format!("Cannot be read: {error}")))?;
        }
        if !adapter.ports.is_empty() {
            write_facts(
                [facts::card(state, adapter, catalogue).all(), facts::pci(adapter)].concat(),
                "  ",
                out,
            )?;
        }
        for port in &adapter.ports {
            writeln!(out, "\n  {}", paint(HEADING, format!("Port {}", port.number())))?;
            write_facts(
                [
                    facts::link(port),
                    facts::parts(state, adapter, port),
                    roce::of_port((adapter, port)),
                    signal::of_port(adapter, port, state.now),
                    facts::tables(port),
                ]
                .concat(),
                "    ",
                out,
            )?;
            write_all_counters((adapter, port), out)?;
        }
    }
    for idle in state.scan.iter().flat_map(|scan| &scan.unregistered) {
        writeln!(
            out,
            "{}{}",
            std::mem::replace(&mut separator, "\n"),
            paint(HEADING, idle.function.address)
        )?;
        writeln!(out, "  {}", paint(WARNING, format!("No RDMA device: {}", idle.reason())))?;
        write_facts(facts::function(&idle.function), "  ", out)?;
    }
    Ok(())
}

pub(super) fn write_facts(facts: Facts, indent: &str, out: &mut impl Write) -> io::Result<()> {
    facts.into_iter().try_for_each(|(label, value)| {
        let value = value.unwrap_or_else(|why| paint(FAINT, format!("- ({why})")));
        writeln!(out, "{indent}{label:LABEL_WIDTH$}  {value}")
    })
}

pub(super) fn write_all_counters(
    (adapter, port): DevicePort,
    out: &mut impl Write,
) -> io::Result<()> {
    write_counters(port, out)?;
    Netdev::all_of((adapter, port)).try_for_each(|netdev| write_statistics(netdev, out))
}

fn write_counters(port: &Port, out: &mut impl Write) -> io::Result<()> {
    if port.counters.tracks.is_empty() && port.counters.read_at.is_some() {
        let hint = "- (none; in a container, mount the host's /sys and pass --root)";
        return writeln!(out, "    {:LABEL_WIDTH$}  {}", "Counters", paint(FAINT, hint));
    }
    for group in Group::ALL {
        let mut tracks = port.counters.tracks.iter().filter(|(id, _)| id.group == group).peekable();
        if tracks.peek().is_some() {
            writeln!(out, "    {}", group.name())?;
        }
        let mut table = Table::default();
        for (id, track) in tracks {
            let value = match track.reading() {
                Ok(value) if track.is_saturated() => Cell(WARNING, format!("{value} (saturated)")),
                Ok(value @ 1..) if track.spec.class.is_error() => Cell(WARNING, value.to_string()),
                Ok(value) => Cell(PLAIN, value.to_string()),
                Err(why) => Cell(FAINT, format!("- ({why})")),
            };
            table.row([id.name.clone().into(), value]);
        }
        table.write(out, "      ")?;
    }
    Ok(())
}

/// Writes the netdev's statistics. Most of them are zero, and those are left out.
fn write_statistics(netdev: Netdev, out: &mut impl Write) -> io::Result<()> {
    let Ok(statistics) = netdev.statistics() else { return Ok(()) };
    writeln!(out, "    statistics of {} that are not zero", netdev.name())?;
    let mut table = Table::default();
    for (statistic, count) in statistics.counts.iter().filter(|(_, count)| **count > 0) {
        table.row([statistic.to_string().into(), Cell(PLAIN, count.to_string())]);
    }
    table.write(out, "      ")
}
