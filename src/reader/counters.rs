//! Reads a port's counters, each as rarely as its use allows.
//!
//! A standard counter costs a driver call of its own, so those are spread over time. All hardware
//! counters together cost one call.

use std::time::Duration;

use enumset::enum_set;
use itertools::Itertools;
use strum::VariantArray;

use super::clock::Clock;
use super::plan::ReadPlan;
use super::schedule::{Backoff, Timer};
use crate::host::attribute::plain;
use crate::host::nldev::Nldev;
use crate::host::tree::{Dir, OpenAttribute};
use crate::model::counters::traffic::{Measure, Meter, measure_of};
use crate::model::counters::{Class, CounterId, Group, Sample};
use crate::model::ids::PortNumber;
use crate::model::reading::{Missing, Reading};
use crate::model::time::Moment;
use crate::probe::counters::files;
use crate::probe::demand::{Extent, Renewal};
use crate::probe::registry::{Probe, Probes};
use crate::probe::spec::{RARE, SLOW};
use crate::state::slowness::{CALLS_IN_A_ROW, SLOW_CALL};

const SHORTEST_PAUSE: Duration = Duration::from_secs(2);
/// The shortest pause for a counter that has never worked, as on restricted functions.
const SHORTEST_PAUSE_IF_NEVER_READ: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// What a counter is read for. The purposes that are read most often come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
enum Purpose {
    Throughput,
    Packets,
    LinkDowns,
    Errors,
    TransmitWait,
    Congestion,
    Detail,
}

impl Purpose {
    fn of(id: &CounterId) -> Self {
        match measure_of(id) {
            Some(Measure::RxBytes | Measure::TxBytes) => Self::Throughput,
            Some(Measure::RxPackets | Measure::TxPackets) => Self::Packets,
            None => match id.spec().class {
                Class::LinkDown => Self::LinkDowns,
                class if class.is_error() => Self::Errors,
                Class::Congestion if id.group == Group::Standard => Self::TransmitWait,
                Class::Congestion if id.group == Group::Hardware => Self::Congestion,
                _ => Self::Detail,
            },
        }
    }

    fn period(self, plan: ReadPlan, counts_bytes: bool) -> Option<Duration> {
        let usual = match self {
            Self::Throughput if plan.pace.bytes.is_some() => {
                return plan.period_of(Probe::Traffic).and(plan.pace.bytes);
            }
            Self::Packets if counts_bytes && !plan.is_focused => {
                plan.period_of(Probe::Traffic).map(|period| period.max(RARE))
            }
            Self::Throughput | Self::Packets => plan.period_of(Probe::Traffic),
            Self::LinkDowns if plan.pace.cabling => {
                plan.period_of(Probe::Errors).map(|_| plan.pace.sample)
            }
            Self::LinkDowns | Self::Errors => plan.period_of(Probe::Errors),
            Self::TransmitWait => plan.period_of(Probe::TransmitWait),
            Self::Congestion => plan.period_of(Probe::Congestion),
            Self::Detail => None,
        };
        plan.period_of(Probe::AllCounters).or(usual)
    }
}

enum Source {
    Files(Dir, Vec<(CounterId, OpenAttribute)>),
    Netlink(Vec<CounterId>),
}

/// Counters that one driver call returns.
struct Batch {
    source: Source,
    purposes: Vec<Purpose>,
    timer: Timer,
    backoff: Backoff,
    has_worked: bool,
    /// The indexes of the counters that are judged as a share of the packets.
    loss_indexes: Vec<usize>,
    /// The sum of those counters at the last read.
    last_loss: Option<u64>,
}

impl Batch {
    fn new(source: Source, offset: Duration) -> Self {
        let mut batch = Self {
            source,
            purposes: Vec::new(),
            timer: Timer::offset(offset),
            backoff: Backoff::default(),
            has_worked: false,
            loss_indexes: Vec::new(),
            last_loss: None,
        };
        batch.loss_indexes =
            batch.ids().iter().positions(|id| id.spec().limit.one_in.is_some()).collect();
        batch.purposes = batch.ids().into_iter().map(Purpose::of).collect();
        batch.purposes.sort();
        batch.purposes.dedup();
        batch
    }

    fn of_files((dir, ids): (Dir, Vec<CounterId>), offset: Duration) -> Self {
        let files = ids.into_iter().map(|id| (id, OpenAttribute::default()));
        Self::new(Source::Files(dir, files.collect()), offset)
    }

