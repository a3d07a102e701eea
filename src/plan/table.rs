//! Reads the rows of a CSV plan: titles, comments, cables, and a new header wherever files were
//! joined.

use std::iter;

use super::columns::{Columns, has_digit, is_header, looks_like_cable};
use super::format::{MAX_LINE_MEBIBYTES, MAX_ROWS, PlanError};
use super::start::{Doubts, Start, has_extra_label};
use super::{cable, ibnetdiscover};
use crate::formats::sheet::{Cell, Cursor, SEPARATORS, splittings};
use crate::model::plan::PlannedCable;
use crate::model::text::printable;

/// The header must be among this many rows at the top.
const MAX_TITLE_ROWS: usize = 50;
const MAX_MESSAGE_BYTES: usize = 400;

fn lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    let mut cursor = Cursor::new(text);
    iter::from_fn(move || cursor.take_line())
}

fn error(line: u64, problem: &str) -> PlanError {
    PlanError::Line(line, printable(&problem.as_bytes()[..problem.len().min(MAX_MESSAGE_BYTES)]))
}

pub fn check_size(text: &str) -> Result<(), PlanError> {
    for (rows, (number, line)) in lines(text).enumerate() {
        if line.len() > MAX_LINE_MEBIBYTES << 20 {
            let problem = format!(
                "it is longer than {MAX_LINE_MEBIBYTES} MiB; check that this is the right file"
            );
            return Err(error(number, &problem));
        }
        if rows == MAX_ROWS {
            let problem = format!("a plan may have {MAX_ROWS} rows; give each rack its own");
            return Err(error(number, &problem));
        }
    }
    Ok(())
}

pub fn refuse_among_ibnetdiscover(text: &str) -> Result<(), PlanError> {
    let is_row = |line: &str| {
        splittings(line).any(|(_, row)| {
            matches!(Start::of(&row), Start::Plain | Start::Label)
                && (is_header(&row) || looks_like_cable(&row))
        })
    };
    match lines(text).find(|(_, line)| !ibnetdiscover::describes_node(line) && is_row(line)) {
        Some((number, _)) => Err(error(
            number,
            "this is CSV, in a file of ibnetdiscover output; keep the two in files of their own",
        )),
        None => Ok(()),
    }
}

pub fn cables(text: &str) -> Result<Vec<PlannedCable>, PlanError> {
    let is_bare_cable = |row: &[Cell]| {
        let row = if has_extra_label(row, Columns::USUAL) { &row[1..] } else { row };
        row.len() == 5 && Columns::USUAL.lists_port(row) || Columns::USUAL.fit(row)
    };
    let Some((first_line, separator, row)) =
        first_row(text, is_header).or_else(|| first_row(text, is_bare_cable))
    else {
        let cable =
            lines(text).take(MAX_TITLE_ROWS).find(|(_, line)| holds_cable(line, Columns::USUAL));
        return Err(cable.map_or(PlanError::Unrecognised, |(number, _)| error(number, NO_HEADER)));
    };
    let columns = match is_header(&row) {
        true => Columns::of(&row).map_err(|problem| error(first_line, &problem))?,
        false => Columns::USUAL,
    };
    let mut table = Table::new(separator, columns);
    let mut cursor = Cursor::new(text);
    while let Some(line) = cursor.find_line() {
        let number = cursor.line_number;
        let read = match number < first_line {
            true => table.skip_title(&mut cursor),
            false => table.read_row(line, &mut cursor),
        };
        read.map_err(|problem| error(number, &problem))?;
    }
    table.doubts.settle(table.cables)
}

const NO_HEADER: &str = "this looks like a cable, but no header stands above it; \
    put \"host,device,port,switch,switch port\" first, in the order of your columns";

/// Returns the earliest wanted row under any separator, with its line and that separator.
fn first_row(
    text: &str,
    is_wanted: impl Fn(&[Cell]) -> bool,
) -> Option<(u64, char, Vec<Cell<'_>>)> {
    let under = |separator| {
        let mut cursor = Cursor::new(text);
        let rows = iter::from_fn(|| {
            cursor.find_line()?;
            Some((cursor.line_number, separator, cursor.take_row(separator)))
        });
        // A spreadsheet may write an empty row as `"","",""`.
        let rows = rows.filter(|(.., row)| row.iter().any(|cell| !cell.is_empty()));
        rows.take(MAX_TITLE_ROWS).find(|(.., row)| is_wanted(row))
    };
    SEPARATORS.into_iter().filter_map(under).min_by_key(|(line, ..)| *line)
}

