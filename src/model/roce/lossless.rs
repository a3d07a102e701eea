//! The settings that decide whether RoCE traffic can be lost.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::arp::Arp;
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
    /// How ARP is answered for the port's IPv4 address, if it has one in a known subnet.
    pub arp: Option<Arp>,
}

impl Lossless {
    /// The priority of traffic of this class, if the map decides it.
    pub fn priority_of(&self, class: u8) -> Option<Priority> {
        let entry = self.dscp_map.iter().rfind(|(dscp, _)| *dscp == class >> 2);
        entry.filter(|_| self.trust == Some(Trust::Dscp)).map(|(_, priority)| *priority)
    }
}
