//! A cabling plan: where each port's cable belongs.

use std::fmt;
use std::sync::Arc;

use smol_str::SmolStr;

use super::cable::{Neighbor, RemotePort, is_factory_description, short_switch_name, shortened};
use super::ids::{Guid, PortNumber};

/// These words in a plan's device column say that the host column names a switch, or an adapter
/// by its GUID.
pub const SWITCH: &str = "switch";
pub const ADAPTER: &str = "adapter";

/// A host's cables are limited, because each becomes a verdict or a finding on that host, which is
/// far larger than its row.
pub const MAX_CABLES_OF_A_HOST: usize = 10_000;

/// A plan may have millions of cables, so its copies share them, and short names take no memory
/// of their own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub cables: Arc<Vec<PlannedCable>>,
    /// The cables between switches in ibnetdiscover output. No host has them.
    pub between_switches: Arc<Vec<PlannedCable>>,
    /// The first line in ibnetdiscover output that is about a switch and could not be read.
    pub unread_line: Option<u64>,
}

impl Plan {
    /// Finds the row that gives the same switch port to a host other than `host`, and returns its
    /// line and its host.
    pub fn rival(&self, host: &str, far: &FarEnd) -> Option<(u64, &str)> {
        self.cables.iter().find_map(|cable| match &cable.near {
            NearEnd::Named { host: other, .. }
                if cable.far.is_same(far) && !is_same_host(other, host) =>
            {
                Some((cable.line, shortened(other)))
            }
            _ => None,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlannedCable {
    pub line: u64,
    pub near: NearEnd,
    pub far: FarEnd,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum NearEnd {
    /// A port as a row of a CSV file names it. The names are in lower case.
    Named { host: SmolStr, device: SmolStr, port: PortNumber },
    /// A port as ibnetdiscover names it. A switch's ports all have the switch's GUID.
    Discovered { port_guid: Guid, node_desc: SmolStr, port: PortNumber },
}

impl NearEnd {
    /// The device and the port as the plan names them, for messages.
    pub fn device_and_port(&self) -> (&str, PortNumber) {
        let (Self::Named { device, port, .. } | Self::Discovered { node_desc: device, port, .. }) =
            self;
        (shortened(device), *port)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FarEnd {
    pub guid: Option<Guid>,
    pub name: Option<SmolStr>,
    pub port: RemotePort,
}

impl FarEnd {
    pub fn is_same(&self, other: &Self) -> bool {
        let names = self.name.as_deref().zip(other.name.as_deref());
        self.port.is_same(&other.port)
            && self.guid == other.guid
            && names.is_none_or(|(a, b)| a.eq_ignore_ascii_case(b))
    }

    pub fn matches(&self, neighbor: &Neighbor) -> bool {
        self.is_on_switch_of(neighbor)
            && self.is_at_port(&neighbor.port, neighbor.panel_label.as_deref())
    }

    /// A plan may name a port as the switch tells it, or as the front panel does.
    pub fn is_at_port(&self, port: &RemotePort, panel_label: Option<&str>) -> bool {
        let is_label = matches!(&self.port, RemotePort::Name(name) if Some(&**name) == panel_label);
        is_label || self.port.is_same(port)
    }

    pub fn is_on_switch_of(&self, neighbor: &Neighbor) -> bool {
        let same_name = |(planned, actual): (&str, &str)| {
            let short = short_switch_name(actual);
            // Where the plan has a GUID too, a factory description must not overrule it.
            (self.guid.is_none() || !is_factory_description(planned))
                && (planned.eq_ignore_ascii_case(actual) || is_same_host(planned, short))
        };
        self.guid.is_some() && self.guid == neighbor.guid
            || self.name.as_deref().zip(neighbor.name.as_deref()).is_some_and(same_name)
    }
}

impl fmt::Display for FarEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { guid, name, port } = self.clone();
        let name = name.map(|name| shortened(&name).to_owned());
        Neighbor { name, port, guid, ends: None, panel_label: None }.fmt(f)
    }
}

/// `node07` is `NODE07.cluster`, but `node07.a` is not `node07.b`.
pub fn is_same_host(a: &str, b: &str) -> bool {
    let is_short_for = |short: &str, long: &str| {
        long.split_once('.').is_some_and(|(first, _)| first.eq_ignore_ascii_case(short))
    };
    a.eq_ignore_ascii_case(b) || is_short_for(a, b) || is_short_for(b, a)
}
