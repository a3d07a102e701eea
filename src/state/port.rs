//! One port over time.

use std::time::Duration;

use itertools::Itertools;

use super::counters::Counters;
use super::event::{Change, SettingChange};
use super::link::drops::Drops;
use super::link::steps::Steps;
use super::part::Part;
use super::roce::congestion::Congestion;
use super::roce::periods::Periods;
use super::signal::Signal;
use super::signal::cables::Signals;
use super::slowness::Slowness;
use crate::model::adapter::PortIdentity;
use crate::model::ids::PortNumber;
use crate::model::link::{Link, NetdevState, PhysState, Step};
use crate::model::rate::{Bandwidth, Rate};
use crate::model::reading::{Known, Missing, Reading};
use crate::model::setting::{Key, PortSettings, Setting};
use crate::model::time::Moment;
use crate::probe::registry::{PortValue, PortValues};
use crate::probe::spec::TRIAL;
use crate::probe::update::PortNews;

/// Reads fail for an instant while a device is removed or a file rewritten; that is no event.
const FAILURE_GRACE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Port {
    pub info: PortIdentity,
    pub part: Part,
    /// The last link state that could be read. It is out of date while `failing` is set.
    pub link: Link,
    pub failing: Option<Failure>,
    pub counters: Counters,
    pub slowness: Slowness,
    pub latest: PortValues,
    pub signals: Signals,
    pub congestion: Congestion,
    pub steps: Steps,
    pub flaps: Drops,
    /// The fastest rate that the link has run at.
    pub best: Option<Rate>,
    /// True if this run, or the record of any boot, has seen the link up.
    pub was_up: bool,
    /// True if the port is known to have been Active since the boot.
    pub was_active: bool,
    /// True once the port has been compared with the record, or found not to be in it.
    pub is_resumed: bool,
    /// The time of the record's reading, if the link has been up and unchanged since then.
    pub compared_with: Option<Moment>,
    /// The last repair or acknowledgement. What happened before it is not judged.
    pub cleared_at: Option<Moment>,
    /// True if a subnet manager has been seen to reach the port.
    pub was_managed: bool,
    /// The last known value of each setting. It outlasts the time in which a port has no address.
    former_settings: Vec<Setting>,
}

#[derive(Clone)]
pub struct Failure {
    pub since: Moment,
    pub why: Missing,
    is_reported: bool,
}

impl Failure {
    /// Whether the failure is real, and not just a file that is being replaced.
    pub fn counts(&self, now: Moment) -> bool {
        matches!(self.why, Missing::Failed(_)) || now.since(self.since) >= FAILURE_GRACE
    }
}

impl Port {
    pub fn new(info: PortIdentity) -> Self {
        Self {
            info,
            part: Part::Link,
            link: Link::default(),
            failing: None,
            counters: Counters::default(),
            slowness: Slowness::default(),
            latest: PortValues::default(),
            signals: Signals::default(),
            congestion: Congestion::default(),
            steps: Steps::default(),
            flaps: Drops::default(),
            best: None,
            was_up: false,
            was_active: false,
            is_resumed: false,
            compared_with: None,
            cleared_at: None,
            was_managed: false,
            former_settings: Vec::new(),
        }
    }

    pub fn number(&self) -> PortNumber {
        self.info.number
    }

    /// Returns the port's step towards Active. Ethernet drivers say "Disabled" for a port that only
    /// lacks a link, but an InfiniBand port that says so really is disabled.
    pub fn step(&self) -> Option<Step> {
        let is_disabled =
            self.link.phys_state() == Some(PhysState::Disabled) && !self.info.is_ethernet();
        self.link
            .step()
            .map(|step| if is_disabled && step == Step::Polling { Step::Disabled } else { step })
    }

    pub fn rate(&self) -> Reading<Rate> {
        self.link.true_rate(self.info.is_ethernet())
    }

    /// Returns the data rate of each of the port's cables that is up. Only a bond has several.
    pub fn cable_rates(&self) -> Vec<Bandwidth> {
        let Ok(rate) = self.rate() else { return Vec::new() };
        let up = self.link.members.iter().filter(|member| !member.is_down()).collect_vec();
        let share = Bandwidth(rate.usable().0 / up.len().max(1) as u32);
        up.iter().map(|member| member.speed.unwrap_or(share)).pad_using(1, |_| share).collect()
    }

    /// Returns the speed of a bond's member, or else of the port itself.
    pub fn cable_speed(&self, member: Option<&str>) -> Option<Bandwidth> {
        match member {
            Some(name) => self.link.members.iter().find(|member| member.netdev == name)?.speed,
            None => self.rate().ok().map(|rate| rate.nominal),
        }
    }

