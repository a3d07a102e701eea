//! Reads a port's counters, each as rarely as its use allows.
//!
//! A standard counter costs a driver call of its own, so those are spread over time. All hardware
//! counters together cost one.

use std::time::Duration;

use super::interest::Interest;
use super::schedule::{Backoff, Clock, RARE, Recurring, SLOW};
use crate::decode::attribute::plain;
use crate::model::counter::{CounterId, Group, Sample};
use crate::model::demand::Topics;
use crate::model::ids::PortNumber;
use crate::model::reading::{Missing, Reading};
use crate::model::time::Moment;
use crate::model::traffic::{Measure, Meter, measure_of};
use crate::source::counters;
use crate::source::nldev::Nldev;
use crate::source::tree::Dir;
use crate::source::tree::kept::Kept;
use crate::state::slowness::{CALLS_IN_A_ROW, SLOW_CALL};

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// For a counter that has never worked, as on restricted functions.
const SHORTEST_PAUSE_IF_NEVER_READ: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// Most frequent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Throughput,
    Packets,
    LinkDowns,
    Errors,
    Detail,
}

impl Use {
    fn of(id: &CounterId) -> Self {
        match measure_of(id) {
            Some(Measure::RxBytes | Measure::TxBytes) => Self::Throughput,
            Some(Measure::RxPackets | Measure::TxPackets) => Self::Packets,
            None if id.counts_link_downs() => Self::LinkDowns,
            None if id.spec().kind.is_error() => Self::Errors,
            None => Self::Detail,
        }
    }

    fn period(self, interest: Interest, counts_bytes: bool) -> Option<Duration> {
        let Interest { topics, pace, is_focused, .. } = interest;
        match self {
            _ if topics.contains(Topics::ALL_COUNTERS) => Some(pace.sample),
            Self::Throughput | Self::Packets if !topics.contains(Topics::TRAFFIC) => None,
            Self::Packets if counts_bytes && !is_focused => Some(RARE.max(pace.sample)),
            Self::Throughput | Self::Packets => Some(pace.sample),
            Self::LinkDowns | Self::Errors if !topics.contains(Topics::ERRORS) => None,
            Self::LinkDowns if pace.cabling => Some(pace.sample),
            Self::LinkDowns | Self::Errors => Some(SLOW),
            Self::Detail => None,
        }
    }
}

enum Source {
    Files(Dir, Vec<(CounterId, Kept)>),
    Netlink(Vec<CounterId>),
}

/// Counters that one driver call returns.
struct Batch {
    source: Source,
    uses: Vec<Use>,
    recurring: Recurring,
    backoff: Backoff,
    has_worked: bool,
}

impl Batch {
    fn new(source: Source, offset: Duration) -> Self {
        let mut batch = Self {
            source,
            uses: Vec::new(),
            recurring: Recurring::offset(offset),
            backoff: Backoff::default(),
            has_worked: false,
        };
        batch.uses = batch.ids().into_iter().map(Use::of).collect();
        batch.uses.sort();
        batch.uses.dedup();
        batch
    }

    fn is_traffic(&self) -> bool {
        self.uses.first().is_some_and(|first| *first <= Use::Packets)
    }

    fn ids(&self) -> Vec<&CounterId> {
        match &self.source {
            Source::Files(_, files) => files.iter().map(|(id, _)| id).collect(),
            Source::Netlink(ids) => ids.iter().collect(),
        }
    }

    fn read(&mut self, clock: Clock, port: PortNumber, nldev: Option<&Nldev>) -> Vec<Sample> {
        let sample = |id, value| Sample { id, value, at: clock.now() };
        match &mut self.source {
            Source::Files(dir, files) => (files.iter_mut())
                .map(|(id, file)| sample(id.clone(), file.read(dir, &id.name, plain)))
                .collect(),
            Source::Netlink(ids) => match hardware_over_netlink(clock, port, nldev) {
                Ok(samples) => samples,
                Err(why) => ids.iter().map(|id| sample(id.clone(), Err(why.clone()))).collect(),
            },
        }
    }

    fn note(&mut self, now: Moment, samples: &[Sample]) {
        // A bad text is the tree's doing, and costs the adapter nothing to read again.
        let answered = |sample: &Sample| {
            matches!(sample.value, Ok(_) | Err(Missing::Blank | Missing::Malformed(_)))
        };
        if samples.iter().any(answered) {
            (self.has_worked, self.backoff) = (true, Backoff::default());
        } else {
            let shortest =
                if self.has_worked { SHORTEST_PAUSE } else { SHORTEST_PAUSE_IF_NEVER_READ };
            self.backoff.failed(now, shortest, LONGEST_PAUSE);
        }
    }
}

