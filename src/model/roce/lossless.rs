//! The settings that decide whether RoCE traffic can be lost.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use crate::model::reading::Reading;

/// One of Ethernet's eight priorities (IEEE 802.1Q).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u8")]
pub struct Priority(u8);

impl Priority {
    pub fn new(number: u8) -> Option<Self> {
        (number < 8).then_some(Self(number))
    }

    pub fn number(self) -> u8 {
        self.0
    }

    pub fn each() -> impl Iterator<Item = Self> + Clone {
        (0..8).map(Self)
    }

    /// Returns each priority and then `None`, which stands for the whole link.
    pub fn each_and_none() -> impl Iterator<Item = Option<Self>> + Clone {
        Self::each().map(Some).chain([None])
    }
}

impl TryFrom<u8> for Priority {
    type Error = String;

    fn try_from(number: u8) -> Result<Self, String> {
        Self::new(number).ok_or(format!("priorities go from 0 to 7, and this is {number}"))
    }
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A set of priorities, with a bit for each.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Priorities(pub u8);

impl Priorities {
    pub fn contains(self, priority: Priority) -> bool {
        self.0 >> priority.0 & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Priority> + Clone {
        Priority::each().filter(move |&priority| self.contains(priority))
    }

    pub fn numbers(self) -> Vec<u8> {
        self.iter().map(Priority::number).collect()
    }
}

impl FromIterator<Priority> for Priorities {
    fn from_iter<T: IntoIterator<Item = Priority>>(all: T) -> Self {
        Self(all.into_iter().fold(0, |bits, priority| bits | 1 << priority.0))
    }
}

/// Prints the set as "priority 3" or "priorities 3, 4".
impl fmt::Display for Priorities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.count_ones() {
            0 => f.write_str("no priority"),
            1 => write!(f, "priority {}", self.iter().format("")),
            8 => f.write_str("all priorities"),
            _ => write!(f, "priorities {}", self.iter().format(", ")),
        }
    }
}

/// Which field of a packet gives its priority.
#[derive(
    Clone,
    Copy,
    Debug,
    Display,
    EnumString,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Trust {
    /// The priority comes from the VLAN tag.
    Pcp,
    /// The priority comes from the IP header.
    Dscp,
}

/// The settings of one netdev. A field that is `None` is unknown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lossless {
    pub mtu: Option<u32>,
    /// The upper netdev that has the port's address, if its MTU is lower. `mtu` is then that
    /// netdev's.
    pub vlan: Option<String>,
    pub pfc: Reading<Priorities>,
    /// Whether the netdev obeys pauses of the whole link (IEEE 802.3x), and whether it sends them.
    pub link_pause: Option<[bool; 2]>,
    pub trust: Option<Trust>,
    /// The priority of each DSCP value, in the order of those values.
    pub dscp_map: Vec<(u8, Priority)>,
    /// The priorities on which the adapter answers ECN marks with CNPs, and those on which it slows
    /// down for CNPs. Only NVIDIA's own driver shows these.
    pub ecn: Option<[Priorities; 2]>,
    /// The traffic class that all RDMA traffic gets, whatever the program asks for.
    pub forced_class: Option<u8>,
    /// The traffic class of programs that use rdma_cm and ask for no class.
    pub default_class: Option<u8>,
    pub has_routable_gid: Option<bool>,
}

impl Lossless {
    /// The priority of traffic of this class, if the map decides it.
    pub fn priority_of(&self, class: u8) -> Option<Priority> {
        let entry = self.dscp_map.iter().rfind(|(dscp, _)| *dscp == class >> 2);
        entry.filter(|_| self.trust == Some(Trust::Dscp)).map(|(_, priority)| *priority)
    }

    pub fn get(&self, key: Key) -> Option<Setting> {
        match key {
            Key::Mtu => self.mtu.map(Setting::Mtu),
            Key::Pfc => self.pfc.clone().ok().map(Setting::Pfc),
            Key::Trust => self.trust.map(Setting::Trust),
            Key::RoutableGid => self.has_routable_gid.map(Setting::RoutableGid),
        }
    }
}

/// The settings that rails must share, by their names in JSON and in expectation files.
#[derive(Clone, Copy, Debug, Display, VariantArray, PartialEq)]
#[strum(serialize_all = "snake_case")]
pub enum Key {
    Mtu,
    Pfc,
    Trust,
    RoutableGid,
}

/// A setting with its value. Of two values, the greater is more likely to be the intended one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Setting {
    Mtu(u32),
    Pfc(Priorities),
    Trust(Trust),
    RoutableGid(bool),
}

impl Setting {
    pub fn key(self) -> Key {
        match self {
            Self::Mtu(_) => Key::Mtu,
            Self::Pfc(_) => Key::Pfc,
            Self::Trust(_) => Key::Trust,
            Self::RoutableGid(_) => Key::RoutableGid,
        }
    }

    pub fn to_json(self) -> serde_json::Value {
        match self {
            Self::Mtu(bytes) => bytes.into(),
            Self::Pfc(priorities) => priorities.numbers().into(),
            Self::Trust(trust) => trust.to_string().into(),
            Self::RoutableGid(has_one) => has_one.into(),
        }
    }
}

/// Prints a setting in words that can follow "It has".
impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mtu(bytes) => write!(f, "MTU {bytes}"),
            Self::Pfc(priorities) if priorities.is_empty() => f.write_str("no PFC"),
            Self::Pfc(priorities) => write!(f, "PFC on {priorities}"),
            Self::Trust(trust) => write!(f, "trust {}", trust.to_string().to_uppercase()),
            Self::RoutableGid(true) => f.write_str("a routable GID"),
            Self::RoutableGid(false) => f.write_str("no routable GID"),
        }
    }
}
