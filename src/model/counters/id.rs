//! The name of a counter, and one sample of its value.

use serde::{Deserialize, Serialize};

use crate::model::reading::Reading;
use crate::model::time::Moment;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Group {
    Standard,
    Extended,
    Hardware,
    /// The counters of an Ethernet port's netdev. On most drivers, only they count the cable's
    /// errors.
    Netdev,
}

impl Group {
    pub const ALL: [Self; 4] = [Self::Standard, Self::Extended, Self::Hardware, Self::Netdev];

    /// Returns the group's directory under `ports/N`. The netdev's counters have no directory
    /// there.
    pub fn name(self) -> &'static str {
        match self {
            Self::Standard => "counters",
            Self::Extended => "counters_ext",
            Self::Hardware => "hw_counters",
            Self::Netdev => "netdev_counters",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CounterId {
    pub group: Group,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub id: CounterId,
    pub at: Moment,
    pub value: Reading<u64>,
}
