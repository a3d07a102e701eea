//! Shell completion, made from the flags' definition.

use clap_complete::{CompleteEnv, CompletionCandidate};

use super::args::Args;
use crate::report::field;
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

pub fn field_names() -> Vec<CompletionCandidate> {
    field::names().map(CompletionCandidate::new).collect()
}
