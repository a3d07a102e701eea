//! InfiniBand partitions. Two ports can talk only if both are in one partition, and at least one of
//! them is a full member of it (IBA 10.9).

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// A partition's number in 15 bits, and a top bit that is set for a full member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pkey(pub u16);

impl Pkey {
    const FULL_MEMBER: u16 = 0x8000;

    pub fn partition(self) -> u16 {
        self.0 & !Self::FULL_MEMBER
    }

    pub fn is_empty(self) -> bool {
        self.partition() == 0
    }

    pub fn is_full_member(self) -> bool {
        self.0 & Self::FULL_MEMBER != 0
    }
}

impl fmt::Display for Pkey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#06x}", self.0)
    }
}

/// A port's P_Keys, in the order of its table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Partitions(pub Vec<Pkey>);

impl Partitions {
    /// Returns the best key that the port has in the partition of `key`.
    pub fn membership(&self, key: Pkey) -> Option<Pkey> {
        self.0.iter().copied().filter(|own| own.partition() == key.partition()).max()
    }

    /// A full member can do all that a limited member can.
    pub fn includes(&self, key: Pkey) -> bool {
        self.membership(key) >= Some(key)
    }

    pub fn includes_all(&self, wanted: &Self) -> bool {
        wanted.0.iter().all(|&key| self.includes(key))
    }

    /// Returns the keys that at least half of the ports have. The result is empty if no port has
    /// all of those, since the ports are then divided among partitions on purpose.
    pub fn usual(ports: &[&Self]) -> Self {
        let holders = |key: &Pkey| ports.iter().filter(|port| port.includes(*key)).count();
        let keys = ports.iter().flat_map(|port| &port.0).copied().unique();
        let common = Self(keys.filter(|key| 2 * holders(key) >= ports.len()).collect());
        let best = common.0.iter().filter_map(|&key| common.membership(key));
        let usual = Self(best.unique().collect());
        if ports.iter().any(|port| port.includes_all(&usual)) { usual } else { Self::default() }
    }
}

impl fmt::Display for Partitions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { f.write_str("none") } else { self.0.iter().format(", ").fmt(f) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usual(ports: &[&[u16]]) -> String {
        let ports = ports.iter().map(|keys| Partitions(keys.iter().copied().map(Pkey).collect()));
        Partitions::usual(&ports.collect_vec().iter().collect_vec()).to_string()
    }

    #[test]
    fn the_usual_keys_are_those_of_half_the_ports() {
        assert_eq!(usual(&[&[0x8001, 0x7fff], &[0x8001, 0x7fff], &[1, 0x7fff]]), "0x8001, 0x7fff");
        // The manager's own port is a full member of the default partition.
        assert_eq!(usual(&[&[0xffff], &[0x7fff], &[0x7fff]]), "0x7fff");
        assert_eq!(usual(&[&[0x8001], &[0x8001], &[0x8002], &[0x8002]]), "none");
    }
}
