//! What fills the screen between the bars.

pub mod adapters;
pub mod bring_up;
pub mod details;
pub mod empty;
pub mod findings;
pub mod help;
pub mod ports;
pub mod processes;
pub mod topology;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::frame::Scene;
use super::item::Item;
use super::widgets::lines;
use super::widgets::panel::boxed;
use crate::analysis::likeness::pcie_link;
use crate::model::reading::Known;

fn timeline(scene: &Scene, area: Rect, buffer: &mut Buffer) {
    let events = lines::timeline(scene, area.height.saturating_sub(2).into());
    boxed(&["Timeline".to_owned()], events, area, buffer);
}

/// A row's name, then what card it is on, most telling first.
fn titles(item: Item) -> Vec<String> {
    if let Some(holder) = item.holder() {
        let pid = holder.pid().map(|pid| format!("PID {pid}"));
        return [holder.name(), pid, Some(item.name())].into_iter().flatten().collect();
    }
    let adapter = item.adapter();
    let firmware = adapter.and_then(|it| it.identity.fw_ver.known()).map(|it| format!("fw {it}"));
    let pcie = adapter.and_then(pcie_link).map(|link| format!("PCIe {link}"));
    let numa = adapter.and_then(|it| it.route()?.numa_node).map(|node| format!("NUMA {node}"));
    let address = adapter.and(item.address()).map(|address| address.to_string());
    [Some(item.name()), item.model(), firmware, pcie, numa, address].into_iter().flatten().collect()
}
