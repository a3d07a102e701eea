//! `check --learn`: an expectation file that describes this node, and nothing unique to it.

use std::io::{self, Write};

use itertools::Itertools;
use strum::VariantArray;

use crate::model::expectation::Expectations;
use crate::model::reading::Known;
use crate::model::roce::lossless::Key;
use crate::rules::node::likeness::pcie_link;
use crate::rules::node::netdev::Netdev;
use crate::rules::node::presence::{Presence, presence};
use crate::rules::{Finding, Findings, counted_ports, listed};
use crate::state::State;
use crate::state::adapter::Adapter;

/// Totals that a healthy link stays under for months.
const ERROR_LIMITS: [(&str, u64); 4] = [
    ("symbol_error", 100),
    ("port_rcv_errors", 100),
    ("link_error_recovery", 20),
    ("link_downed", 20),
];

fn quoted(text: impl ToString) -> String {
    toml::Value::String(text.to_string()).to_string()
}

fn accepted<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    match findings
        .filter(|finding| finding.severity.is_fault())
        .map(|finding| quoted(finding.id))
        .unique()
        .join(", ")
    {
        ids if ids.is_empty() => ids,
        ids => format!("accept = [{ids}]  # found while learning; delete what should fail\n"),
    }
}

pub fn write(state: &State, findings: &Findings, out: &mut impl Write) -> io::Result<()> {
    writeln!(
        out,
        "# A good node, for `hcatop check --expect FILE`. Delete a line to leave it unchecked."
    )?;
    writeln!(out, "schema = {}", Expectations::SCHEMA)?;
    writeln!(out, "fixed_names = false  # if true, an adapter under another name is a warning")?;
    write!(
        out,
        "{}",
        accepted(findings.all.iter().filter(|finding| finding.subject.adapter().is_none()))
    )?;
    let described: Vec<_> =
        listed(state).map(|adapter| (describe(adapter, findings), adapter)).collect();
    for description in described.iter().map(|(description, _)| description).unique() {
        let alike = || {
            described.iter().filter(|(text, _)| text == description).map(|(_, adapter)| *adapter)
        };
        let names: Vec<_> = alike().map(|adapter| quoted(&adapter.name)).collect();
        writeln!(out, "\n[[adapters]]\ncount = {}", names.len())?;
        writeln!(
            out,
            "# Adapters of this model under other names pass too.\nnames = [{}]",
            names.join(", ")
        )?;
        let addresses =
            alike().map(|adapter| Some(quoted(adapter.identity.pci_address()?.short())));
        if let Some(addresses) = addresses.collect::<Option<Vec<_>>>() {
            writeln!(out, "pci_addresses = [{}]  # where each name is", addresses.join(", "))?;
        }
        write!(out, "{description}")?;
    }
    // A limit on a counter that cannot be read would make every verdict unknown, or would check
    // nothing.
    let can_be_judged = |(name, _): &&(&str, u64)| {
        let presences = counted_ports(state).map(|(adapter, port)| presence(adapter, port, name));
        let presences = presences.collect_vec();
        presences.contains(&Presence::Read) && !presences.iter().any(Presence::is_gap)
    };
    let limits = ERROR_LIMITS.iter().filter(can_be_judged).collect_vec();
    if !limits.is_empty() {
        writeln!(out, "\n# The highest that a counter may be, on any port.\n[error_limits]")?;
    }
    for &(name, usual) in limits {
        let tracks = state.ports().flat_map(|(_, port)| port.counters.errors());
        let highest =
            tracks.filter(|(id, _)| id.name == name).filter_map(|(_, track)| track.value()).max();
        match highest.filter(|&highest| highest > usual) {
            Some(highest) => {
                writeln!(out, "{name} = {highest}  # as high as this node's; {usual} is usual")?
            }
            None => writeln!(out, "{name} = {usual}")?,
        }
    }
    Ok(())
}

fn describe(adapter: &Adapter, findings: &Findings) -> String {
    let (identity, pcie, mut text) = (&adapter.identity, pcie_link(adapter), String::new());
    let line = |text: &mut String, key: &str, value: Option<String>, comment: &str| {
        if let Some(value) = value {
            *text += &format!("{key} = {value}{comment}\n");
        }
    };
    line(&mut text, "model", identity.model.as_ref().map(quoted), "");
    line(&mut text, "board_id", identity.board_id.known().map(quoted), "  # the PSID");
    line(
        &mut text,
        "fw_ver",
        identity.fw_ver.known().map(quoted),
        "  # exactly; write fw_min to allow newer",
    );
    line(
        &mut text,
        "pcie_gts",
        pcie.map(|link| link.speed.gigatransfers().to_string()),
        "  # at least",
    );
    line(&mut text, "pcie_lanes", pcie.map(|link| link.lanes.to_string()), "  # at least");
    text += &accepted(findings.about(adapter.id, None));
    for port in adapter.ports.iter().filter(|port| !adapter.is_dormant(port)) {
        let is_active = port.link.is_active();
        let rate =
            port.rate().ok().filter(|_| is_active).map(|rate| rate.nominal.gbps().to_string());
        line(&mut text, "\n[[adapters.ports]]\nnumber", Some(port.number().to_string()), "");
        line(
            &mut text,
            "active",
            Some(is_active.to_string()),
            if is_active { "" } else { "  # may be down" },
        );
        line(&mut text, "link_layer", port.info.link_layer.known().map(quoted), "");
        line(&mut text, "rate_gbps", rate, "  # at least");
        for &key in Key::VARIANTS.iter().filter(|_| is_active) {
            let up = Netdev::all_of((adapter, port)).filter(|netdev| netdev.is_up());
            let shared = up.map(|netdev| netdev.setting(key).ok()).all_equal_value();
            let value = shared.ok().flatten().map(|setting| setting.to_json().to_string());
            line(&mut text, &key.to_string(), value, "");
        }
    }
    text
}
