//! The user's files that commands read and write.

pub mod destination;
pub mod record;
pub mod recording_output;
pub mod saved_log;
pub mod user_files;
