//! Tabs, key hints, the filter's prompt and warnings, for the monitor and for the fleet.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::lines::wrap;
use super::panel::stack;
use crate::ui::keymap::{self, Action};
use crate::ui::layout::take_bottom;
use crate::ui::theme::{ACCENT, FAINT, PLAIN, SELECTED, STRONG, WARNING};

/// Returns a label for each title, with its digit key. Where `width` is short, neighbours share a
/// space.
pub fn tabs(titles: &[String], current: usize, width: u16) -> Vec<Line<'static>> {
    let is_roomy = titles.iter().map(|title| title.width() + 4).sum::<usize>() <= width.into();
    let tab = |(index, title): (usize, &String)| {
        let (key, name) = if index == current { (SELECTED, SELECTED) } else { (ACCENT, PLAIN) };
        let before = if is_roomy || index != current + 1 { " " } else { "" };
        let after = if is_roomy || index == current { " " } else { "" };
        Line::from_iter([
            Span::styled(format!("{before}{} ", index + 1), key),
            Span::styled(format!("{title}{after}"), name),
        ])
    };
    titles.iter().enumerate().map(tab).collect()
}

pub fn hint(actions: &[Action], word: &str) -> Line<'static> {
    Line::from_iter([
        Span::styled(format!(" {}", keymap::label(actions)), ACCENT),
        Span::raw(format!(" {word} ")),
    ])
}

pub fn prompt(filter: &str) -> Line<'static> {
    let (cursor, hint) =
        (Span::styled(" ", SELECTED), Span::styled("  Enter keeps it, Esc clears it", FAINT));
    Line::from_iter([Span::styled(" Filter: ", ACCENT), Span::raw(filter.to_owned()), cursor, hint])
}

pub fn warning(text: &str, area: &mut Rect, buffer: &mut Buffer) {
    let lines = wrap(Span::styled(" ▲ ", WARNING), [(text, STRONG)], area.width);
    let place = take_bottom(area, (lines.len() as u16).min(area.height / 4));
    stack(lines, place, buffer);
}
