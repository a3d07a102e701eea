//! A port's counters: totals, changes and rates.
//!
//! A rate needs two good samples in a row, the second no lower than the first.

use std::collections::BTreeMap;
use std::time::Duration;

use super::event::Change;
use super::history::History;
use crate::model::counter::{CounterId, Group, Kind, Sample, Spec};
use crate::model::reading::{Missing, Reading};
use crate::model::time::Moment;
use crate::model::traffic::{Measure, Meter};

/// Samples closer than this give a rate that is mostly timing noise.
const SHORTEST_SPAN: Duration = Duration::from_millis(40);
/// Per second. No link comes near; a jump like this is a counter that was replaced.
const IMPLAUSIBLE_BYTES: f64 = 1e12;
/// One reset shows up counter by counter, as each is next read.
const RESET_SPREAD: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Track {
    pub spec: Spec,
    /// The last that could be read.
    pub value: Option<u64>,
    /// Why the latest read failed.
    pub missing: Option<Missing>,
    /// Since the baseline, across resets.
    pub gained: u64,
    /// Per second.
    pub rate: Option<f64>,
    /// When it first and last rose since the baseline.
    pub rose: Option<(Moment, Moment)>,
    anchor: Option<(Moment, u64)>,
}

impl Track {
    pub fn is_saturated(&self) -> bool {
        self.value.is_some_and(|value| self.spec.is_saturated(value))
    }

    pub fn read_at(&self) -> Option<Moment> {
        self.anchor.map(|(at, _)| at)
    }

    pub fn reading(&self) -> Reading<u64> {
        self.missing.clone().map_or(self.value.ok_or(Missing::NoAnswer), Err)
    }

    /// Returns the time since the sample that the rate is measured from.
    fn advance(&mut self, at: Moment, value: u64) -> Option<Duration> {
        if let Some(rise) = self.value.and_then(|old| value.checked_sub(old)).filter(|&n| n > 0) {
            self.gained = self.gained.saturating_add(rise);
            self.rose = Some((self.rose.map_or(at, |(first, _)| first), at));
        }
        (self.value, self.missing) = (Some(value), None);
        let span = self.anchor.map(|(then, _)| at.since(then));
        if span.is_some_and(|span| span < SHORTEST_SPAN) {
            return None;
        }
        let rise = self.anchor.replace((at, value)).and_then(|(_, old)| value.checked_sub(old));
        let rate = rise.zip(span).map(|(rise, span)| rise as f64 / span.as_secs_f64());
        self.rate = rate.filter(|_| !self.is_saturated());
        span
    }
}

#[derive(Clone, Default)]
pub struct Counters {
    pub tracks: BTreeMap<CounterId, Track>,
    /// When some were last read. If ever, an empty `tracks` means that there are none.
    pub read_at: Option<Moment>,
    pub omni_path: bool,
    pub bytes: History,
    pub packets: History,
    meters: [Option<Meter>; 4],
    last_reset: Option<Moment>,
}

impl Counters {
    /// Returns how far `link_downed` rose, if it was read.
    pub fn apply(&mut self, samples: Vec<Sample>, changes: &mut Vec<Change>) -> Option<u64> {
        let (mut link_downs, mut has_new_counter) = (None, false);
        let mut spans = [None; 4];
        for Sample { id, at, value } in samples {
            if !self.tracks.contains_key(&id) {
                let (value, missing, rate, rose, anchor) = Default::default();
                let track =
                    Track { spec: id.spec(), gained: 0, value, missing, rate, rose, anchor };
                self.tracks.insert(id.clone(), track);
            }
            let Some(track) = self.tracks.get_mut(&id) else { continue };
            let (old, new) = match value {
                Ok(new) => (track.value, new),
                Err(why) => {
                    (track.missing, track.rate, track.anchor) = (Some(why), None, None);
                    continue;
                }
            };
            let span = track.advance(at, new);
            for (meter, slot) in self.meters.iter().zip(&mut spans) {
                if meter.as_ref().is_some_and(|meter| meter.counters.contains(&id)) {
                    *slot = span.map(|span| (at, span));
                }
            }
            has_new_counter |= old.is_none();
            let old = old.unwrap_or(new);
            if new < old && is_reset(&id, track.spec.kind, old) {
                let is_same_reset = |last| at.since(last) < RESET_SPREAD;
                if !self.last_reset.replace(at).is_some_and(is_same_reset) {
                    changes.push(Change::CounterReset);
                }
            } else if id.counts_link_downs() {
                link_downs = Some(new.saturating_sub(old));
            } else if new > old && track.spec.kind.is_error() {
                changes.push(Change::Errors { counter: id.name, from: old, to: new });
            }
        }
        if has_new_counter {
            let readable = |id: &_| self.tracks.get(id).is_some_and(|track| track.value.is_some());
            self.meters =
                Measure::ALL.map(|measure| Meter::choose(measure, self.omni_path, readable));
        }
        let [rx_bytes, tx_bytes, rx_packets, tx_packets] = Measure::ALL.map(|it| self.rate(it));
        if let Some((at, span)) = spans[0].or(spans[1]) {
            self.bytes.push(at, span, [rx_bytes, tx_bytes]);
        }
        if let Some((at, span)) = spans[2].or(spans[3]) {
            self.packets.push(at, span, [rx_packets, tx_packets]);
        }
        link_downs
    }

