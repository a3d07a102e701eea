//! `list`: a line per port that programs can use, with a bond's members under it.

use std::io::{self, Write};

use itertools::Itertools;

use super::style::{BAD, FAINT, GOOD, WARNING};
use super::table::{Cell, Table, or_dash};
use crate::model::link::BondMember;
use crate::model::reading::Known;
use crate::model::text::count;
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::part::Part;
use crate::state::port::Port;

pub fn write(state: &State, out: &mut impl Write) -> io::Result<()> {
    let idle = state.unregistered().as_slice();
    if state.devices().next().is_none() && idle.is_empty() {
        return Ok(());
    }
    let mut table =
        Table::with_header(["PORT", "NETDEV", "STATE", "RATE", "MODEL", "FIRMWARE", "PSID"]);
    for adapter in state.devices() {
        // Ports that were asked for by name are listed whatever they are.
        let is_named =
            state.selectors.iter().any(|selector| selector.names(&adapter.name, &adapter.identity));
        let is_folded =
            |port: &&Port| matches!(port.part, Part::Plane(_)) || adapter.is_dormant(port);
        for port in adapter.ports.iter().filter(|port| is_named || !is_folded(port)) {
            table.row(row(state, adapter, port));
            port.link.members.iter().for_each(|member| table.row(member_row(member)));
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
        let model = product.map(|product| product.short_name().unwrap_or(product.id.to_string()));
        table.row(portless(
            idle.function.address.to_string(),
            "No RDMA device",
            model,
            idle.reason(),
        ));
    }
    table.write(out)
}

fn row(state: &State, adapter: &Adapter, port: &Port) -> impl Iterator<Item = Cell> {
    let style = match adapter.staleness(port, state.now) {
        Some(_) => BAD,
        None if port.link.is_active() => GOOD,
        None if port.link.is_up() => WARNING,
        None => FAINT,
    };
    let cells = [
        adapter.label(port).into(),
        or_dash(port.info.netdev()).into(),
        Cell(style, adapter.describe(port, state.now)),
        or_dash(port.rate().ok().map(|rate| port.describe_rate(&rate))).into(),
        or_dash(adapter.model()).into(),
        or_dash(adapter.identity.fw_ver.known()).into(),
        or_dash(adapter.identity.psid()).into(),
    ];
    cells
        .into_iter()
        .chain(remark(state, adapter, port).map(|text| Cell(FAINT, format!("({text})"))))
}

fn remark(state: &State, adapter: &Adapter, port: &Port) -> Option<String> {
    let label = |link| state.port(link).map(|(adapter, port)| adapter.label(port));
    match port.part {
        Part::Half(link) => Some(format!("same link as {}", label(link)?)),
        Part::Plane(link) => Some(format!("a plane of {}", label(link)?)),
        Part::Link => {
            let planes = state.planes_of((adapter.id, port.number())).collect_vec();
            let up = planes.iter().filter(|(_, plane)| plane.link.is_up()).count();
            match planes.len() {
                0 => None,
                all if up == all || up == 0 => Some(count(all, "plane")),
                all => Some(format!("{up} of {all} planes up")),
            }
        }
    }
}

fn member_row(member: &BondMember) -> [Cell; 4] {
    [
        Cell(FAINT, "  member".to_owned()),
        member.netdev.clone().into(),
        Cell(if member.is_down() { BAD } else { GOOD }, member.describe().to_owned()),
        or_dash(member.speed).into(),
    ]
}

fn portless(name: String, state: &str, model: Option<String>, reason: String) -> [Cell; 7] {
    let reason = Cell(FAINT, format!("- ({reason})"));
    [
        name.into(),
        "-".into(),
        Cell(BAD, state.to_owned()),
        "-".into(),
        or_dash(model).into(),
        "-".into(),
        reason,
    ]
}
