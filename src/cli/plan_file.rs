//! Loads a cabling plan, and notices when it is saved again.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail};

use crate::decode::plan;
use crate::model::plan::Plan;
use crate::source::changes::DirWatcher;

const MAX_MEBIBYTES: u64 = 64;

pub fn load(path: &Path) -> anyhow::Result<Plan> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take((MAX_MEBIBYTES << 20) + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_MEBIBYTES << 20 {
            bail!("it is larger than {MAX_MEBIBYTES} MiB");
        }
        Ok(plan::parse(&bytes)?)
    };
    read().with_context(|| format!("cannot use the plan {}", path.display()))
}

/// Watches the folder and not the file, since editors save by renaming a new file over the old.
/// `None` for what cannot be read twice, such as a pipe.
pub fn watch(path: &Path, saved: impl Fn() + Send + 'static) -> Option<DirWatcher> {
    let file = path.canonicalize().ok().filter(|file| file.is_file())?;
    let folder = file.parent()?.to_owned();
    let mut watcher = DirWatcher::new(move |written| {
        if written == file {
            saved();
        }
    });
    watcher.watch(&folder);
    Some(watcher)
}
