//! The file or folder that `record` writes to, and the handling of a failed write.

use std::path::Path;

use anyhow::Context;

use super::destination::cannot_write;
use crate::cli::output::{explain, note};
use crate::host::files::output::{Destination, OutputFile};
use crate::probe::update::Update;
use crate::recording::Header;
use crate::recording::recorder::FlightRecorder;
use crate::recording::writer::Writer;
use crate::state::{SILENCE_TIMEOUT, State};

pub enum Output {
    Single {
        writer: Box<Writer>,
        file: OutputFile,
        /// The error message for a failed write.
        failure: String,
    },
    Folder {
        recorder: Box<FlightRecorder>,
        is_failing: bool,
    },
}

impl Output {
    pub fn single(destination: &Destination, header: &Header) -> anyhow::Result<Self> {
        let file = destination.open().with_context(|| cannot_write(destination))?;
        let writer = match destination.is_dash() {
            true => Writer::stream(file.clone(), header),
            false => Writer::file(file.clone(), header),
        };
        let writer = Box::new(writer.with_context(|| cannot_write(destination))?);
        let failure = format!("{destination} cannot be written any further");
        Ok(Self::Single { writer, file, failure })
    }

    pub fn folder(path: &Path, cap: u64, header: Header) -> anyhow::Result<Self> {
        let recorder = FlightRecorder::start(path, cap, header);
        let recorder =
            recorder.with_context(|| format!("cannot record into {}", path.display()))?;
        Ok(Self::Folder { recorder: Box::new(recorder), is_failing: false })
    }

    /// Writes the updates. A flight recorder continues after a failure, and reports it once.
    pub fn write(&mut self, updates: &[Update], state: &State) -> anyhow::Result<()> {
        match self {
            Self::Single { writer, file, failure } => {
                let mut write = || {
                    writer.write(updates)?;
                    // A recording can be opened wherever it is cut, so it may replace the old file
                    // once it has every adapter.
                    match file.has_old_file() && state.is_settled(state.now, SILENCE_TIMEOUT) {
                        true => writer.flush().and_then(|()| file.replace_old_file()),
                        false => Ok(()),
                    }
                };
                write().with_context(|| failure.clone())
            }
            Self::Folder { recorder, is_failing } => {
                let written = recorder.write(updates, state);
                match (std::mem::replace(is_failing, written.is_err()), written) {
                    (false, Err(error)) => note(format_args!(
                        "cannot save for now, and will keep trying: {}",
                        explain(&error.into())
                    )),
                    (true, Ok(())) => note("saving again"),
                    _ => {}
                }
                Ok(())
            }
        }
    }

    pub fn finish(self) -> anyhow::Result<()> {
        match self {
            Self::Single { mut writer, file, failure } => {
                writer.flush().and_then(|()| file.replace_old_file()).context(failure)
            }
            Self::Folder { mut recorder, .. } => {
                recorder.end_file().map(drop).context("the end of the recording cannot be saved")
            }
        }
    }
}