    /// Describes a rate as "400 Gb/s (4X NDR)" or "100 Gb/s (Ethernet)".
    pub fn describe_rate(&self, rate: &Rate) -> String {
        if self.info.is_ethernet() { format!("{rate} (Ethernet)") } else { rate.to_string() }
    }

    pub fn apply(&mut self, at: Moment, news: PortNews) -> Vec<Change> {
        let mut changes = Vec::new();
        match news {
            PortNews::Link(link) => self.read_link(at, *link, &mut changes),
            PortNews::UpBefore(best) => (self.was_up, self.best) = (true, best),
            PortNews::Counters(samples) => {
                self.counters.read_at = Some(at);
                changes.extend(self.slowness.note(&samples));
                if let Some(downs) = self.counters.apply(samples, self.link.is_up(), &mut changes) {
                    let unseen = self.flaps.counted(at, downs, self.link.is_up());
                    changes.extend((unseen > 0).then_some(Change::Flap(unseen)));
                }
                if self.info.is_ethernet() {
                    self.congestion.note_counters(&self.counters);
                }
            }
            PortNews::Metered(_) => {}
            PortNews::Value(value) => {
                if let PortValue::Neighbor(Ok(new)) = &*value
                    && self.latest.neighbor.known() != Some(new)
                {
                    changes.push(Change::Neighbor(Box::new(new.clone())));
                }
                if let PortValue::Settings(Ok(settings)) = &*value {
                    self.note_settings(settings, &mut changes);
                }
                self.congestion.take(at, &value, &self.latest, &self.counters);
                self.signals.take(
                    at,
                    &value,
                    &self.link,
                    self.rate().ok().map(|rate| rate.nominal),
                );
                self.latest.set(*value);
            }
        }
        changes
    }

    /// Returns one of the port's own settings, if it is in use. A port that is not Active has none,
    /// and a netdev that is down has only its driver's defaults.
    pub fn setting(&self, key: Key) -> Reading<Setting> {
        let is_idle = key.is_of_ipoib() && self.link.netdev_state == Ok(NetdevState::Down);
        if !self.link.is_active() || is_idle {
            return Err(Missing::LinkDown);
        }
        self.latest.settings.as_ref().map_err(Missing::clone)?.get(key).ok_or(Missing::Unsupported)
    }

    /// True while the host's network service may still be giving a new link its settings.
    pub fn is_being_set_up(&self, now: Moment) -> bool {
        self.steps.moved_within(TRIAL, now)
    }

    fn note_settings(&mut self, settings: &PortSettings, changes: &mut Vec<Change>) {
        for new in settings.all() {
            match self.former_settings.iter_mut().find(|former| former.key() == new.key()) {
                Some(former) if *former == new => {}
                Some(former) => {
                    let (name, from, to) = (new.key().to_string(), former.value(), new.value());
                    changes.push(Change::Setting(Box::new(SettingChange { name, from, to })));
                    *former = new;
                }
                None => self.former_settings.push(new),
            }
        }
    }

    fn read_link(&mut self, at: Moment, mut link: Link, changes: &mut Vec<Change>) {
        if let Err(why) = &link.state
            && (self.link.state.is_ok() || link.failure().is_some())
        {
            let fresh = Failure { since: at, why: why.clone(), is_reported: false };
            let failure = self.failing.get_or_insert(fresh);
            // What began as a missing file may turn out to be a failing driver.
            if matches!(why, Missing::Failed(_)) {
                failure.why = why.clone();
            }
            if !failure.is_reported && at.since(failure.since) >= FAILURE_GRACE {
                failure.is_reported = true;
                changes.push(Change::Unresponsive(why.clone()));
            }
            // A counter may be reset meanwhile, and end up anywhere.
            self.counters.interrupt();
            if self.link.state.is_ok() {
                return;
            }
        } else if self.failing.take().is_some_and(|failure| failure.is_reported) {
            changes.push(Change::Responsive);
        }
        // A file that is being rewritten is blank for an instant.
        keep_if_blank(&mut link.phys_state, &self.link.phys_state);
        keep_if_blank(&mut link.lid, &self.link.lid);
        keep_if_blank(&mut link.sm_lid, &self.link.sm_lid);
        keep_if_blank(&mut link.netdev_state, &self.link.netdev_state);
        keep_if_blank(&mut link.rate, &self.link.rate);

        let rate_before = self.rate().ok();
        let before = std::mem::replace(&mut self.link, link);
        self.compare(&before, rate_before, changes);
        self.signals.note_link(at, &before, &self.link);
        if before.state.is_ok() && before.is_up() != self.link.is_up() {
            self.congestion.note_link_change(at, self.link.is_up());
        }
        if let Some(step) = self.step() {
            self.steps.reach(at, step);
        }
        // The only way from Active to Init is through Down, however briefly.
        let has_fallen = before.is_active() && !self.link.is_active();
        if has_fallen || before.is_up() && !self.link.is_up() {
            self.flaps.went_down(at);
        }
        if self.link.is_up() {
            self.flaps.came_up();
        }
        self.was_active |= self.link.is_active();
        self.was_managed |= self.link.step() >= Some(Step::Armed);
        if self.link.is_up() {
            self.note_best();
        } else if self.latest.neighbor != Err(Missing::NoAnswer) {
            self.latest.neighbor = Err(Missing::LinkDown);
        }
    }

