//! What several views say about a row.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::lines::{self, Lines, beside, remark};
use super::panel::{EDGES, boxed};
use crate::model::reading::Known;
use crate::report::firmware::summary;
use crate::report::processes::{QUEUE_PAIR_TITLES, queue_pair_cells};
use crate::report::{facts, roce, signal};
use crate::rules::node::cable::Cable;
use crate::rules::node::likeness::pcie_link;
use crate::rules::node::netdev::Netdev;
use crate::rules::{Detail, Finding, FindingId as Id};
use crate::ui::item::Item;
use crate::ui::scene::Scene;
use crate::ui::theme::{self, FAINT, PLAIN, STRONG, WARNING_MARK};

/// The most queue pairs that are listed. A job can have hundreds of thousands, and their lines are
/// built again for every frame.
const MAX_QUEUE_PAIRS: usize = 2000;
const MIN_TWO_COLUMN_WIDTH: u16 = 130;

pub fn timeline(scene: &Scene, area: Rect, buffer: &mut Buffer) {
    let room = (area.width.saturating_sub(EDGES), area.height.saturating_sub(2).into());
    let events = lines::timeline(scene, room, |_, line| vec![line]);
    boxed(&["Timeline".to_owned()], events, area, buffer);
}

/// Returns the titles of a row's panel: its name, then facts about its card. Where room is short,
/// the later titles are dropped first.
pub fn titles(item: Item) -> Vec<String> {
    if let Some(holder) = item.holder() {
        let pid = holder.pid().map(|pid| format!("PID {pid}"));
        return [holder.name(), pid, Some(item.name())].into_iter().flatten().collect();
    }
    let adapter = item.adapter();
    let firmware = adapter
        .and_then(|adapter| adapter.identity.fw_ver.known())
        .map(|version| format!("fw {version}"));
    let pcie = adapter.and_then(pcie_link).map(|link| format!("PCIe {link}"));
    let numa =
        adapter.and_then(|adapter| adapter.route()?.numa_node).map(|node| format!("NUMA {node}"));
    let address = adapter.and(item.address()).map(|address| address.to_string());
    [Some(item.name()), item.model(), firmware, pcie, numa, address].into_iter().flatten().collect()
}

/// Returns the row's link rate, highlighted if it is lower than it should be.
pub fn rate(scene: &Scene, item: Item) -> Span<'static> {
    let too_low = [Id::LinkNarrow, Id::LinkSlow, Id::PlaneDown, Id::BondMemberDown];
    let is_unexpected = |finding: &&Finding| finding.detail == Detail::WantedRate;
    let findings = item.findings(scene.state, scene.findings);
    let worst = findings
        .into_iter()
        .find(|finding| too_low.contains(&finding.id) || is_unexpected(finding));
    match rate_text(item) {
        Some(text) => {
            Span::styled(text, worst.map_or(PLAIN, |finding| theme::mark_of(finding.severity)))
        }
        None => Span::styled("-", FAINT),
    }
}

/// Returns text such as "400 4X NDR" or "100 GbE".
fn rate_text(item: Item) -> Option<String> {
    let (nominal, lanes) = match (item.member(), item.port()) {
        (Some(member), _) => (member.speed?, None),
        (None, port) => {
            let (rate, is_ethernet) = (port?.rate().ok()?, port?.info.is_ethernet());
            (rate.nominal, (!is_ethernet).then(|| rate.lanes()))
        }
    };
    Some(format!("{:>3} {}", nominal.gbps(), lanes.as_deref().unwrap_or("GbE")))
}

/// Returns what `hcatop firmware` says about the row's card.
pub fn firmware(scene: &Scene, item: Item, width: u16) -> Lines {
    match item {
        Item::Device(adapter, _) if !adapter.ports.is_empty() => {
            lines::facts(summary::of(adapter, &scene.options.firmware_data), width)
        }
        _ => Vec::new(),
    }
}

/// Returns the facts about the row's card. With `is_beside_table`, the model and firmware are left
/// to the table and the PCI facts come earlier, unless there is room for two columns.
pub fn card(scene: &Scene, item: Item, width: u16, is_beside_table: bool) -> Lines {
    let (card, pci) = match item {
        Item::Device(adapter, _) if adapter.ports.is_empty() => return Vec::new(),
        Item::Member(..) | Item::Missing(..) | Item::Holder(..) | Item::Job(_) => {
            return Vec::new();
        }
        Item::Device(adapter, _) => {
            (facts::card(scene.state, adapter, &scene.options.firmware_data), facts::pci(adapter))
        }
        Item::Unregistered(idle) => return lines::facts(facts::function(&idle.function), width),
    };
    match (width, is_beside_table) {
        (MIN_TWO_COLUMN_WIDTH.., _) => {
            let half = (width / 2).min(80);
            beside(lines::facts(card.all(), half - 2), lines::facts(pci, width - half), half)
        }
        (_, true) => lines::facts(
            [card.same_card, card.board, card.vpd, card.serial, pci, card.rest].concat(),
            width,
        ),
        (_, false) => lines::facts([card.all(), pci].concat(), width),
    }
}

/// Returns the facts about a bond's member, and no lines for any other row.
pub fn member(scene: &Scene, item: Item, width: u16) -> Lines {
    let Item::Member(adapter, port, member) = item else { return Vec::new() };
    let bond = vec![("Member of", Ok(port.info.describe(&adapter.name)))];
    let cable = Cable::of(adapter, port, Some(member));
    let settings = roce::of_netdev(Netdev { adapter, port, member: Some(member) });
    let facts = [bond, settings, signal::of_cable(cable, scene.state.now)].concat();
    [lines::facts(facts, width), remark("RDMA traffic is counted for the bond as a whole.", width)]
        .concat()
}

/// Lists the queue pairs of a process or a job, with those in the error state first.
pub fn queue_pairs(scene: &Scene, item: Item) -> Lines {
    let is_job = item.holder().is_none();
    let line = |cells: [String; 5], owner: String, [style, of_state]: [Style; 2]| {
        let cells = cells.into_iter().zip([style, style, style, of_state, style]);
        let pad = |text: &str| Span::raw(" ".repeat(11usize.saturating_sub(text.len())));
        let spans = cells.flat_map(|(text, style)| [Span::styled(text.clone(), style), pad(&text)]);
        spans.chain(is_job.then(|| Span::styled(owner, style))).collect::<Line>()
    };
    let holders = item.holders(scene.state).into_iter();
    let pairs = holders
        .flat_map(|(adapter, holder)| holder.queue_pairs.iter().map(move |pair| (adapter, pair)));
    let pairs = pairs.sorted_by_key(|(_, pair)| !pair.has_failed());
    let hidden = pairs.len().saturating_sub(MAX_QUEUE_PAIRS);
    let pairs = pairs.take(MAX_QUEUE_PAIRS).map(|(adapter, pair)| {
        let of_state = if pair.has_failed() { WARNING_MARK } else { PLAIN };
        line(queue_pair_cells(pair), adapter.name.clone(), [PLAIN, of_state])
    });
    let titles = line(QUEUE_PAIR_TITLES.map(str::to_owned), "ADAPTER".to_owned(), [STRONG; 2]);
    let rest = (hidden > 0).then(|| format!("{hidden} more: see `hcatop procs --qps`.").into());
    [titles].into_iter().chain(pairs).chain(rest).collect()
}
