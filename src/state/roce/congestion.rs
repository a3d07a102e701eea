//! A RoCE port's pause, discards and congestion notices over time.

use std::collections::BTreeMap;
use std::time::Duration;

use super::periods::Periods;
use crate::model::cable::Direction;
use crate::model::counters::traffic::Measure;
use crate::model::reading::{Known, Reading};
use crate::model::roce::congestion::{Counts, Quantity, Statistics};
use crate::model::roce::lossless::Priorities;
use crate::model::signal::PerCable;
use crate::model::time::Moment;
use crate::probe::registry::{PortValue, PortValues};
use crate::state::counters::Counters;
use crate::state::series::Amount;

/// A count of RDMA bytes may be this old, and still be compared with the priorities' bytes.
const MAX_BYTES_AGE_FOR_STATISTICS: Duration = Duration::from_millis(500);
/// A count of RDMA bytes may be this old, and still be kept with the notices, by which rails are
/// compared.
const MAX_BYTES_AGE_FOR_NOTICES: Duration = Duration::from_millis(1100);

#[derive(Clone, Default)]
pub struct Congestion {
    /// The driver's statistics. A bond's are the sum of its members'.
    pub whole: Periods,
    /// The statistics of each member of a bond, by its netdev.
    pub members: BTreeMap<String, Periods>,
    /// The notices that the RDMA device received, and the bytes that it sent meanwhile.
    pub notices: Periods,
    /// When the link was last seen to come up.
    pub came_up: Option<Moment>,
    pub settings_read_at: Moment,
    /// The statistics have shown a change of PFC since the settings were read.
    pub is_pfc_outdated: bool,
}

impl Congestion {
    /// Takes in a new value of the port. `latest` must not hold `value` yet.
    pub fn take(
        &mut self,
        at: Moment,
        value: &PortValue,
        latest: &PortValues,
        counters: &Counters,
    ) {
        match value {
            PortValue::Statistics(Ok(cables)) => {
                if has_changed(&latest.statistics, cables, |statistics| statistics.pfc) {
                    self.is_pfc_outdated = true;
                    self.start_anew();
                }
                self.take_statistics(at, cables, counters);
            }
            PortValue::Lossless(Ok(cables)) => {
                if has_changed(&latest.lossless, cables, |settings| settings.pfc.clone().ok()) {
                    self.start_anew();
                }
                (self.settings_read_at, self.is_pfc_outdated) = (at, false);
            }
            _ => {}
        }
    }

    /// What happened under other settings must not be judged by the new ones.
    fn start_anew(&mut self) {
        for periods in self.members.values_mut().chain([&mut self.whole]) {
            periods.interrupt();
            periods.acknowledge();
        }
    }

    fn take_statistics(&mut self, at: Moment, cables: &PerCable<Statistics>, counters: &Counters) {
        self.members
            .retain(|name, _| cables.iter().any(|(member, _)| member.as_ref() == Some(name)));
        let mut sum = Counts::new();
        for (member, statistics) in cables {
            let Some(Statistics { counts, .. }) = statistics.known() else { continue };
            sum.add(counts);
            if let Some(name) = member {
                self.members.entry(name.clone()).or_default().note(at, counts.clone());
            }
        }
        // A sum that lacks a member would leap when that one is read again.
        if cables.iter().all(|(_, statistics)| statistics.is_ok()) {
            // Only mlx5 has RDMA traffic among its netdev's statistics.
            for (statistic, bytes) in rdma_bytes(counters, at, MAX_BYTES_AGE_FOR_STATISTICS) {
                sum.entry(statistic).or_insert(bytes);
            }
            self.whole.note(at, sum);
        }
    }

    /// Takes in the count of congestion notices. Call it whenever counters have been read.
    pub fn note_counters(&mut self, counters: &Counters) {
        let Some(notices) = counters.notices_received() else { return };
        let Some((at, total)) = notices.read_at().zip(notices.value()) else { return };
        if Some(at) > self.notices.read_at {
            let mut totals = rdma_bytes(counters, at, MAX_BYTES_AGE_FOR_NOTICES);
            totals.insert(Quantity::Notices.of(Direction::In, None), total);
            self.notices.note(at, totals);
        }
    }

    /// What was counted while the link was down, or on another cable, is not compared.
    pub fn note_link_change(&mut self, at: Moment, is_up: bool) {
        self.came_up = is_up.then_some(at);
        self.all_mut().for_each(Periods::interrupt);
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Periods> {
        [&mut self.whole, &mut self.notices].into_iter().chain(self.members.values_mut())
    }
}

fn rdma_bytes(counters: &Counters, at: Moment, max_age: Duration) -> Counts {
    let total = |(direction, measure)| {
        let (_, counter) = counters.tracks_of(measure)?.next()?;
        let read_at = counter.read_at()?;
        let is_fresh = at.since(read_at) < max_age && !counters.is_saturated(measure);
        Some((
            Quantity::RdmaBytes.of(direction, None),
            counters.total(measure).filter(|_| is_fresh)?,
        ))
    };
    let both = [(Direction::In, Measure::RxBytes), (Direction::Out, Measure::TxBytes)];
    both.into_iter().filter_map(total).collect()
}

fn has_changed<T>(
    before: &Reading<PerCable<T>>,
    now: &PerCable<T>,
    pfc: fn(&T) -> Option<Priorities>,
) -> bool {
    let known = |(_, reading): &(_, Reading<T>)| pfc(reading.known()?);
    let mut pairs = before.iter().flatten().zip(now).filter_map(|(a, b)| known(a).zip(known(b)));
    pairs.any(|(before, now)| before != now)
}
