//! Writes every file that hcatop makes.
//!
//! A link is followed. A pipe, a device or an open descriptor is written to, and is never replaced
//! or truncated. An ordinary file is replaced only by a complete one, and never if it is an input.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustix::fs::{OFlags, fcntl_getfl};

use super::draft::Draft;
use super::input::{self, FileId};

/// The kernel's own limit on the links in one path.
const MAX_LINKS: usize = 40;

/// What becomes of an ordinary file that is already there.
#[derive(Clone, Copy, PartialEq)]
pub enum OldFile {
    /// The old file stays, and the command fails.
    Keep,
    Replace,
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("it exists; pass --force to overwrite it")]
    Exists,
    #[error("hcatop also reads it; name another file")]
    IsInput,
    #[error("it is a disk; name a file")]
    IsDisk,
    #[error("it is not open for writing")]
    NotOpen,
}

impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> Self {
        Self::other(refusal)
    }
}

#[derive(PartialEq)]
enum Place {
    /// A descriptor that this process has inherited.
    Descriptor(RawFd),
    /// A pipe, a device, or a descriptor of another process.
    Stream(PathBuf),
    /// An ordinary file, which may not exist yet. The path is free of links.
    File(PathBuf),
}

/// A place that the user has named for output. `-` is standard output.
pub struct Destination {
    name: PathBuf,
    place: Place,
    old_file: OldFile,
}

impl Destination {
    /// Writes nothing, and refuses what can be refused before the command does its work.
    pub fn new(name: &Path, old_file: OldFile) -> io::Result<Self> {
        let destination = Self { name: name.to_owned(), place: Place::of(name)?, old_file };
        destination.check().map(|()| destination)
    }

    /// True if the user named the destination `-`.
    pub fn is_dash(&self) -> bool {
        self.name == Path::new("-")
    }

    pub fn is_standard_output(&self) -> bool {
        self.place == Place::Descriptor(libc::STDOUT_FILENO)
    }

    /// The path of the ordinary file, without links. `None` for any other kind of place.
    pub fn ordinary_file(&self) -> Option<&Path> {
        match &self.place {
            Place::File(path) => Some(path),
            _ => None,
        }
    }

    /// Finds out whether a write would be allowed, for a command that writes only after a long time.
    pub fn try_out(&self) -> io::Result<()> {
        self.ordinary_file().map_or(Ok(()), |path| Draft::create(path).map(drop))
    }

    /// An ordinary file afterwards holds all of `bytes`, or else what it held before.
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let Some(path) = self.ordinary_file() else { return self.open()?.write_all(bytes) };
        self.check()?;
        let (mut file, draft) = Draft::create(path)?;
        file.write_all(bytes)?;
        match self.old_file {
            OldFile::Keep => draft.put_in_empty_place(&file),
            OldFile::Replace => draft.put_in_place(&mut file),
        }
    }

    /// Opens the destination for output that grows over time. A new file can be read while it
    /// grows. An old one stays as it is until [`OutputFile::replace_old_file`].
    pub fn open(&self) -> io::Result<OutputFile> {
        self.check()?;
        let (file, draft) = match &self.place {
            Place::Descriptor(descriptor) => (duplicate(*descriptor)?, None),
            Place::Stream(path) => (File::options().append(true).open(path)?, None),
            Place::File(path) if self.old_file == OldFile::Replace && path.exists() => {
                Draft::create(path).map(|(file, draft)| (file, Some(draft)))?
            }
            Place::File(path) => (create_new(path)?, None),
        };
        Ok(OutputFile(Rc::new(RefCell::new(OpenFile { file, draft }))))
    }

    /// Runs again before each write, since the command may have opened more inputs by then.
    fn check(&self) -> io::Result<()> {
        match &self.place {
            Place::Descriptor(descriptor) => duplicate(*descriptor).map(drop),
            Place::File(path) if input::is_input(path) => Err(Refusal::IsInput.into()),
            Place::File(path) if self.old_file == OldFile::Keep && path.exists() => {
                Err(Refusal::Exists.into())
            }
            _ => Ok(()),
        }
    }
}

impl Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_dash() { f.write_str("standard output") } else { self.name.display().fmt(f) }
    }
}

