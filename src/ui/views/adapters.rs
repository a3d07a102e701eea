//! The Adapters view: which card is this, and whose firmware does it take?

use enumset::enum_set;
use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use crate::model::ids::PciAddress;
use crate::model::reading::Known;
use crate::probe::registry::Probe;
use crate::rules::FindingId as Id;
use crate::rules::node::likeness::{minority, pcie_link};
use crate::state::adapter::Adapter;
use crate::ui::item::items;
use crate::ui::layout::{Layout, take_top};
use crate::ui::rows::Row;
use crate::ui::scene::Scene;
use crate::ui::sort::Sort;
use crate::ui::theme::{PLAIN, WARNING_MARK};
use crate::ui::view::{Lens, View};
use crate::ui::widgets::grid::{self, Column, or_faint_dash};
use crate::ui::widgets::panel::{EDGES, boxed};
use crate::ui::widgets::{about, empty, findings};

const PANEL_HEIGHT: u16 = 11;

const BY_MODEL: Sort = Sort::by_text("model", |item| item.model());
const BY_FIRMWARE: Sort =
    Sort::by_text("firmware", |item| item.adapter()?.identity.fw_ver.known().cloned());

pub const VIEW: View = View {
    title: "Adapters",
    purpose: "models and firmware",
    lenses: &[Lens {
        items: |state, findings| items(state, findings, false).collect(),
        sorts: &[Sort::NAME, BY_MODEL, BY_FIRMWARE],
        probes: enum_set!(Probe::Vpd),
        selected_probes: enum_set!(Probe::Vpd | Probe::Totals),
        ..Lens::new(draw)
    }],
};

type Value = fn(&Adapter) -> Option<String>;

fn draw<'a>(scene: &'a Scene<'a>, layout: &mut Layout, mut area: Rect, buffer: &mut Buffer) {
    let Some(item) = scene.selected_item() else { return empty::draw(scene, area, buffer) };
    let height = grid::height(scene, area, PANEL_HEIGHT.max(area.height / 3));
    grid::draw(scene, columns(scene), layout, take_top(&mut area, height), buffer);
    let width = area.width.saturating_sub(EDGES);
    // What is wrong with a cable matters less here than what the card is.
    let has_no_ports = item.adapter().is_none_or(|adapter| adapter.ports.is_empty());
    let faults = scene.causes_of(item).filter(|cause| cause.is_fault() || has_no_ports);
    let (of_card, of_ports): (Vec<_>, Vec<_>) =
        faults.partition(|cause| cause.lead.subject.port().is_none());
    let [of_card, of_ports] = [of_card, of_ports].map(|causes| {
        causes.iter().flat_map(|cause| findings::cause_lines(cause, None, None, width)).collect()
    });
    let lines = [of_card, about::card(scene, item, width, true), of_ports].concat();
    boxed(&[item.name()], lines, area, buffer);
}

fn marked(text: Option<String>, is_odd: bool) -> Span<'static> {
    match text {
        Some(text) if is_odd => Span::styled(text + " ▲", WARNING_MARK),
        text => or_faint_dash(text),
    }
}

/// Returns text such as "Gen5 x16", or "Gen5 x4+x4" for a card with two PCIe links.
fn pcie_links(devices: &[&Adapter]) -> Option<String> {
    let slots = devices
        .iter()
        .unique_by(|adapter| adapter.identity.pci_address().map(PciAddress::first_function));
    let mut links = slots.filter_map(|adapter| pcie_link(adapter));
    let first = links.next()?;
    Some(links.fold(first.to_string(), |text, link| match link.speed == first.speed {
        true => format!("{text}+x{}", link.lanes),
        false => format!("{text}+{link}"),
    }))
}

fn columns<'a>(scene: &'a Scene<'a>) -> Vec<Column<'a>> {
    let plain = |title, rank, value: Value| {
        Column::new(title, rank, move |row: &Row| or_faint_dash(row.item.adapter().and_then(value)))
    };
    // A value is marked if it differs from that of most similar cards.
    let compared = |title, rank, value: Value| {
        let odd = minority(scene.state, value);
        Column::new(title, rank, move |row: &Row| {
            let adapter = row.item.adapter();
            marked(
                adapter.and_then(value),
                adapter.is_some_and(|adapter| odd.contains_key(&adapter.id)),
            )
        })
    };
    let odd_links =
        minority(scene.state, |adapter| pcie_link(adapter).map(|link| link.to_string()));
    let address = |row: &Row| or_faint_dash(row.item.address().map(|address| address.short()));
    vec![
        Column::names("CARD", scene),
        Column::new("MODEL", 1, |row| or_faint_dash(row.item.model())).sorted(BY_MODEL),
        compared("FIRMWARE", 0, |adapter| adapter.identity.fw_ver.known().cloned())
            .sorted(BY_FIRMWARE),
        // hfi1 gives a whole sentence as its board ID, which is too long for a column.
        plain("PSID", 2, |adapter| {
            adapter.identity.board_id.known().filter(|psid| psid.len() <= 20).cloned()
        }),
        Column::new("PCI", 3, address),
        Column::new("PCIe", 4, move |row: &Row| {
            let devices = row.item.devices(scene.state);
            let is_odd = devices.iter().any(|adapter| odd_links.contains_key(&adapter.id));
            let is_faulty = scene
                .mark(row.item, &[Id::PcieDowngraded, Id::PcieTooNarrow, Id::PcieUnexpected])
                != PLAIN;
            marked(pcie_links(&devices), is_odd || is_faulty)
        }),
        plain("NUMA", 5, |adapter| adapter.route()?.numa_node.map(|node| node.to_string())).right(),
        compared("REV", 6, |adapter| adapter.identity.hw_rev.known().cloned()),
        Column::new("TEMP", 7, |row: &Row| {
            let celsius =
                row.item.adapter().and_then(|adapter| adapter.sensors().first()?.celsius.known());
            let mark = scene.mark(row.item, &[Id::TemperatureHigh]);
            or_faint_dash(celsius.map(|celsius| format!("{celsius:.0} C"))).patch_style(mark)
        })
        .right(),
        plain("SLOT", 8, |adapter| adapter.latest.pci.known()?.slot.clone()),
        compared("PART", 9, |adapter| adapter.latest.vpd.known()?.part_number.clone()),
        plain("SERIAL", 10, |adapter| adapter.latest.vpd.known()?.serial_number.clone()),
        plain("NODE GUID", 11, |adapter| {
            adapter.identity.node_guid.known().map(ToString::to_string)
        }),
        plain("NETDEVS", 12, |adapter| {
            adapter.identity.netdevs.iter().take(4).cloned().reduce(|a, b| format!("{a} {b}"))
        }),
    ]
}
