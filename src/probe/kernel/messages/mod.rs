//! Lines of the kernel's log, as `/dev/kmsg`, `dmesg`, syslog and `journalctl` give them.

mod date;
mod drivers;
mod line;
mod lockup;
pub mod message;
mod phrases;
mod repair;

#[cfg(test)]
mod tests;

use jiff::Timestamp;
use jiff::tz::TimeZone;

pub use self::date::parse as date;
pub use self::line::{Line, kept_line};
pub use self::lockup::Lockups;
pub use self::message::{LOST_BANNER, is_about_a_card, message, restart};
pub use self::repair::RepairedLines;
use crate::model::kernel::Message;

/// Parses the next line of a log whose dates have their years and their zones.
pub fn with_full_date(line: &str, lockups: &mut Lockups) -> Option<Message> {
    let Line { date: stamp, uptime, text, .. } = Line::parse(line);
    let text = lockups.join(&text, uptime).map_or(text, Into::into);
    let unused = Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC);
    message(&text, stamp.and_then(|stamp| date(&stamp, &unused)), uptime)
}