    fn metered(&self, measure: Measure) -> Option<(u64, impl Iterator<Item = &Track>)> {
        let meter = self.meters[measure as usize].as_ref()?;
        Some((meter.scale, meter.counters.iter().filter_map(|id| self.tracks.get(id))))
    }

    pub fn measures(&self, measure: Measure) -> bool {
        self.meters[measure as usize].is_some()
    }

    pub fn is_saturated(&self, measure: Measure) -> bool {
        self.metered(measure).is_some_and(|(_, mut tracks)| tracks.any(Track::is_saturated))
    }

    /// Bytes or packets since the adapter's counters were last reset.
    pub fn total(&self, measure: Measure) -> Option<u64> {
        self.sum(self.meters[measure as usize].as_ref()?)
    }

    /// The same from `counters/`, which is what other tools read, for as long as that is not full.
    pub fn standard_total(&self, measure: Measure) -> Option<u64> {
        let is_usable = |id: &CounterId| {
            id.group == Group::Standard && self.tracks.get(id).is_some_and(|it| !it.is_saturated())
        };
        self.sum(&Meter::choose(measure, self.omni_path, is_usable)?)
    }

    fn sum(&self, meter: &Meter) -> Option<u64> {
        let add = |sum: u64, id| sum.checked_add(self.tracks.get(id)?.reading().ok()?);
        meter.counters.iter().try_fold(0, add)?.checked_mul(meter.scale)
    }

    /// Bytes or packets a second.
    pub fn rate(&self, measure: Measure) -> Option<f64> {
        let (scale, tracks) = self.metered(measure)?;
        let rate = tracks.map(|track| track.rate).sum::<Option<f64>>()? * scale as f64;
        (rate < IMPLAUSIBLE_BYTES).then_some(rate)
    }

    /// The error counters that can be read.
    pub fn errors(&self) -> impl Iterator<Item = (&CounterId, &Track)> {
        self.tracks.iter().filter(|(_, track)| track.spec.kind.is_error() && track.value.is_some())
    }

    /// Errors since the baseline. `None` if no error counter can be read.
    pub fn new_errors(&self) -> Option<u64> {
        self.errors().map(|(_, track)| track.gained).reduce(u64::saturating_add)
    }

    pub fn zero(&mut self) {
        self.tracks.values_mut().for_each(|track| (track.gained, track.rose) = (0, None));
    }

    pub fn acknowledge(&mut self) {
        self.tracks.values_mut().for_each(|track| track.rose = None);
    }

    /// The next sample gives no rate.
    pub fn interrupt(&mut self) {
        self.tracks.values_mut().for_each(|track| (track.anchor, track.rate) = (None, None));
    }

    /// The next sample gives no rate and no rise.
    pub fn forget_values(&mut self) {
        self.interrupt();
        self.tracks.values_mut().for_each(|track| track.value = None);
    }
}

/// Unknown hardware counters may be gauges, and mlx5's wrap at 32 bits.
fn is_reset(id: &CounterId, kind: Kind, old: u64) -> bool {
    let may_have_wrapped = id.group == Group::Hardware && old >> 31 == 1;
    kind != Kind::Other && !may_have_wrapped
}
