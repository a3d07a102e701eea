//! Samples one port: its link, its counters and its other probes.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::context::Context;
use super::counters::CounterReader;
use super::meter::TrafficMeter;
use super::plan::ReadPlan;
use super::probes::{Conditions, ProbeRunner};
use super::schedule::{Backoff, Timer};
use crate::host::nldev::Nldev;
use crate::host::tree::Dir;
use crate::model::driver::Driver;
use crate::model::ids::PortNumber;
use crate::model::link::{BondMember, NetdevState, PortState};
use crate::model::metering::Counts;
use crate::model::rate::Bandwidth;
use crate::model::roce::congestion::BETWEEN_READS;
use crate::model::time::{Moment, Pace};
use crate::probe::counters::traffic::TrafficCounters;
use crate::probe::demand::{Extent, Renewal};
use crate::probe::link::reader::{Depth, LinkReader};
use crate::probe::registry::{PortValue, Probe};
use crate::probe::spec::{Cost, RARE, SLOW};
use crate::probe::target::PortTarget;
use crate::probe::update::PortNews;

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// A link that has changed is read more often for this long. It is on its way up or is flapping, so
/// it will soon change again.
const FOLLOWED_FOR: Duration = Duration::from_secs(10);

/// A link whose netdev tells of its changes is still read this often, for its LIDs and to see that
/// the adapter answers.
const ANNOUNCED_LINK_PERIOD: Duration = Duration::from_secs(2);
/// After it has told of one netdev's carrier, the kernel holds back the next such news for up to a
/// second (net/core/link_watch.c).
const NEWS_HELD_BACK_FOR: Duration = Duration::from_millis(1200);

#[derive(Default)]
struct LinkTimers {
    state: Timer,
    netdev: Timer,
    thorough: Timer,
}

pub struct PortSampler {
    pub probes: ProbeRunner<PortTarget>,
    context: Arc<Context>,
    /// The port's name in the log, such as `mlx5_0:1`.
    label: String,
    dir: Dir,
    /// The netlink connection, or `None` if the link and the counters are read from files.
    nldev: Option<Arc<Nldev>>,
    link: LinkReader,
    timers: LinkTimers,
    counters: Option<CounterReader>,
    meter: Option<TrafficMeter>,
    /// The backoff while port queries fail. No counter is tried during that time.
    failing: Option<Backoff>,
    followed_until: Moment,
    /// Until this time, the kernel may be holding back the news of a netdev's change.
    news_is_late_until: Moment,
    /// No probe reads the netdev's statistics before this time.
    pub next_statistics: Moment,
    /// Whether the last round left counters for the next.
    pub is_behind: bool,
}

impl PortSampler {
    pub fn new(context: Arc<Context>, target: Arc<PortTarget>, prefers_netlink: bool) -> Self {
        let label = format!("{}:{}", target.adapter.name, target.info.number);
        let dir = target.dir();
        Self {
            context,
            nldev: target.adapter.nldev.clone().filter(|_| prefers_netlink),
            link: LinkReader::new(dir.clone()),
            dir,
            probes: ProbeRunner::new(target, label.clone()),
            label,
            timers: LinkTimers::default(),
            counters: None,
            meter: None,
            failing: None,
            followed_until: Moment::START,
            news_is_late_until: Moment::START,
            next_statistics: Moment::START,
            is_behind: false,
        }
    }

    pub fn number(&self) -> PortNumber {
        self.probes.target.info.number
    }

    fn is_ethernet(&self) -> bool {
        self.probes.target.info.is_ethernet()
    }

    fn is_carried_by(&self, netdev: &str) -> bool {
        let info = &self.probes.target.info;
        info.netdev() == Some(netdev)
            || info.members.iter().chain(&info.fellows).any(|name| name == netdev)
    }

    pub fn follow_netdev(&mut self) {
        let PortTarget { adapter, info, .. } = &*self.probes.target;
        self.link.follow_netdev(&adapter.dirs, info);
        let netdev = self.link.netdev().filter(|_| info.is_ethernet());
        self.counters.iter_mut().for_each(|counters| counters.follow_netdev(netdev));
        self.make_link_due();
    }

