//! Decides, for each kind of output, whether it may replace an existing file.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use anyhow::{Context, ensure};

use crate::cli::flags::{Target, TraceArgs};
use crate::cli::output::print;
use crate::cli::settings::Settings;
use crate::host::files::output::{Destination, OldFile};
use crate::record::keeper::Keeper;
use crate::record::places::Places;
use crate::report::trace;

/// This many bytes from the start of a file are enough to recognise a trace.
const TRACE_START_BYTES: u64 = 256;

pub fn cannot_write(destination: impl std::fmt::Display) -> String {
    format!("cannot write {destination}")
}

/// No output replaces a node's record, whichever record this run uses.
fn named(path: &Path, old_file: OldFile) -> anyhow::Result<Destination> {
    let destination =
        Destination::new(path, old_file).with_context(|| cannot_write(path.display()))?;
    let old = destination.ordinary_file().and_then(|old| Places::named(old).own);
    ensure!(!old.is_some_and(|old| old.holds_a_record()), is_record(&destination));
    Ok(destination)
}

fn is_record(destination: &Destination) -> String {
    format!("{destination} is a node's record; name another file")
}

/// Returns a destination for output that is made again and again, such as metrics. It replaces an
/// old file, but not the one in which this run is about to start a record.
pub fn replacing(path: &Path, keeper: &Keeper) -> anyhow::Result<Destination> {
    let destination = named(path, OldFile::Replace)?;
    for record in keeper.places.own.iter().chain(&keeper.places.of_root) {
        let record = Destination::new(&record.path, OldFile::Replace).ok();
        ensure!(
            !record.is_some_and(|record| are_one_file(&record, &destination)),
            is_record(&destination)
        );
    }
    Ok(destination)
}

/// Returns a destination for evidence, which cannot be made again. It replaces an old file only
/// with `--force`.
pub fn of_evidence(Target { file, force }: &Target) -> anyhow::Result<Destination> {
    named(file, if *force { OldFile::Replace } else { OldFile::Keep })
}

/// Works like [`of_evidence`], but refuses a terminal, since the output is binary.
pub fn of_binary_evidence(target: &Target) -> anyhow::Result<Destination> {
    let destination = of_evidence(target)?;
    ensure!(
        !(destination.is_standard_output() && io::stdout().is_terminal()),
        "this is not for a terminal; name a file, or pipe it"
    );
    Ok(destination)
}

/// A trace replaces an earlier trace or an empty file, and any other file only with `--force`.
pub fn of_trace(TraceArgs { trace, force }: &TraceArgs) -> anyhow::Result<Option<Destination>> {
    let Some(path) = trace else { return Ok(None) };
    let destination = named(path, OldFile::Replace)?;
    if let Some(old) = destination.ordinary_file().filter(|old| !force && old.exists()) {
        let mut start = Vec::new();
        let read =
            File::open(old).and_then(|old| old.take(TRACE_START_BYTES).read_to_end(&mut start));
        ensure!(
            read.is_ok() && (start.is_empty() || trace::is_start_of_trace(&start)),
            "{destination} exists and is not a trace by hcatop; name another file after --trace, \
             or pass --force to overwrite it"
        );
    }
    Ok(Some(destination))
}

pub fn write(destination: &Destination, bytes: &[u8]) -> anyhow::Result<()> {
    destination.write(bytes).with_context(|| cannot_write(destination))
}

/// Writes to the destination if there is one, and else to standard output.
pub fn write_or_print(
    settings: &Settings,
    destination: Option<Destination>,
    bytes: &[u8],
) -> anyhow::Result<()> {
    match destination {
        Some(destination) => write(&destination, bytes),
        None => Ok(print(settings, |out| out.write_all(bytes))?),
    }
}

/// True if both destinations are the same ordinary file.
pub fn are_one_file(first: &Destination, second: &Destination) -> bool {
    first.ordinary_file().is_some() && first.ordinary_file() == second.ordinary_file()
}
