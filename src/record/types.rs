//! What the record stores. These names and types are the format: docs/formats.md describes it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::recording::records::ToolReport;
use crate::state::held::Severity;
use crate::state::lasting::{JudgedRise, Lasting};

/// A time in RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Time(#[cfg_attr(test, schemars(with = "String"))] pub Timestamp);

#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Record {
    pub host: Option<String>,
    pub boot_id: Option<String>,
    pub devices: Vec<SavedDevice>,
    /// The faults that are about no RDMA device.
    pub faults: Vec<SavedFault>,
    /// The last known `kernel`, and the version of each driver under its module's name.
    #[serde(default)]
    pub settings: SavedSettings,
    /// The changes of all settings and versions, oldest first.
    #[serde(default)]
    pub changes: Vec<SavedChange>,
}

/// The last known value of each setting or version, by its name.
pub type SavedSettings = BTreeMap<String, String>;

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedChange {
    /// When the new value was first seen.
    pub time: Time,
    /// The name is empty for a change of the whole node.
    pub device: String,
    pub port: Option<u32>,
    pub name: String,
    pub from: String,
    pub to: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedDevice {
    pub name: String,
    pub node_guid: Option<String>,
    pub pci_address: Option<String>,
    /// True for a real card. If a later run does not find it, that run reports it as gone.
    pub card: bool,
    pub seen_at: Time,
    pub acknowledged_at: Option<Time>,
    /// The PCIe error counters, by the address of each function on the route.
    pub pcie: BTreeMap<String, SavedCounters>,
    #[serde(default)]
    pub settings: SavedSettings,
    pub ports: Vec<SavedPort>,
    pub faults: Vec<SavedFault>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedPort {
    pub number: u32,
    /// The time of the last reading.
    pub time: Time,
    /// True if the node has restarted since the last reading.
    pub before_reboot: bool,
    pub up: bool,
    /// True if the link has been up in any boot since the last acknowledgement.
    pub was_up: bool,
    /// True if the port has been Active in this boot.
    pub was_active: bool,
    /// The fastest rate since the last acknowledgement, as the kernel prints it.
    pub best_rate: Option<String>,
    /// The time since which the port has been in Init.
    pub in_init_since: Option<Time>,
    pub netdev: Option<String>,
    #[serde(default)]
    pub settings: SavedSettings,
    /// The bytes received and sent, added together.
    pub bytes: Option<u64>,
    pub counters: SavedCounters,
    pub drops: Vec<SavedDrop>,
    pub bit_errors: Vec<SavedBitErrors>,
    /// True if the bit errors that the card has counted are from before a repair.
    pub bit_totals_past: bool,
    pub congestion: Option<SavedCongestion>,
    pub link_tool: Option<SavedToolRun>,
    /// A checksum of each cable's serial number, by the bond's member or the empty name.
    pub cables: BTreeMap<String, u32>,
    /// A checksum of the kernel's last line about a cable that was plugged in again. It is 0 if the
    /// log has no such line, and null if the log was never read.
    pub replug: Option<u32>,
    pub repaired_at: Option<Time>,
    pub acknowledged_at: Option<Time>,
}

pub type SavedCounters = BTreeMap<String, SavedCounter>;

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedCounter {
    pub value: u64,
    /// The time of the last good reading.
    pub time: Time,
    /// The time since which a counter above zero has not risen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub still_since: Option<Time>,
    /// True if the total is from before a repair or an acknowledgement.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub past: bool,
    /// The rises of the last day, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rises: Vec<SavedRise>,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedRise {
    pub count: u64,
    /// The times of the two readings.
    pub since: Time,
    pub until: Time,
    /// The packets received and sent from `since`, and from `until`, to the last reading.
    pub packets: Option<[[u64; 2]; 2]>,
    /// True if the two readings were made by different runs.
    pub between_runs: bool,
}

/// The link went down `count` times from `since` to `until`.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedDrop {
    pub count: u64,
    pub since: Time,
    pub until: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedCongestion {
    /// The netdev's statistics.
    pub whole: Option<SavedTotals>,
    pub members: BTreeMap<String, SavedTotals>,
    pub notices: Option<SavedTotals>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedTotals {
    pub time: Time,
    pub values: BTreeMap<String, u64>,
}

/// The bit errors of one cable, from one source.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedBitErrors {
    pub member: Option<String>,
    /// True if the counts are from the link tool, and false if they are from ethtool.
    pub of_tool: bool,
    pub time: Time,
    /// The seconds since the counters were cleared.
    pub seconds: Option<u64>,
    pub received_bits: Option<u64>,
    /// The counts of raw, effective and symbol errors.
    pub errors: [Option<u64>; 3],
}

/// The last run of the link tool for a port.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedToolRun {
    pub time: Time,
    /// A checksum of the link's state, rate and count of drops at that time.
    pub link: u32,
    pub cables: Vec<SavedToolReport>,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedToolReport {
    pub member: Option<String>,
    /// The last good report with its time. The module's serial number is left out.
    pub report: Option<(Time, ToolReport)>,
    /// Why the last run gave no report.
    pub failure: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SavedFault {
    pub id: String,
    pub severity: Severity,
    pub scope: String,
    /// The name or address of the card, if the fault is about one that has no device.
    pub card: Option<String>,
    pub port: Option<u32>,
    pub member: Option<String>,
    pub message: String,
    pub action: String,
    pub evidence: Map<String, Value>,
    pub first_seen: Time,
    pub last_seen: Time,
    pub lasting: Lasting,
    pub rise: Option<JudgedRise>,
    /// For how long the link has carried traffic since `last_seen`.
    pub seconds_of_traffic: u64,
    pub ended: Option<(Time, Ending)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Ending {
    NotSeen,
    Reboot,
    NewCard,
    NewCable,
    Replugged,
    DayOfTraffic,
    Acknowledged,
}
