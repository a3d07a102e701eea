//! Works out who sent a kernel message, and what it means.

use std::borrow::Cow;
use std::time::Duration;

use jiff::Timestamp;

use super::drivers::{ETHERNET_DRIVERS, RDMA_DRIVERS};
use super::lockup;
use super::phrases::{Phrase, begins_a_fatal_phrase};
use crate::model::ids::PciAddress;
use crate::model::kernel::{Kind, Message, SPARK_HOTPLUG_DEVICE, Sender};
use crate::model::text::printable;

/// The kernel's own limit for a record.
const LONGEST_BYTES: usize = 1024;
/// The first line of every boot, from init/version.c.
const BANNER: &str = "Linux version ";
/// The line that stands for the banner in a log that lacks it.
pub const LOST_BANNER: &str = "Linux version unknown";
/// What drivers put between the sender and the message.
const TAGS: [&str; 4] = ["AER", "DPC", "pciehp", "QPLIB"];

#[derive(Default)]
struct Parts<'a> {
    driver: Option<&'a str>,
    address: Option<PciAddress>,
    name: Option<&'a str>,
    is_rdma: bool,
    /// mlx5 starts its warnings and errors with `function:line:(pid N): `.
    is_warning: bool,
    body: &'a str,
}

/// Splits a message into its sender and its body. The sender is `DRIVER ADDRESS: `, `DRIVER ADDRESS
/// NAME: `, `DRIVER: NAME: `, `infiniband NAME: ` or `NAME: `.
fn split(text: &str) -> Option<Parts<'_>> {
    let (head, mut body) = split_head(text)?;
    let mut words = head.split(' ');
    let mut parts = match (words.next()?, words.next(), words.next()) {
        (place, Some(pid), None) if place.ends_with(":(pid") && pid.ends_with(')') => {
            // Old kernels put the device's name first, or nothing.
            let name = place.split(':').next().filter(|first| is_rdma_name(first));
            let is_rdma = place.starts_with("mlx5_");
            Parts { name, is_rdma, is_warning: true, ..Parts::default() }
        }
        (driver, None, _) if RDMA_DRIVERS.contains(&driver) => {
            // mlx4_en goes on with its netdev, or with its address while it has no netdev.
            let device =
                split_head(body).filter(|(word, _)| driver == "mlx4_en" && !word.contains(' '));
            let address = device.and_then(|(word, _)| PciAddress::parse(word));
            let name = device.map(|(word, _)| word).filter(|_| address.is_none());
            body = device.map_or(body, |(_, rest)| rest);
            Parts { driver: Some(driver), address, name, is_rdma: true, ..Parts::default() }
        }
        (name, None, _) => {
            Parts { name: Some(name), is_rdma: is_rdma_name(name), ..Parts::default() }
        }
        (_, Some(SPARK_HOTPLUG_DEVICE), None) => {
            Parts { driver: Some(SPARK_HOTPLUG_DEVICE), is_rdma: true, ..Parts::default() }
        }
        ("infiniband", name, None) => Parts { name, is_rdma: true, ..Parts::default() },
        (driver, ..)
            if !driver
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) =>
        {
            return None;
        }
        (driver, Some(address), name) => Parts {
            driver: Some(driver),
            address: Some(PciAddress::parse(address)?),
            name: name.filter(|name| !name.starts_with('(')),
            is_rdma: RDMA_DRIVERS.contains(&driver),
            ..Parts::default()
        },
    };
    while let Some((tag, rest)) = split_head(body) {
        let is_place = tag.ends_with(')') && tag.contains(":(pid ");
        if !is_place && !tag.starts_with("cmd[") && !TAGS.contains(&tag) {
            break;
        }
        (parts.is_warning, body) = (parts.is_warning || is_place, rest.trim_start());
    }
    Some(Parts { body, ..parts })
}

/// Splits at the first colon and space. On lines this short, this is much quicker than a search for
/// a string.
pub(super) fn split_head(text: &str) -> Option<(&str, &str)> {
    let end = text.as_bytes().windows(2).position(|pair| pair[0] == b':' && pair[1] == b' ')?;
    Some((&text[..end], &text[end + 2..]))
}

/// True for a device such as `mlx5_0`, `mlx5_bond_0` or `irdma1`, and false for a function such as
/// `mlx5_pcie_event`.
fn is_rdma_name(word: &str) -> bool {
    let stem = word.trim_end_matches(|last: char| last.is_ascii_digit());
    stem.len() < word.len()
        && (stem.starts_with("mlx") && stem.ends_with('_') || ["irdma", "bnxt_re"].contains(&stem))
}

