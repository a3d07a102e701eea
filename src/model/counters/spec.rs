//! What a counter counts, and what it does at its maximum.

use strum::{Display, VariantArray};

use super::limit::Limit;
use crate::model::finding::Scope;

/// The kinds of thing that counters count, with the most alarming first.
#[derive(Clone, Copy, Debug, Display, VariantArray, PartialEq, Eq, PartialOrd, Ord)]
#[strum(serialize_all = "snake_case")]
pub enum Class {
    /// The signal is bad: a cable, a connector or a port.
    Signal,
    LinkDown,
    /// An error on the PCIe route to the card.
    Pcie,
    /// The port threw packets away.
    Discard,
    /// A connection gave up, which ends the job that used it.
    RetriesExceeded,
    Timeout,
    /// Packets were lost on the way, and are sent again. Healthy fabrics have some.
    Loss,
    /// A program had no receive buffer ready.
    NoBuffer,
    Congestion,
    Traffic,
    Other,
}

impl Class {
    pub fn is_error(self) -> bool {
        self <= Self::NoBuffer
    }

    /// Returns where errors of this class must be fixed.
    pub fn scope(self) -> Scope {
        match self {
            Self::Signal | Self::LinkDown => Scope::Link,
            Self::Pcie => Scope::Node,
            Self::NoBuffer => Scope::Application,
            _ => Scope::Network,
        }
    }

    /// Whether a healthy fabric under load also has counts of this class.
    pub fn is_routine(self) -> bool {
        self >= Self::Timeout
    }
}

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq)]
#[strum(serialize_all = "snake_case")]
pub enum Unit {
    Events,
    Packets,
    Bytes,
    /// A word is four bytes at any link width, but eight on Omni-Path.
    Words,
    Ticks,
}

/// How many bits a counter has, and what it does when they are used up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Sticks(u32),
    /// The counter sticks at 32 or at 64 bits, and sysfs does not say which.
    SticksAt32Or64,
    Wraps(u32),
}

impl Default for Width {
    fn default() -> Self {
        Self::Wraps(64)
    }
}

impl Width {
    /// Returns `None` if the counter fell. A fall from the last sixteenth of 32 bits is a wrap,
    /// unless it is to zero.
    pub fn rise(self, old: u64, new: u64) -> Option<u64> {
        let has_wrapped = self == Self::Wraps(32) && old >> 28 == 15 && new > 0;
        new.checked_sub(old).or_else(|| has_wrapped.then(|| new + (1 << 32) - old))
    }
}

/// Names the few counters that a rule or a view looks for, whatever each driver calls them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CounterRole {
    TransmitWait,
    NoticesReceived,
    NoticesSent,
    MarkedPackets,
    WrongPartition,
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub class: Class,
    pub role: Option<CounterRole>,
    pub unit: Unit,
    pub width: Width,
    pub meaning: &'static str,
    pub limit: Limit,
}

impl Spec {
    pub fn is_saturated(&self, value: u64) -> bool {
        match self.width {
            Width::SticksAt32Or64 => value == u64::from(u32::MAX) || value == u64::MAX,
            Width::Sticks(bits) => value == (1 << bits) - 1,
            Width::Wraps(_) => false,
        }
    }

    /// Whether a fall from `old` shows a reset, and not a wrap or a gauge.
    pub fn is_reset_from(&self, old: u64) -> bool {
        let may_have_wrapped = match self.width {
            Width::Wraps(..32) => true,
            // Drivers widen 32-bit values of the firmware without saying so.
            Width::Wraps(_) => old >> 31 == 1,
            Width::Sticks(_) | Width::SticksAt32Or64 => false,
        };
        self.class != Class::Other && !may_have_wrapped
    }
}
