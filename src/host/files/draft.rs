//! A temporary file that replaces an ordinary file in one step, once it is complete.

use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Seek};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{FallocateFlags, XattrFlags, fallocate, fgetxattr, fsetxattr};
use rustix::io::Errno;
use tempfile::TempPath;

/// The extended attribute that holds a file's access control list. See acl(5).
const ACCESS_LIST: &str = "system.posix_acl_access";
/// The kernel's limit on an extended attribute.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

/// A file that is being written. Dropping it removes the temporary file, and leaves the old file as
/// it is.
pub struct Draft {
    temporary: TempPath,
    target: PathBuf,
}

impl Draft {
    /// `target` must be free of links. The draft gets the owner and the mode of the file there.
    pub fn create(target: &Path) -> io::Result<(File, Self)> {
        // A rename alone would replace a file that the user may not write.
        let old = match File::options().write(true).open(target) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            old => Some(old?),
        };
        // node_exporter reads only `*.prom`, so it never sees a draft.
        let mut builder = tempfile::Builder::new();
        builder.prefix(".hcatop-");
        let mode = if old.is_some() { 0o600 } else { 0o666 };
        builder.permissions(Permissions::from_mode(mode));
        let draft = match builder.tempfile_in(target.with_file_name("")) {
            Err(error) if old.is_some() && cannot_be_replaced(&error) => builder.tempfile()?,
            // The library's message would name the temporary file, which the user does not know.
            draft => draft.map_err(|error| io::Error::from(error.kind()))?,
        };
        let (file, temporary) = draft.into_parts();
        old.iter().try_for_each(|old| copy_access(old, &file))?;
        Ok((file, Self { temporary, target: target.to_owned() }))
    }

    /// Fails if a file has appeared at the target since the draft was made.
    pub fn put_in_empty_place(self, file: &File) -> io::Result<()> {
        file.sync_data()?;
        Ok(self.temporary.persist_noclobber(&self.target)?)
    }

    /// Afterwards `file` is the file at the target, and more can be added to it.
    pub fn put_in_place(self, file: &mut File) -> io::Result<()> {
        file.sync_data()?;
        match self.temporary.persist(&self.target) {
            Err(refusal) if cannot_be_replaced(&refusal.error) => {
                *file = overwrite(&self.target, file)?;
                Ok(())
            }
            renamed => Ok(renamed?),
        }
    }
}

/// Only root can give a file away, and some file systems have no owners or modes. So what cannot be
/// copied is left as it is.
fn copy_access(old: &File, new: &File) -> io::Result<()> {
    let metadata = old.metadata()?;
    let _ = fchown(new, None, Some(metadata.gid()));
    let _ = new.set_permissions(Permissions::from_mode(metadata.mode() & 0o777));
    let mut list = vec![0; MAX_ATTRIBUTE_BYTES];
    if let Ok(length) = fgetxattr(old, ACCESS_LIST, &mut list[..]) {
        let _ = fsetxattr(new, ACCESS_LIST, &list[..length], XattrFlags::empty());
    }
    let _ = fchown(new, Some(metadata.uid()), None);
    Ok(())
}

/// True if the file is in a folder that is closed to the user, or is mounted into a container.
fn cannot_be_replaced(error: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy | CrossesDevices)
}

/// Copies the draft into the old file. The space is reserved first, so that a full disk does not
/// leave half of each file.
fn overwrite(target: &Path, draft: &mut File) -> io::Result<File> {
    let (mut old, length) = (File::options().write(true).open(target)?, draft.metadata()?.len());
    if let Err(full @ (Errno::NOSPC | Errno::DQUOT)) =
        fallocate(&old, FallocateFlags::KEEP_SIZE, 0, length)
    {
        return Err(full.into());
    }
    draft.rewind()?;
    io::copy(draft, &mut old)?;
    old.set_len(length)?;
    Ok(old)
}
