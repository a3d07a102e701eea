//! Rows of a CSV file as spreadsheets export it and people type it, and cells that are safe to
//! open in a spreadsheet.
//!
//! The csv crate does not read these: it lets a stray quote swallow the rows after it, and it
//! cannot change its separator where two files were joined.

use std::borrow::Cow;

pub const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
/// A cell that starts with one of these is a formula to a spreadsheet.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];
/// A row can go on over many lines. Its cells past this number are dropped, to bound the memory.
const MAX_CELLS: usize = 1 << 20;

/// A cell's text is trimmed, and not yet made printable.
pub type Cell<'a> = Cow<'a, str>;

/// The part of a file that is not yet read. Its lines end in `\n`.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    rest: &'a str,
    pub line_number: u64,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line_number: 1 }
    }

    /// Goes on to the next line that holds more than separators, and returns it.
    pub fn find_line(&mut self) -> Option<&'a str> {
        let (bytes, mut start, mut index) = (self.rest.as_bytes(), 0, 0);
        while index < bytes.len() {
            match bytes[index] {
                b'\n' => (start, self.line_number) = (index + 1, self.line_number + 1),
                b' ' | b',' | b';' | b'\t' | b'|' => {}
                _ => {
                    self.rest = &self.rest[start..];
                    return self.rest.lines().next();
                }
            }
            index += 1;
        }
        self.rest = "";
        None
    }

    /// Takes the next line that holds more than separators, and returns it with its number.
    pub fn take_line(&mut self) -> Option<(u64, &'a str)> {
        let line = self.find_line()?;
        self.rest = &self.rest[line.len()..];
        Some((self.line_number, line))
    }

    /// Takes the next row. A row spans several lines if a quoted cell does.
    pub fn take_row(&mut self, separator: char) -> Vec<Cell<'a>> {
        let mut cells = Vec::new();
        loop {
            let quoted = self.rest.strip_prefix('"').and_then(|rest| quoted(rest, separator));
            let (inside, after) = quoted.unwrap_or(("", self.rest));
            let end = after.bytes().position(|byte| byte == b'\n' || byte == separator as u8);
            let (tail, rest) = after.split_at(end.unwrap_or(after.len()));
            cells.push(match inside {
                "" => unguarded(tail).into(),
                _ => {
                    self.line_number += inside.matches('\n').count() as u64;
                    unguarded(&(inside.replace("\"\"", "\"") + tail)).to_owned().into()
                }
            });
            cells.truncate(MAX_CELLS);
            self.rest = rest.get(1..).unwrap_or_default();
            if !rest.starts_with(separator) {
                self.line_number += 1;
                return cells;
            }
        }
    }
}

/// Splits what follows an opening quote at the closing one. Returns `None` if the opening quote is
/// only a character: a ditto mark, or one that was never closed.
fn quoted(text: &str, separator: char) -> Option<(&str, &str)> {
    let mut end = text.find('"')?;
    while text[end..].starts_with("\"\"") {
        end += 2 + text[end + 2..].find('"')?;
    }
    let (inside, after) = (&text[..end], &text[end + 1..]);
    let ends_cell = |rest: &str| {
        rest.trim_start_matches(' ').chars().next().is_none_or(|c| c == separator || c == '\n')
    };
    let next_quote_starts_cell = inside.trim_end_matches(' ').ends_with([separator, '\n']);
    let is_stray = match ends_cell(after) {
        true => next_quote_starts_cell && ends_cell(text),
        false => next_quote_starts_cell || ends_cell(text) || inside.contains('\n'),
    };
    (!is_stray).then_some((inside, after))
}

/// Splits the line once for each separator in it, ignoring any quotes.
pub fn splittings(line: &str) -> impl Iterator<Item = (char, Vec<Cell<'_>>)> {
    let used = SEPARATORS.into_iter().filter(|&separator| line.contains(separator));
    used.map(|separator| {
        (
            separator,
            line.split(separator).map(|cell| cell.trim_matches([' ', '"']).into()).collect(),
        )
    })
}

/// Whether the cell is what a spreadsheet writes for a formula that failed. Each language has
/// its own: `#REF!`, `#BEZUG!`, `#¿NOMBRE?`.
pub fn is_failed_formula(cell: &str) -> bool {
    const NOT_AVAILABLE: [&str; 6] = ["N/A", "NV", "N/D", "N/B", "Н/Д", "GETTING_DATA"];
    // LibreOffice numbers the rarer errors.
    let is_numbered = cell.strip_prefix("Err:").is_some_and(|code| code.parse::<u16>().is_ok());
    is_numbered
        || cell.strip_prefix('#').is_some_and(|word| {
            NOT_AVAILABLE.iter().any(|error| error.eq_ignore_ascii_case(word))
                || word.ends_with(['!', '?'])
                    && word.contains(char::is_alphabetic)
                    && !word.contains([' ', '#'])
        })
}

/// Keeps a cell from being taken for a formula. A signed number or a lone dash starts none.
pub fn guarded(cell: &str) -> String {
    let text = cell.trim_start();
    let is_value = text.strip_prefix(['+', '-']).is_some_and(|rest| {
        rest.is_empty()
            || rest.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
                && rest.parse::<f64>().is_ok()
    });
    if text.starts_with(FORMULA_STARTS) && !is_value { format!("'{cell}") } else { cell.to_owned() }
}

fn unguarded(cell: &str) -> &str {
    let cell = cell.trim_ascii();
    // A quote after a space is not CSV's, but people type `a, "b"`.
    let cell = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell);
    cell.strip_prefix('\'').filter(|rest| !rest.is_empty()).unwrap_or(cell)
}
