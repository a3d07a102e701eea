//! Where records are kept, and how their files are read and written.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rustix::fs::{Access, FlockOperation, access, flock};

use super::file::RecordError;
use super::types::Record;
use crate::host::files::output::{Destination, OldFile};

/// Root's folders, in the order that they are tried. A node without a disk may have no `/var/lib`
/// that can be written. The flight recorder's folder is not used, since only root may read that.
const FOLDERS_OF_ROOT: [&str; 2] = ["/var/lib/hcatop-record", "/run/hcatop-record"];
const MAX_MEBIBYTES: u64 = 16;
/// Anyone who can open the folder can lock it, so a run goes on without the lock after this long.
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
const LOCK_POLL: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Root,
    User,
    /// The user has named the file.
    Named,
}

#[derive(Clone)]
pub struct Place {
    pub path: PathBuf,
    pub owner: Owner,
}

#[derive(Clone, Default)]
pub struct Places {
    /// The record that this run writes.
    pub own: Option<Place>,
    /// Root's record, for a run that only reads it.
    pub of_root: Option<Place>,
}

impl Places {
    pub fn named(path: &Path) -> Self {
        Self { own: Some(Place { path: path.to_owned(), owner: Owner::Named }), of_root: None }
    }

    /// The file has the host's name, since homes are shared and images are cloned.
    pub fn usual(host: &str) -> Self {
        let name = format!("{}.json", host.replace('/', "_"));
        let of_root = FOLDERS_OF_ROOT
            .map(|folder| Place { path: Path::new(folder).join(&name), owner: Owner::Root });
        if rustix::process::geteuid().is_root() {
            let writable = of_root.iter().find(|place| place.is_writable());
            return Self { own: Some(writable.unwrap_or(&of_root[0]).clone()), of_root: None };
        }
        let folder = std::env::var_os("XDG_STATE_HOME")
            .map(PathBuf::from)
            .filter(|folder| folder.is_absolute());
        let folder = folder.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
        Self {
            own: folder.map(|folder| Place {
                path: folder.join("hcatop").join(&name),
                owner: Owner::User,
            }),
            of_root: of_root.into_iter().rev().max_by_key(Place::last_change),
        }
    }

    /// A user's own record is left out, since a look into a home folder may block.
    pub fn last_shared_changes(&self) -> [Option<SystemTime>; 2] {
        [&self.own, &self.of_root]
            .map(|place| place.as_ref().filter(|place| place.owner != Owner::User)?.last_change())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("a state file has at most {MAX_MEBIBYTES} MiB; name a new file")]
    TooLarge,
    #[error(transparent)]
    Content(#[from] RecordError),
}

impl Place {
    fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn is_writable(&self) -> bool {
        let existing = self.folder().ancestors().find(|folder| folder.exists());
        existing.is_some_and(|folder| access(folder, Access::WRITE_OK).is_ok())
    }

    fn last_change(&self) -> Option<SystemTime> {
        self.path.metadata().ok()?.modified().ok()
    }

    /// A file that does not exist yet is read as an empty one.
    fn bytes(&self) -> Result<Vec<u8>, ReadError> {
        let mut bytes = Vec::new();
        match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => 0,
            file => file?.take((MAX_MEBIBYTES << 20) + 1).read_to_end(&mut bytes)?,
        };
        if bytes.len() as u64 > MAX_MEBIBYTES << 20 { Err(ReadError::TooLarge) } else { Ok(bytes) }
    }

    pub fn read(&self) -> Result<Record, ReadError> {
        Ok(Record::parse(&self.bytes()?)?)
    }

    /// True if the file is some node's record, with something in it.
    pub fn holds_a_record(&self) -> bool {
        self.read().is_ok_and(|record| !record.devices.is_empty())
    }

    /// Copies the file to the first free one of `FILE.ending`, `FILE.ending2` and so on, unless a
    /// copy with the same bytes is there. Returns the copy's path.
    pub fn keep_copy(&self, ending: &str) -> Result<PathBuf, ReadError> {
        let numbers =
            std::iter::once(String::new()).chain((2..).map(|number: u32| number.to_string()));
        let mut names = numbers.map(|number| self.beside(&format!("{ending}{number}")));
        let bytes = self.bytes()?;
        let is_free = |name: &PathBuf| name.symlink_metadata().is_err();
        let copy = names
            .find(|name| is_free(name) || fs::read(name).is_ok_and(|old| old == bytes))
            .unwrap_or_default();
        if is_free(&copy) {
            Destination::new(&copy, OldFile::Keep)?.write(&bytes)?;
        }
        Ok(copy)
    }

    pub fn beside(&self, ending: &str) -> PathBuf {
        let mut name = self.path.as_os_str().to_owned();
        name.push(format!(".{ending}"));
        name.into()
    }

    /// Makes the folder of a default record, and locks it until the result is dropped.
    pub fn lock(&self) -> Option<File> {
        let folder = self.folder();
        if self.owner != Owner::Named && !folder.exists() {
            DirBuilder::new().recursive(true).mode(0o700).create(folder).ok()?;
            if self.owner == Owner::Root {
                fs::set_permissions(folder, Permissions::from_mode(0o755)).ok()?;
            }
        }
        let (folder, started) = (File::open(folder).ok()?, Instant::now());
        while flock(&folder, FlockOperation::NonBlockingLockExclusive)
            == Err(rustix::io::Errno::WOULDBLOCK)
            && started.elapsed() < LOCK_TIMEOUT
        {
            std::thread::sleep(LOCK_POLL);
        }
        Some(folder)
    }

    /// Everyone may read root's record, whatever root's umask is.
    pub fn write(&self, record: &Record) -> io::Result<()> {
        let is_new = !self.path.exists();
        Destination::new(&self.path, OldFile::Replace)?.write(record.to_text().as_bytes())?;
        if is_new && self.owner == Owner::Root {
            fs::set_permissions(&self.path, Permissions::from_mode(0o644))?;
        }
        Ok(())
    }
}
