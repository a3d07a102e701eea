//! Turns the difference between two frames into bytes for a terminal.
//!
//! It uses only the eight basic colours' codes (ECMA-48, 8.3.117), which serial consoles know too.
//! crossterm's codes for the same colours need a terminal of 256.

use std::fmt::Write;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier};
use unicode_width::UnicodeWidthStr;

const CLEAR: &str = "\x1b[0m\x1b[2J\x1b[?25l";
const COLORS: [Color; 8] = {
    use Color::*;
    [Black, Red, Green, Yellow, Blue, Magenta, Cyan, Gray]
};
const MODIFIERS: [(Modifier, u8); 4] =
    [(Modifier::BOLD, 1), (Modifier::DIM, 2), (Modifier::UNDERLINED, 4), (Modifier::REVERSED, 7)];

#[derive(Default)]
pub struct Painter {
    /// The frame that the terminal shows, or `None` if that is not known.
    shown: Option<Buffer>,
    next: Buffer,
}

impl Painter {
    /// Forgets what the terminal shows, so that the next frame is painted in full.
    pub fn forget(&mut self) {
        self.shown = None;
    }

    /// Returns the output that changes the shown frame into the one that `draw` makes. The
    /// terminal's style is plain before and after it.
    pub fn paint(&mut self, area: Rect, draw: impl FnOnce(&mut Buffer)) -> String {
        self.next.resize(area);
        self.next.reset();
        draw(&mut self.next);
        let mut out = String::new();
        let shown = self.shown.take().filter(|shown| shown.area == area).unwrap_or_else(|| {
            out.push_str(CLEAR);
            Buffer::empty(area)
        });
        let plain = style_of(&Cell::EMPTY);
        let (mut style, mut cursor) = (plain, None);
        for (x, y, cell) in changes(&shown, &self.next) {
            let _ = match cursor {
                Some(at) if at == (x, y) => Ok(()),
                _ => write!(out, "\x1b[{};{}H", y + 1, x + 1),
            };
            if style != style_of(cell) {
                style = style_of(cell);
                set_style(cell, &mut out);
            }
            out.push_str(cell.symbol());
            // Terminals disagree on the width of wide characters, so the cursor's place after one
            // is unknown.
            cursor = (cell.symbol().width() == 1).then_some((x + 1, y));
        }
        if style != plain {
            set_style(&Cell::EMPTY, &mut out);
        }
        self.shown = Some(std::mem::replace(&mut self.next, shown));
        out
    }
}

/// Returns the cells that must be painted again. ratatui's `Buffer::diff` measures the width of every
/// cell, which adds a sixth to the CPU time of the whole monitor.
fn changes<'a>(shown: &Buffer, next: &'a Buffer) -> Vec<(u16, u16, &'a Cell)> {
    let (mut changes, width) = (Vec::new(), usize::from(next.area.width).max(1));
    let rows = shown.content.chunks(width).zip(next.content.chunks(width));
    for (y, (old_row, new_row)) in (0..).zip(rows) {
        // A new wide character hides the cells after it, and an old one that is gone exposes them.
        let (mut hidden_until, mut exposed_until) = (0, 0);
        for (x, (old, new)) in (0..).zip(old_row.iter().zip(new_row)) {
            if x < exposed_until || !look_alike(old, new) {
                exposed_until = exposed_until.max(x + old.symbol().width() as u16);
                if x >= hidden_until {
                    hidden_until = x + new.symbol().width() as u16;
                    changes.push((x, y, new));
                }
            }
        }
    }
    changes
}

/// Compares two cells faster than `==`, which calls `memcmp` for a few bytes. All blank cells share
/// one text, so their addresses are equal.
fn look_alike(old: &Cell, new: &Cell) -> bool {
    let [old_text, new_text] = [old.symbol(), new.symbol()];
    let is_same_text = std::ptr::eq(old_text, new_text) || old_text.bytes().eq(new_text.bytes());
    is_same_text && style_of(old) == style_of(new)
}

fn style_of(cell: &Cell) -> (Color, Color, Modifier) {
    (cell.fg, cell.bg, cell.modifier)
}

fn set_style(cell: &Cell, out: &mut String) {
    let color = |color, base: u8| COLORS.iter().zip(base..).find(|(basic, _)| **basic == color);
    let colors =
        [color(cell.fg, 30), color(cell.bg, 40)].into_iter().flatten().map(|(_, code)| code);
    let modifiers = MODIFIERS.iter().filter(|(modifier, _)| cell.modifier.contains(*modifier));
    out.push_str("\x1b[0");
    for code in modifiers.map(|(_, code)| *code).chain(colors) {
        let _ = write!(out, ";{code}");
    }
    out.push('m');
}

#[cfg(test)]
mod tests {
    use ratatui::style::Style;

    use super::*;

    #[test]
    fn only_changes_are_sent_in_basic_colours_and_a_new_size_repaints() {
        let mut painter = Painter::default();
        let mut paint = |width, text: &str| {
            let red = Style::new().fg(Color::Red).bold();
            painter.paint(Rect::new(0, 0, width, 2), |buffer| buffer.set_string(1, 1, text, red))
        };
        assert_eq!(paint(9, "abc"), format!("{CLEAR}\x1b[2;2H\x1b[0;1;31mabc\x1b[0m"));
        assert_eq!(paint(9, "abc"), "");
        assert_eq!(paint(9, "ax"), "\x1b[2;3H\x1b[0;1;31mx\x1b[0m ");
        assert_eq!(paint(8, "ax"), format!("{CLEAR}\x1b[2;2H\x1b[0;1;31max\x1b[0m"));
    }

    #[test]
    fn wide_characters_come_and_go_without_a_trace() {
        let (mut painter, mut terminal) = (Painter::default(), crate::testing::terminal(10, 1));
        for text in ["abcdef", "a網絡f", "網xy", "a網y", "a  y", "網絡", "z"] {
            let draw = |buffer: &mut Buffer| buffer.set_string(0, 0, text, Style::new());
            terminal.process(painter.paint(Rect::new(0, 0, 10, 1), draw).as_bytes());
            assert_eq!(terminal.screen().contents().trim_end(), text);
        }
    }
}
