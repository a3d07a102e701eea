//! The kernel's log: the running kernel's, the journal's, and saved ones.

pub mod journal;
mod kmsg;
pub mod saved;

pub use self::kmsg::Kmsg;
use super::messages::{Lockups, kept_line, with_full_date};
use crate::host::replies;
use crate::host::root::Root;
use crate::model::kernel::Message;
use crate::model::reading::{Missing, Reading};

/// Returns the messages logged so far, oldest first. On a running kernel it also returns the open
/// `/dev/kmsg`, to follow the log from there.
pub fn so_far(root: &Root) -> Reading<(Vec<Message>, Option<Kmsg>)> {
    let (name, mut open) = (format_args!("kernel/log"), None);
    let as_text = |all: &[Message]| all.iter().map(kept_line).collect::<String>().into_bytes();
    let ask = || Ok(as_text(&open.insert(Kmsg::open()?).unread()?));
    let text = match &root.saved_log {
        Some(saved) => replies::fresh(root, name, || Ok(as_text(saved))),
        // A host's /sys that is mounted into a container has this kernel behind it.
        None if root.dir.is_sysfs() => replies::fresh(root, name, ask),
        None => replies::get(root, name, ask),
    };
    let text = text.map_err(|why| match why {
        Missing::Unsupported => {
            Missing::Because("it was not captured; pass --kernel-log".to_owned())
        }
        why => why,
    })?;
    let (text, mut lockups) = (String::from_utf8_lossy(&text), Lockups::default());
    Ok((text.lines().filter_map(|line| with_full_date(line, &mut lockups)).collect(), open))
}
