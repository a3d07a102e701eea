//! Reads the kernel's messages from systemd's journal, where they outlast a boot.

use std::collections::VecDeque;
use std::io::{BufReader, Read};
use std::path::Path;
use std::time::Duration;

use crate::formats::lines;
use crate::host::helper::{self, Failure};
use crate::model::kernel::{Kind, Message};
use crate::model::reading::{Missing, Reading};
use crate::model::text::printable;
use crate::model::time::TimeRange;
use crate::probe::kernel::messages::{Lockups, with_full_date};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_FLOOD_MESSAGES: usize = 20_000;
const MAX_OTHER_MESSAGES: usize = 100_000;
const STDERR_BYTES: u64 = 200;
/// This filter is used because `-k` would select the current boot only.
const KERNEL_FILTER: &str = "_TRANSPORT=kernel";
const FIELDS: &str = "--output-fields=MESSAGE,_SOURCE_MONOTONIC_TIMESTAMP";
const PERMISSION_ADVICE: &str = "needs root, or the group systemd-journal or adm";

pub struct Journal {
    pub messages: Vec<Message>,
    /// True if there were more messages, and only the newest were kept.
    pub is_cut: bool,
}

/// By default journald keeps its files in memory unless this folder exists.
pub fn outlasts_a_boot() -> bool {
    Path::new("/var/log/journal").is_dir()
}

pub fn read(range: TimeRange) -> Reading<Journal> {
    let mut arguments =
        [KERNEL_FILTER, "--output=json", "--all", FIELDS].map(String::from).to_vec();
    arguments.extend(range.since.map(|time| format!("--since=@{}", time.as_second().max(0))));
    arguments.extend(range.until.map(|time| format!("--until=@{}", time.as_second().max(0) + 1)));
    let read = helper::run("journalctl", &arguments, TIMEOUT, |output, errors| {
        let (mut kept, mut count) = ([VecDeque::new(), VecDeque::new()], 0);
        let (mut has_lines, mut lockups) = (false, Lockups::default());
        for line in lines::bounded(BufReader::new(output)) {
            has_lines = true;
            let Some(message) =
                with_full_date(&String::from_utf8_lossy(&line?.bytes), &mut lockups)
            else {
                continue;
            };
            let (queue, most) = match message.kind.comes_in_floods() || message.kind == Kind::Other
            {
                true => (&mut kept[0], MAX_FLOOD_MESSAGES),
                false => (&mut kept[1], MAX_OTHER_MESSAGES),
            };
            queue.drain(..usize::from(queue.len() == most));
            queue.push_back(message);
            count += 1;
        }
        let mut stderr = Vec::new();
        errors.take(STDERR_BYTES).read_to_end(&mut stderr)?;
        let messages: Vec<_> = kept.into_iter().flatten().collect();
        Ok((Journal { is_cut: messages.len() < count, messages }, has_lines, stderr))
    });
    let because = |why: &str| Err(Missing::Because(why.to_owned()));
    match read {
        Err(Failure::NotStarted) => because("there is no journalctl"),
        Err(Failure::TimedOut) => {
            because(&format!("journalctl gave no answer in {} s", TIMEOUT.as_secs()))
        }
        Err(Failure::Failed) => because("journalctl failed"),
        Ok((_, (journal, true, _))) => Ok(journal),
        Ok((true, (journal, ..))) if shows_any_message() => Ok(journal),
        Ok(_) if !rustix::process::geteuid().is_root() => because(PERMISSION_ADVICE),
        Ok((true, _)) => because("it holds no message of the kernel's"),
        Ok((false, (.., stderr))) => {
            because(&format!("journalctl failed: {}", printable(stderr.trim_ascii())))
        }
    }
}

/// To a user who may not read the system's journal, journalctl shows nothing, and succeeds.
fn shows_any_message() -> bool {
    let arguments = [KERNEL_FILTER, "--output=json", "--lines=1"];
    helper::output("journalctl", &arguments, TIMEOUT).is_ok_and(|line| !line.is_empty())
}
