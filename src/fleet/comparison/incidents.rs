//! What has happened on the nodes: which link went down first, and which peers then timed out.
//!
//! When a job dies, every node's log blames a peer. Only one of them lost its link.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::model::counters::Class;
use crate::model::hosts::fold;
use crate::model::text::{count, shell_word};
use crate::model::time::{TimeRange, between};
use crate::report::style::{HEADING, WARNING, paint};
use crate::report::{events, json};
use crate::rules::link::drops::all_known;
use crate::state::State;

/// Drops this close together have one cause. The nodes' clocks and their readings differ a little.
const SAME_TIME: Duration = Duration::from_secs(60);
/// With NCCL's defaults a peer gives up after half a minute, and sites allow some minutes.
const TIMEOUTS_FOLLOW_WITHIN: Duration = Duration::from_secs(600);
const MAX_LINES: usize = 10;
/// Two cables may fail together by chance.
pub const NODES_OF_A_SWITCH: usize = 3;

/// Something happened after `since`, and no later than `until`.
#[derive(Clone, Copy)]
struct Interval {
    since: Timestamp,
    until: Timestamp,
}

impl Interval {
    fn distance(self, other: Self) -> Duration {
        between(self.until, other.since).max(between(other.until, self.since))
    }

    fn describe(self, zone: &TimeZone) -> String {
        let [since, until] = [self.since, self.until].map(|time| zone.to_datetime(time));
        let end = if since.date() == until.date() { "%T" } else { "%F %T" };
        match between(self.since, self.until).as_secs() {
            0 => format!("at {}", until.strftime("%F %T")),
            _ => format!("between {} and {}", since.strftime("%F %T"), until.strftime(end)),
        }
    }
}

/// The drops of one link, or the start of a node.
struct Outage {
    host: String,
    /// The device and the port. A node that has restarted has neither.
    link: Option<(String, u32)>,
    drops: u64,
    /// The time of each, oldest first.
    times: Vec<Interval>,
}

/// Outages of the same rail at the same time.
struct Incident<'a> {
    outages: Vec<&'a Outage>,
    timed_out: BTreeSet<&'a str>,
}

pub struct Incidents {
    since: Timestamp,
    /// True if the user has asked about this time, so that any drop in it is a fault.
    is_asked_for: bool,
    zone: TimeZone,
    outages: Vec<Outage>,
    timeouts: Vec<(String, Interval)>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Entry<'a> {
    host: &'a str,
    /// `null` if the whole node has restarted.
    device: Option<&'a str>,
    port: Option<u32>,
    count: u64,
    /// The first drop came after `since`, and no later than `until`.
    since: String,
    until: String,
    /// The nodes whose connections then timed out, and whose own links stayed up.
    timed_out: Vec<&'a str>,
}

impl Incidents {
    pub fn new(since: Timestamp, is_asked_for: bool, zone: TimeZone) -> Self {
        Self { since, is_asked_for, zone, outages: Vec::new(), timeouts: Vec::new() }
    }

    pub fn add(&mut self, host: &str, state: &State) {
        let interval = |since, until| {
            let [since, until] = [since, until].map(|at| state.wall_time(at));
            Some(Interval { since, until }).filter(|_| until >= self.since)
        };
        let outage = |link, drops, times| Outage { host: host.to_owned(), link, drops, times };
        let boot = state.booted.and_then(|at| interval(at, at));
        self.outages.extend(boot.map(|time| outage(None, 1, vec![time])));
        for member @ (adapter, port) in state.links().filter(|(adapter, _)| adapter.is_judged()) {
            let drops = all_known(state, member).into_iter();
            let drops = drops.filter_map(|drop| Some((drop.count, interval(drop.since, drop.at)?)));
            let (counts, times): (Vec<_>, Vec<_>) = drops.unzip();
            if let Some(drops) = counts.into_iter().reduce(u64::saturating_add) {
                self.outages.push(outage(
                    Some((adapter.name.clone(), port.number())),
                    drops,
                    times,
                ));
            }
            let timeouts = port.counters.errors().filter(|(_, counter)| {
                matches!(counter.spec.class, Class::Timeout | Class::RetriesExceeded)
            });
            let rises = timeouts.flat_map(|(_, counter)| counter.rises.kept());
            let times = rises.filter_map(|rise| interval(rise.start(), rise.end));
            self.timeouts.extend(times.map(|time| (host.to_owned(), time)));
        }
    }

