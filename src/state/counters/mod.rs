//! A port's counters: totals, changes and rates.

pub mod counter;
pub mod rises;

use std::collections::BTreeMap;
use std::time::Duration;

use self::counter::Counter;
use self::rises::PacketMark;
use super::event::Change;
use super::history::History;
use crate::model::counters::traffic::{Measure, Meter};
use crate::model::counters::{Class, CounterId, CounterRole, Group, Sample};
use crate::model::driver::Driver;
use crate::model::time::Moment;

/// No link comes near this many bytes a second. A jump like this is a counter that was replaced.
const IMPLAUSIBLE_BYTES: f64 = 1e12;
/// One reset shows up counter by counter, as each is next read.
const RESET_SPREAD: Duration = Duration::from_secs(15);

/// Why a port has no earlier reading to be compared with.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum NoComparison {
    #[strum(to_string = "they need two readings; leave out --for 0")]
    OneLook,
    #[strum(to_string = "the record has no earlier run")]
    FirstRun,
    #[strum(to_string = "the node has restarted since the last run")]
    Restarted,
    #[strum(to_string = "the counters were reset since the last run")]
    Reset,
    #[strum(to_string = "the clock was set back since the last run")]
    ClockSetBack,
}

#[derive(Clone)]
pub struct Counters {
    pub tracks: BTreeMap<CounterId, Counter>,
    /// When any counter was last read. If this is set, an empty `tracks` means that the port has no
    /// counters.
    pub read_at: Option<Moment>,
    pub driver: Option<Driver>,
    /// Why no rise can be known. It is `None` once there are two readings.
    pub no_comparison: Option<NoComparison>,
    pub bytes: History,
    pub packets: History,
    meters: [Option<Meter>; 4],
    pub packet_mark: PacketMark,
    pub last_reset: Option<Moment>,
}

impl Default for Counters {
    fn default() -> Self {
        let (tracks, read_at, driver, bytes, packets, meters, packet_mark, last_reset) =
            Default::default();
        let no_comparison = Some(NoComparison::OneLook);
        Self {
            tracks,
            read_at,
            driver,
            no_comparison,
            bytes,
            packets,
            meters,
            packet_mark,
            last_reset,
        }
    }
}

impl Counters {
    /// Returns how often the link went down, if a counter of that was read.
    pub fn apply(
        &mut self,
        samples: Vec<Sample>,
        is_up: bool,
        changes: &mut Vec<Change>,
    ) -> Option<u64> {
        let (mut link_downs, mut has_new_counter) = (None, false);
        let mut spans = [None; 4];
        let has_packets = self.count_packets(&samples);
        for Sample { id, at, value } in samples {
            let counter = match self.tracks.get_mut(&id) {
                Some(counter) => counter,
                None => {
                    self.tracks.entry(id.clone()).or_insert(Counter::new(id.spec_on(self.driver)))
                }
            };
            let (old, new) = match value {
                Ok(new) => (counter.value(), new),
                Err(why) => {
                    counter.missing = Some(why);
                    counter.interrupt_rate();
                    continue;
                }
            };
            let span = counter.note(at, new, is_up, self.packet_mark);
            if let Some(measure) = counter.measure {
                spans[measure as usize] = span.map(|span| (at, span));
            }
            has_new_counter |= old.is_none();
            self.no_comparison.take_if(|_| old.is_some() && counter.spec.class.is_error());
            let old = old.unwrap_or(new);
            if new < old && counter.spec.is_reset_from(old) {
                let is_same_reset = |last| at.since(last) < RESET_SPREAD;
                if !self.last_reset.replace(at).is_some_and(is_same_reset) {
                    changes.push(Change::CounterReset);
                }
            } else if counter.spec.class == Class::LinkDown {
                link_downs = link_downs.max(Some(id.link_downs(new.saturating_sub(old))));
            } else if new > old && counter.spec.class.is_error() {
                changes.push(Change::Errors { counter: id.name, from: old, to: new });
            }
        }
        if has_new_counter {
            let readable =
                |id: &_| self.tracks.get(id).is_some_and(|counter| counter.value().is_some());
            let is_omni_path = self.is_omni_path();
            self.meters =
                Measure::ALL.map(|measure| Meter::choose(measure, is_omni_path, readable));
            for (id, counter) in &mut self.tracks {
                let is_metered =
                    |meter: &Option<Meter>| meter.iter().any(|meter| meter.counters.contains(id));
                counter.measure =
                    self.meters.iter().position(is_metered).map(|index| Measure::ALL[index]);
            }
        }
        if has_packets {
            self.tracks
                .values_mut()
                .for_each(|counter| counter.rises.note_packets(self.packet_mark));
        }
        let [rx_bytes, tx_bytes, rx_packets, tx_packets] = spans;
        if let Some((at, span)) = rx_bytes.or(tx_bytes) {
            self.bytes.push(at, span, Measure::BYTES.map(|measure| self.rate(measure)));
        }
        if let Some((at, span)) = rx_packets.or(tx_packets) {
            let rates = [Measure::RxPackets, Measure::TxPackets].map(|measure| self.rate(measure));
            self.packets.push(at, span, rates);
        }
        link_downs
    }

