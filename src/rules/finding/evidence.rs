//! A finding's evidence: figures for the reader of JSON, and a typed detail for hcatop's own logic.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::model::cable::Direction;
use crate::model::fabric::End;
use crate::model::finding::FindingId;
use crate::model::ids::PciAddress;
use crate::model::kernel::Kind;
use crate::model::roce::lossless::Priority;
use crate::model::setting::Setting;
use crate::model::signal::Stage;

/// The figures are the values in a message, by their names in JSON. They cannot be looked up, so
/// that no logic depends on those names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Figures(Vec<(Cow<'static, str>, Value)>);

impl Figures {
    pub fn add(&mut self, name: &'static str, value: Value) {
        // A fabric can have a finding for every cable, so no spare room is kept.
        self.0.reserve_exact(1);
        self.0.push((name.into(), value));
    }

    pub fn to_map(&self) -> Map<String, Value> {
        self.0.iter().map(|(name, value)| (name.to_string(), value.clone())).collect()
    }

    pub fn of_map(map: Map<String, Value>) -> Self {
        Self(map.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let by_name: BTreeMap<_, _> = self.0.iter().map(|(name, value)| (name, value)).collect();
        by_name.serialize(serializer)
    }
}

/// A detail says what other code needs to know of a finding, beyond its id and its subject.
#[derive(Clone, Debug, PartialEq)]
pub enum Detail {
    None,
    /// The finding is about the PCI function at this address.
    Function(PciAddress),
    Sensor(String),
    KernelMessage(Kind),
    /// A kernel message of this kind says why the link is down, or has dropped.
    LoggedCause(Kind),
    /// The card at this address is on the bus, and does not work.
    FailedCard(PciAddress),
    /// The node has switched its card off, since no cable is plugged in.
    SwitchedOff,
    /// This health reporter watches the firmware, which all the devices of a card share.
    FirmwareReporter(String),
    Bond(String),
    /// The adapter was away, and answers again.
    CameBack,
    /// Every port of the node has this finding.
    EveryPort(FindingId),
    /// Most of the node's links have this same fault.
    Together,
    /// All the counters that the finding lists are signs of a bad signal.
    SignalCounters,
    /// The counters rose only while one of this node's links went down.
    DuringDrop,
    /// This rail alone loses packets, time after time.
    LoneRail,
    /// No card has an RDMA device, and each needs this module, if that is known.
    NoDriver(Option<String>),
    /// The card's PCIe links could not carry the traffic even at their best.
    SlotTooSmall,
    /// The cause of a slow rail is known. It may have a finding of its own.
    SlowedBy(Option<FindingId>),
    /// Like cards have this firmware, or the expectation file asks for it.
    WantedFirmware(String),
    LeastFirmware(String),
    /// Like rails have this setting, or the expectation file asks for it.
    WantedSetting(Setting),
    /// The expectation file asks for a higher rate.
    WantedRate,
    /// The expectation file asks for an Active port.
    WantedActive,
    BitErrors(Stage),
    /// These lanes have too little light or too much. They are numbered from 1.
    Lanes(Direction, Vec<usize>),
    /// The limit is a share of the time. A storm that the card reports by itself has none.
    Pause {
        direction: Direction,
        limit: Option<f64>,
    },
    /// The traffic is in this priority, which has no PFC.
    Lossy(Priority),
    /// The links that leave these ports wait because of this congestion.
    Waiting(Vec<End>),
    /// The switch that the finding is about is a spine, and not a leaf.
    Spine,
}
