//! The user's files. Every one is opened here, so that no command can write over what it reads.

mod draft;
pub mod input;
pub mod output;
