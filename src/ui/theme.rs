//! Styles by role. Only the terminal's eight basic colours are used and its background is kept, so dark
//! and light themes both work. Every colour comes with a word or a symbol.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier, Style};

use crate::rules::Severity;
use crate::state::event::Trend;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();
/// The accent is never bold: many terminals then pick a brighter shade, which is lost on white.
pub const ACCENT: Style = Style::new().fg(Color::Cyan);
pub const SELECTED: Style = Style::new().reversed().bold();
pub const GOOD: Style = Style::new().fg(Color::Green);
/// Use this style only for symbols and borders, because yellow text cannot be read on white.
pub const WARNING: Style = Style::new().fg(Color::Yellow);
pub const BAD: Style = Style::new().fg(Color::Red);
/// The `_MARK` styles set both colours, so they look the same on any background.
pub const GOOD_MARK: Style = Style::new().fg(Color::Black).bg(Color::Green);
pub const WARNING_MARK: Style = Style::new().fg(Color::Black).bg(Color::Yellow);
pub const BAD_MARK: Style = Style::new().fg(Color::Gray).bg(Color::Red).bold();
/// The styles of received and of sent traffic, in that order.
pub const FLOWS: [Style; 2] = [Style::new().fg(Color::Cyan), Style::new().fg(Color::Magenta)];

pub fn of_severity(severity: Severity) -> (&'static str, Style) {
    match severity {
        Severity::Info => ("·", FAINT),
        Severity::Warning => ("▲", WARNING),
        Severity::Critical => ("✖", BAD),
    }
}

/// Returns the highlight for a value that is wrong.
pub fn mark_of(severity: Severity) -> Style {
    match severity {
        Severity::Info => PLAIN,
        Severity::Warning => WARNING_MARK,
        Severity::Critical => BAD_MARK,
    }
}

pub fn of_trend(trend: Trend) -> Style {
    match trend {
        Trend::Neutral => PLAIN,
        Trend::Better => GOOD,
        Trend::Worse => BAD,
    }
}

/// What the terminal can show. Views draw in colour and Unicode; `apply` removes what it cannot.
#[derive(Clone, Copy)]
pub struct Look {
    pub color: bool,
    pub ascii: bool,
}

impl Look {
    pub fn apply(self, buffer: &mut Buffer) {
        if self.color && !self.ascii {
            return;
        }
        for cell in &mut buffer.content {
            if !self.color {
                // What is wrong must still stand out from what is right.
                if cell.bg != Color::Reset && Some(cell.bg) != GOOD_MARK.bg {
                    cell.modifier.insert(Modifier::REVERSED);
                }
                (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
            }
            if self.ascii && !cell.symbol().is_ascii() {
                cell.set_char(to_ascii(cell.symbol()));
            }
        }
    }
}

fn to_ascii(symbol: &str) -> char {
    match symbol {
        "●" => '*',
        "○" => 'o',
        "◐" => '~',
        "▲" => '!',
        "✖" => 'x',
        "✔" | "╭" | "╮" | "╰" | "╯" | "├" | "┤" => '+',
        "─" | "▪" => '-',
        "│" => '|',
        "└" => '`',
        "·" | "…" => '.',
        "░" => '_',
        "▒" => ':',
        "▓" => '=',
        "▁" | "▂" | "▃" => '_',
        "▄" | "▅" => ':',
        "▆" | "▇" | "█" | "■" => '#',
        "›" | "→" | "▸" => '>',
        "←" => '<',
        "↑" => '^',
        "↓" => 'v',
        _ => '?',
    }
}
