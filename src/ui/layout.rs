//! Cuts the screen into areas, and remembers where things were drawn.

use std::ops::Range;

use ratatui::layout::Rect;

use super::item::{Item, RowKey};
use super::keymap::Action;
use super::sort::Sort;
use super::spot::Spot;
use crate::model::ids::AdapterId;

/// What a click does.
#[derive(Clone, Copy)]
pub enum Target {
    Action(Action),
    /// The lens at this index.
    Lens(usize),
    Row(RowKey),
    Spot(Spot),
    Sort(Sort),
}

/// Where things ended up in the last frame.
#[derive(Default)]
pub struct Layout {
    pub screen: Rect,
    pub targets: Vec<(Rect, Target)>,
    /// The first row of the list that is on screen.
    pub first_row: usize,
    /// The first line of a scrolling page that is on screen.
    pub scroll: usize,
    /// The number of rows that PgUp and PgDn move by.
    pub page: usize,
    /// Whether the table had room for its bars.
    pub has_bars: bool,
    pub selected: Option<RowKey>,
    pub shown_functions: Vec<AdapterId>,
}

impl Layout {
    /// Scrolls a list no further than it takes to show the selected row, and returns what is shown.
    pub fn window(&mut self, rows: usize, selected: usize, height: u16) -> Range<usize> {
        self.page = height.into();
        let lowest = (selected + 1).saturating_sub(self.page.max(1));
        self.first_row =
            self.first_row.min(rows.saturating_sub(self.page)).min(selected).max(lowest);
        self.first_row..(self.first_row + self.page).min(rows)
    }

    pub fn place_row(&mut self, item: Item, area: Rect) {
        self.targets.push((area, Target::Row(item.key())));
        self.note_shown(item);
    }

    pub fn note_shown(&mut self, item: Item) {
        let function = item.adapter().filter(|_| item.parent().is_some()).map(|adapter| adapter.id);
        self.shown_functions.extend(function);
    }
}

/// Takes `height` lines off the top of `area`, or as many as there are.
pub fn take_top(area: &mut Rect, height: u16) -> Rect {
    let top = Rect { height: height.min(area.height), ..*area };
    *area = Rect { y: area.y + top.height, height: area.height - top.height, ..*area };
    top
}

pub fn take_bottom(area: &mut Rect, height: u16) -> Rect {
    let rest = take_top(area, area.height.saturating_sub(height));
    std::mem::replace(area, rest)
}

pub fn take_left(area: &mut Rect, width: u16) -> Rect {
    let left = Rect { width: width.min(area.width), ..*area };
    *area = Rect { x: area.x + left.width, width: area.width - left.width, ..*area };
    left
}
