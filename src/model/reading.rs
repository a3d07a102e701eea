//! A value, or the reason why there is none.

use std::{fmt, io};

use serde::{Deserialize, Serialize};

use super::text::without_errno;

pub type Reading<T> = Result<T, Missing>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Missing {
    /// The read has not returned, or was never started.
    NoAnswer,
    /// The driver or the tree has no such value.
    Unsupported,
    Blank,
    Denied,
    /// The value could not be parsed. This holds its text.
    Malformed(String),
    /// The read failed with this errno.
    Failed(i32),
    /// The value is not read while the link is down, since the kernel then prints a placeholder.
    LinkDown,
    /// Any other reason, as a whole explanation that says what to do about it.
    Because(String),
}

impl Missing {
    /// Whether the value should be there, as opposed to not applying to this adapter.
    pub fn is_damage(&self) -> bool {
        matches!(self, Self::Malformed(_) | Self::Failed(_) | Self::Denied)
    }
}

impl From<io::Error> for Missing {
    fn from(error: io::Error) -> Self {
        match error.raw_os_error().unwrap_or(libc::EIO) {
            libc::ENOENT | libc::ENOTDIR | libc::EOPNOTSUPP => Self::Unsupported,
            libc::EACCES | libc::EPERM => Self::Denied,
            errno => Self::Failed(errno),
        }
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoAnswer => f.write_str("no answer"),
            Self::Unsupported => f.write_str("not reported"),
            Self::Blank => f.write_str("blank"),
            Self::Denied => f.write_str("permission denied"),
            Self::Malformed(text) => write!(f, "malformed: \"{text}\""),
            Self::Failed(errno) => {
                f.write_str(without_errno(&io::Error::from_raw_os_error(*errno).to_string()))
            }
            Self::LinkDown => f.write_str("link is down"),
            Self::Because(reason) => f.write_str(reason),
        }
    }
}

pub trait Known<T> {
    fn known(&self) -> Option<&T>;
}

impl<T> Known<T> for Reading<T> {
    fn known(&self) -> Option<&T> {
        self.as_ref().ok()
    }
}
