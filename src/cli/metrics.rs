//! `metrics`.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Context;

use super::args::MetricsArgs;
use super::output::print;
use super::session::Session;
use super::settings::Settings;
use super::{Answer, Outcome, check};
use crate::analysis::findings::Findings;
use crate::report::metrics;

pub fn run(settings: &Settings, args: MetricsArgs) -> Outcome {
    let criteria = args.judging.criteria()?;
    let Session { state, .. } =
        &Session::look(settings, args.selectors, check::TOPICS | args.judging.topics())?;
    let write = |out: &mut Vec<u8>| metrics::write(state, &Findings::of(state, &criteria), out);
    match args.output {
        Some(path) => {
            replace(&path, write).with_context(|| format!("cannot write {}", path.display()))?
        }
        None => print(settings, write)?,
    }
    Ok(Answer::Yes)
}

/// node_exporter reads only `*.prom`, so it never sees the draft.
fn replace(path: &Path, write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> io::Result<()> {
    let mut text = Vec::new();
    write(&mut text)?;
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not an ordinary file; leave out --output to print"));
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new().prefix(".hcatop-").tempfile_in(folder)?;
    draft.write_all(&text)?;
    draft.as_file().set_permissions(Permissions::from_mode(0o644))?;
    Ok(draft.persist(path).map(drop)?)
}