    /// The hardware counters are read from files, unless netlink has given a `first` reading.
    fn of_hardware(port: &Dir, first: &[Sample], clock: Clock) -> Self {
        if first.is_empty() {
            return Self::of_files(files::list(port, Group::Hardware), Duration::ZERO);
        }
        let ids = first.iter().map(|sample| sample.id.clone());
        let mut batch = Self::new(Source::Netlink(ids.collect()), Duration::ZERO);
        batch.has_worked = batch.timer.take_if_due(clock.now(), SLOW);
        batch.shows_new_loss(first);
        batch
    }

    fn is_netdev(&self) -> bool {
        self.ids().first().is_some_and(|id| id.group == Group::Netdev)
    }

    fn shows_new_loss(&mut self, samples: &[Sample]) -> bool {
        let values =
            self.loss_indexes.iter().filter_map(|&index| samples.get(index)?.value.clone().ok());
        let sum = values.fold(0, u64::wrapping_add);
        self.last_loss.replace(sum).is_some_and(|before| before != sum)
    }

    fn is_traffic(&self) -> bool {
        self.purposes.first().is_some_and(|first| *first <= Purpose::Packets)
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

    fn update_backoff(&mut self, label: &str, now: Moment, samples: &[Sample]) {
        // Text that cannot be parsed is no failure of the driver, so it causes no pause.
        let answered = |sample: &Sample| {
            matches!(sample.value, Ok(_) | Err(Missing::Blank | Missing::Malformed(_)))
        };
        if samples.iter().any(answered) {
            if self.backoff.has_failed() {
                log::info!("{label}: {} can be read again", samples[0].id.name);
            }
            (self.has_worked, self.backoff) = (true, Backoff::default());
        } else {
            let shortest =
                if self.has_worked { SHORTEST_PAUSE } else { SHORTEST_PAUSE_IF_NEVER_READ };
            let pause = self.backoff.failed(now, shortest, LONGEST_PAUSE);
            if let Some(Sample { id, value: Err(why), .. }) = samples.first() {
                log::warn!("{label}: reading {} failed ({why}); no retry for {pause:?}", id.name);
            }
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

pub struct CounterReader {
    port: PortNumber,
    /// The batches of the port's counters. Those that count traffic come first.
    batches: Vec<Batch>,
    /// The index of the batch to go on with, if the last round stopped early.
    resume_at: Option<usize>,
    counts_bytes: bool,
    has_counted_link_downs: bool,
    /// True if the reader was made for a folded function.
    pub has_only_traffic: bool,
    /// The samples that were read while the counters were listed over netlink, until they are sent.
    unsent: Option<Vec<Sample>>,
}

impl CounterReader {
    pub const PROBES: Probes = enum_set!(
        Probe::Traffic
            | Probe::Errors
            | Probe::TransmitWait
            | Probe::Congestion
            | Probe::AllCounters
    );

    /// Lists a port's counters. For a folded function only the traffic is read, and the other
    /// counters are left alone.
    pub fn discover(
        dir: &Dir,
        port: PortNumber,
        nldev: Option<&Nldev>,
        clock: Clock,
        is_folded: bool,
    ) -> Self {
        let mut batches = Vec::new();
        for group in [Group::Standard, Group::Extended] {
            let (dir, ids) = files::list(dir, group);
            for id in ids.into_iter().filter(|id| !is_folded || measure_of(id).is_some()) {
                // All ports' traffic is read at the same time, so that their rates compare. Link
                // downs are read with the netdev's, so that one is not counted twice.
                let spread =
                    if Purpose::of(&id) <= Purpose::LinkDowns { 0 } else { batches.len() as u64 };
                let offset = Duration::from_secs(spread % SLOW.as_secs());
                batches.push(Batch::of_files((dir.clone(), vec![id]), offset));
            }
        }
        let mut unsent = Vec::new();
        if !is_folded || batches.is_empty() {
            // Netlink also works in a network namespace, whose sysfs has no counters.
            unsent = hardware_over_netlink(clock, port, nldev).unwrap_or_default();
            batches.push(Batch::of_hardware(dir, &unsent, clock));
        }
        batches.sort_by_key(|batch| !batch.is_traffic());
        let ids: Vec<_> = batches.iter().flat_map(Batch::ids).collect();
        let counts_bytes = Meter::choose(Measure::RxBytes, false, |id| ids.contains(&id)).is_some();
        Self {
            port,
            batches,
            resume_at: None,
            counts_bytes,
            has_counted_link_downs: false,
            has_only_traffic: is_folded,
            unsent: Some(unsent),
        }
    }

    pub fn follow_netdev(&mut self, netdev: Option<&Dir>) {
        self.batches.retain(|batch| !batch.is_netdev());
        let found = netdev.into_iter().flat_map(files::of_netdev);
        let found = found.filter(|(_, ids)| !ids.is_empty());
        self.batches.extend(found.map(|files| Batch::of_files(files, Duration::ZERO)));
    }

    pub fn has_no_files(&self) -> bool {
        let mut of_port = self.batches.iter().filter(|batch| !batch.is_netdev());
        !of_port.any(|batch| matches!(&batch.source, Source::Files(_, files) if !files.is_empty()))
    }

    /// Reads the counters that are due. The first call returns `Some` even if the port has no
    /// counters.
    ///
    /// A round stops early once the adapter proves to be slow, and the next round goes on from
    /// there. So a slow adapter's link and traffic do not wait for all its other counters.
    pub fn read(
        &mut self,
        label: &str,
        clock: Clock,
        plan: ReadPlan,
        nldev: Option<&Nldev>,
    ) -> Option<Vec<Sample>> {
        let now = clock.now();
        let mut samples = self.unsent.take();
        let (first, mut slow_calls, mut began) = (self.resume_at.take().unwrap_or(0), 0, now);
        let (mut has_new_loss, mut has_packets) = (false, false);
        self.has_counted_link_downs = false;
        let periods =
            Purpose::VARIANTS.iter().map(|purpose| purpose.period(plan, self.counts_bytes));
        let periods = periods.collect_vec();
        for (index, batch) in self.batches.iter_mut().enumerate() {
            let periods = batch.purposes.iter().filter_map(|&purpose| periods[purpose as usize]);
            if (index >= first || batch.is_traffic() && plan.is_paced)
                && let Some(period) = periods.min()
                && batch.backoff.allows(now)
                // A second reading by chance would pass for a comparison.
                && (plan.is_paced || !batch.timer.was_done_since(Moment::START))
                && batch.timer.take_if_due(now, period)
            {
                let read = batch.read(clock, self.port, nldev);
                batch.update_backoff(label, now, &read);
                has_new_loss |= batch.shows_new_loss(&read);
                has_packets |= batch.purposes.contains(&Purpose::Packets);
                self.has_counted_link_downs |= batch.purposes.contains(&Purpose::LinkDowns);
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
        // Loss is judged as a share of the packets, which are otherwise rarely read.
        if has_new_loss && !has_packets {
            self.make_due(Purpose::Packets);
        }
        samples
    }

    fn make_due(&mut self, wanted: Purpose) {
        let batches = self.batches.iter_mut().filter(|batch| batch.purposes.contains(&wanted));
        batches.for_each(|batch| batch.timer.make_due());
    }

    /// Whether the last round read a counter of link downs.
    pub fn has_counted_link_downs(&self) -> bool {
        self.has_counted_link_downs
    }

    pub fn has_broken_off(&self) -> bool {
        self.resume_at.is_some()
    }

    /// Makes the counters of link downs due, after the link has taken a step.
    pub fn count_link_downs(&mut self) {
        self.make_due(Purpose::LinkDowns);
    }

    /// Makes the error counters due. They may tell why the port's state has changed.
    pub fn count_errors(&mut self) {
        self.make_due(Purpose::Errors);
    }

    /// Makes due what the renewal covers, unless it has been read since the renewal began.
    pub fn renew(&mut self, Renewal { since, extent, .. }: Renewal) {
        let for_verdict = [Purpose::Packets, Purpose::LinkDowns, Purpose::Errors];
        for batch in self.batches.iter_mut().filter(|batch| !batch.timer.was_done_since(since)) {
            if extent == Extent::Everything
                || for_verdict.iter().any(|purpose| batch.purposes.contains(purpose))
            {
                batch.timer.make_due();
            }
        }
    }

    /// Ends the pause of each failed counter, after the adapter has recovered.
    pub fn retry_failed(&mut self) {
        self.batches.iter_mut().for_each(|batch| batch.backoff = Backoff::default());
    }
}
