//! Reads one cable from the cells of its row.

use super::format::{HEADER, SCHEMA};
use crate::formats::sheet::is_failed_formula;
use crate::model::cable::RemotePort;
use crate::model::ids::Guid;
use crate::model::plan::switch_port::port_number;
use crate::model::plan::{FarEnd, NearEnd, PlannedCable};
use crate::model::text::printable;

const UNDECIDED: [&str; 9] =
    ["tbd", "t.b.d.", "tba", "tbc", "n/a", "none", "spare", "unused", "(tbd)"];
const DITTO_WORDS: [&str; 10] =
    ["ditto", "dito", "dto.", "do.", "idem", "id.", "same", "as above", "same as above", "同上"];
const QUOTES: [char; 7] = ['"', '\'', '“', '”', '„', '‘', '’'];
/// A name that was pasted from a wiki's Markdown or HTML may start with these.
const MARKUP: [char; 3] = ['*', '`', '<'];

/// A workbook's cell that holds a date is read as this text, which looks like a failed formula.
pub const DATE: &str = "#DATE!";

/// Returns whether the cell says, in a word or a dash, that there is nothing yet.
pub fn is_undecided(cell: &str) -> bool {
    !cell.is_empty() && cell.chars().all(|c| matches!(c, '-' | '–' | '—' | '?'))
        || UNDECIDED.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// Reads a cable from `cells`, which are in the order of [`HEADER`]. Returns `None` for a row with
/// no far end, such as a spare.
pub fn read(line: u64, cells: [&str; 6]) -> Result<Option<PlannedCable>, String> {
    let [host, device, port, switch, switch_port, schema] = cells;
    // A row of totals or of units has something under "schema" too.
    let names_something =
        [device, switch].iter().any(|cell| !cell.is_empty() && !is_undecided(cell));
    if names_something && !schema.is_empty() && port_number(schema) != Some(SCHEMA) {
        return Err(match port_number(schema) {
            Some(_) => format!("schema {schema} needs a newer hcatop; this one reads {SCHEMA}"),
            None => format!("the schema \"{schema}\" is not a number; write {SCHEMA}, or nothing"),
        });
    }
    if is_undecided(switch)
        || switch.is_empty() && (switch_port.is_empty() || is_undecided(switch_port))
    {
        return Ok(None);
    }
    for (field, cell) in HEADER.into_iter().zip(&cells[..5]) {
        check(field, cell)?;
    }
    check_not_rounded(switch)?;
    check_host(host)?;
    let port = port_number(port).ok_or_else(|| {
        format!("the port \"{port}\" is not a number; give the adapter's, as in `hcatop list`")
    })?;
    let near = NearEnd::Named {
        host: host.to_lowercase().into(),
        device: printable(device.as_bytes()).to_lowercase().into(),
        port,
    };
    Ok(Some(PlannedCable { line, near, far: far_end(switch, switch_port), notes: None }))
}

pub fn far_end(switch: &str, port: &str) -> FarEnd {
    let (guid, text) = (Guid::parse(switch), |cell: &str| printable(cell.as_bytes()));
    FarEnd {
        guid,
        name: guid.is_none().then(|| text(switch).into()),
        port: port_number(port).map_or_else(|| RemotePort::Name(text(port)), RemotePort::Number),
    }
}

pub fn check_not_rounded(name: &str) -> Result<(), String> {
    match name.contains("E+") && name.replace(',', ".").parse::<f64>().is_ok() {
        true => Err(format!("a spreadsheet has rounded the GUID to {name}; write it with 0x")),
        false => Ok(()),
    }
}

/// A host with a stray character would pass for another host, and its cable would go unchecked.
pub fn check_host(host: &str) -> Result<(), String> {
    let is_wrapped = host.starts_with(QUOTES) || host.ends_with(QUOTES) || host.starts_with(MARKUP);
    match is_wrapped || host.contains(char::is_control) {
        true => Err(format!("the host {host} has a stray character; type it again")),
        false => Ok(()),
    }
}

pub fn check(field: &str, cell: &str) -> Result<(), String> {
    let is_mark = !cell.contains(char::is_alphanumeric) && !is_undecided(cell);
    let is_ditto = is_mark || DITTO_WORDS.iter().any(|word| word.eq_ignore_ascii_case(cell));
    let has_open_quote = cell.starts_with('"') && cell.matches('"').count() % 2 == 1
        || cell.ends_with('"') && cell.matches('"').count() == 1
        || cell.contains('\n');
    Err(match () {
        () if cell.is_empty() => {
            format!("the {field} is empty; fill it in, also under a merged cell")
        }
        () if cell == DATE => {
            format!(
                "a spreadsheet has made a date of the {field}; format it as text, and retype it"
            )
        }
        () if is_failed_formula(cell) => {
            format!("the {field} is a spreadsheet's error ({cell}); fix its formula")
        }
        () if is_ditto => format!("the {field} is a ditto mark ({cell}); write it out"),
        () if has_open_quote => format!("the {field} has a quote that is not closed on this line"),
        () if cell.contains(char::REPLACEMENT_CHARACTER) && field != "switch" => {
            format!("the {field} is not UTF-8; save the file as \"CSV UTF-8\"")
        }
        () => return Ok(()),
    })
}
