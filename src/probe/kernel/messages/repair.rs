//! Undoes what mail programs, web pages and terminals do to a log, so that a fault in it is still
//! recognised.

use std::collections::VecDeque;
use std::io;

use itertools::Itertools;

use super::line::Line;
use super::message::{is_about_a_card, is_cut_short, known_kind, starts_of_messages};
use crate::formats::lines;
use crate::model::kernel::Kind;
use crate::model::text::printable;

/// At 72 columns, the longest message with a date and a host before it takes four lines.
const MAX_CONTINUATIONS: usize = 3;
/// Lines of one log start with the same year, month or bracket.
const SHARED_START_BYTES: usize = 3;

/// The lines of a saved log, as the kernel's tools printed them.
pub struct RepairedLines<I> {
    input: I,
    ahead: VecDeque<String>,
}

impl<I: Iterator<Item = io::Result<lines::Line>>> RepairedLines<I> {
    pub fn new(input: I) -> Self {
        Self { input, ahead: VecDeque::new() }
    }

    /// Reads on until the line that is `index` places ahead is there.
    fn peek(&mut self, index: usize) -> io::Result<Option<&str>> {
        if self.ahead.len() == index {
            let Some(line) = self.input.next().transpose()? else { return Ok(None) };
            separate_messages(plain_text(line.bytes), &mut self.ahead);
        }
        Ok(self.ahead.get(index).map(String::as_str))
    }

    fn next_line(&mut self) -> io::Result<Option<String>> {
        self.peek(0)?;
        let Some(first) = self.ahead.pop_front() else { return Ok(None) };
        let (mut candidates, mut best, mut pieces_used) = (Vec::new(), None::<String>, 0);
        for index in 0..MAX_CONTINUATIONS {
            let Some(piece) = self.peek(index)?.filter(|piece| may_continue(&first, piece)) else {
                break;
            };
            // A line may have been broken at a space, which is then lost, or inside a word.
            let starts = if index == 0 { vec![first.clone()] } else { candidates };
            let ways = starts.iter().cartesian_product([" ", ""]);
            candidates = ways.map(|(start, gap)| format!("{start}{gap}{piece}")).collect();
            // Another program's line may follow too, so a piece is taken only if it changes the meaning.
            let so_far = kind_of(best.as_ref().unwrap_or(&first));
            if let Some(joined) = candidates
                .iter()
                .find(|text| kind_of(text).is_some_and(|kind| Some(kind) != so_far))
            {
                (best, pieces_used) = (Some(joined.clone()), index + 1);
            }
        }
        self.ahead.drain(..pieces_used);
        let line = best.unwrap_or(first);
        if starts_of_messages(&line).next().is_some() && is_cut_short(&Line::parse(&line).text) {
            return Err(io::Error::other(format!(
                "a line is cut off where it may tell of a fault ({}); save the log with `>`, and not from a screen",
                printable(line.as_bytes())
            )));
        }
        Ok(Some(line))
    }
}

impl<I: Iterator<Item = io::Result<lines::Line>>> Iterator for RepairedLines<I> {
    type Item = io::Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_line().transpose()
    }
}

/// Adds `line`, and a line for each message that stands inside it: in a sentence, in a table's row,
/// in rsyslog's "message repeated", or in a log whose line ends were lost.
fn separate_messages(line: String, lines: &mut VecDeque<String>) {
    let starts = starts_of_messages(&line).collect_vec();
    let Some(&first) = starts.first() else { return lines.push_back(line) };
    let parsed = Line::parse(&line);
    let stamp = line.trim_end().strip_suffix(&*parsed.text).unwrap_or_default();
    // A row of a table may have been taken for a date, up to the driver's name.
    let stamp = if first < stamp.len() { "" } else { stamp };
    // Another program may have logged a driver's words, as sudo does with a command line.
    let is_other_programs = !parsed.is_marked
        && line[..first].rsplit_once(": ").is_some_and(|(head, _)| head.matches(':').count() >= 2);
    let is_plain = starts.len() == 1 && first == stamp.len();
    if is_plain || is_other_programs || line.starts_with('{') {
        return lines.push_back(line);
    }
    let ends = starts.iter().skip(1).copied().chain([line.len()]);
    let messages = starts.iter().zip(ends).map(|(&start, end)| &line[start..end]);
    lines.extend(messages.map(|text| format!("{stamp}{}", text.trim_end_matches([' ', '|', '"']))));
}

fn kind_of(line: &str) -> Option<Kind> {
    known_kind(&Line::parse(line).text)
}

/// True if `first` begins a message of the kernel's, and `piece` does not.
fn may_continue(first: &str, piece: &str) -> bool {
    let begins_a_message = |text| {
        let line = Line::parse(text);
        line.is_marked || is_about_a_card(&line.text)
    };
    // The first test is the quick one, and settles nearly every line.
    first.get(..SHARED_START_BYTES) != piece.get(..SHARED_START_BYTES)
        && !begins_a_message(piece)
        && begins_a_message(first)
}

fn plain_text(bytes: Vec<u8>) -> String {
    let mut text = String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    if !text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\x1b')) {
        text = text.chars().filter_map(plain_character).collect();
    }
    if text.contains("\\_") {
        // Markdown puts a backslash before its own marks.
        text = text.replace('\\', "");
    }
    // Colours from `dmesg --color` and `journalctl` go. Escapes inside a message stay, as text.
    if text.contains('\x1b') && Line::parse(&text).text.starts_with('\x1b') {
        text = anstream::adapter::strip_str(&text).to_string();
    }
    match without_margin(&text) {
        line if line.len() == text.len() => text,
        line => line.to_owned(),
    }
}

/// Returns the character that the kernel printed, given one that a word processor put in its place.
fn plain_character(character: char) -> Option<char> {
    Some(match character {
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => return None,
        '\u{2010}'..='\u{2015}' | '−' => '-',
        space if space.is_whitespace() => ' ',
        other => other,
    })
}

/// Takes off the marks of a quoted mail, a list or a table, and the number that `cat -n` adds.
fn without_margin(line: &str) -> &str {
    let line = line.trim_start_matches([' ', '>', '|', '"', '`', '*', '•']);
    let line = line.strip_prefix("- ").unwrap_or(line);
    let after_number = line.trim_start_matches(|first: char| first.is_ascii_digit());
    let is_numbered = after_number.starts_with(' ') && Line::parse(after_number).is_marked;
    if is_numbered { after_number.trim_start() } else { line }
}
