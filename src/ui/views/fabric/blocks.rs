//! A list whose rows take several lines each. Only the rows on screen are built.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::ui::layout::{Layout, Target, take_top};
use crate::ui::scene::Scene;
use crate::ui::spot::Spot;
use crate::ui::theme::ACCENT;
use crate::ui::widgets::lines::{Lines, remark};
use crate::ui::widgets::panel::{corner_note, panel, position, stack};

/// `lines_of` gets the index of a row, and returns its lines.
pub fn draw(
    scene: &Scene,
    titles: &[String],
    lines_of: impl Fn(usize) -> Lines,
    layout: &mut Layout,
    area: Rect,
    buffer: &mut Buffer,
) {
    let mut inside = panel(titles, area, buffer);
    if scene.spots.is_empty() || inside.is_empty() {
        return say_why_empty(scene, inside, buffer);
    }
    let mut used = 0;
    let fitting = (0..=scene.cursor).rev().take_while(|&index| {
        used += lines_of(index).len();
        used <= inside.height.into()
    });
    let lowest = fitting.last().unwrap_or(scene.cursor);
    layout.first_row = layout.first_row.clamp(lowest, scene.cursor);
    let mut whole = 0;
    for (index, &spot) in scene.spots.iter().enumerate().skip(layout.first_row) {
        if inside.is_empty() {
            break;
        }
        let lines = lines_of(index);
        whole += usize::from(lines.len() <= inside.height.into());
        let place = take_top(&mut inside, u16::try_from(lines.len()).unwrap_or(u16::MAX));
        stack(lines, place, buffer);
        mark(scene, spot, place, layout, buffer);
    }
    layout.page = whole.max(1);
    if whole < scene.spots.len() {
        corner_note(&position(layout.first_row, layout.page, scene.spots.len()), area, buffer);
    }
}

/// Makes a row clickable. If it is selected, draws the cursor in the column to its left.
pub fn mark(scene: &Scene, spot: Spot, place: Rect, layout: &mut Layout, buffer: &mut Buffer) {
    layout.targets.push((place, Target::Spot(spot)));
    if scene.selected_spot() == Some(spot) {
        stack(
            [Line::styled("▸", ACCENT)],
            Rect { x: place.x.saturating_sub(1), width: 1, ..place },
            buffer,
        );
    }
}

pub fn say_why_empty(scene: &Scene, area: Rect, buffer: &mut Buffer) {
    if scene.controls.is_narrowed() {
        stack(remark(&scene.controls.why_no_rows(), area.width), area, buffer);
    }
}
