//! Splits what a tool has put before a message from the message itself.

use std::borrow::Cow;
use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;

use super::message::split_head;
use crate::model::kernel::Message;

#[derive(Debug, Default, PartialEq)]
pub struct Line<'a> {
    /// The date as text. It is not parsed yet, since most lines are of no interest.
    pub date: Option<Cow<'a, str>>,
    pub uptime: Option<Duration>,
    pub host: Option<Cow<'a, str>>,
    pub text: Cow<'a, str>,
    /// True if the line's form shows that it is the kernel's. `dmesg -t` leaves no such sign.
    pub is_marked: bool,
}

/// The fields of systemd.journal-fields(7).
#[derive(Deserialize)]
struct JournalEntry {
    #[serde(rename = "MESSAGE")]
    message: JournalText,
    #[serde(rename = "__REALTIME_TIMESTAMP")]
    microseconds: Option<String>,
    #[serde(rename = "_SOURCE_MONOTONIC_TIMESTAMP")]
    uptime: Option<String>,
    #[serde(rename = "_HOSTNAME")]
    host: Option<String>,
    #[serde(rename = "_TRANSPORT")]
    transport: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum JournalText {
    Printable(String),
    Bytes(Vec<u8>),
}

impl<'a> Line<'a> {
    /// A line of some other program keeps that program's name before its text, and so is never
    /// taken for a driver's.
    pub fn parse(line: &'a str) -> Self {
        let line = line.trim_ascii();
        let labelled = || {
            // pdsh and clush put the host first.
            let (host, rest) = split_head(line).filter(|(host, _)| !host.contains(' '))?;
            let parsed =
                Self::of_one_host(rest.trim_ascii_start()).filter(|parsed| parsed.is_marked)?;
            Some(Self { host: Some(host.into()), ..parsed })
        };
        // grep puts a file's name or a line's number first.
        let found_by_grep = || Self::of_dmesg(&line[line.split(' ').next()?.find(":[")? + 1..]);
        let bare = || Self { text: line.into(), ..Self::default() };
        Self::of_one_host(line).or_else(labelled).or_else(found_by_grep).unwrap_or_else(bare)
    }

    fn of_one_host(line: &'a str) -> Option<Self> {
        match line.as_bytes().first()? {
            b'{' => Self::of_json(line),
            b'<' if line.contains(">1 ") => {
                Self::of_new_syslog(line).or_else(|| Self::of_dmesg(line))
            }
            _ => Self::of_syslog(line)
                .or_else(|| Self::of_kmsg(line))
                .or_else(|| Self::of_dmesg(line)),
        }
    }

    fn of_json(line: &str) -> Option<Self> {
        let entry: JournalEntry = serde_json::from_str(line).ok()?;
        entry.transport.is_none_or(|transport| transport == "kernel").then_some(())?;
        let microseconds = |text: Option<String>| text?.parse::<u64>().ok();
        let date = microseconds(entry.microseconds);
        Some(Self {
            date: date
                .map(|micros| format!("{}.{:06}", micros / 1_000_000, micros % 1_000_000).into()),
            uptime: microseconds(entry.uptime).map(Duration::from_micros),
            host: entry.host.map(Cow::from),
            text: match entry.message {
                JournalText::Printable(text) => text.into(),
                JournalText::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
            },
            is_marked: true,
        })
    }

    /// Parses a line that starts with `DATE HOST kernel: `, and perhaps the kernel's own stamp.
    fn of_syslog(line: &'a str) -> Option<Self> {
        let (head, text) = split_head(line)?;
        let head = head.strip_suffix(" kernel").or_else(|| head.strip_suffix(" kernel[0]"))?;
        // BusyBox adds the facility and the level.
        let head = head
            .rsplit_once(' ')
            .filter(|(_, level)| level.starts_with("kern."))
            .map_or(head, |(start, _)| start);
        let (stamp, host) = match head.rsplit_once(' ') {
            Some((stamp, host)) if !host.contains([':', ']']) => (stamp, Some(host.into())),
            _ => (head, None),
        };
        let mut parsed = Self { host, text: text.into(), is_marked: true, ..Self::default() };
        let by_grep = stamp.split_once(':').filter(|(name, _)| !name.contains([' ', 'T']));
        let stamp = without_level(by_grep.map_or(stamp, |(_, rest)| rest));
        if parsed.take_brackets(stamp).len() == stamp.len() {
            parsed.date = Some(stamp.into());
        }
        parsed.text = parsed.take_brackets(text.trim_ascii_start()).into();
        Some(parsed)
    }

