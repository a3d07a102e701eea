//! Opens the user's files. All of them are opened here, so that no command can write over what it
//! reads.

mod draft;
pub mod input;
pub mod output;
