//! Loads saved snapshots.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::fleet::comparison::gather::Snapshots;
use crate::fleet::comparison::transcript;
use crate::host::files::input;

pub fn from_files(paths: &[PathBuf]) -> anyhow::Result<Snapshots> {
    let mut snapshots = Snapshots::default();
    for path in &input::with_folders_opened(paths)? {
        let file = input::open_or_stdin(path).with_context(|| cannot_use(path))?;
        add_file(&mut snapshots, path, file)?;
    }
    Ok(snapshots)
}

/// Adds the snapshots in `file`, which was opened from `path`.
pub fn add_file(
    snapshots: &mut Snapshots,
    path: &Path,
    file: impl Read + Send + 'static,
) -> anyhow::Result<()> {
    ensure!(
        transcript::read(file, snapshots).with_context(|| cannot_use(path))?,
        "{} holds no snapshot; `hcatop show --json` prints one, also of a --root",
        path.display()
    );
    Ok(())
}

pub fn cannot_use(path: &Path) -> String {
    format!("cannot use {}", path.display())
}
