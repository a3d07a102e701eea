//! Loads the files that users write, and notices when one is saved again.

use std::fmt::Display;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, bail};

use crate::cli::flags::VerdictArgs;
use crate::formats::{compression, expectations};
use crate::host::changes::DirWatcher;
use crate::host::files::input;
use crate::model::plan::Plan;
use crate::plan;
use crate::rules::Criteria;

const MAX_MEBIBYTES: u64 = 64;

pub fn load<T, E: Display>(
    what: &str,
    path: &Path,
    parse: fn(&[u8]) -> Result<T, E>,
) -> anyhow::Result<T> {
    let read = || {
        let mut bytes = Vec::new();
        input::open(path)?.take((MAX_MEBIBYTES << 20) + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_MEBIBYTES << 20 {
            bail!("it is larger than {MAX_MEBIBYTES} MiB; check that it is the right file");
        }
        compression::expect_plain(&bytes)?;
        parse(&bytes).map_err(|error| anyhow!("{error}"))
    };
    read().with_context(|| format!("cannot use the {what} {}", path.display()))
}

pub fn plan(path: &Path) -> anyhow::Result<Plan> {
    load("plan", path, plan::parse)
}

impl VerdictArgs {
    pub fn criteria(&self) -> anyhow::Result<Criteria> {
        let plan = self.plan.as_deref().map(plan).transpose()?;
        let expect = |path| load("expectation file", path, expectations::parse);
        Ok(Criteria {
            ignored: self.ignored.ignore.clone(),
            plan,
            expectations: self.expect.as_deref().map(expect).transpose()?,
            covers_signal: self.link,
            covers_far_ends: self.covers_far_ends(),
            covers_gpudirect: self.gpudirect,
            ..Criteria::default()
        })
    }

    pub fn covers_far_ends(&self) -> bool {
        self.neighbors || self.plan.is_some()
    }
}

/// Watches the plan and the expectation file. `on_save` makes the callback for each of them.
pub fn watch_all<F: Fn() + Send + 'static>(
    judging: &VerdictArgs,
    on_save: impl Fn() -> F,
) -> Vec<DirWatcher> {
    judging.plan.iter().chain(&judging.expect).filter_map(|path| watch(path, on_save())).collect()
}

/// Watches the folder and not the file, since editors save by renaming a new file over the old.
/// Returns `None` for input that cannot be read twice, such as a pipe.
fn watch(path: &Path, saved: impl Fn() + Send + 'static) -> Option<DirWatcher> {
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
