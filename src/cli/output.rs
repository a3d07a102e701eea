//! Standard output and standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};

use anstream::AutoStream;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;

use super::settings::Settings;
use crate::model::text::{printable, without_errno};
use crate::report::json::versioned;

pub fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// The error with its causes. Those of the system say only what happened, so a remedy is added.
pub fn explain(error: &anyhow::Error) -> String {
    use io::ErrorKind::*;
    let kind = error.chain().find_map(|cause| cause.downcast_ref().map(io::Error::kind));
    let remedy = match kind {
        Some(NotFound | NotADirectory | InvalidFilename) => "; check the path",
        Some(IsADirectory) => "; name a file",
        Some(PermissionDenied | ReadOnlyFilesystem) => "; use another path, or a user who may",
        Some(StorageFull | QuotaExceeded) => "; make room, or write elsewhere",
        _ => "",
    };
    format!("{}{remedy}", without_errno(&format!("{error:#}")))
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
    let written = stdout.write_all(&text).and_then(|()| stdout.flush());
    written.map_err(on_stdout)
}

/// The same for a command that prints once, whose verdict stands even if nobody reads to the end.
pub fn print(
    settings: &Settings,
    write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    emit(settings, write).or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}

/// Prints like [`print`], but piece by piece, for output that is too long to hold in memory.
pub fn stream(
    settings: &Settings,
    write: impl FnOnce(&mut BufWriter<AutoStream<StdoutLock<'static>>>) -> io::Result<()>,
) -> io::Result<()> {
    let styled = if settings.color { AutoStream::always_ansi } else { AutoStream::never };
    let mut out = BufWriter::new(styled(io::stdout().lock()));
    let written = write(&mut out).and_then(|()| out.flush());
    written.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(on_stdout(error)) })
}

fn on_stdout(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write to standard output: {error}"))
}

pub fn print_json(settings: &Settings, body: impl Serialize) -> io::Result<()> {
    print(settings, |out| write_json(out, body))
}

/// The JSON is indented for a person, and on one line for a program.
pub fn write_json(out: &mut impl Write, body: impl Serialize) -> io::Result<()> {
    match io::stdout().is_terminal() {
        true => serde_json::to_writer_pretty(&mut *out, &versioned(body))?,
        false => serde_json::to_writer(&mut *out, &versioned(body))?,
    }
    writeln!(out)
}

pub fn json_line(out: &mut Vec<u8>, body: impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, &versioned(body))?;
    writeln!(out)
}

/// So that `watch | head -1` ends without waiting for the next event.
pub fn has_reader_left() -> bool {
    let stdout = io::stdout();
    let mut fds = [PollFd::new(&stdout, PollFlags::empty())];
    matches!(poll(&mut fds, Some(&Timespec::default())), Ok(1))
}
