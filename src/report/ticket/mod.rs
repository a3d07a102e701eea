//! `report`: what a vendor's support asks for, as plain text.

mod history;
mod others;
mod redact;

use std::io::{self, Write};

use itertools::Itertools;
use jiff::tz::TimeZone;
use serde::Serialize;

pub use self::history::History;
use super::counters::{self, Zeros};
use super::facts::{self, Facts};
use super::findings::summary::headline;
use super::gaps::NotChecked;
use super::{events, far_errors, findings, roce, signal};
use crate::host::system::System;
use crate::model::firmware::catalogue::Catalogue;
use crate::model::reading::{Known, Missing};
use crate::model::redaction::REDACTED;
use crate::model::text::count;
use crate::model::units::whole_age;
use crate::rules::node::cable::Cable;
use crate::rules::verdict::{Status, Verdict};
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::port::Port;

pub struct Contents<'a> {
    pub state: &'a State,
    pub catalogue: &'a Catalogue,
    pub verdict: Verdict,
    pub history: History,
    pub system: System,
    pub zone: TimeZone,
    pub is_simulated: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Ticket {
    host: String,
    verdict: String,
    redacted: bool,
    pub text: String,
}

struct Page {
    out: Vec<u8>,
    is_redacted: bool,
    /// Each fact that could not be read: its label and the reason, then the name of the device or
    /// port that it belongs to.
    unread: Vec<((&'static str, String), String)>,
}

impl Ticket {
    /// Builds the ticket. It is redacted if `other_names`, the host's other names, is given.
    pub fn of(contents: &Contents, other_names: Option<Vec<String>>) -> io::Result<Self> {
        let Contents { state, verdict, history, system, .. } = contents;
        let (redactor, redacted_system) =
            other_names.map(|names| redact::prepare(state, history, system, names)).unzip();
        let mut page =
            Page { out: Vec::new(), is_redacted: redactor.is_some(), unread: Vec::new() };
        page.node(contents, redacted_system.as_ref().unwrap_or(system))?;
        page.findings(contents)?;
        page.history(contents)?;
        let (in_full, in_brief) = others::divide(state, &verdict.findings);
        in_full.into_iter().try_for_each(|adapter| page.adapter(contents, adapter))?;
        if !in_brief.is_empty() {
            page.heading("Other adapters, which have no fault")?;
            others::write(&in_brief, &mut page.out)?;
        }
        page.cards_without_device(state)?;
        page.unread(&NotChecked::all(verdict))?;
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&page.out)).to_string();
        Ok(Self {
            host: if page.is_redacted { REDACTED.to_owned() } else { state.host.clone() },
            verdict: verdict.status().to_string(),
            redacted: page.is_redacted,
            text: redactor.map(|redactor| redactor.text(&text)).unwrap_or(text),
        })
    }
}

impl Page {
    fn heading(&mut self, title: &str) -> io::Result<()> {
        writeln!(self.out, "\n== {title} ==")
    }

    fn facts(&mut self, owner: &str, facts: Facts) -> io::Result<()> {
        for (label, value) in &facts {
            self.unread.extend(
                value.as_ref().err().map(|why| ((*label, why.to_string()), owner.to_owned())),
            );
        }
        facts::write(facts, "  ", &mut self.out)
    }

    fn node(
        &mut self,
        Contents { state, zone, is_simulated, .. }: &Contents,
        system: &System,
    ) -> io::Result<()> {
        let simulated = if *is_simulated { ", of a simulated node" } else { "" };
        writeln!(
            self.out,
            "RDMA adapter report by hcatop {}{simulated}",
            env!("CARGO_PKG_VERSION")
        )?;
        self.heading("Node")?;
        let made = state.wall_time(state.now).to_zoned_datetime(zone.clone());
        let facts = vec![
            ("Host", Ok(state.host.clone())),
            ("Made", Ok(made.strftime("%F %T %:z, the zone of all times here").to_string())),
            ("Kernel", system.kernel.clone()),
            ("System", system.distribution.clone()),
            ("Machine", system.machine.clone()),
            ("BIOS", system.bios.clone()),
            ("Uptime", system.uptime.clone().map(whole_age)),
        ];
        self.facts("the node", facts)
    }

    fn findings(&mut self, Contents { state, verdict, zone, .. }: &Contents) -> io::Result<()> {
        self.heading("Findings")?;
        let causes = findings::write_causes(state, verdict, Some(zone), &mut self.out)?;
        let status = match verdict.status() {
            Status::Ok if state.devices().next().is_none() => {
                "there is no adapter to judge".to_owned()
            }
            _ if verdict.is_not_ready() => {
                format!("not ready ({})", headline(state, &causes))
            }
            status => format!("{status} ({})", headline(state, &causes)),
        };
        writeln!(self.out, "Verdict: {status}")
    }

    fn history(&mut self, Contents { history, zone, .. }: &Contents) -> io::Result<()> {
        self.heading(&format!("History {}", events::period(history.range, zone)))?;
        let mut withheld = 0u64;
        for (index, event) in history.events().enumerate() {
            if index == history.first.len() && history.left_out > 0 {
                writeln!(self.out, "({} left out here)", count(history.left_out, "event"))?;
            }
            match !self.is_redacted || redact::is_worth_keeping(event) {
                true => events::write(event, zone, &mut self.out)?,
                false => withheld += 1,
            }
        }
        if history.first.is_empty() {
            writeln!(self.out, "Nothing about the adapters, in what could be read.")?;
        }
        for (number, what) in [(history.repeats, "repeat"), (withheld, "other warning")] {
            if number > 0 {
                writeln!(self.out, "({} left out)", count(number, what))?;
            }
        }
        Ok(())
    }