/// Returns the parts of a line that has a known phrase, or that may be from an RDMA card's driver.
fn recognise(text: &str) -> Option<(Parts<'_>, Option<Phrase<'_>>)> {
    let mut parts = split(text)?;
    let phrase = match parts.driver {
        Some(SPARK_HOTPLUG_DEVICE) => Phrase::of_spark_hotplug(parts.body),
        _ => Phrase::of(parts.body),
    };
    // Only mlx5 logs a known phrase in this form with no sender at all.
    parts.is_rdma |= parts.is_warning && phrase.is_some() && parts.driver.is_none();
    let may_be_rdma = match parts.driver {
        Some(driver) => ETHERNET_DRIVERS.contains(&driver),
        // The kernel and systemd both begin an IPoIB netdev's name so.
        None => parts.name.is_some_and(|name| name.starts_with("ib")),
    };
    (phrase.is_some() || parts.is_rdma || may_be_rdma).then_some((parts, phrase))
}

/// True for a line of an RDMA driver's that a pager or a narrow window has cut short, so that it
/// may have told of a fault.
pub(super) fn is_cut_short(text: &str) -> bool {
    split(text).filter(|parts| parts.is_rdma && Phrase::of(parts.body).is_none()).is_some_and(
        |parts| {
            let start = parts.body.split("...").next().unwrap_or_default();
            text.ends_with('>') || text.contains('…') || begins_a_fatal_phrase(start)
        },
    )
}

/// The places in `text` where an RDMA driver's name is followed by a PCI address.
pub(super) fn starts_of_messages(text: &str) -> impl Iterator<Item = usize> {
    // Most lines have no PCI address, and its dot is quick to look for.
    let addresses = text.match_indices('.').filter_map(|(dot, _)| {
        let start = dot.checked_sub("0000:00:00".len())?;
        PciAddress::parse(text.get(start..dot + 2)?).map(|_| start)
    });
    addresses.filter_map(|address| {
        let before = text[..address].strip_suffix(' ')?;
        RDMA_DRIVERS.iter().find_map(|driver| Some(before.strip_suffix(driver)?.len()))
    })
}

/// The kind of a message that has a known phrase.
pub(super) fn known_kind(text: &str) -> Option<Kind> {
    Some(recognise(text)?.1?.kind)
}

/// Whether [`message`] recognises the text. Only a node's state can tell which card is meant.
pub fn is_about_a_card(text: &str) -> bool {
    text.starts_with(BANNER) || lockup::stuck_function(text).is_some() || recognise(text).is_some()
}

pub fn message(text: &str, time: Option<Timestamp>, uptime: Option<Duration>) -> Option<Message> {
    let is_plain =
        text.len() <= LONGEST_BYTES && text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    let original = match is_plain {
        true => Cow::from(text),
        false => printable(&text.as_bytes()[..text.len().min(LONGEST_BYTES)]).into(),
    };
    let (sender, kind, link_status, plain_words) = if let Some(rest) = original.strip_prefix(BANNER)
    {
        let release = rest.split(' ').next().filter(|word| word.starts_with(char::is_numeric));
        let release = release.map_or(String::new(), |release| format!(", with Linux {release}"));
        (Sender::default(), Kind::Boot, None, format!("the node has booted{release}"))
    } else if let Some(function) = lockup::stuck_function(&original) {
        let words = format!("a processor is stuck in the driver, in {function} (soft lockup)");
        (Sender { is_rdma: true, ..Sender::default() }, Kind::DriverLockup, None, words)
    } else {
        let (Parts { driver, address, name, is_rdma, body, .. }, phrase) = recognise(&original)?;
        let [driver, name] = [driver, name].map(|word| word.map(str::to_owned));
        let port = phrase.as_ref().and_then(|phrase| phrase.port);
        let sender = Sender { driver, address, name, port, is_rdma };
        match phrase {
            Some(phrase) => (sender, phrase.kind, phrase.link_status, phrase.plain_words()),
            None => (sender, Kind::Other, None, format!("the driver says: {body}")),
        }
    };
    let original = original.into_owned();
    Some(Message { time, uptime, sender, kind, link_status, plain_words, original })
}

/// Makes the message for a boot whose first line is missing from a log. `next` is the first message
/// after that boot.
pub fn restart(next: &Message) -> Option<Message> {
    let time = next.time.and_then(|time| time.checked_sub(next.uptime.unwrap_or_default()).ok());
    message(LOST_BANNER, time, Some(Duration::ZERO))
}
