//! The forms of saved text that several commands read: lines, JSON, sheets and TOML.

pub mod compression;
pub mod expectations;
pub mod firmware_data;
pub mod json;
pub mod lines;
pub mod pasted;
pub mod sheet;
pub mod toml_file;
