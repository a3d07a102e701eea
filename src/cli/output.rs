//! Writes results to standard output, and messages to standard error.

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

/// Returns the error with its causes. A system error says only what happened, so a remedy is added.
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

/// Prints a line on standard error. It may quote what the user typed, so it is made printable.
pub fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "hcatop: {}", printable(message.to_string().as_bytes()));
}

/// Prints whatever `write` produces, at once. Fails if the pipe is closed.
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
    written.map_err(about_stdout)
}

fn about_stdout(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write to standard output: {error}"))
}

/// Prints like [`emit`], but ignores a closed pipe, so that the command's exit code stands even if
/// nobody reads to the end.
pub fn print(
    settings: &Settings,
    write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    emit(settings, write).or_else(ignore_closed_pipe)
}

fn ignore_closed_pipe(error: io::Error) -> io::Result<()> {
    if is_closed_pipe(&error) { Ok(()) } else { Err(error) }
}

/// Prints like [`print()`], but in pieces, for a text that may not fit in memory. `write` is stopped
/// by a closed pipe, so the command's answer must not depend on it.
pub fn print_large(
    settings: &Settings,
    write: impl FnOnce(&mut BufWriter<AutoStream<StdoutLock<'static>>>) -> io::Result<()>,
) -> io::Result<()> {
    let styled = if settings.color { AutoStream::always_ansi } else { AutoStream::never };
    let mut out = BufWriter::new(styled(io::stdout().lock()));
    write(&mut out).and_then(|()| out.flush()).map_err(about_stdout).or_else(ignore_closed_pipe)
}

/// Prints JSON. It is indented on a terminal, and otherwise on one line.
pub fn print_json(settings: &Settings, body: impl Serialize) -> io::Result<()> {
    print_large(settings, |out| {
        if !io::stdout().is_terminal() {
            return json_line(out, body);
        }
        serde_json::to_writer_pretty(&mut *out, &versioned(body))?;
        writeln!(out)
    })
}

pub fn json_line(out: &mut impl Write, body: impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, &versioned(body))?;
    writeln!(out)
}

/// Returns whether standard output has been closed by whoever read it. This lets `watch | head -1`
/// end without waiting for the next event.
pub fn is_stdout_closed() -> bool {
    let stdout = io::stdout();
    let mut fds = [PollFd::new(&stdout, PollFlags::empty())];
    matches!(poll(&mut fds, Some(&Timespec::default())), Ok(1))
}
