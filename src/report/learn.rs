//! `check --learn`: an expectation file that describes this node, and nothing unique to it.

use std::io::{self, Write};

use itertools::Itertools;
use strum::VariantArray;

use crate::model::expectation::{Expectations, is_ordered_version};
use crate::model::reading::Known;
use crate::model::setting::Key;
use crate::rules::gpu::gpudirect::{self, Item, Outcome};
use crate::rules::node::likeness::pcie_link;
use crate::rules::node::netdev::Netdev;
use crate::rules::{Criteria, Finding, Findings, listed};
use crate::state::State;
use crate::state::adapter::Adapter;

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
        "# A good node, for /etc/hcatop/expect.toml or --expect. Delete a line to leave it unchecked."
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
    gpudirect(state, out)
}

/// Writes the lines of GPUDirect that work now, so that they must keep working.
fn gpudirect(state: &State, out: &mut impl Write) -> io::Result<()> {
    let criteria = Criteria { covers_gpudirect: true, ..Criteria::default() };
    let lines = gpudirect::checklist(state, &criteria).into_iter();
    let passed = lines
        .filter(|(_, outcome)| matches!(outcome, Outcome::Passed(_)))
        .map(|(item, _)| item)
        .collect_vec();
    if passed.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n# What `hcatop check --gpudirect` found working.\n[gpudirect]")?;
    writeln!(out, "lines = [{}]", passed.iter().map(quoted).join(", "))?;
    let module =
        state.adapters().find_map(|adapter| adapter.latest.gpudirect.known()?.peer_module.as_ref());
    module
        .filter(|_| passed.contains(&Item::PeerMemory))
        .map_or(Ok(()), |name| writeln!(out, "peer_module = {}", quoted(name)))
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
    // Only versions that are made of numbers have an order.
    match identity.fw_ver.known() {
        Some(version) if is_ordered_version(version) => {
            line(&mut text, "fw_min", Some(quoted(version)), "  # newer firmware passes too");
        }
        version => line(&mut text, "fw_ver", version.map(quoted), "  # exactly"),
    }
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
            let up = Netdev::with_setting((adapter, port), key).into_iter();
            let shared = up.map(|netdev| netdev.setting(key).ok()).all_equal_value();
            let value = shared.ok().flatten().map(|setting| setting.to_json().to_string());
            line(&mut text, &key.to_string(), value, "");
        }
    }
    text
}