    fn adapter(
        &mut self,
        Contents { state, catalogue, .. }: &Contents,
        adapter: &Adapter,
    ) -> io::Result<()> {
        self.heading(&format!("Adapter {}", adapter.name))?;
        if let Some(error) = adapter.error() {
            writeln!(self.out, "  Cannot be read: {error}")?;
        }
        let mut card = facts::card(state, adapter, catalogue);
        if adapter.latest.vpd.is_err() {
            // The part number and the serial number each get a line below.
            card.vpd.clear();
        }
        let (mut all, function) = (card.all(), adapter.identity.pci.as_ref());
        all.extend(function.into_iter().flat_map(facts::function));
        if function.is_some_and(|function| function.driver.is_some()) {
            let version = match adapter.latest.driver_version.clone() {
                Err(Missing::Unsupported) => {
                    Ok("none given, as with the kernel's own driver".to_owned())
                }
                version => version,
            };
            all.push(("Driver version", version));
        }
        all.extend(facts::slot(adapter));
        if adapter.is_physical() {
            all.extend(unknown_of_card(adapter));
        }
        self.facts(&adapter.name, all)?;
        adapter.ports.iter().try_for_each(|port| self.port(state, adapter, port))
    }

    fn port(&mut self, state: &State, adapter: &Adapter, port: &Port) -> io::Result<()> {
        writeln!(self.out, "\n  Port {}", adapter.label(port))?;
        let mut all = [
            facts::link(port),
            far_errors::facts(port),
            facts::parts(state, adapter, port),
            roce::of_port((adapter, port)),
            signal::of_port(adapter, port, state.now),
        ]
        .concat();
        if adapter.is_physical() {
            let why = if port.link.is_up() { Missing::Unsupported } else { Missing::LinkDown };
            if matches!(port.latest.neighbor, Err(Missing::Unsupported | Missing::NoAnswer)) {
                all.push(("Far end", Err(why)));
            }
            if !Cable::all_of(adapter, port).any(|cable| signal::tells_of_module(cable, state.now))
            {
                all.push(("Cable", Err(Missing::Unsupported)));
            }
        }
        self.facts(&adapter.label(port), all)?;
        facts::write(counters::why_none(port), "    ", &mut self.out)?;
        counters::write((adapter, port), Zeros::Shown, &mut self.out)
    }

    fn cards_without_device(&mut self, state: &State) -> io::Result<()> {
        for idle in state.unregistered() {
            let address = idle.function.address.to_string();
            self.heading(&format!("Card {address}"))?;
            writeln!(self.out, "  No RDMA device: {}", idle.reason())?;
            self.facts(&address, facts::function(&idle.function))?;
        }
        Ok(())
    }

    fn unread(&mut self, not_checked: &[NotChecked]) -> io::Result<()> {
        self.heading("Could not be read")?;
        let unread = std::mem::take(&mut self.unread);
        let owners = unread.iter().cloned().into_group_map();
        let of_facts = unread.iter().map(|(gap, _)| gap).unique().map(|gap @ (label, why)| {
            format!("{label} of {}: {why}", owners[gap].iter().unique().join(", "))
        });
        let lines =
            of_facts.chain(not_checked.iter().map(|gap| format!("{}: {}", gap.what, gap.why)));
        lines
            .pad_using(1, |_| "Nothing.".to_owned())
            .try_for_each(|line| writeln!(self.out, "  {line}"))
    }
}

/// A vendor always asks for these facts, so each has a line even where it has no value.
fn unknown_of_card(adapter: &Adapter) -> Facts {
    let (vpd, pci) = (adapter.latest.vpd.known(), adapter.latest.pci.known());
    let of_vpd = adapter.latest.vpd.clone().err().unwrap_or(Missing::Unsupported);
    let asked = [
        ("Part number", vpd.and_then(|vpd| vpd.part_number.as_deref()), of_vpd.clone()),
        ("Serial number", facts::serial_number(adapter), of_vpd),
        ("Slot", pci.and_then(|pci| pci.slot.as_deref()), Missing::Unsupported),
    ];
    let unknown = asked.into_iter().filter(|(_, value, _)| value.is_none());
    unknown.map(|(label, _, why)| (label, Err(why))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::firmware_data;
    use crate::host::system;
    use crate::model::time::TimeRange;
    use crate::rules::Criteria;
    use crate::rules::verdict::{Caller, Judge};
    use crate::state::tests::Rig;

    #[test]
    fn the_sites_data_names_the_maker_unless_the_ticket_is_redacted() {
        let mut rig = Rig::new(1);
        rig.identify(0, |identity| identity.board_id = Ok("ZYX0000000001".into()));
        let site = firmware_data::parse(b"[makers]\nZYX = 'Zyxwell'").unwrap();
        let contents = Contents {
            state: &rig.state,
            catalogue: &firmware_data::built_in()
                .as_ref()
                .clone()
                .with_site_file(site, "site".into()),
            verdict: Judge::new(Criteria::default(), Caller::OneLook).conclude(&rig.state, []),
            history: History::of(TimeRange::default(), std::iter::empty()),
            system: system::describe(&crate::demo::root(Default::default(), None)),
            zone: TimeZone::UTC,
            is_simulated: false,
        };
        let text = |other_names| Ticket::of(&contents, other_names).unwrap().text;
        assert!(text(None).contains("ZYX0000000001 (takes Zyxwell firmware)"), "{}", text(None));
        assert!(!text(Some(Vec::new())).contains("Zyxwell"));
    }
}
