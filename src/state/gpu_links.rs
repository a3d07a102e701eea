//! The traffic and errors of each GPU's links, over time.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::gpu_links::{GpuLinks, GpuRound, LinkError};
use crate::model::ids::PciAddress;
use crate::model::metering::Phase;
use crate::model::reading::Reading;
use crate::model::time::Moment;

/// The counters move in steps, so a rate over less than this would be mostly noise.
const SHORTEST_SPAN: Duration = Duration::from_millis(400);
/// After a break in the readings, a mean over the break is not the rate now.
const SPANS_PER_BREAK: u32 = 4;

#[derive(Clone)]
pub struct GpuTraffic {
    pub latest: Reading<GpuLinks>,
    pub read_at: Moment,
    /// Bytes a second, received and sent.
    pub rates: Option<[f64; 2]>,
    /// The first reading, or the one from the start of the command that is metered.
    baseline: Option<GpuLinks>,
    anchor: Option<(Moment, [u64; 2])>,
    span: Option<Duration>,
    /// By direction: the sum of the PCIe samples, and their number.
    pcie: BTreeMap<&'static str, (f64, u32)>,
}

impl GpuTraffic {
    fn note(&mut self, at: Moment, latest: Reading<GpuLinks>) {
        let totals = latest.as_ref().ok().and_then(|links| Some(links.bytes?.1));
        self.baseline = self.baseline.take().or_else(|| latest.clone().ok());
        for (way, rate) in latest.iter().filter_map(|it| it.pcie).flat_map(|it| it.rates()) {
            let (sum, samples) = self.pcie.entry(way).or_default();
            (*sum, *samples) = (*sum + rate, *samples + 1);
        }
        (self.latest, self.read_at) = (latest, at);
        let span = self.anchor.map(|(then, _)| at.since(then));
        if totals.is_some() && span.is_some_and(|span| span < SHORTEST_SPAN) {
            return;
        }
        let before = std::mem::replace(&mut self.anchor, totals.map(|totals| (at, totals)));
        let usual = std::mem::replace(&mut self.span, span).unwrap_or(Duration::MAX);
        let span = span.filter(|span| *span / SPANS_PER_BREAK < usual);
        let rises = before.zip(totals).and_then(|((_, before), now)| rises(before, now));
        self.rates = rises.zip(span).map(|(it, span)| it.map(|it| it as f64 / span.as_secs_f64()));
    }

    /// The start of the time that `rates` are the means of.
    pub fn rates_since(&self) -> Moment {
        self.anchor.map_or(self.read_at, |it| it.0) - self.span.unwrap_or_default()
    }

    /// Since the baseline. `None` if the counters were reset.
    pub fn bytes_moved(&self) -> Option<[u64; 2]> {
        rises(self.baseline.as_ref()?.bytes?.1, self.latest.as_ref().ok()?.bytes?.1)
    }

    /// Bytes a second, by direction.
    pub fn mean_pcie(&self) -> Vec<(&'static str, f64)> {
        self.pcie.iter().map(|(way, (sum, samples))| (*way, sum / f64::from(*samples))).collect()
    }

    /// The counters that rose since the baseline, and by how much.
    pub fn new_errors(&self) -> Vec<(LinkError, u64)> {
        let before = |error| self.baseline.as_ref()?.errors.iter().find(|it| it.0 == error);
        let rise =
            |&(error, now): &(LinkError, u64)| Some((error, now.checked_sub(before(error)?.1)?));
        self.latest
            .iter()
            .flat_map(|it| &it.errors)
            .filter_map(rise)
            .filter(|it| it.1 > 0)
            .collect()
    }
}

fn rises(before: [u64; 2], now: [u64; 2]) -> Option<[u64; 2]> {
    Some([now[0].checked_sub(before[0])?, now[1].checked_sub(before[1])?])
}

#[derive(Clone, Default)]
pub struct AllGpuTraffic {
    pub gpus: BTreeMap<PciAddress, GpuTraffic>,
    pub is_read: bool,
    /// Of the latest round.
    pub phase: Option<Phase>,
    /// Whether the baseline was read before the command started.
    pub marked_start: bool,
}

impl AllGpuTraffic {
    pub fn apply(&mut self, round: GpuRound) {
        match (self.phase, round.phase) {
            (Some(Phase::After), _) => return,
            (Some(Phase::Before), Some(Phase::Running)) => self.gpus.clear(),
            _ => {}
        }
        (self.is_read, self.phase) = (true, round.phase);
        self.gpus.retain(|address, _| round.gpus.iter().any(|it| it.0 == *address));
        for (address, read_at, latest) in round.gpus {
            let (rates, baseline, anchor, span, pcie) = Default::default();
            let new = || GpuTraffic {
                latest: latest.clone(),
                read_at,
                rates,
                baseline,
                anchor,
                span,
                pcie,
            };
            self.gpus.entry(address).or_insert_with(new).note(read_at, latest);
        }
    }

    pub fn zero(&mut self) {
        self.gpus.values_mut().for_each(|gpu| gpu.baseline = gpu.latest.clone().ok());
    }
}
