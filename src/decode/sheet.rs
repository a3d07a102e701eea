//! Rows of a CSV file as spreadsheets export it, and cells that are safe to open in one.

use crate::model::text::printable;

pub const SEPARATORS: [u8; 4] = *b",;\t|";
/// A cell that starts with one of these is a formula to a spreadsheet.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

pub struct Row {
    pub line: u64,
    pub cells: Vec<String>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

/// The rows that hold something, with their cells trimmed.
pub fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    let mut counted = (0, 1);
    let rows = reader.from_reader(text.as_bytes()).into_records().flatten().map(move |record| {
        // The reader's own line count lags behind blank lines and CRLF.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let blank = text.bytes().skip(start).take_while(|byte| b"\r\n".contains(byte)).count();
        let passed = text.as_bytes().get(counted.0..start + blank).unwrap_or_default();
        let breaks = passed.iter().filter(|&&byte| byte == b'\n').count();
        counted = (start + blank, counted.1 + breaks as u64);
        Row { line: counted.1, cells: record.iter().map(unguarded).collect() }
    });
    rows.filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
}

/// Keeps a cell from being taken for a formula.
pub fn guarded(cell: &str) -> String {
    if cell.trim_start().starts_with(FORMULA_STARTS) { format!("'{cell}") } else { cell.to_owned() }
}

fn unguarded(cell: &str) -> String {
    // A quote after a space is not CSV's, but people type `a, "b"`.
    let cell = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell);
    printable(cell.strip_prefix('\'').unwrap_or(cell).as_bytes())
}
