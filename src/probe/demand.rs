//! What a command or view needs read, and how often. Nothing else is read.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::registry::{Probe, Probes};
use super::spec::Evidence;
use crate::model::ids::{AdapterId, PortNumber};
use crate::model::metering::Metering;
use crate::model::time::{Moment, Pace};
use crate::model::walk::Walk;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Demand {
    /// Beyond each adapter's identity, which is always read.
    pub probes: Probes,
    /// `None` reads everything once.
    pub pace: Option<Pace>,
    pub focus: Option<Focus>,
    /// The virtual functions that get full attention; the others' links are only glanced at.
    /// `None` means all.
    pub shown_functions: Option<Vec<AdapterId>>,
    /// Of the identity, only the ports, netdevs, model and firmware are needed.
    pub is_outline: bool,
    /// Every file that is read, and every reply, is sent too.
    pub is_capture: bool,
    pub renewal: Renewal,
    /// Of the whole fabric. It puts packets on the wire.
    pub walk: Option<Walk>,
    pub metering: Option<Metering>,
}

impl Demand {
    pub fn once(probes: Probes) -> Self {
        let (pace, focus, shown_functions, is_outline, is_capture, renewal) = Default::default();
        let (walk, metering) = (None, None);
        Self {
            probes,
            pace,
            focus,
            shown_functions,
            is_outline,
            is_capture,
            renewal,
            walk,
            metering,
        }
    }

    pub fn paced(probes: Probes, pace: Pace) -> Self {
        Self { pace: Some(pace), ..Self::once(probes) }
    }

    pub fn for_capture(extra: Probes) -> Self {
        Self { is_capture: true, ..Self::once(Probe::kept_in(Evidence::Capture) | extra) }
    }

    pub fn for_recording(interval: Duration) -> Self {
        Self::paced(Probe::kept_in(Evidence::Recording), Pace::cabling(interval))
    }

    /// Whatever either asks for, as often as either does. The focus stays this one's.
    pub fn with(self, other: Self) -> Self {
        let shown = self.shown_functions.zip(other.shown_functions);
        Self {
            probes: self.probes | other.probes,
            pace: self.pace.into_iter().chain(other.pace).reduce(Pace::faster),
            shown_functions: shown.map(|(own, others)| [own, others].concat()),
            ..self
        }
    }

    /// How often a probe of the whole node is read. `None` for once.
    pub fn period_of(&self, probe: Probe) -> Option<Duration> {
        probe.spec().cadence.period(&self.pace?.into())
    }

    /// Whether links are judged, so that a selected one needs its planes.
    pub fn judges_links(&self) -> bool {
        self.probes.contains(Probe::Errors)
    }

    pub fn focus_on(&self, adapter: AdapterId) -> Option<Focus> {
        self.focus.filter(|focus| focus.adapter == adapter)
    }

    /// Whether a virtual function gets full attention.
    pub fn shows(&self, function: AdapterId) -> bool {
        self.shown_functions.as_ref().is_none_or(|shown| shown.contains(&function))
    }

    pub fn asks_alike(&self, other: &Self, adapter: AdapterId) -> bool {
        let of = |it: &Self| {
            (it.probes, it.pace, it.focus_on(adapter), it.shows(adapter), it.renewal, it.metering)
        };
        of(self) == of(other)
    }
}

/// Numbers a demand. Under a new number, each adapter reads what it has not read since that moment,
/// and then acknowledges the number. The first demand has the number 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Renewal {
    pub number: u32,
    pub since: Moment,
    pub extent: Extent,
}

/// How much of a demand is read again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Extent {
    /// What is read only every few seconds: error counters, PCIe, sensors and health reporters.
    #[default]
    Errors,
    /// Also the link, the signal and every other counter.
    Everything,
}

impl Renewal {
    pub fn next(self, since: Moment, extent: Extent) -> Self {
        Self { number: self.number + 1, since, extent }
    }
}

/// The selected port, whose packet counters are read with every sample.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Focus {
    pub adapter: AdapterId,
    /// `None` for the adapter itself.
    pub port: Option<PortNumber>,
    /// Read for this port alone.
    pub probes: Probes,
}