    /// Adds the changes since `before` in the order that they happen. The physical layer changes
    /// first on the way up, and last on the way down.
    fn compare(&self, before: &Link, rate_before: Option<Rate>, changes: &mut Vec<Change>) {
        let (now, is_first) = (&self.link, before.state.is_err());
        let state = changed(&before.state, &now.state).map(|(from, to)| Change::State(from, to));
        let phys = changed(&before.phys_state, &now.phys_state);
        let phys = phys.map(|(from, to)| Change::PhysState(from, to));
        let is_climbing = !is_first && now.step() > before.step();
        changes
            .extend(if is_climbing { [phys, state] } else { [state, phys] }.into_iter().flatten());
        if is_first {
            return;
        }
        let rate = self.rate().ok();
        if rate != rate_before && (rate.is_some() || !now.is_up()) {
            changes.push(Change::Rate(rate_before, rate));
        }
        if let Some((Some(from), to)) = changed(&before.lid, &now.lid) {
            changes.push(Change::Lid(from, to));
        }
        if let Some((Some(from), to)) = changed(&before.sm_lid, &now.sm_lid) {
            changes.push(Change::SmLid(from, to));
        }
        if let Some((Some(from), to)) = changed(&before.netdev_state, &now.netdev_state)
            && [from, to].contains(&NetdevState::Up)
        {
            let netdev = self.info.netdev().unwrap_or_default().to_owned();
            changes.push(Change::Carrier { netdev, state: to });
        }
        for (old, new) in before.members.iter().zip(&now.members) {
            if let Some((Some(_), is_up)) =
                changed(&old.is_up, &new.is_up).filter(|_| old.netdev == new.netdev)
            {
                let state = if is_up { NetdevState::Up } else { NetdevState::NoCarrier };
                changes.push(Change::Carrier { netdev: new.netdev.clone(), state });
            }
        }
    }

    fn note_best(&mut self) {
        self.was_up = true;
        let rates = self.best.take().into_iter().chain(self.rate().ok());
        self.best = rates.max_by_key(|rate| rate.nominal);
    }

    /// The adapter was removed. When it returns, its counters and its cable may be different ones.
    pub fn unplug(&mut self) {
        self.counters.forget_values();
        self.slowness = Slowness::default();
        let link = Link { rate: Err(Missing::LinkDown), ..Link::default() };
        (self.link, self.failing, self.steps) = (link, None, Steps::default());
        (self.latest, self.signals, self.congestion) = Default::default();
    }

    /// Forgets the drops and errors up to `end`, since the link was repaired then.
    pub fn forget_faults_until(&mut self, end: Moment) {
        self.cleared_at = Some(end);
        self.flaps.forget_until(end);
        self.counters.forget_until(end);
        // The other series cannot be cut at a time, and all that they hold is of this run.
        if end >= Moment::START {
            self.compared_with = None;
            self.signals.all_mut().for_each(Signal::accept_totals);
            self.congestion.all_mut().for_each(Periods::acknowledge);
        }
    }

    /// Takes the link as it is now for the way that it should be.
    pub fn forget_best(&mut self) {
        (self.best, self.was_up) = (None, false);
        if self.link.is_up() {
            self.note_best();
        }
    }

    pub fn acknowledge(&mut self, now: Moment) {
        self.forget_faults_until(now);
        self.forget_best();
        self.signals.all_mut().for_each(Signal::acknowledge);
    }
}

fn keep_if_blank<T: Clone>(new: &mut Reading<T>, old: &Reading<T>) {
    if matches!(new, Err(Missing::Blank)) && old.is_ok() {
        *new = old.clone();
    }
}

/// The old value and the new, if the new one is known and differs.
fn changed<T: Clone + PartialEq>(old: &Reading<T>, new: &Reading<T>) -> Option<(Option<T>, T)> {
    let new = new.known().filter(|&new| old.known() != Some(new))?;
    Some((old.known().cloned(), new.clone()))
}
