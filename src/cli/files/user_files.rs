//! Loads the files that users write, and notices when one is saved again.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow};

use crate::cli::flags::VerdictArgs;
use crate::cli::settings::Settings;
use crate::fabric::saved;
use crate::formats::{compression, expectations};
use crate::host::changes::DirWatcher;
use crate::host::files::input;
use crate::model::expectation::Expectations;
use crate::model::plan::Plan;
use crate::plan;

pub fn load<T, E: Display>(
    what: &str,
    path: &Path,
    parse: fn(&[u8]) -> Result<T, E>,
) -> anyhow::Result<T> {
    load_with(what, path, |bytes| {
        compression::expect_plain(bytes)?;
        parse(bytes).map_err(|error| anyhow!("{error}"))
    })
}

fn load_with<T>(
    what: &str,
    path: &Path,
    parse: impl Fn(&[u8]) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let read = || parse(&input::read_whole(input::open(path)?)?);
    read().with_context(|| format!("cannot use the {what} {}", path.display()))
}

pub fn plan(settings: &Settings, path: &Path) -> anyhow::Result<Plan> {
    let mut plan = load_with("plan", path, |bytes| {
        if !plan::is_workbook(bytes) {
            if saved::is_json(bytes) {
                return Ok(plan::of_fabric(&saved::parse(bytes)?));
            }
            compression::expect_plain(bytes)?;
        }
        Ok(plan::parse(bytes)?)
    })?;
    let (labels, root) = (Arc::make_mut(&mut plan.labels), &settings.root);
    if let Some(file) = &settings.port_labels {
        labels.0.extend(load("port labels", file, plan::port_labels::parse)?.0);
    }
    if let Ok(product) = root.dir.text("sys/class/dmi/id/product_name") {
        labels.add_of_product(&root.host_name, &product);
    }
    Ok(plan)
}

pub fn expectations(path: &Path) -> anyhow::Result<Expectations> {
    load("expectation file", path, expectations::parse)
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