fn hardware_over_netlink(
    clock: Clock,
    port: PortNumber,
    nldev: Option<&Nldev>,
) -> Reading<Vec<Sample>> {
    let values = nldev.ok_or(Missing::Unsupported)?.hw_counters(port)?;
    let (at, group) = (clock.now(), Group::Hardware);
    let sample = |(name, value)| Sample { id: CounterId { group, name }, at, value: Ok(value) };
    Ok(values.into_iter().map(sample).collect())
}

pub struct Tally {
    port: PortNumber,
    /// Traffic first.
    batches: Vec<Batch>,
    /// Where the last round broke off.
    resume_at: Option<usize>,
    counts_bytes: bool,
    /// Listing counters over netlink reads them too.
    unsent: Option<Vec<Sample>>,
}

impl Tally {
    pub fn discover(dir: &Dir, port: PortNumber, nldev: Option<&Nldev>, clock: Clock) -> Self {
        let mut batches = Vec::new();
        for group in [Group::Standard, Group::Extended] {
            let (dir, ids) = counters::list(dir, group);
            for id in ids {
                // Traffic is read on the common beat, so that all ports' rates are comparable.
                let spread = if measure_of(&id).is_some() { 0 } else { batches.len() as u64 };
                let offset = Duration::from_secs(spread % SLOW.as_secs());
                batches.push(Batch::new(
                    Source::Files(dir.clone(), vec![(id, Kept::default())]),
                    offset,
                ));
            }
        }
        // Netlink also works in a network namespace, whose sysfs has no counters.
        let unsent = hardware_over_netlink(clock, port, nldev).unwrap_or_default();
        let mut hardware = Batch::new(
            if unsent.is_empty() {
                let (dir, ids) = counters::list(dir, Group::Hardware);
                Source::Files(dir, ids.into_iter().map(|id| (id, Kept::default())).collect())
            } else {
                Source::Netlink(unsent.iter().map(|sample| sample.id.clone()).collect())
            },
            Duration::ZERO,
        );
        if !unsent.is_empty() {
            hardware.has_worked = hardware.recurring.ring(clock.now(), SLOW);
        }
        batches.push(hardware);
        batches.sort_by_key(|batch| !batch.is_traffic());
        let ids: Vec<_> = batches.iter().flat_map(Batch::ids).collect();
        let counts_bytes = Meter::choose(Measure::RxBytes, false, |id| ids.contains(&id)).is_some();
        Self { port, batches, resume_at: None, counts_bytes, unsent: Some(unsent) }
    }

    pub fn has_no_files(&self) -> bool {
        !self
            .batches
            .iter()
            .any(|it| matches!(&it.source, Source::Files(_, files) if !files.is_empty()))
    }

    /// What is due. The first call yields `Some` even if the port has no counters.
    ///
    /// A round breaks off once it shows the adapter to be slow, and the next one goes on from there.
    /// So a slow adapter's link and traffic do not wait for all its other counters.
    pub fn read(
        &mut self,
        clock: Clock,
        interest: Interest,
        nldev: Option<&Nldev>,
        mut progress: impl FnMut(),
    ) -> Option<Vec<Sample>> {
        let now = clock.now();
        let mut samples = self.unsent.take();
        let (first, mut slow_calls, mut began) = (self.resume_at.take().unwrap_or(0), 0, now);
        for (index, batch) in self.batches.iter_mut().enumerate() {
            let periods = batch.uses.iter().filter_map(|it| it.period(interest, self.counts_bytes));
            if (index >= first || batch.is_traffic() && interest.is_paced)
                && let Some(period) = periods.min()
                && batch.backoff.allows(now)
                && batch.recurring.ring(now, period)
            {
                let read = batch.read(clock, self.port, nldev);
                progress();
                batch.note(now, &read);
                let ended = read.last().map_or(began, |sample| sample.at);
                slow_calls += usize::from(ended.since(began) >= SLOW_CALL);
                began = ended;
                samples.get_or_insert_default().extend(read);
                if slow_calls > CALLS_IN_A_ROW && !batch.is_traffic() {
                    self.resume_at = Some(index + 1);
                    break;
                }
            }
        }
        samples
    }

    pub fn has_broken_off(&self) -> bool {
        self.resume_at.is_some()
    }

    /// The link changed, or the adapter recovered: `link_downed` and failed counters are due.
    pub fn look_again(&mut self, after_failure: bool) {
        for batch in &mut self.batches {
            if after_failure {
                batch.backoff = Backoff::default();
            }
            if batch.uses.contains(&Use::LinkDowns) {
                batch.recurring.make_due();
            }
        }
    }
}
