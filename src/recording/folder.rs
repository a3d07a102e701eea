//! The files of a flight recorder's folder.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::reader::Recording;
use crate::host::files::input;
use crate::probe::update::{News, Update};

/// The folder that the packaged service records to.
pub const USUAL: &str = "/var/lib/hcatop";

const TIME_IN_NAME: &str = "%Y%m%dT%H%M%SZ";

/// Files are ordered by their numbers, since the clock may be set back.
pub fn file_name(number: u64, start: Timestamp) -> String {
    format!("hcatop-{number:08}-{}.rec", start.strftime(TIME_IN_NAME))
}

/// Returns the file's number, or `None` unless the whole name is one that [`file_name`] makes.
/// People rename a file to keep it.
pub fn number_of(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?;
    let (number, time) = name.strip_prefix("hcatop-")?.strip_suffix(".rec")?.split_once('-')?;
    let start = Offset::UTC.to_timestamp(DateTime::strptime(TIME_IN_NAME, time).ok()?).ok()?;
    number.parse().ok().filter(|&number| file_name(number, start) == name)
}

/// Returns the recordings in the folder, oldest first.
pub fn recordings(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let all: Vec<_> = fs::read_dir(folder)?.map_ok(|entry| entry.path()).try_collect()?;
    let recordings = all.into_iter().filter(|path| {
        path.extension().is_some_and(|extension| extension == "rec") && path.is_file()
    });
    Ok(recordings.sorted_by_key(|path| (number_of(path), path.clone())).collect())
}

#[derive(Clone)]
pub struct Part {
    pub path: PathBuf,
    pub host: String,
    pub start: Timestamp,
}

impl Part {
    /// Returns `None` if the file is not a recording, or was cut off before it held anything.
    pub fn open(path: PathBuf) -> io::Result<Option<Self>> {
        let Ok(mut recording) = Recording::open(input::open(&path)?) else { return Ok(None) };
        Ok(match recording.next() {
            Some(Update { news: News::Clock(start), .. }) => {
                Some(Self { path, host: recording.header.host, start })
            }
            _ => None,
        })
    }
}
