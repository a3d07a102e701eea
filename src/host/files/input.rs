//! Opens the files that a command reads, and remembers them, so that none is used as its output.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io::{self, IsTerminal, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// The files and folders that this process reads. It is global so that no caller can forget to
/// pass an input on to the code that writes.
static INPUTS: Mutex<BTreeSet<FileId>> = Mutex::new(BTreeSet::new());

/// Identifies a file under all of its names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FileId {
    device: u64,
    inode: u64,
}

impl From<&Metadata> for FileId {
    fn from(file: &Metadata) -> Self {
        Self { device: file.dev(), inode: file.ino() }
    }
}

pub fn open(path: &Path) -> io::Result<File> {
    accept(File::open(path)?)
}

/// Like [`open`], but `-` is standard input.
pub fn open_or_stdin(path: &Path) -> io::Result<File> {
    match path.to_str() {
        Some("-") => accept(io::stdin().as_fd().try_clone_to_owned()?.into()),
        _ => open(path),
    }
}

/// Replaces each folder with the files in it, as a shell does for `FOLDER/*`.
pub fn with_folders_opened(paths: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if path.as_os_str() == "-" || !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let named =
            |why: &dyn std::fmt::Display| io::Error::other(format!("{}: {why}", path.display()));
        let entries = path.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let entries = entries.map_err(|error| named(&error))?.into_iter();
        let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let inside: BTreeSet<_> =
            shown.map(|entry| entry.path()).filter(|file| file.is_file()).collect();
        if inside.is_empty() {
            return Err(named(&"this folder has no files"));
        }
        files.extend(inside);
    }
    Ok(files)
}

/// Reads a file that a person wrote or saved, and refuses one that is far too large for that.
pub fn read_whole(file: impl Read) -> io::Result<Vec<u8>> {
    const MAX_MEBIBYTES: u64 = 64;
    let mut bytes = Vec::new();
    file.take((MAX_MEBIBYTES << 20) + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_MEBIBYTES << 20 {
        let why = format!("it is larger than {MAX_MEBIBYTES} MiB; check that it is the right file");
        return Err(io::Error::other(why));
    }
    Ok(bytes)
}

fn accept(file: File) -> io::Result<File> {
    let metadata = file.metadata()?;
    let is_null =
        || Path::new("/dev/null").metadata().is_ok_and(|null| null.rdev() == metadata.rdev());
    if metadata.file_type().is_char_device() && !file.is_terminal() && !is_null() {
        return Err(io::Error::other("it is a device, which may never end; name a file"));
    }
    // Opening a folder does not make everything in it an input.
    if metadata.is_file() {
        remember(&metadata);
    }
    Ok(file)
}

/// Marks a file, or all files in a folder, as an input that is not read through [`open`].
pub fn protect(path: &Path) {
    path.metadata().iter().for_each(remember);
}

fn remember(file: &Metadata) {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).insert(file.into());
}

/// `path` must be free of links, so that its folders are the ones that really hold it.
pub(super) fn is_input(path: &Path) -> bool {
    let inputs = INPUTS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut places = path.ancestors().filter_map(|place| place.metadata().ok());
    places.any(|place| inputs.contains(&FileId::from(&place)))
}
