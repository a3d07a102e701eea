//! The firmware of a whole cluster, by PSID and version.

pub mod document;
pub mod groups;
pub mod text;
