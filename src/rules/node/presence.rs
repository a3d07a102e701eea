//! Whether a counter that a site has set a limit on can be judged at all.

use crate::model::counters::{CounterId, Group};
use crate::model::driver::Driver;
use crate::model::link::LinkLayer;
use crate::model::reading::Missing;
use crate::rules::gap::Reason;
use crate::state::adapter::Adapter;
use crate::state::port::Port;

#[derive(Clone, Debug, PartialEq)]
pub enum Presence {
    Read,
    /// The driver has no such counter, so nothing is amiss.
    NeverKept,
    /// The counter is out of sight, as in a container, which gets no counter directories.
    Hidden,
    Unreadable(Missing),
}

impl Presence {
    /// Returns whether the counter should be there, and its value is not known.
    pub fn is_gap(&self) -> bool {
        matches!(self, Self::Hidden | Self::Unreadable(_))
    }

    /// Returns why the counter's value is not known, if it is not.
    pub fn reason(&self) -> Option<Reason> {
        Some(match self {
            Self::Read => return None,
            Self::NeverKept => Reason::NotOffered("the driver has no such counter"),
            Self::Hidden => {
                Reason::other("hidden; in a container, pass the host's /sys with --root")
            }
            Self::Unreadable(why) => Reason::Other(format!("cannot be read: {why}")),
        })
    }
}

pub fn presence(adapter: &Adapter, port: &Port, name: &str) -> Presence {
    let (tracks, driver) = (&port.counters.tracks, adapter.driver());
    let ids = Group::ALL.map(|group| CounterId::new(group, name));
    if let Some(track) = ids.iter().find_map(|id| tracks.get(id)) {
        return match track.reading() {
            Ok(_) => Presence::Read,
            // Old kernels make the files for every driver, and write "N/A" in them.
            Err(Missing::Unsupported) if !driver.is_some_and(Driver::has_standard_counters) => {
                Presence::NeverKept
            }
            Err(why) => Presence::Unreadable(why),
        };
    }
    if port.counters.read_at.is_none() {
        return Presence::Unreadable(Missing::NoAnswer);
    }
    let has = |group| tracks.keys().any(|id| id.group == group);
    let is_bare = !has(Group::Standard) && !has(Group::Hardware);
    let should_have = |id: &CounterId| match (id.group, driver) {
        (Group::Netdev, _) => port.info.is_ethernet() && !has(Group::Netdev),
        (Group::Standard, _) if has(Group::Standard) => false,
        (Group::Standard, Some(driver)) => id.is_kept_by(driver),
        (Group::Standard, None) => is_bare || port.info.link_layer == Ok(LinkLayer::InfiniBand),
        // A namespace hides both directories. If only `hw_counters/` is absent, the driver is an
        // older one.
        (Group::Hardware, _) => is_bare && driver.is_none_or(|driver| id.is_kept_by(driver)),
        (Group::Extended, _) => false,
    };
    match ids.iter().any(|id| id.spec().class.is_error() && should_have(id)) {
        true => Presence::Hidden,
        false => Presence::NeverKept,
    }
}
