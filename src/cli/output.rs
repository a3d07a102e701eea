//! Standard output and standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use serde::Serialize;

use super::settings::Settings;
use crate::model::text::printable;
use crate::report::json::versioned;

pub fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// A line on standard error. It may quote what the user typed, so it is made printable.
pub fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "hcatop: {}", printable(message.to_string().as_bytes()));
}

/// Writes at once whatever `write` produces. Fails if the reader has gone.
pub fn emit(
    settings: &Settings,
    write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    let mut text = Vec::new();
    write(&mut text)?;
    if !settings.color {
        text = anstream::adapter::strip_bytes(&text).into_vec();
    }
    let mut stdout = io::stdout().lock();
    stdout.write_all(&text).and_then(|()| stdout.flush())
}

/// The same for a command that prints once, whose verdict stands even if nobody reads to the end.
pub fn print(
    settings: &Settings,
    write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    emit(settings, write).or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}

/// Indented for a person, and on one line for a program.
pub fn print_json(settings: &Settings, body: impl Serialize) -> io::Result<()> {
    print(settings, |out| match io::stdout().is_terminal() {
        true => writeln!(out, "{}", serde_json::to_string_pretty(&versioned(body))?),
        false => json_line(out, body),
    })
}

pub fn json_line(out: &mut Vec<u8>, body: impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, &versioned(body))?;
    writeln!(out)
}
