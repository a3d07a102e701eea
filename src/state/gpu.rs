//! The traffic and errors of each GPU's links, over time.

use std::collections::BTreeMap;
use std::time::Duration;

use super::series::{Retention, Series};
use crate::model::gpu::links::{GpuLinks, GpuRound, LinkError, PcieTraffic};
use crate::model::ids::PciAddress;
use crate::model::metering::Phase;
use crate::model::reading::{Missing, Reading};
use crate::model::time::Moment;

/// The counters move in steps, so a rate over less than this would be mostly noise.
const MIN_RATE_SPAN: Duration = Duration::from_millis(400);
/// A span this many times as long as the one before is a break in the readings. A mean over a break
/// is not the current rate.
const SPANS_PER_BREAK: u32 = 4;

#[derive(Clone)]
pub struct GpuTraffic {
    pub latest: Reading<GpuLinks>,
    pub read_at: Moment,
    /// The bytes received and sent in a second.
    pub rates: Option<[f64; 2]>,
    /// The bytes received and sent. Like `errors`, they count from the first reading, or from the
    /// start of the command that is metered.
    bytes: [Series<u64>; 2],
    errors: BTreeMap<LinkError, Series<u64>>,
    rate_start: Option<(Moment, [u64; 2])>,
    span: Option<Duration>,
    /// For each direction, the sum of the PCIe samples and their number.
    pcie: BTreeMap<&'static str, (f64, u32)>,
}

impl GpuTraffic {
    fn new(read_at: Moment) -> Self {
        Self {
            latest: Err(Missing::NoAnswer),
            read_at,
            rates: None,
            bytes: [Retention::NONE; 2].map(Series::new),
            errors: BTreeMap::new(),
            rate_start: None,
            span: None,
            pcie: BTreeMap::new(),
        }
    }

    fn note(&mut self, at: Moment, latest: Reading<GpuLinks>) {
        let totals = latest.as_ref().ok().and_then(|links| Some(links.bytes?.1));
        for (series, total) in self.bytes.iter_mut().zip(totals.into_iter().flatten()) {
            series.note(at, total);
        }
        for &(error, total) in latest.iter().flat_map(|links| &links.errors) {
            self.errors.entry(error).or_insert(Series::new(Retention::NONE)).note(at, total);
        }
        for (direction, rate) in
            latest.iter().filter_map(|links| links.pcie).flat_map(PcieTraffic::rates)
        {
            let (sum, samples) = self.pcie.entry(direction).or_default();
            (*sum, *samples) = (*sum + rate, *samples + 1);
        }
        (self.latest, self.read_at) = (latest, at);
        let span = self.rate_start.map(|(then, _)| at.since(then));
        if totals.is_some() && span.is_some_and(|span| span < MIN_RATE_SPAN) {
            return;
        }
        let before = std::mem::replace(&mut self.rate_start, totals.map(|totals| (at, totals)));
        let usual = std::mem::replace(&mut self.span, span).unwrap_or(Duration::MAX);
        let span = span.filter(|span| *span / SPANS_PER_BREAK < usual);
        let rises = before.zip(totals).and_then(|((_, before), now)| rises(before, now));
        self.rates =
            rises.zip(span).map(|(rises, span)| rises.map(|rise| rise as f64 / span.as_secs_f64()));
    }

    /// The start of the time that `rates` are the means of.
    pub fn rates_since(&self) -> Moment {
        self.rate_start.map_or(self.read_at, |(at, _)| at) - self.span.unwrap_or_default()
    }

    /// Returns the bytes since the baseline, unless the counters were reset or cannot be read.
    pub fn bytes_moved(&self) -> Option<[u64; 2]> {
        self.latest.as_ref().ok()?.bytes?;
        let [received, sent] = self.bytes.each_ref().map(Series::since_first);
        Some([received?.amount, sent?.amount])
    }

    /// Returns bytes a second, by direction.
    pub fn mean_pcie(&self) -> Vec<(&'static str, f64)> {
        self.pcie
            .iter()
            .map(|(direction, (sum, samples))| (*direction, sum / f64::from(*samples)))
            .collect()
    }

    /// Returns the counters that rose since the baseline, and by how much.
    pub fn new_errors(&self) -> Vec<(LinkError, u64)> {
        let read = self.latest.iter().flat_map(|links| &links.errors);
        let gains = read.filter_map(|(error, _)| Some((*error, self.errors.get(error)?.gained?)));
        gains.filter(|&(_, gain)| gain > 0).collect()
    }
}

fn rises(before: [u64; 2], now: [u64; 2]) -> Option<[u64; 2]> {
    Some([now[0].checked_sub(before[0])?, now[1].checked_sub(before[1])?])
}

#[derive(Clone, Default)]
pub struct AllGpuTraffic {
    pub gpus: BTreeMap<PciAddress, GpuTraffic>,
    pub is_read: bool,
    /// The phase of the metered command at the latest round.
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
        self.gpus.retain(|address, _| round.gpus.iter().any(|(read, ..)| read == address));
        for (address, read_at, latest) in round.gpus {
            let gpu = self.gpus.entry(address).or_insert_with(|| GpuTraffic::new(read_at));
            gpu.note(read_at, latest);
        }
    }

    pub fn zero(&mut self) {
        for gpu in self.gpus.values_mut() {
            gpu.bytes.iter_mut().chain(gpu.errors.values_mut()).for_each(Series::zero);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::gpu::links::Interconnect;

    #[test]
    fn a_reset_keeps_the_errors_and_leaves_the_bytes_unknown() {
        let mut gpu = GpuTraffic::new(Moment::START);
        for total in [50, 53, 0, 2] {
            let bytes = Some((Interconnect::NvLink, [total; 2]));
            let errors = vec![(LinkError::NvlinkReplays, total)];
            gpu.note(Moment::START, Ok(GpuLinks { bytes, pcie: None, errors }));
        }
        assert_eq!(gpu.new_errors(), [(LinkError::NvlinkReplays, 5)]);
        assert_eq!(gpu.bytes_moved(), None);
    }
}
