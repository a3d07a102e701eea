//! Prints the format of `ibstat`, from rdma-core. A value that cannot be parsed is printed
//! unchanged.

use std::io::{self, Write};

use crate::host::attribute::{coded, number, rate};
use crate::model::ids::{Gid, Guid, PortNumber};
use crate::model::rate::Speed;
use crate::model::reading::Known;
use crate::state::adapter::Adapter;

const STATES: [&str; 5] = ["???", "Down", "Initializing", "Armed", "Active"];
const PHYS_STATES: [&str; 8] = [
    "No state change",
    "Sleep",
    "Polling",
    "Disabled",
    "PortConfigurationTraining",
    "LinkUp",
    "LinkErrorRecovery",
    "PhyTest",
];

/// Returns the name of the node type, or `None` for the types that `ibstat` does not list, such as
/// iWARP's and EFA's.
pub fn node_type(adapter: &Adapter) -> Option<&'static str> {
    let code = adapter.identity.node_type.known().map_or(1, |node_type| node_type.code);
    ["CA", "Switch", "Router"].get(usize::from(code).checked_sub(1)?).copied()
}

pub fn is_readable(adapter: &Adapter) -> bool {
    let has_state = |number| matches!(adapter.raw(&format!("ports/{number}/state")), Some(Ok(_)));
    adapter.ports.iter().all(|port| has_state(port.number()))
}

fn value(
    adapter: &Adapter,
    file: &str,
    absent: &str,
    format: impl Fn(&str) -> Option<String>,
) -> String {
    match adapter.raw(file).and_then(Known::known) {
        Some(text) => format(text).unwrap_or_else(|| text.clone()),
        None => absent.to_owned(),
    }
}

pub fn write_card(adapter: &Adapter, out: &mut impl Write) -> io::Result<()> {
    let kind = node_type(adapter).unwrap_or("CA");
    let text = |file| value(adapter, file, "", |_| None);
    let guid = |file| value(adapter, file, "unknown", |text| Some(Guid::parse(text)?.hex()));
    let highest = adapter.ports.iter().map(|port| port.number()).max().unwrap_or(0);
    writeln!(
        out,
        "{kind} '{}'\n\t{kind} type: {}\n\tNumber of ports: {highest}",
        adapter.name,
        text("hca_type")
    )?;
    writeln!(
        out,
        "\tFirmware version: {}\n\tHardware version: {}",
        text("fw_ver"),
        text("hw_rev")
    )?;
    writeln!(
        out,
        "\tNode GUID: {}\n\tSystem image GUID: {}",
        guid("node_guid"),
        guid("sys_image_guid")
    )
}

pub fn port_guid(adapter: &Adapter, port: PortNumber) -> String {
    value(adapter, &format!("ports/{port}/gids/0"), "unknown", |text| {
        Some(Gid::parse(text)?.guid().hex())
    })
}

/// A port that is printed alone is not indented.
pub fn write_port(
    adapter: &Adapter,
    port: PortNumber,
    is_alone: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    let field = |file, absent, format: &dyn Fn(&str) -> Option<String>| {
        value(adapter, &format!("ports/{port}/{file}"), absent, format)
    };
    let named = |file, names: &[&str]| {
        field(file, "???", &|text| {
            Some((*names.get(usize::from(coded(text)?.code)).unwrap_or(&"???")).to_owned())
        })
    };
    let decimal = |file| field(file, "unknown", &|text| Some(number::<u32>(text)?.to_string()));
    let gigabits = |text: &str| {
        let rate = rate(text)?;
        let suffix = if rate.speed == Some(Speed::Fdr10) { " (FDR10)" } else { "" };
        Some(match rate.nominal.0 / 1000 {
            2 => "2.5".to_owned(),
            whole => format!("{whole}{suffix}"),
        })
    };
    let (outer, inner) = if is_alone { ("", "") } else { ("\t", "\t\t") };
    writeln!(out, "{outer}Port {port}:")?;
    [
        ("State", named("state", &STATES)),
        ("Physical state", named("phys_state", &PHYS_STATES)),
        ("Rate", field("rate", "0", &gigabits)),
        ("Base lid", decimal("lid")),
        ("LMC", decimal("lid_mask_count")),
        ("SM lid", decimal("sm_lid")),
        (
            "Capability mask",
            field("cap_mask", "unknown", &|text| Some(format!("{:#010x}", number::<u32>(text)?))),
        ),
        ("Port GUID", port_guid(adapter, port)),
        ("Link layer", field("link_layer", "IB", &|_| None)),
    ]
    .iter()
    .try_for_each(|(label, value)| writeln!(out, "{inner}{label}: {value}"))
}
