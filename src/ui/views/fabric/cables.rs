//! The Cables lens: a line for each cable, faults first.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::{search, status};
use crate::fabric::rules::Survey;
use crate::model::fabric::{End, Fabric, Stage};
use crate::ui::layout::Layout;
use crate::ui::scene::Scene;
use crate::ui::theme::{self, FAINT, GOOD, PLAIN};
use crate::ui::view::Lens;
use crate::ui::widgets::lines::ellipsis;
use crate::ui::widgets::panel::{EDGES, long_page};

pub const LENS: Lens = status::lens("Cables", draw);
/// The width that the symbol, the rate and a finding's id take together.
const OTHER_COLUMNS_WIDTH: u16 = 28;
const MAX_END_WIDTH: u16 = 44;

fn draw(scene: &Scene, layout: &mut Layout, area: Rect, buffer: &mut Buffer) {
    let Some((walked, survey)) = status::fabric_or_notice(scene, area, buffer) else { return };
    let (fabric, found) = (&*survey.fabric, search::found(&survey.fabric, scene.controls));
    let is_found = |ends: &&[End; 2]| {
        found.as_ref().is_none_or(|found| ends.iter().any(|end| found.contains(&end.node)))
    };
    let (bad, good): (Vec<_>, Vec<_>) =
        survey.cables.iter().filter(is_found).partition(|[end, _]| survey.fault_at(*end).is_some());
    let width =
        (area.width.saturating_sub(EDGES + OTHER_COLUMNS_WIDTH) / 2).min(MAX_END_WIDTH).into();
    let lines_from = |skipped| {
        bad.iter()
            .chain(&good)
            .skip(skipped)
            .map(|ends: &&[End; 2]| row(fabric, survey, **ends, width))
    };
    long_page(
        &status::titles(walked, survey),
        bad.len() + good.len(),
        lines_from,
        layout,
        area,
        buffer,
    );
}

/// Formats one end of a cable. If it is too wide, the node's name is shortened so that the port
/// stays visible.
fn end_cell(fabric: &Fabric, end: End, width: usize) -> Span<'static> {
    let (whole, node) = (fabric.describe(end), &fabric.nodes[&end.node]);
    let text = match whole.strip_prefix(&node.name()).filter(|_| whole.width() >= width) {
        None => whole,
        Some("") => ellipsis(&whole, width.saturating_sub(1)),
        Some(_) => {
            let port = node.panel_label(end.port).unwrap_or_else(|| end.port.to_string());
            format!("{} {port}", ellipsis(&node.name(), width.saturating_sub(port.len() + 2)))
        }
    };
    Span::raw(format!("{text}{}", " ".repeat(width.saturating_sub(text.width()))))
}

fn row(
    fabric: &Fabric,
    survey: &Survey,
    ends @ [first, _]: [End; 2],
    width: usize,
) -> Line<'static> {
    let stage = fabric.port(first).map_or(Stage::Unknown, |port| port.status.stage);
    let (symbol, note) = match (survey.fault_at(first), survey.planned_at(first)) {
        (Some(fault), _) => (
            theme::of_severity(fault.severity),
            Span::styled(fault.id.to_string(), theme::mark_of(fault.severity)),
        ),
        (None, Some(planned)) => (("●", GOOD), Span::styled(planned.verdict.to_string(), PLAIN)),
        _ if !survey.planned.is_empty() => (("●", GOOD), Span::styled("not in the plan", FAINT)),
        _ if stage == Stage::Unknown => (("●", GOOD), Span::default()),
        _ => (("●", GOOD), Span::styled(stage.to_string(), FAINT)),
    };
    let rate = fabric.lanes(ends).map_or("-".to_owned(), ToString::to_string);
    let [a, b] = ends.map(|end| end_cell(fabric, end, width));
    Line::from_iter([
        Span::styled(format!("{} ", symbol.0), symbol.1),
        a,
        b,
        Span::raw(format!("{rate:9}")),
        note,
    ])
}
