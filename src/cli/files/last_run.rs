//! The file of `--state FILE`. It is loaded before the adapters are read, and replaced in one step
//! afterwards.
//!
//! So two runs at once need no lock: each compares with a reading that is older than its own.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use crate::cli::output::note;
use crate::cli::settings::Settings;
use crate::host::files::output::{Destination, OldFile};
use crate::host::node;
use crate::model::text::{printable, without_errno};
use crate::rules::gap::{Gap, Reason};
use crate::state::State;
use crate::state::last_run::file::{StateFile, StateFileError};

const MAX_MEBIBYTES: u64 = 16;

pub struct LastRun {
    path: PathBuf,
    boot_id: Option<String>,
    /// The file and its contents, or the reason why it must be left as it is.
    file: io::Result<(Destination, StateFile)>,
}

/// A file that does not exist yet is read as an empty one.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match std::fs::File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => 0,
        file => file?.take((MAX_MEBIBYTES << 20) + 1).read_to_end(&mut bytes)?,
    };
    Ok(bytes)
}

impl LastRun {
    /// Fails if `path` is something other than a state file. Trouble with a state file does not
    /// stop the command, and is reported by [`Self::save`].
    pub fn load(path: &Path, settings: &Settings) -> anyhow::Result<Self> {
        let (name, destination) = (path.display(), Destination::new(path, OldFile::Replace));
        let is_special = path.metadata().is_ok_and(|existing| !existing.is_file())
            || destination.as_ref().is_ok_and(|place| place.ordinary_file().is_none());
        ensure!(!is_special, "--state {name} is not an ordinary file; name one");
        let saved = match read(path) {
            Ok(bytes) if bytes.len() as u64 > MAX_MEBIBYTES << 20 => {
                bail!(
                    "cannot use --state {name}: a state file has at most {MAX_MEBIBYTES} MiB; name a new file"
                )
            }
            Ok(bytes) => match StateFile::parse(&bytes) {
                Err(why @ StateFileError::Foreign) => bail!("cannot use --state {name}: {why}"),
                Err(StateFileError::Damaged) => {
                    keep_copy(path, &bytes).map(|()| StateFile::default())
                }
                parsed => parsed.map_err(io::Error::other),
            },
            Err(error) => Err(error),
        };
        let file = destination.and_then(|destination| Ok((destination, saved?)));
        Ok(Self { path: path.to_owned(), boot_id: node::boot_id(&settings.root), file })
    }

    pub fn destination(&self) -> Option<&Destination> {
        self.file.as_ref().ok().map(|(destination, _)| destination)
    }

    pub fn resume(&self, state: &mut State) {
        self.file.iter().for_each(|(_, file)| state.resume(file, self.boot_id.as_deref()));
    }

    /// Saves the counters. A failure is a gap, since otherwise every run would have nothing to
    /// compare with and would report OK.
    pub fn save(self, state: &State) -> Result<(), Gap> {
        let saved = self.file.and_then(|(destination, loaded)| {
            // Another run may have saved other devices meanwhile.
            let latest = read(&self.path).ok().and_then(|bytes| StateFile::parse(&bytes).ok());
            let text = state.save(latest.unwrap_or(loaded), self.boot_id.as_deref()).to_text();
            destination.write(text.as_bytes())
        });
        saved.map_err(|error| {
            let why = format!("cannot keep {}: {error}", self.path.display());
            let reason = Reason::Other(printable(without_errno(&why).as_bytes()));
            Gap::required("the rise between runs", reason)
        })
    }
}

/// Saves a damaged file's bytes under the first of `FILE.damaged`, `FILE.damaged2`… that is free.
fn keep_copy(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let numbers = std::iter::once(String::new()).chain((2..).map(|number: u32| number.to_string()));
    let mut names = numbers.map(|number| {
        let mut name = path.as_os_str().to_owned();
        name.push(format!(".damaged{number}"));
        PathBuf::from(name)
    });
    let copy = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
    Destination::new(&copy, OldFile::Keep)?.write(bytes)?;
    note(format_args!(
        "{} is damaged and starts anew; a copy is in {}",
        path.display(),
        copy.display()
    ));
    Ok(())
}
