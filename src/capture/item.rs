//! One entry of a capture.

use std::path::PathBuf;

pub enum Item {
    Dir,
    Link(PathBuf),
    File(Vec<u8>),
    /// Reading the file failed with this errno.
    Failed(i32),
}
