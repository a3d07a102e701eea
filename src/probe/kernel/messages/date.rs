//! Parses the dates of saved logs.

use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::line::seconds;

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
/// The offsets of time zones, in hours east of UTC. CST, IST and BST are left out, since each names
/// several zones.
#[rustfmt::skip]
const ZONES: [(&str, i8); 14] = [
    ("UTC", 0), ("GMT", 0), ("CET", 1), ("CEST", 2), ("EET", 2), ("EEST", 3), ("JST", 9), ("KST", 9),
    ("EST", -5), ("EDT", -4), ("MST", -7), ("MDT", -6), ("PST", -8), ("PDT", -7),
];
/// A log's clock, or its zone, may be ahead of ours.
const MAX_AHEAD: SignedDuration = SignedDuration::from_hours(36);
/// February 29 is at most this far back.
const MAX_YEARS_BACK: i16 = 8;

/// A date without a zone is in that of `now`. One without a year is the latest that has passed.
pub fn parse(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let local = |time: DateTime| now.time_zone().to_timestamp(time).ok();
    if text.starts_with(|character: char| character.is_ascii_digit()) {
        let since_1970 = || Timestamp::UNIX_EPOCH.checked_add(seconds(text)?).ok();
        return since_1970().or_else(|| text.parse().ok()).or_else(|| local(text.parse().ok()?));
    }
    let month_of =
        |word: &str| (1..).zip(MONTHS).find(|(_, month)| month.eq_ignore_ascii_case(word));
    let mut words = text.split_ascii_whitespace().peekable();
    // The day of the week is skipped.
    words.next_if(|word| month_of(word).is_none());
    let first = words.next()?;
    let Some((month, _)) = month_of(first) else {
        // This is the form of `journalctl -o short-full`.
        let time = DateTime::from_parts(first.parse().ok()?, words.next()?.parse().ok()?);
        let local_zone = now.time_zone().to_offset_info(local(time)?);
        let Some(name) = words.next().filter(|name| *name != local_zone.abbreviation()) else {
            return local(time);
        };
        let known = ZONES.iter().find(|(zone, _)| *zone == name).map(|(_, hours)| *hours);
        return Offset::from_hours(known.or(name.parse().ok())?).ok()?.to_timestamp(time).ok();
    };
    let (day, clock): (i8, Time) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    let in_year = |year| local(jiff::civil::Date::new(year, month, day).ok()?.to_datetime(clock));
    match words.next() {
        Some(year) => in_year(year.parse().ok()?),
        None => {
            let latest = now.timestamp().checked_add(MAX_AHEAD).ok()?;
            let is_new_year_near = now.month() == 12 && month == 1;
            let years = now.year() - MAX_YEARS_BACK..=now.year() + i16::from(is_new_year_near);
            years.rev().filter_map(in_year).find(|time| *time <= latest)
        }
    }
}