    /// Parses a line that starts with `<3>1 DATE HOST kernel - - - ` (RFC 5424).
    fn of_new_syslog(line: &'a str) -> Option<Self> {
        let mut words = without_level(line).splitn(8, ' ');
        let [version, date, host, program, .., text]: [_; 8] = words.next_array()?;
        let (date, host) = (Some(date.into()), Some(host.into()));
        let mut parsed = Self { date, host, is_marked: true, ..Self::default() };
        parsed.text = parsed.take_brackets(text.trim_ascii_start()).into();
        (version == "1" && program == "kernel").then_some(parsed)
    }

    /// Parses `PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;TEXT` (Documentation/ABI/testing/dev-kmsg).
    pub fn of_kmsg(line: &'a str) -> Option<Self> {
        line.starts_with(|character: char| character.is_ascii_digit()).then_some(())?;
        let (fields, text) = line.split_once(';')?;
        let mut numbers = fields.split(',').map(|field| field.parse().ok());
        let (_priority, _sequence) = (numbers.next()??, numbers.next()??);
        let uptime = Some(Duration::from_micros(numbers.next()??));
        Some(Self { uptime, text: text.into(), is_marked: true, ..Self::default() })
    }

    fn of_dmesg(line: &'a str) -> Option<Self> {
        let (mut parsed, mut rest) =
            (Self { is_marked: true, ..Self::default() }, without_level(line));
        let is_iso = |word: &str| word.get(4..5) == Some("-") && word.get(10..11) == Some("T");
        if let Some((date, after)) = rest.split_once(' ').filter(|(first, _)| is_iso(first)) {
            (parsed.date, rest) = (Some(date.into()), after);
        }
        parsed.text = parsed.take_brackets(rest).into();
        (parsed.text.len() < line.len()).then_some(parsed)
    }

    /// Reads leading stamps such as `[  12.345678]`, `[Tue Dec 29 03:12:01 2026]` and the caller's
    /// `[ T123]`. Returns the text after them.
    fn take_brackets(&mut self, mut text: &'a str) -> &'a str {
        while let Some((inside, rest)) =
            text.strip_prefix('[').and_then(|rest| rest.split_once(']'))
        {
            // `dmesg -d` adds the time since the line before.
            let stamp = inside.split('<').next().unwrap_or_default().trim_ascii();
            match seconds(stamp) {
                Some(uptime) => self.uptime = Some(uptime),
                None if stamp.contains(':') => self.date = Some(stamp.into()),
                None if stamp.ends_with(|character: char| character.is_ascii_digit()) => {}
                None => break,
            }
            text = rest.trim_ascii_start();
        }
        text
    }

    /// True for the line that `journalctl` prints between two boots.
    pub fn is_between_boots(&self) -> bool {
        self.text.starts_with("-- Boot ") || self.text.starts_with("-- Reboot ")
    }
}

/// Removes the level, which `dmesg -r` prints as `<6>` and `dmesg -x` as `kern  :info  : `.
fn without_level(line: &str) -> &str {
    let raw = line.strip_prefix('<').and_then(|rest| rest.split_once('>'));
    let decoded = || line.strip_prefix("kern  :")?.split_once(": ");
    raw.or_else(decoded).map_or(line, |(_, rest)| rest)
}

pub(super) fn seconds(text: &str) -> Option<Duration> {
    let (whole, fraction) = text.split_once('.').filter(|_| !text.starts_with('+'))?;
    let unit = 10u32.pow(9usize.checked_sub(fraction.len())? as u32);
    Some(Duration::new(whole.parse().ok()?, fraction.parse::<u32>().ok()? * unit))
}

/// Writes a message as a capture keeps it: as a line that [`Line::parse`] reads.
pub fn kept_line(Message { time, uptime, original, .. }: &Message) -> String {
    let time = time.map_or(String::new(), |time| format!("{time:.6} "));
    let uptime =
        uptime.map(|uptime| format!("[{}.{:06}] ", uptime.as_secs(), uptime.subsec_micros()));
    format!("{time}{}{original}\n", uptime.unwrap_or_default())
}
