//! What a demand asks of one adapter or port, given what kind of device that is.

use std::time::Duration;

use enumset::enum_set;

use crate::model::ids::{AdapterId, PortNumber};
use crate::model::metering::Metering;
use crate::model::time::Pace;
use crate::probe::demand::Demand;
use crate::probe::registry::{Probe, Probes};
use crate::probe::spec::{DeviceKind, RARE, Situation};

/// The period for planes, and for virtual functions that are folded away.
const FOLDED_PERIOD: Duration = Duration::from_secs(10);
/// The probes by which like ports are compared. None of them starts a helper or sends a packet.
const COMPARED: Probes = enum_set!(
    Probe::Link
        | Probe::Addresses
        | Probe::Traffic
        | Probe::Errors
        | Probe::TransmitWait
        | Probe::Congestion
        | Probe::AllCounters
        | Probe::Pci
        | Probe::Vpd
        | Probe::Lossless
        | Probe::Settings
);

#[derive(Clone, Copy)]
pub struct ReadPlan {
    pub probes: Probes,
    /// Those of `probes` that are read once, whatever the link does.
    pub extras: Probes,
    pub pace: Pace,
    /// False if everything is read only once.
    pub is_paced: bool,
    pub is_focused: bool,
    /// Whether a link that has just changed is watched more closely.
    pub follows_changes: bool,
    /// True for a virtual function whose row is not on screen.
    pub is_folded: bool,
    pub metering: Option<Metering>,
}

/// What a plan depends on.
#[derive(Clone, Copy)]
pub struct Device {
    pub id: AdapterId,
    /// The device's kind, or `None` if no selector takes it.
    pub kind: Option<DeviceKind>,
    /// True for a virtual function that is named, or whose parent is not visible. It is never
    /// folded away.
    pub stands_alone: bool,
    /// True while the device's traffic has been read once at most, and so has no rate yet.
    pub is_new: bool,
    /// True if no selector takes the device, and it is read only to compare others with.
    pub is_peer: bool,
}

impl ReadPlan {
    /// `port` is `None` for the adapter itself.
    pub fn of(demand: &Demand, device: Device, port: Option<PortNumber>) -> Self {
        let focus = demand.focus_on(device.id).filter(|focus| port.is_none() || port == focus.port);
        let mut pace = demand.pace.unwrap_or(Pace::monitoring(Pace::DEFAULT_INTERVAL));
        let slowed =
            |period| Pace { sample: period, bytes: None, link: period, cabling: false, ..pace };
        let (mut probes, mut kind) = (demand.probes, device.kind);
        match kind {
            None => pace = Pace::monitoring(RARE),
            Some(DeviceKind::Smi) => pace = slowed(pace.pcie.min(FOLDED_PERIOD).max(pace.sample)),
            Some(DeviceKind::Virtual | DeviceKind::UnjudgedVirtual) => {
                // VPD is slow to read, and a virtual function has the same VPD as its parent.
                probes -= Probe::Vpd.only_if(demand.pace.is_some());
                match (device.stands_alone, demand.shows(device.id)) {
                    (true, _) => {}
                    (_, true) => pace = slowed(pace.sample.max(Pace::DEFAULT_INTERVAL)),
                    (_, false) => {
                        // The parent's row lacks this function's traffic until there is a rate.
                        let bytes = device.is_new.then_some(pace.sample);
                        pace = Pace { bytes, ..slowed(pace.sample.max(FOLDED_PERIOD)) };
                        kind = Some(DeviceKind::FoldedVirtual);
                    }
                }
            }
            Some(_) => {}
        }
        probes |= focus.map(|focus| focus.probes).unwrap_or_default();
        if focus.is_some_and(|focus| focus.probes.contains(Probe::ToolSignal)) {
            pace = pace.watching_signals();
        }
        let extras = demand.extras_of(device.id, port);
        probes |= extras;
        if device.is_peer {
            probes &= COMPARED;
        }
        // A host may have hundreds of virtual functions, and each read is a firmware command.
        let is_main = device.stands_alone || kind == Some(DeviceKind::Physical);
        let shortest = if is_main { Duration::ZERO } else { Pace::DEFAULT_INTERVAL };
        let metering = demand
            .metering
            .map(|metering| Metering { interval: metering.interval.max(shortest), ..metering });
        Self {
            probes: kind.map_or(Probes::empty(), |kind| probes & Probe::all_for(kind)),
            extras,
            pace,
            is_paced: demand.pace.is_some(),
            is_focused: focus.is_some(),
            follows_changes: kind == Some(DeviceKind::Physical) && !pace.cabling,
            is_folded: kind == Some(DeviceKind::FoldedVirtual),
            metering,
        }
    }

    /// Returns `None` if the probe is not wanted, or is read only once.
    pub fn period_of(&self, probe: Probe) -> Option<Duration> {
        self.probes
            .contains(probe)
            .then(|| probe.spec().cadence.period(&Situation::from(self.pace)))?
    }
}