/// Returns whether some way of splitting the line shows a cable.
fn holds_cable(line: &str, columns: Columns) -> bool {
    let is_cable = |row: &[Cell]| {
        Start::of(row) != Start::Comment && (columns.fit(row) || looks_like_cable(row))
    };
    let is_cable_in_words = || {
        let words = line.split([' ', ',', ';', '\t', '|']).filter(|word| !word.is_empty());
        let words: Vec<Cell> = words.map(Cell::from).collect();
        Start::of(&words) == Start::Plain && columns.fit(&words)
    };
    has_digit(line) && (splittings(line).any(|(_, row)| is_cable(&row)) || is_cable_in_words())
}

struct Table {
    separator: char,
    columns: Columns,
    cables: Vec<PlannedCable>,
    doubts: Doubts,
}

impl Table {
    fn new(separator: char, columns: Columns) -> Self {
        Self { separator, columns, cables: Vec::new(), doubts: Doubts::default() }
    }

    fn skip_title(&self, cursor: &mut Cursor) -> Result<(), String> {
        let (_, line) = cursor.take_line().unwrap_or_default();
        let row: Vec<Cell> = line.split(SEPARATORS).map(|cell| cell.trim().into()).collect();
        let is_commented_out = matches!(Start::of(&row), Start::LabelOrComment | Start::Comment)
            && self.columns.reads_first_column()
            && !has_extra_label(&row, self.columns);
        match !is_commented_out && holds_cable(line, self.columns) {
            true => Err(NO_HEADER.to_owned()),
            false => Ok(()),
        }
    }

    fn read_row(&mut self, line: &str, cursor: &mut Cursor) -> Result<(), String> {
        let (start, number) = (*cursor, cursor.line_number);
        let row = cursor.take_row(self.separator);
        let mut quoted_lines =
            row.iter().filter(|cell| cell.contains('\n')).flat_map(|cell| cell.lines());
        if cursor.line_number > number + 1
            && quoted_lines.any(|quoted| holds_cable(quoted, self.columns))
        {
            let last = cursor.line_number - 1;
            return Err(format!(
                "a quote opens here and hides the cables down to line {last}; close it"
            ));
        }
        if !self.columns.lists_port(&row) && self.take_header(line, start, cursor)? {
            return Ok(());
        }
        let (first, whole) = (Start::of(&row), &row[..]);
        let row = match (first, self.columns.reads_first_column()) {
            _ if has_extra_label(whole, self.columns) => &whole[1..],
            (Start::Comment, _) | (Start::Label | Start::LabelOrComment, true) => return Ok(()),
            _ => whole,
        };
        if first != Start::Plain
            && !self.columns.lists_port(row)
            && !holds_cable(line, self.columns)
        {
            return Ok(());
        }
        if self.columns.run_on(row) {
            return Err("two rows have run together; put a line break between them".to_owned());
        }
        let cells = self.columns.pick(row);
        let Some(cable) = cable::read(number, cells)? else {
            let is_spare = cable::is_undecided(cells[3]) || self.columns.lists_port(row);
            return match !is_spare && holds_cable(line, self.columns) {
                true => Err("this looks like a cable, but does not fit the columns above; \
                    check its separators and quotes, or give it a header of its own"
                    .to_owned()),
                false => Ok(()),
            };
        };
        self.doubts.note(number, whole);
        self.cables.push(cable);
        Ok(())
    }

    /// If the row at `start` is a header under any separator, follows it and moves `cursor` past
    /// it.
    fn take_header<'a>(
        &mut self,
        line: &str,
        start: Cursor<'a>,
        cursor: &mut Cursor<'a>,
    ) -> Result<bool, String> {
        for separator in SEPARATORS.into_iter().filter(|&separator| line.contains(separator)) {
            let mut after = start;
            let row = after.take_row(separator);
            if !is_header(&row) {
                continue;
            }
            match Columns::of(&row) {
                Ok(columns) => {
                    self.doubts.end_of_file();
                    (self.separator, self.columns) = (separator, columns);
                }
                Err(_) if Start::of(&row) != Start::Plain || self.columns.agree_with(&row) => {}
                Err(problem) => return Err(problem),
            }
            *cursor = after;
            return Ok(true);
        }
        Ok(false)
    }
}
