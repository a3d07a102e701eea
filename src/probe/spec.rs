//! What a probe states about itself. Its schedule, and its place in recordings and captures, follow
//! from that.

use std::time::Duration;

use enumset::{EnumSet, EnumSetType, enum_set};

use crate::model::time::{Attention, Pace};

/// The period of the error counters. With it, a rise shows within ten seconds.
pub const SLOW: Duration = Duration::from_secs(9);
/// The period for what rarely changes, or is not on screen.
pub const RARE: Duration = Duration::from_secs(30);
/// The usual wait for a helper. It is longer than a helper's own timeouts, and short enough for a
/// health check.
pub const HELPER_TIMEOUT: Duration = Duration::from_secs(4);
/// A link that is down for this long is stuck.
pub const STUCK_AFTER: Duration = Duration::from_secs(5);
/// How long a new link is watched, to tell a bad cable from a good one.
pub const TRIAL: Duration = Duration::from_secs(20);

pub struct Spec {
    /// The probe's name for users, as in "Not checked: temperature".
    pub name: &'static str,
    pub applies_to: EnumSet<DeviceKind>,
    pub is_only_for_ethernet: bool,
    pub cost: Cost,
    pub cadence: Cadence,
    pub link_rule: LinkRule,
    pub kept_in: EnumSet<Evidence>,
    /// True if a run reads the probe once more just before it is judged, whatever the cadence.
    pub is_in_last_reading: bool,
    /// The pause after a read that has failed. It doubles with each further failure.
    pub first_retry: Duration,
    /// How long a helper is waited for.
    pub timeout: Duration,
    /// The text that follows "no answer in 4 s".
    pub advice_if_silent: &'static str,
}

impl Spec {
    /// Returns a spec that applies to every device that is shown, and is kept in recordings and
    /// captures.
    pub const fn new(name: &'static str, cost: Cost, cadence: Cadence) -> Self {
        Self {
            name,
            applies_to: SHOWN_DEVICES,
            is_only_for_ethernet: false,
            cost,
            cadence,
            link_rule: LinkRule::None,
            kept_in: EnumSet::all(),
            is_in_last_reading: false,
            first_retry: Duration::from_secs(2),
            timeout: HELPER_TIMEOUT,
            advice_if_silent: "",
        }
    }
}

#[derive(Debug, EnumSetType)]
pub enum DeviceKind {
    Physical,
    /// A virtual function that is selected, or that has no parent in sight.
    Virtual,
    /// A virtual function whose parent is judged in its place.
    UnjudgedVirtual,
    /// One of many virtual functions that are not on screen.
    FoldedVirtual,
    /// A function that manages an NVSwitch. Its firmware logs an error for each counter that is
    /// read.
    SwitchManagement,
    /// A device that has the planes of a link. The card and the cable are read through its parent.
    Smi,
}

pub const SHOWN_DEVICES: EnumSet<DeviceKind> = enum_set!(
    DeviceKind::Physical
        | DeviceKind::Virtual
        | DeviceKind::UnjudgedVirtual
        | DeviceKind::SwitchManagement
        | DeviceKind::Smi
);
pub const DEVICES_WITH_COUNTERS: EnumSet<DeviceKind> =
    enum_set!(DeviceKind::Physical | DeviceKind::Virtual | DeviceKind::UnjudgedVirtual);

/// What a read costs. An adapter's probes are run in this order, so that the least is lost if time
/// runs out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cost {
    /// The kernel answers without the driver, so the probe works on a stuck adapter.
    Files,
    /// The probe waits for another program or machine, and so runs on a thread of its own.
    Helper,
    /// The probe costs a few firmware commands.
    Driver,
    /// The probe costs many firmware commands.
    SlowDriver,
    /// The probe reads a netdev's statistics. All such probes of a port share one read, and wait
    /// for their turn.
    Statistics,
}

#[derive(Clone, Copy)]
pub enum Cadence {
    Once,
    Every(Duration),
    EachSample,
    /// The function gives the period, or `None` for no more reads.
    Varies(fn(&Situation) -> Option<Duration>),
}

/// What a cadence may depend on.
pub struct Situation {
    pub pace: Pace,
    pub is_ethernet: bool,
    pub last_read_took: Duration,
    /// The link is down, is still on its [`TRIAL`], or has not been read twice since it came up.
    pub is_link_changing: bool,
}

impl Situation {
    /// Whether someone is looking at this link's signal.
    pub fn is_signal_watched(&self) -> bool {
        match self.pace.signal {
            Attention::Unasked => false,
            Attention::OnChangingLinks => self.is_link_changing,
            Attention::OnAllLinks => true,
        }
    }
}

impl From<Pace> for Situation {
    fn from(pace: Pace) -> Self {
        Self { pace, is_ethernet: false, last_read_took: Duration::ZERO, is_link_changing: false }
    }
}

impl Cadence {
    pub fn period(self, situation: &Situation) -> Option<Duration> {
        match self {
            Self::Once => None,
            Self::Every(period) => Some(period),
            Self::EachSample => Some(situation.pace.sample),
            Self::Varies(period) => period(situation),
        }
    }
}

/// How a port's probe follows the port's link.
#[derive(Clone, Copy, PartialEq)]
pub enum LinkRule {
    None,
    /// The probe is read again at each step of the link, up or down.
    AfterEachStep,
    /// The probe is read only while the link is up, and again each time that it comes up.
    WhileUp,
    /// The probe is read only while the port is Active, and again at each step of the link.
    WhileActive,
    /// The probe is read once when the link is stuck, and once when the link has been up for its
    /// [`TRIAL`]. Beyond that it is read only while its cadence gives a period.
    AfterEachChange,
}

/// Where a probe is kept without a flag that asks for it.
#[derive(Debug, EnumSetType)]
pub enum Evidence {
    Recording,
    Capture,
}

pub const ONLY_IN_CAPTURES: EnumSet<Evidence> = enum_set!(Evidence::Capture);
