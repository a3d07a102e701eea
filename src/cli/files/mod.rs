//! The user's files that commands read and write.

mod criteria;
pub mod destination;
pub mod firmware_data;
pub mod record;
pub mod recording_output;
pub mod saved_log;
pub mod snapshots;
pub mod user_files;