/// Creates a file under a name that hcatop has made up. Nothing may have that name yet, not even
/// a link.
pub fn create_new(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// Opens a log, to which several processes may add. A write to a full pipe fails and does not wait.
/// The log is opened before the inputs are, so it is compared with the files that `arguments` name.
pub fn append(path: &Path, mut arguments: impl Iterator<Item = OsString>) -> io::Result<File> {
    let id_of = |path: &Path| path.metadata().ok().map(|file| FileId::from(&file));
    let old = Destination::new(path, OldFile::Replace)?.ordinary_file().and_then(id_of);
    if old.is_some() && arguments.any(|word| id_of(word.as_ref()) == old) {
        return Err(Refusal::IsInput.into());
    }
    let log =
        File::options().append(true).create(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    input::protect(path);
    Ok(log)
}

impl Place {
    fn of(name: &Path) -> io::Result<Self> {
        if name == Path::new("-") {
            return Ok(Self::Descriptor(libc::STDOUT_FILENO));
        }
        // The kernel follows the links first, and so applies fs.protected_symlinks.
        let existing = match name.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            existing => Some(existing?),
        };
        let (path, existing) = match (Self::behind_links(name)?, existing) {
            (Self::File(path), Some(existing)) => (path, existing),
            (place, _) => return Ok(place),
        };
        // After `> job.log`, that name and the descriptor are one file.
        let is_same_file = |descriptor: &RawFd| {
            let open = duplicate(*descriptor).and_then(|file| file.metadata());
            open.is_ok_and(|open| FileId::from(&open) == FileId::from(&existing))
        };
        match existing.file_type() {
            kind if kind.is_dir() => Err(ErrorKind::IsADirectory.into()),
            kind if kind.is_block_device() => Err(Refusal::IsDisk.into()),
            kind if !kind.is_file() => Ok(Self::Stream(path)),
            _ if input::is_input(&path) => Err(Refusal::IsInput.into()),
            _ => {
                let holder =
                    [libc::STDOUT_FILENO, libc::STDERR_FILENO].into_iter().find(is_same_file);
                Ok(holder.map_or(Self::File(path), Self::Descriptor))
            }
        }
    }

    /// Follows one link at a time, since a descriptor in /proc is a link that must not be followed.
    fn behind_links(name: &Path) -> io::Result<Self> {
        let mut path = std::path::absolute(name)?;
        for _ in 0..MAX_LINKS {
            let is_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
            let (folder, file) = (path.parent().zip(path.file_name()))
                .filter(|_| !is_folder)
                .ok_or(ErrorKind::IsADirectory)?;
            let folder = folder.canonicalize()?;
            if folder.starts_with("/proc") && folder.ends_with("fd") {
                let is_own = folder.starts_with(Path::new("/proc/self").canonicalize()?);
                let descriptor = file.to_str().and_then(|number| number.parse().ok());
                let own = descriptor.filter(|_| is_own).map(Self::Descriptor);
                return Ok(own.unwrap_or(Self::Stream(path)));
            }
            match fs::read_link(&path) {
                Ok(target) => path = folder.join(target),
                Err(_) => return Ok(Self::File(folder.join(file))),
            }
        }
        Err(rustix::io::Errno::LOOP.into())
    }
}

/// Duplicates an inherited descriptor. The copy shares its position with the original, so later
/// output follows ours. Opening the descriptor's name would not do that, and fails for a socket.
#[expect(unsafe_code, reason = "a descriptor that is known only by its number")]
fn duplicate(descriptor: RawFd) -> io::Result<File> {
    // SAFETY: fcntl touches no memory, and fails for a descriptor that is not open.
    let fcntl = |command| unsafe { libc::fcntl(descriptor, command, 0) };
    // The descriptors that hcatop has opened for itself have a flag that closes them on exec.
    let is_inherited = fcntl(libc::F_GETFD) == 0;
    let copy = is_inherited.then(|| fcntl(libc::F_DUPFD_CLOEXEC)).filter(|&copy| copy >= 0);
    // SAFETY: the copy is open, and nothing else owns it.
    let file = unsafe { File::from_raw_fd(copy.ok_or(Refusal::NotOpen)?) };
    match fcntl_getfl(&file)?.intersects(OFlags::WRONLY | OFlags::RDWR) {
        true => Ok(file),
        false => Err(Refusal::NotOpen.into()),
    }
}

struct OpenFile {
    file: File,
    draft: Option<Draft>,
}

/// An open output. Its clones share one file, so that an encoder can own one while the caller keeps
/// another.
#[derive(Clone)]
pub struct OutputFile(Rc<RefCell<OpenFile>>);

impl OutputFile {
    /// True while the old file has not been replaced yet.
    pub fn has_old_file(&self) -> bool {
        self.0.borrow().draft.is_some()
    }

    /// Puts what has been written in place of the old file. If this is never called, the old file
    /// stays.
    pub fn replace_old_file(&self) -> io::Result<()> {
        let OpenFile { file, draft } = &mut *self.0.borrow_mut();
        draft.take().map_or(Ok(()), |draft| draft.put_in_place(file))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
