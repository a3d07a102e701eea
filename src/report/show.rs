//! The text output of `show`, which has everything about an adapter.

use std::collections::HashSet;
use std::io::{self, Write};

use super::facts::{self, Facts};
use super::style::{BAD, FAINT, HEADING, PLAIN, WARNING, paint};
use super::table::{Cell, Table};
use super::{roce, signal};
use crate::model::counters::Group;
use crate::model::firmware::catalogue::Catalogue;
use crate::model::reading::Missing;
use crate::rules::node::likeness::DevicePort;
use crate::rules::node::netdev::Netdev;
use crate::state::State;
use crate::state::port::Port;

const LABEL_WIDTH: usize = 15;

#[derive(Clone, Copy, PartialEq)]
pub enum Zeros {
    Shown,
    LeftOut,
}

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
                explained.once(
                    [facts::card(state, adapter, catalogue).all(), facts::pci(adapter)].concat(),
                ),
                "  ",
                out,
            )?;
        }
        for port in &adapter.ports {
            writeln!(out, "\n  {}", paint(HEADING, format!("Port {}", port.number())))?;
            write_facts(
                explained.once(
                    [
                        facts::link(port),
                        facts::parts(state, adapter, port),
                        roce::of_port((adapter, port)),
                        signal::of_port(adapter, port, state.now),
                        facts::tables(port),
                        lack_of_counters(port),
                    ]
                    .concat(),
                ),
                "    ",
                out,
            )?;
            write_all_counters((adapter, port), zeros, out)?;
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
    zeros: Zeros,
    out: &mut impl Write,
) -> io::Result<()> {
    write_counters(port, zeros, out)?;
    Netdev::all_of((adapter, port)).try_for_each(|netdev| write_statistics(netdev, out))
}

pub(super) fn lack_of_counters(port: &Port) -> Facts {
    let has_none = port.counters.tracks.is_empty() && port.counters.read_at.is_some();
    let hint = "none; in a container, mount the host's /sys and pass --root";
    Vec::from_iter(has_none.then(|| ("Counters", Err(Missing::Because(hint.to_owned())))))
}

fn write_counters(port: &Port, zeros: Zeros, out: &mut impl Write) -> io::Result<()> {
    for group in Group::ALL {
        let tracks = port.counters.tracks.iter().filter(|(id, _)| id.group == group);
        let (left_out, tracks): (Vec<_>, Vec<_>) =
            tracks.partition(|(_, track)| zeros == Zeros::LeftOut && track.reading() == Ok(0));
        let note = match (left_out.len(), tracks.len()) {
            (0, 0) => continue,
            (0, _) => String::new(),
            (zeros, 0) => format!(" (all {zeros} at zero)"),
            (zeros, _) => format!(" (and {zeros} at zero)"),
        };
        writeln!(out, "    {}{}", group.name(), paint(FAINT, note))?;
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
