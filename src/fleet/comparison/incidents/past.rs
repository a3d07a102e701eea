//! Collects what went wrong on one node, and when its connections timed out.

use std::time::Duration;

use jiff::Timestamp;

use crate::model::counters::Class;
use crate::model::finding::FindingId as Id;
use crate::model::time::between;
use crate::rules::Finding;
use crate::rules::link::drops::all_known;
use crate::state::State;
use crate::state::event::{Change, Event};

/// The faults that can end a job while the link stays up.
const FAULTS_OF_A_CARD: [Id; 7] = [
    Id::KernelFatal,
    Id::HealthError,
    Id::AdapterGone,
    Id::AdapterFailing,
    Id::AdapterSilent,
    Id::ErrorsRising,
    Id::PcieErrors,
];

/// Something happened after `since`, and no later than `until`.
#[derive(Clone, Copy)]
pub struct Interval {
    pub since: Timestamp,
    pub until: Timestamp,
}

impl Interval {
    fn at(time: Timestamp) -> Self {
        Self { since: time, until: time }
    }

    pub fn distance(self, other: Self) -> Duration {
        between(self.until, other.since).max(between(other.until, self.since))
    }
}

#[derive(Clone, PartialEq)]
pub enum What {
    Dropped,
    Restarted,
    /// The card had this fault, with this message.
    Failed(Id, String),
}

pub struct Outage {
    pub host: String,
    /// A node that has restarted has no device, and a card that has failed may have no port.
    pub device: Option<String>,
    pub port: Option<u32>,
    pub what: What,
    pub count: u64,
    /// The times, oldest first. A counter's total has none, since its age is unknown.
    pub times: Vec<Interval>,
}

pub struct Timeout {
    pub host: String,
    pub device: String,
    pub time: Option<Interval>,
    /// True if a connection ran out of retries, and did not just wait.
    pub has_given_up: bool,
}

/// What is known of one node.
pub struct Evidence<'a> {
    pub host: &'a str,
    pub state: &'a State,
    pub findings: &'a [Finding],
    /// The events of the node's record, if it has one.
    pub recorded: Option<Vec<Event>>,
}

impl Evidence<'_> {
    fn outage(
        &self,
        device: Option<&str>,
        port: Option<u32>,
        what: What,
        times: Vec<Interval>,
    ) -> Outage {
        let (host, device) = (self.host.to_owned(), device.map(str::to_owned));
        Outage { host, device, port, what, count: 1, times }
    }

    /// Without a record, every link also gives its total of drops, even if that is zero.
    pub fn outages(&self, since: Timestamp) -> Vec<Outage> {
        let state = self.state;
        let boot = state.booted.map(|at| state.wall_time(at)).filter(|&time| time >= since);
        let mut all = Vec::from_iter(
            boot.map(|time| self.outage(None, None, What::Restarted, vec![Interval::at(time)])),
        );
        for member @ (adapter, port) in state.links().filter(|(adapter, _)| adapter.is_judged()) {
            let drops = all_known(state, member);
            let has_dated_drops = !drops.is_empty();
            let dated = drops.into_iter().map(|drop| {
                (
                    drop.count,
                    Interval {
                        since: state.wall_time(drop.since),
                        until: state.wall_time(drop.at),
                    },
                )
            });
            let (counts, times): (Vec<_>, Vec<_>) =
                dated.filter(|(_, time)| time.until >= since).unzip();
            let counters =
                port.counters.errors().filter(|(_, counter)| counter.spec.class == Class::LinkDown);
            let total = counters.map(|(id, counter)| id.link_downs(counter.old_total)).max();
            let undated = total.filter(|_| self.recorded.is_none() && !has_dated_drops);
            if let Some(count) = counts.into_iter().reduce(u64::saturating_add).or(undated) {
                all.push(Outage {
                    count,
                    ..self.outage(Some(&adapter.name), Some(port.number()), What::Dropped, times)
                });
            }
        }
        // The first trouble of a card stands for what follows from it.
        let mut faults = self.faults();
        faults.retain(|fault| fault.times[0].until >= since);
        faults.sort_by_key(|fault| fault.times[0].until);
        for fault in faults {
            match all
                .iter_mut()
                .find(|known| known.device == fault.device && !known.times.is_empty())
            {
                Some(known) => known.times.extend(fault.times),
                None => all.push(fault),
            }
        }
        all
    }

    /// Returns the cards' faults from the kernel's log, the record and the present.
    fn faults(&self) -> Vec<Outage> {
        let fault = |device: &str, port, id, words: &str, time| {
            self.outage(
                Some(device),
                port,
                What::Failed(id, words.to_owned()),
                vec![Interval::at(time)],
            )
        };
        let events = self.state.timeline.newest_first().chain(self.recorded.iter().flatten());
        let past = events.filter(|event| !event.device.is_empty()).filter_map(|event| {
            let (id, words) = match &event.change {
                Change::Kernel(logged) if logged.message.kind.is_fatal() => {
                    (Id::KernelFatal, format!("The kernel logged: {}.", logged.message.plain_words))
                }
                Change::Fault(fault) => (
                    fault.id.parse().ok().filter(|id| FAULTS_OF_A_CARD.contains(id))?,
                    fault.words.clone(),
                ),
                _ => return None,
            };
            Some(fault(&event.device, event.port, id, &words, event.known_time()?))
        });
        let present = self.findings.iter().filter(|finding| {
            finding.severity.is_fault() && FAULTS_OF_A_CARD.contains(&finding.id)
        });
        let present = present.filter_map(|finding| {
            let time = self.state.wall_time(finding.seen.map_or(self.state.now, |seen| seen.last));
            Some(fault(
                finding.subject.device()?,
                finding.subject.port(),
                finding.id,
                &finding.message,
                time,
            ))
        });
        past.chain(present).collect()
    }

    pub fn timeouts(&self, since: Timestamp) -> Vec<Timeout> {
        let (state, mut all) = (self.state, Vec::new());
        for (adapter, port) in state.links().filter(|(adapter, _)| adapter.is_judged()) {
            for (_, counter) in port.counters.errors() {
                let has_given_up = counter.spec.class == Class::RetriesExceeded;
                if !has_given_up && counter.spec.class != Class::Timeout {
                    continue;
                }
                let rises = counter.rises.kept().iter().map(|rise| Interval {
                    since: state.wall_time(rise.start()),
                    until: state.wall_time(rise.end),
                });
                let undated = (self.recorded.is_none() && counter.old_total > 0).then_some(None);
                all.extend(rises.filter(|time| time.until >= since).map(Some).chain(undated).map(
                    |time| Timeout {
                        host: self.host.to_owned(),
                        device: adapter.name.clone(),
                        time,
                        has_given_up,
                    },
                ));
            }
        }
        all
    }
}