    /// Returns whether the packet counts are final: just read, or never going to be.
    fn count_packets(&mut self, samples: &[Sample]) -> bool {
        let [.., received, sent] = &self.meters;
        let mark = &mut self.packet_mark;
        let mut has_read = received.is_none() && sent.is_none();
        mark.breaks = mark.breaks.wrapping_add(has_read.into());
        for (meter, total) in [(received, &mut mark.received), (sent, &mut mark.sent)] {
            let is_metered =
                |sample: &&Sample| meter.iter().any(|meter| meter.counters.contains(&sample.id));
            for Sample { id, value, .. } in samples.iter().filter(is_metered) {
                has_read = true;
                let rise = |counter: &Counter| {
                    let new = value.clone().ok().filter(|&new| !counter.spec.is_saturated(new));
                    new?.checked_sub(counter.value()?)
                };
                match self.tracks.get(id).and_then(rise) {
                    Some(rise) => *total = total.wrapping_add(rise),
                    None => mark.breaks = mark.breaks.wrapping_add(1),
                }
            }
        }
        has_read
    }

    pub fn tracks_of(
        &self,
        measure: Measure,
    ) -> Option<impl Iterator<Item = (&CounterId, &Counter)>> {
        let meter = self.meters[measure as usize].as_ref()?;
        Some(meter.counters.iter().filter_map(|id| self.tracks.get_key_value(id)))
    }

    fn is_omni_path(&self) -> bool {
        self.driver == Some(Driver::Hfi1)
    }

    fn metered(&self, measure: Measure) -> Option<(u64, impl Iterator<Item = &Counter>)> {
        let scale = self.meters[measure as usize].as_ref()?.scale;
        Some((scale, self.tracks_of(measure)?.map(|(_, counter)| counter)))
    }

    pub fn measures(&self, measure: Measure) -> bool {
        self.meters[measure as usize].is_some()
    }

    /// Whether the latest read of every counter of this measure worked.
    pub fn can_read(&self, measure: Measure) -> bool {
        self.metered(measure)
            .is_some_and(|(_, mut tracks)| tracks.all(|counter| counter.missing.is_none()))
    }

    pub fn is_saturated(&self, measure: Measure) -> bool {
        self.metered(measure).is_some_and(|(_, mut tracks)| tracks.any(Counter::is_saturated))
    }

    /// Returns the bytes or packets since the adapter's counters were last reset.
    pub fn total(&self, measure: Measure) -> Option<u64> {
        self.sum(self.meters[measure as usize].as_ref()?)
    }

    /// Returns the total from `counters/`, which other tools read, for as long as that is not full.
    pub fn standard_total(&self, measure: Measure) -> Option<u64> {
        let is_usable = |id: &CounterId| {
            id.group == Group::Standard
                && self.tracks.get(id).is_some_and(|counter| !counter.is_saturated())
        };
        self.sum(&Meter::choose(measure, self.is_omni_path(), is_usable)?)
    }

    fn sum(&self, meter: &Meter) -> Option<u64> {
        let add = |sum: u64, id| sum.checked_add(self.tracks.get(id)?.reading().ok()?);
        meter.counters.iter().try_fold(0, add)?.checked_mul(meter.scale)
    }

    /// Returns the bytes or packets since the baseline, unless a counter is full or cannot be read.
    pub fn gained(&self, measure: Measure) -> Option<u64> {
        let (scale, tracks) = self.metered(measure)?;
        let sum = tracks.fold(0, |sum: u64, counter| sum.saturating_add(counter.gained()));
        (self.can_read(measure) && !self.is_saturated(measure)).then(|| sum.saturating_mul(scale))
    }

    /// Returns the bytes or packets a second.
    pub fn rate(&self, measure: Measure) -> Option<f64> {
        let (scale, tracks) = self.metered(measure)?;
        let rate = tracks.map(|counter| counter.rate).sum::<Option<f64>>()? * scale as f64;
        (rate < IMPLAUSIBLE_BYTES).then_some(rate)
    }

    pub fn with_role(&self, role: CounterRole) -> Option<&Counter> {
        self.tracks.values().find(|counter| counter.spec.role == Some(role))
    }

    pub fn notices_received(&self) -> Option<&Counter> {
        self.with_role(CounterRole::NoticesReceived)
    }

    /// The error counters that can be read.
    pub fn errors(&self) -> impl Iterator<Item = (&CounterId, &Counter)> {
        self.tracks
            .iter()
            .filter(|(_, counter)| counter.spec.class.is_error() && counter.value().is_some())
    }

    /// Returns the errors since the baseline, or `None` if no error counter can be read.
    pub fn new_errors(&self) -> Option<u64> {
        self.new_errors_of(Class::is_error)
    }

    pub fn new_errors_of(&self, is_wanted: impl Fn(Class) -> bool) -> Option<u64> {
        let wanted = || self.errors().filter(|(_, counter)| is_wanted(counter.spec.class));
        let is_down = |(_, counter): &(_, &Counter)| counter.spec.class == Class::LinkDown;
        // The port and its netdev count the same link downs.
        let downs = wanted().filter(is_down).map(|(id, counter)| id.link_downs(counter.gained()));
        let others = wanted().filter(|named| !is_down(named)).map(|(_, counter)| counter.gained());
        others.chain(downs.max()).reduce(u64::saturating_add)
    }

    pub fn zero(&mut self) {
        self.tracks.values_mut().for_each(|counter| counter.rises.zero());
    }

    pub fn forget_until(&mut self, end: Moment) {
        self.tracks.values_mut().for_each(|counter| counter.forget_until(end));
    }

    /// Makes the next sample give no rate.
    pub fn interrupt(&mut self) {
        self.tracks.values_mut().for_each(Counter::interrupt_rate);
    }

    /// Forgets the netdev's counters, since another netdev has other counts.
    pub fn forget_netdev(&mut self) {
        self.tracks.retain(|id, _| id.group != Group::Netdev);
    }

    /// Makes the next sample give no rate and no rise.
    pub fn forget_values(&mut self) {
        self.interrupt();
        self.tracks.values_mut().for_each(|counter| counter.rises.interrupt());
    }
}