    /// Reads the whole link in the next round.
    pub fn make_link_due(&mut self) {
        self.timers.state.make_due();
        self.timers.thorough.make_due();
    }

    /// Notes a change of any netdev of the node. One of the port's own makes the link due, and the
    /// settings too, since the change may be a new MTU.
    pub fn note_netdev_change(&mut self, netdev: &str, now: Moment) {
        self.news_is_late_until = now + NEWS_HELD_BACK_FOR;
        if self.is_carried_by(netdev) {
            self.make_link_due();
            self.probes.make_due(Probe::Lossless);
            self.probes.make_due(Probe::Settings);
            self.probes.target.forget_statistic_names();
        }
    }

    /// `is_urgent` says that the statistics may not wait for their turn.
    pub fn renew(&mut self, renewal: Renewal, is_urgent: bool) {
        self.probes.renew(renewal);
        self.counters.iter_mut().for_each(|counters| counters.renew(renewal));
        if renewal.extent == Extent::Everything
            && !self.timers.thorough.was_done_since(renewal.since)
        {
            self.make_link_due();
        }
        if is_urgent {
            self.next_statistics = Moment::START;
        }
    }

    /// Lists the counters again if no files were found. A port seems to have none while it is being
    /// set up or renamed.
    pub fn look_for_counters(&mut self) {
        self.counters.take_if(|counters| counters.has_no_files());
    }

    /// Returns the bandwidth that the port needs from PCIe, by the last reading of its link.
    pub fn data_rate(&self) -> Option<Bandwidth> {
        self.link.last.true_rate(self.is_ethernet()).ok().map(|rate| rate.usable())
    }

    pub fn has_counters_open(&self) -> bool {
        self.counters.is_some()
    }

    pub fn link_period(&self, plan: ReadPlan, now: Moment) -> Duration {
        let usual = plan.period_of(Probe::Link).unwrap_or(plan.pace.link);
        if plan.follows_changes && now < self.followed_until {
            Pace::CABLING_LINK.max(plan.pace.sample / 10).min(usual)
        } else if !plan.pace.cabling && now >= self.news_is_late_until && self.is_announced() {
            usual.max(ANNOUNCED_LINK_PERIOD)
        } else {
            usual
        }
    }

    /// Whether the port's next change of state will also change its netdev. A RoCE port's state
    /// follows from its netdev. IPoIB has a carrier only while the port is Active, and shows none
    /// of the steps before that.
    fn is_announced(&self) -> bool {
        let link = &self.link.last;
        self.context.hears_netdevs.load(Ordering::Relaxed)
            && match link.netdev_state {
                Ok(NetdevState::Up) => link.is_active(),
                Ok(_) => self.is_ethernet() && link.state() == Some(PortState::Down),
                Err(_) => false,
            }
    }

