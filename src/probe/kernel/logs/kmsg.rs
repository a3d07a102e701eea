//! Reads `/dev/kmsg`, which gives one record for each read. Reading it takes nothing from other
//! readers.

use std::os::fd::OwnedFd;
use std::time::Duration;

use jiff::Timestamp;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags, open};
use rustix::io::{Errno, read, retry_on_intr};
use rustix::time::{ClockId, clock_gettime};

use crate::model::kernel::Message;
use crate::model::reading::{Missing, Reading};
use crate::probe::kernel::messages::{Line, Lockups, message};

/// The kernel's `CONSOLE_EXT_LOG_MAX`. A read into a smaller buffer fails.
const RECORD_BYTES: usize = 8192;
/// This limit is more than the largest usual buffer holds. It makes sure that a read ends during a
/// flood.
const MAX_RECORDS: usize = 500_000;

pub struct Kmsg {
    file: OwnedFd,
    lockups: Lockups,
}

impl Kmsg {
    pub fn open() -> Reading<Self> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let opened = open("/dev/kmsg", flags, Mode::empty());
        opened.map(|file| Self { file, lockups: Lockups::default() }).map_err(|errno| {
            Missing::Because(match errno {
                Errno::PERM | Errno::ACCESS => {
                    "needs root or CAP_SYSLOG; `sysctl kernel.dmesg_restrict=0` lets everyone read it"
                        .to_owned()
                }
                Errno::NOENT => {
                    "there is no /dev/kmsg; a container needs that device and CAP_SYSLOG".to_owned()
                }
                errno => format!("/dev/kmsg: {}", Missing::Failed(errno.raw_os_error())),
            })
        })
    }

    /// Returns the messages that have not been read yet. They are dated by their stamps, as `dmesg
    /// -T` dates them.
    pub fn unread(&mut self) -> Reading<Vec<Message>> {
        let running = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
        let boot = Timestamp::now().checked_sub(running).ok();
        self.read(|uptime| boot?.checked_add(uptime?).ok())
    }

    /// Waits for the next records. They are dated by the wall clock, because the kernel's stamps
    /// drift from it.
    pub fn follow(&mut self) -> Reading<Vec<Message>> {
        let _ = retry_on_intr(|| poll(&mut [PollFd::new(&self.file, PollFlags::IN)], None));
        let mut messages = self.read(|_| None)?;
        let (now, last) = (Timestamp::now(), messages.last().and_then(|last| last.uptime));
        for message in &mut messages {
            let earlier =
                last.zip(message.uptime).map(|(last, uptime)| last.saturating_sub(uptime));
            message.time = now.checked_sub(earlier.unwrap_or_default()).ok();
        }
        Ok(messages)
    }

    fn read(
        &mut self,
        date: impl Fn(Option<Duration>) -> Option<Timestamp>,
    ) -> Reading<Vec<Message>> {
        let (mut record, mut messages) = ([0; RECORD_BYTES], Vec::new());
        for _ in 0..MAX_RECORDS {
            let length = match read(&self.file, &mut record[..]) {
                Ok(0) => return Err(Missing::Because("/dev/kmsg is not the kernel's".to_owned())),
                Ok(length) => length,
                Err(Errno::AGAIN) => break,
                // Records were overwritten before they were read. The next read gives the oldest.
                Err(Errno::PIPE | Errno::INTR) => continue,
                Err(errno) => return Err(Missing::Failed(errno.raw_os_error())),
            };
            let record = String::from_utf8_lossy(&record[..length]);
            let line = record.lines().next().and_then(Line::of_kmsg).unwrap_or_default();
            let text = self.lockups.join(&line.text, line.uptime).map_or(line.text, Into::into);
            messages.extend(message(text.trim_ascii_end(), date(line.uptime), line.uptime));
        }
        Ok(messages)
    }
}
