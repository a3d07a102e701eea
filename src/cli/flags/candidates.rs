//! The completions that the shell offers for a flag's value.

use clap_complete::CompletionCandidate;

use crate::host::node;
use crate::host::root::Root;
use crate::report::field;

/// Only lists folders, so that Tab never waits for a sick adapter.
pub fn device_names() -> Vec<CompletionCandidate> {
    let devices = node::list(&Root::host()).into_iter().flatten();
    devices.map(|device| CompletionCandidate::new(device.entry.name)).collect()
}

pub fn field_names() -> Vec<CompletionCandidate> {
    field::names().map(CompletionCandidate::new).collect()
}
