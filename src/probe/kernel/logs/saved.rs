//! Reads a log that someone has saved, in bounded memory.
//!
//! Which host's lines are wanted is known only at the end of the log, and a pipe cannot be read
//! twice. So the lines about cards are first set aside, on disk once there are many.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};
use tempfile::SpooledTempFile;

use crate::formats::lines;
use crate::model::kernel::{Kind, Latest, Message};
use crate::model::text::{printable, some_of};
use crate::probe::kernel::messages::{self, LOST_BANNER, Line, Lockups, RepairedLines};

const MAX_BYTES_IN_MEMORY: usize = 1 << 20;
const MAX_BYTES_SORTED: u64 = 32 << 20;
/// The lines about cards go to a temporary file, which must not fill the disk.
const MAX_GIBIBYTES_SET_ASIDE: usize = 1;
/// Text that has no line from the kernel by then is not a log, and may be endless.
const MAX_LINES_BEFORE_THE_KERNELS: usize = 5_000_000;
const MAX_HOSTS: usize = 100;
/// Lines of several processors may be a little out of order.
const MAX_DISORDER: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum SavedLogError {
    #[error(
        "it has no line from the kernel; save one with `dmesg -T` or `journalctl _TRANSPORT=kernel`"
    )]
    Foreign,
    #[error("it is empty, which proves nothing; saving the kernel's log may need root")]
    Empty,
    #[error(
        "it has more than {MAX_GIBIBYTES_SET_ASIDE} GiB of lines about cards; save a shorter time"
    )]
    TooLong,
    #[error("it holds the logs of several hosts ({0}); choose one with --host")]
    ManyHosts(String),
    #[error("it is not in the order of time, and too long to sort; put its oldest lines first")]
    Unsorted,
    #[error("it cannot be read")]
    Io(#[from] io::Error),
}

pub struct SavedLog {
    /// The name of the log's host, if it has only one and that is not ours.
    pub other_host: Option<String>,
    /// The first and the last date in the log.
    pub dates: Option<(Timestamp, Timestamp)>,
    host: Option<String>,
    set_aside: SpooledTempFile,
    now: ZonedDateTime,
}

/// Early in a boot, every host is `localhost`.
fn host_of(line: &Line) -> Option<String> {
    line.host.as_deref().map(short_name).filter(|name| name != "localhost")
}

fn short_name(host: &str) -> String {
    let is_address = host.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    host.split('.').next().filter(|_| !is_address).unwrap_or(host).to_ascii_lowercase()
}

/// Sorts a log whose last date is before its first, as from `journalctl -r` or `cat messages*`. In
/// any other log, the order of the lines is more reliable than their dates, since a clock can be
/// set back.
fn sort(set_aside: &mut SpooledTempFile, now: &ZonedDateTime) -> Result<(), SavedLogError> {
    if set_aside.stream_position()? > MAX_BYTES_SORTED {
        return Err(SavedLogError::Unsorted);
    }
    set_aside.rewind()?;
    let (text, mut time) = (io::read_to_string(&mut *set_aside)?, None);
    let dated = |line| {
        time = Line::parse(line).date.and_then(|date| messages::date(&date, now)).or(time);
        (time, line)
    };
    let mut lines: Vec<_> = text.lines().map(dated).collect();
    // The sort keeps the order of lines with equal dates, so a log that runs backwards is reversed
    // first.
    if lines.is_sorted_by(|a, b| a.0 >= b.0) && lines.chunk_by(|a, b| a.0 == b.0).count() > 2 {
        lines.reverse();
    }
    lines.sort_by_key(|(time, _)| *time);
    set_aside.rewind()?;
    let mut out = BufWriter::new(set_aside);
    lines.iter().try_for_each(|(_, line)| writeln!(out, "{line}"))?;
    Ok(out.flush()?)
}

