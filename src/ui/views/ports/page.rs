//! What every lens of the Ports view shares: the table, the selected port, and what else fits.
//!
//! ```text
//!  (the table)                         ╭ Findings ──────────╮
//! ╭ the selected port ───────────────╮ ╭ Traffic of each ───╮
//! │ its faults, then the lens's part │ ╭ Timeline ──────────╮
//! ```
//!
//! A narrower screen has the findings and the timeline below, if it is tall enough.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Span;

use super::overview;
use crate::report::facts;
use crate::state::port::Port;
use crate::ui::health::Health;
use crate::ui::item::Item;
use crate::ui::layout::{Layout, take_bottom, take_left, take_top};
use crate::ui::rows::Row;
use crate::ui::scene::Scene;
use crate::ui::sort::Sort;
use crate::ui::theme::{FAINT, PLAIN};
use crate::ui::widgets::chart::{self, Flow, LEAST_HEIGHT};
use crate::ui::widgets::grid::{self, Column};
use crate::ui::widgets::lines::{self, Lines};
use crate::ui::widgets::panel::{EDGES, boxed, corner_note, panel_with_border, put};
use crate::ui::widgets::{about, empty, findings};

const MORE_NOTE: &str = " Enter shows the rest ";
const PANEL_HEIGHT: u16 = 8;
const MIN_WIDE_WIDTH: u16 = 160;
/// The overview goes below the table if at least this many lines are left there.
const MIN_TALL_HEIGHT: u16 = 24;

/// Makes a lens's columns, apart from the name, for a table of the given width.
pub type Columns = for<'a> fn(&'a Scene<'a>, u16) -> Vec<Column<'a>>;
/// Draws a lens's part of the selected port's panel, in the room that the findings leave.
pub type Panel = fn(&Scene, Item, &Port, Rect, &mut Buffer);

pub fn draw<'a>(
    (columns, panel): (Columns, Panel),
    scene: &'a Scene<'a>,
    layout: &mut Layout,
    mut area: Rect,
    buffer: &mut Buffer,
) {
    let Some(item) = scene.selected_item() else { return empty::draw(scene, area, buffer) };
    let is_wide = area.width >= MIN_WIDE_WIDTH && area.height >= 16;
    let mut right = area;
    if is_wide {
        area = take_left(&mut right, area.width * 3 / 5);
    }
    let mut all_columns = columns(scene, area.width);
    all_columns.insert(0, Column::names("PORT", scene));
    let height = grid::height(scene, area, PANEL_HEIGHT.max(area.height / 3));
    grid::draw(scene, all_columns, layout, take_top(&mut area, height), buffer);
    if is_wide {
        overview::beside(scene, item, layout.first_row, right, buffer);
    } else if area.height >= MIN_TALL_HEIGHT {
        let height = area.height / 3;
        overview::below(scene, item, take_bottom(&mut area, height), buffer);
    }

    let elsewhere = findings::worst_without_row(scene, area.width.saturating_sub(EDGES));
    if !is_wide && !elsewhere.is_empty() {
        let place = take_top(&mut area, elsewhere.len() as u16 + 2);
        boxed(&["Worst fault".to_owned()], elsewhere, place, buffer);
    }

    let border = match scene.health(item) {
        Health::Up => FAINT,
        _ => scene.symbol(item).1,
    };
    let mut inside = panel_with_border(border, &about::titles(item), area, buffer);
    let width = inside.width;
    let finding_lines =
        if is_wide { Vec::new() } else { findings::of_row(scene, item, true, width) };
    if inside.height > 0 && finding_lines.len() > inside.height.into() {
        corner_note(MORE_NOTE, area, buffer);
    }
    put(finding_lines, &mut inside, buffer);
    match item {
        Item::Device(adapter, Some(port)) => {
            put(lines::facts(facts::parts(scene.state, adapter, port), width), &mut inside, buffer);
            panel(scene, item, port, inside, buffer);
        }
        _ => put(about::member(scene, item, width), &mut inside, buffer),
    }
}

/// Makes the STATE column. It keeps room for "Down, Polling" if the table can spare it, so that no
/// column moves.
pub fn state_column<'a>(scene: &'a Scene<'a>, width: u16) -> Column<'a> {
    let cell = |row: &Row| {
        let style = match scene.health(row.item) {
            Health::Up | Health::Degraded | Health::Miscabled => PLAIN,
            health => health.text_style(),
        };
        Span::styled(row.item.status(scene.state), style)
    };
    Column::new("STATE", 0, cell).at_least(if width >= 100 { 13 } else { 0 }).sorted(Sort::STATE)
}

/// Fills a lens's part of the panel with `lines`, and then with the traffic if there is room.
/// A last paragraph is left out rather than cut.
pub fn fill(scene: &Scene, item: Item, mut lines: Lines, mut area: Rect, buffer: &mut Buffer) {
    if lines.len() > area.height.into() {
        lines.truncate(lines.iter().rposition(|line| line.spans.is_empty()).unwrap_or(lines.len()));
    }
    if area.height > 0 && lines.len() > area.height.into() {
        let border = Rect { width: area.width + 2, height: area.height + 1, ..area };
        corner_note(MORE_NOTE, border, buffer);
    }
    put(lines, &mut area, buffer);
    if area.height > 2 * LEAST_HEIGHT
        && item.port().is_some_and(|port| Flow::Bytes.is_counted(port))
    {
        take_top(&mut area, 1);
        put(chart::pair(scene, item, Flow::Bytes, area.width, area.height), &mut area, buffer);
    }
}