    /// Returns the incidents that peers noticed, oldest first, and then the others.
    fn all(&self) -> Vec<Incident<'_>> {
        let mut groups: Vec<Vec<&Outage>> = Vec::new();
        let by_time = self.outages.iter().sorted_by(|a, b| {
            let time = |outage: &Outage| (outage.times[0].until, outage.times[0].since);
            time(a).cmp(&time(b)).then_with(|| natord::compare(&a.host, &b.host))
        });
        for outage in by_time {
            let is_alike = |group: &&mut Vec<&Outage>| {
                group[0].link == outage.link
                    && group[0].times[0].distance(outage.times[0]) <= SAME_TIME
            };
            match groups.iter_mut().find(is_alike) {
                Some(group) => group.push(outage),
                None => groups.push(vec![outage]),
            }
        }
        let incidents = groups.into_iter().map(|outages| self.with_timeouts(outages));
        // Nodes restart for many reasons, so a restart is told only if a peer noticed it.
        let told = incidents.filter(|incident| {
            incident.outages[0].link.is_some() || !incident.timed_out.is_empty()
        });
        told.sorted_by_key(|incident| incident.timed_out.is_empty()).collect()
    }

    fn with_timeouts<'a>(&'a self, outages: Vec<&'a Outage>) -> Incident<'a> {
        let follows = |timeout: Interval| {
            // A node that has crashed was away for some time before it started again.
            let lead = if outages[0].link.is_some() { SAME_TIME } else { TIMEOUTS_FOLLOW_WITHIN };
            outages[0].times.iter().any(|drop| {
                between(timeout.until, drop.since) <= lead
                    && between(drop.until, timeout.since) <= TIMEOUTS_FOLLOW_WITHIN
            })
        };
        let hosts = self.timeouts.iter().filter(|(_, time)| follows(*time));
        let mut timed_out: BTreeSet<_> = hosts.map(|(host, _)| &**host).collect();
        outages.iter().for_each(|outage| _ = timed_out.remove(&*outage.host));
        Incident { outages, timed_out }
    }

    /// Unasked, a drop is a fault only if it is known to be recent, and peers timed out after it.
    pub fn is_fault(&self) -> bool {
        self.all().iter().any(|Incident { outages, timed_out }| {
            let has_cost_a_job = !timed_out.is_empty() && outages[0].times[0].since >= self.since;
            self.is_asked_for || has_cost_a_job && outages[0].link.is_some()
        })
    }

    /// Returns the hosts that only timed out, each with the first node that they may have waited for.
    pub fn peers(&self) -> Vec<(&str, &str)> {
        let all = self.all().into_iter().flat_map(|Incident { outages, timed_out }| {
            timed_out.into_iter().map(move |peer| (peer, &*outages[0].host))
        });
        all.unique_by(|(peer, _)| *peer).collect()
    }

    pub fn headline(&self) -> Option<String> {
        let all = self.all();
        let first = all.first()?;
        let verb = if first.outages[0].link.is_some() { "went down" } else { "restarted" };
        Some(format!("{} {verb}{}", first.subject(), if all.len() > 1 { " first" } else { "" }))
    }

    pub fn entries(&self) -> Vec<Entry<'_>> {
        let entries = self.all().into_iter().flat_map(|Incident { outages, timed_out }| {
            outages.into_iter().map(move |Outage { host, link, drops, times }| Entry {
                host,
                device: link.as_ref().map(|(device, _)| &**device),
                port: link.as_ref().map(|(_, port)| *port),
                count: *drops,
                since: json::time(times[0].since),
                until: json::time(times[0].until),
                timed_out: timed_out.iter().copied().collect(),
            })
        });
        entries.collect()
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let all = self.all();
        let period = events::period(TimeRange { since: Some(self.since), until: None }, &self.zone);
        if all.is_empty() {
            return match self.is_asked_for {
                true => writeln!(out, "No link is known to have gone down {period}."),
                false => Ok(()),
            };
        }
        writeln!(out, "{}", paint(HEADING, format!("What went down {period}:")))?;
        for (place, incident) in all.iter().take(MAX_LINES).enumerate() {
            let (first, subject) = (incident.outages[0], paint(WARNING, incident.subject()));
            let what = match (&first.link, first.drops) {
                (None, _) => "started again".to_owned(),
                (_, 1) => "went down".to_owned(),
                (_, drops) => format!("went down {}, first", count(drops, "time")),
            };
            writeln!(out, "  {subject}  {what} {}.", first.times[0].describe(&self.zone))?;
            if !incident.timed_out.is_empty() {
                writeln!(out, "    Then {} timed out.", fold(incident.timed_out.iter().copied()))?;
            }
            if place == 0 {
                writeln!(out, "    {}", incident.action())?;
            }
        }
        match all.len().saturating_sub(MAX_LINES) {
            0 => Ok(()),
            more => writeln!(out, "  and {more} more; --json lists all"),
        }
    }
}

impl Incident<'_> {
    fn subject(&self) -> String {
        let hosts = fold(self.outages.iter().map(|outage| &*outage.host));
        match &self.outages[0].link {
            Some((device, port)) => format!("{hosts} {device}:{port}"),
            None => hosts,
        }
    }

    fn action(&self) -> String {
        let Outage { host, link, .. } = self.outages[0];
        match link {
            None => format!("Look at why it restarted: `journalctl -b -1 -e` on {host}."),
            Some(_) if self.outages.len() >= NODES_OF_A_SWITCH => {
                "One rail went down on all these nodes together, so look at its switch.".to_owned()
            }
            Some((device, _)) => format!(
                "Start with this cable: on {host}, run `hcatop history {0}` and `hcatop link {0}`.",
                shell_word(device)
            ),
        }
    }
}
