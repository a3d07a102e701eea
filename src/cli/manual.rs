//! Man pages and shell completion, both made from the flags' definition.

use std::path::Path;

use anyhow::Context;
use clap_complete::{CompleteEnv, CompletionCandidate};

use super::args::Args;
use super::{Answer, Outcome};
use crate::source::node;
use crate::source::root::Root;

/// Does not return if a shell is asking.
pub fn complete_if_asked() {
    CompleteEnv::with_factory(Args::definition).var("HCATOP_COMPLETE").complete();
}

/// Only lists folders, so that Tab never waits for a sick adapter.
pub fn device_names() -> Vec<CompletionCandidate> {
    let devices = node::list(&Root::host()).into_iter().flatten();
    devices.map(|device| CompletionCandidate::new(device.entry.name)).collect()
}

pub fn write_pages(folder: &Path) -> Outcome {
    clap_mangen::generate_to(Args::definition(), folder)
        .with_context(|| format!("cannot write into {}; name a folder", folder.display()))?;
    Ok(Answer::Yes)
}
