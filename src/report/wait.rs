//! The document that `wait --json` prints.

use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Readiness {
    pub ready: bool,
    pub waiting: Vec<Pending>,
}

/// Something that is not yet as it should be.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Pending {
    pub name: String,
    pub state: String,
    pub reason: String,
    pub action: String,
}