    pub fn read_link(&mut self, plan: ReadPlan) -> Option<PortNews> {
        let (now, ReadPlan { probes, pace, .. }) = (self.context.clock.now(), plan);
        let may_read = self.failing.as_ref().is_none_or(|backoff| backoff.allows(now));
        let period = self.link_period(plan, now);
        if !probes.contains(Probe::Link) || !may_read || !self.timers.state.take_if_due(now, period)
        {
            return None;
        }
        let between_details = match () {
            // Nothing shows or judges a folded function's details, and the kernel reports its
            // netdev's changes.
            () if plan.is_folded => 2 * RARE,
            // Reading ordinary files costs no firmware command.
            () if pace.cabling || !self.dir.is_sysfs() => pace.sample,
            () => SLOW,
        };
        let depth = Depth {
            addresses: probes.contains(Probe::Addresses),
            netdev: !plan.is_folded && self.timers.netdev.take_if_due(now, pace.sample)
                || pace.cabling,
            thorough: self.timers.thorough.take_if_due(now, between_details),
        };
        if !depth.netdev && !depth.thorough && self.link.is_still_active() {
            return None;
        }
        let (step, state) = (self.link.last.step(), self.link.last.state());
        let changed = self.link.read(&self.probes.target.info, self.nldev.as_deref(), depth);
        let link = &self.link.last;
        let has_recovered = link.failure().is_none() && self.failing.take().is_some();
        if let Some(why) = link.failure() {
            let pause =
                self.failing.get_or_insert_default().failed(now, SHORTEST_PAUSE, LONGEST_PAUSE);
            log::warn!("{}: the port query failed ({why}); no retry for {pause:?}", self.label);
        } else if step != link.step() {
            log::info!("{}: read the link: {}", self.label, link.describe());
            if step.is_some() {
                self.followed_until = now + FOLLOWED_FOR;
            }
            self.probes.note_link_step(link.is_up() || link.state.is_err());
            if let Some(counters) = &mut self.counters {
                counters.count_link_downs();
                // Errors are not read at each step, since a bad cable goes from Polling to Training
                // and back for ever.
                if state != link.state() {
                    counters.count_errors();
                    self.is_behind = true;
                }
                if has_recovered {
                    counters.retry_failed();
                }
            }
        }
        if link.state.is_ok() {
            let has_dead_member = link.members.iter().any(BondMember::is_down);
            self.probes.note_cables(now, link.is_up() && !has_dead_member);
        }
        if let Some(why) = link.rate.as_ref().err().filter(|why| changed && why.is_damage()) {
            log::warn!("{}: reading the rate failed ({why})", self.label);
        }
        // A lasting failure is sent again, since only its duration shows that it is not a brief
        // one.
        (changed || link.state.is_err()).then(|| PortNews::Link(Box::new(link.clone())))
    }

    /// Returns when the meter is next due.
    pub fn meter(&mut self, plan: ReadPlan, tell: impl FnMut(Counts)) -> Option<Moment> {
        let metering = plan.metering.filter(|_| plan.probes.contains(Probe::Traffic))?;
        let PortTarget { adapter, info, .. } = &*self.probes.target;
        let meter = self.meter.get_or_insert_with(|| {
            let nldev = self.nldev.as_ref().map(|nldev| (nldev, info.number));
            TrafficMeter::new(TrafficCounters::open(
                &self.dir,
                nldev,
                Driver::of(&adapter.identity),
            ))
        });
        meter.run(self.context.clock, metering, tell)
    }

    pub fn read_counters(&mut self, plan: ReadPlan) -> Option<PortNews> {
        let clock = self.context.clock;
        self.is_behind = false;
        let is_failing = self.failing.is_some() && self.dir.is_sysfs();
        if is_failing || plan.probes.is_disjoint(CounterReader::PROBES) {
            return None;
        }
        let (info, nldev) = (&self.probes.target.info, self.nldev.as_deref());
        self.counters.take_if(|counters| counters.has_only_traffic && !plan.is_folded);
        let counters = self.counters.get_or_insert_with(|| {
            let mut counters =
                CounterReader::discover(&self.dir, info.number, nldev, clock, plan.is_folded);
            counters.follow_netdev(self.link.netdev().filter(|_| info.is_ethernet()));
            counters
        });
        let samples = counters.read(&self.label, clock, plan, nldev)?;
        self.is_behind = counters.has_broken_off();
        // A rise in `link_downed` is a missed flap only if a look taken after it finds the link up.
        if counters.has_counted_link_downs() {
            self.timers.state.make_due();
        }
        Some(PortNews::Counters(samples))
    }

    pub fn run_probes(&mut self, cost: Cost, plan: ReadPlan, mut tell: impl FnMut(PortValue)) {
        let (is_ethernet, is_link_up) = (self.is_ethernet(), self.link.last.is_up());
        let conditions = Conditions {
            clock: self.context.clock,
            plan,
            is_ethernet,
            is_link_up,
            is_active: self.link.last.is_active(),
        };
        if cost != Cost::Statistics {
            self.probes.run(cost, conditions, tell);
        } else if conditions.clock.now() >= self.next_statistics {
            self.probes.run(cost, conditions, |value| {
                self.next_statistics = conditions.clock.now() + BETWEEN_READS;
                tell(value);
            });
            self.probes.target.end_round();
        }
    }
}
