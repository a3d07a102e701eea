//! Turns findings and gaps into one answer.

mod answer;
mod judge;
mod window;

pub use self::answer::{Caller, Status, Verdict};
pub use self::judge::{Judge, Looks};