impl SavedLog {
    pub fn read(
        input: impl Read + Send + 'static,
        own_host: &str,
        now: ZonedDateTime,
    ) -> Result<Self, SavedLogError> {
        let mut set_aside = BufWriter::new(SpooledTempFile::new(MAX_BYTES_IN_MEMORY));
        let (own_host, mut hosts) = (short_name(own_host), BTreeSet::new());
        let (mut first_date, mut last_date, mut last_host) = (None, String::new(), String::new());
        let (mut is_empty, mut has_kernel_lines, mut is_new_boot) = (true, false, false);
        let mut bytes_set_aside = 0;
        for (number, text) in RepairedLines::new(lines::of_saved_text(input)?).enumerate() {
            if number == MAX_LINES_BEFORE_THE_KERNELS && !has_kernel_lines {
                return Err(SavedLogError::Foreign);
            }
            let text = text?;
            let line = Line::parse(&text);
            let is_about_a_card = messages::is_about_a_card(&line.text);
            let is_banner = line.text.starts_with("Linux version ");
            if line.is_between_boots() {
                is_new_boot = has_kernel_lines;
            } else if (line.is_marked || is_about_a_card)
                && std::mem::take(&mut is_new_boot)
                && !is_banner
            {
                let stamp = text.strip_suffix(&*line.text).unwrap_or_default();
                writeln!(set_aside, "{stamp}{LOST_BANNER}")?;
            }
            // A boot at the very start of a log is not reported.
            if is_about_a_card && (has_kernel_lines || !is_banner) || Lockups::needs(&line.text) {
                set_aside.write_all(text.as_bytes()).and_then(|()| set_aside.write_all(b"\n"))?;
                bytes_set_aside += text.len();
                if bytes_set_aside > MAX_GIBIBYTES_SET_ASIDE << 30 {
                    return Err(SavedLogError::TooLong);
                }
            }
            is_empty &= line.text.is_empty() || line.text.starts_with("-- ");
            has_kernel_lines |= line.is_marked || is_about_a_card;
            if let Some(host) = line.host.as_deref().filter(|host| *host != last_host) {
                host.clone_into(&mut last_host);
                hosts.extend(
                    host_of(&line).filter(|name| hosts.len() < MAX_HOSTS || *name == own_host),
                );
            }
            if let Some(date) = &line.date {
                first_date = first_date.or_else(|| messages::date(date, &now));
                date.as_ref().clone_into(&mut last_date);
            }
        }
        if !has_kernel_lines {
            return Err(if is_empty { SavedLogError::Empty } else { SavedLogError::Foreign });
        }
        let named = || hosts.iter().map(|name| printable(name.as_bytes())).collect::<Vec<_>>();
        let (host, other_host) = match hosts.len() {
            _ if hosts.contains(&own_host) => (Some(own_host), None),
            0 | 1 => (None, named().pop()),
            _ => return Err(SavedLogError::ManyHosts(some_of(&named()))),
        };
        let mut set_aside = set_aside.into_inner().map_err(io::Error::from)?;
        let dates = first_date.zip(messages::date(&last_date, &now));
        let dates = match dates {
            Some((first, last)) if first > last => {
                sort(&mut set_aside, &now).map(|()| Some((last, first)))?
            }
            dates => dates,
        };
        Ok(Self { other_host, dates, host: host.filter(|_| hosts.len() > 1), set_aside, now })
    }

    /// Returns the latest messages, which are those that the state keeps.
    pub fn latest(&mut self) -> io::Result<Vec<Message>> {
        Ok(self.messages()?.collect::<io::Result<Latest>>()?.in_order())
    }

    /// Returns the messages in the file's order, with a boot wherever the log shows that there was
    /// one.
    pub fn messages(&mut self) -> io::Result<impl Iterator<Item = io::Result<Message>>> {
        let Self { host, set_aside, now, .. } = self;
        set_aside.rewind()?;
        let (mut has_just_booted, mut last_uptime) = (false, None);
        let mut lockups = Lockups::default();
        let of_line = move |text: io::Result<String>| {
            let text = match text {
                Ok(text) => text,
                Err(error) => return [Some(Err(error)), None],
            };
            let line = Line::parse(&text);
            if host.is_some() && host_of(&line) != *host {
                return [None, None];
            }
            let time = line.date.and_then(|date| messages::date(&date, now));
            let text = lockups.join(&line.text, line.uptime).map_or(line.text, Into::into);
            let Some(message) = messages::message(&text, time, line.uptime) else {
                return [None, None];
            };
            let has_fallen = (line.uptime.zip(last_uptime)).is_some_and(
                |(uptime, last): (Duration, Duration)| uptime < last.saturating_sub(MAX_DISORDER),
            );
            last_uptime = line.uptime.or(last_uptime.filter(|_| message.kind != Kind::Boot));
            // Some kernels log a line or two before their banner.
            let follows_boot =
                std::mem::replace(&mut has_just_booted, message.original == LOST_BANNER);
            if follows_boot && message.kind == Kind::Boot && !has_just_booted {
                return [None, None];
            }
            let boot =
                (has_fallen && message.kind != Kind::Boot).then(|| messages::restart(&message));
            [boot.flatten().map(Ok), Some(Ok(message))]
        };
        Ok(BufReader::new(set_aside).lines().flat_map(of_line).flatten())
    }
}
