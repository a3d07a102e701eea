//! The settings of a port that rails and nodes must share.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use super::partition::Partitions;
use super::roce::lossless::{Priorities, Trust};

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
pub enum IpoibMode {
    Datagram,
    Connected,
}

/// The settings through which a job reaches a port. A field is `None` if it is unknown, or if the
/// port's link layer has no such setting.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PortSettings {
    pub partitions: Option<Partitions>,
    /// The slot of the RoCE v2 GID that jobs use: the first for IPv4, or else a routable IPv6 one.
    pub gid_index: Option<u32>,
    pub ipoib_mode: Option<IpoibMode>,
    pub ipoib_mtu: Option<u32>,
}

impl PortSettings {
    /// Returns the settings that are known.
    pub fn all(&self) -> impl Iterator<Item = Setting> + use<> {
        [
            self.partitions.clone().map(Setting::Partitions),
            self.gid_index.map(Setting::GidIndex),
            self.ipoib_mode.map(Setting::IpoibMode),
            self.ipoib_mtu.map(Setting::IpoibMtu),
        ]
        .into_iter()
        .flatten()
    }

    pub fn get(&self, key: Key) -> Option<Setting> {
        self.all().find(|setting| setting.key() == key)
    }
}

/// The settings by their names in JSON and in expectation files.
#[derive(Clone, Copy, Debug, Display, EnumString, VariantArray, PartialEq)]
#[strum(serialize_all = "snake_case")]
pub enum Key {
    Mtu,
    Pfc,
    Trust,
    RoutableGid,
    Partitions,
    GidIndex,
    IpoibMode,
    IpoibMtu,
}

impl Key {
    /// The settings that decide whether RoCE traffic can be lost.
    pub const LOSSLESS: [Self; 4] = [Self::Mtu, Self::Pfc, Self::Trust, Self::RoutableGid];
    /// The fields of [`PortSettings`].
    pub const OF_PORT: [Self; 4] =
        [Self::Partitions, Self::GidIndex, Self::IpoibMode, Self::IpoibMtu];

    pub fn is_of_ipoib(self) -> bool {
        matches!(self, Self::IpoibMode | Self::IpoibMtu)
    }

    pub fn is_of_ethernet(self) -> bool {
        self != Self::Partitions && !self.is_of_ipoib()
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Mtu => "the MTU",
            Self::Pfc => "PFC",
            Self::Trust => "trust",
            Self::RoutableGid => "the GIDs",
            Self::Partitions => "the partitions",
            Self::GidIndex => "the GID index",
            Self::IpoibMode => "IPoIB's mode",
            Self::IpoibMtu => "IPoIB's MTU",
        }
    }
}

/// A setting with its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Setting {
    Mtu(u32),
    Pfc(Priorities),
    Trust(Trust),
    RoutableGid(bool),
    Partitions(Partitions),
    GidIndex(u32),
    IpoibMode(IpoibMode),
    IpoibMtu(u32),
}

impl Setting {
    pub fn key(&self) -> Key {
        match self {
            Self::Mtu(_) => Key::Mtu,
            Self::Pfc(_) => Key::Pfc,
            Self::Trust(_) => Key::Trust,
            Self::RoutableGid(_) => Key::RoutableGid,
            Self::Partitions(_) => Key::Partitions,
            Self::GidIndex(_) => Key::GidIndex,
            Self::IpoibMode(_) => Key::IpoibMode,
            Self::IpoibMtu(_) => Key::IpoibMtu,
        }
    }

    /// A port may be in more partitions than are wanted. Other settings must be equal.
    pub fn satisfies(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            (Self::Partitions(own), Self::Partitions(wanted)) => own.includes_all(wanted),
            _ => self == wanted,
        }
    }

    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Mtu(number) | Self::GidIndex(number) | Self::IpoibMtu(number) => (*number).into(),
            Self::Pfc(priorities) => priorities.numbers().into(),
            Self::Trust(trust) => trust.to_string().into(),
            Self::RoutableGid(has_one) => (*has_one).into(),
            Self::Partitions(keys) => keys.0.iter().map(ToString::to_string).collect_vec().into(),
            Self::IpoibMode(mode) => mode.to_string().into(),
        }
    }

    /// Returns the value alone, as in "3" or "0x8001, 0x7fff".
    pub fn value(&self) -> String {
        match (self, self.to_json()) {
            (Self::Partitions(keys), _) => keys.to_string(),
            (_, serde_json::Value::String(word)) => word,
            (_, other) => other.to_string(),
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
            Self::Partitions(keys) if keys.0.is_empty() => f.write_str("no P_Key"),
            Self::Partitions(keys) if keys.0.len() == 1 => write!(f, "the P_Key {keys}"),
            Self::Partitions(keys) => write!(f, "the P_Keys {keys}"),
            Self::GidIndex(index) => write!(f, "its address at GID index {index}"),
            Self::IpoibMode(mode) => write!(f, "IPoIB in {mode} mode"),
            Self::IpoibMtu(bytes) => write!(f, "IPoIB MTU {bytes}"),
        }
    }
}
