//! Compares the snapshots of many nodes, and reports the outliers.
//!
//! This works on the JSON types and not on the state, since snapshots are all that it is given.

mod addresses;
mod gaps;
pub mod gather;
pub mod health;
pub mod incidents;
pub mod inventory;
mod kinds;
mod outliers;
pub mod owners;
mod pieces;
mod profile;
pub mod transcript;

use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use self::gaps::OnHost;
use self::gather::Snapshots;
use self::health::Health;
use self::incidents::Incidents;
use self::outliers::Difference;
use crate::fleet::unreachable;
use crate::model::hosts::fold;
use crate::model::text::count;
use crate::report::style::{GOOD, HEADING, WARNING, paint};
use crate::rules::gap::{Gap, Reason};

pub struct Comparison<'a> {
    snapshots: &'a Snapshots,
    /// Only `fleet --once` judges the nodes themselves.
    health: Option<&'a Health>,
    groups: Vec<outliers::Group<'a>>,
    /// The times of the two snapshots, if two of one node are compared.
    times: Option<[&'a str; 2]>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Document<'a> {
    hosts: Vec<&'a str>,
    outliers: Vec<Outlier<'a>>,
    unreachable: Vec<&'a str>,
    not_checked: Vec<OnHost>,
    #[serde(flatten)]
    health: Option<health::Document<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Outlier<'a> {
    host: &'a str,
    device: Option<&'a str>,
    port: Option<u32>,
    field: &'a str,
    value: &'a Value,
    majority: &'a Value,
}

impl<'a> Comparison<'a> {
    pub fn of(snapshots: &'a Snapshots, health: Option<&'a Health>) -> Self {
        match snapshots.before_and_after() {
            Some([before, after]) => {
                let times = Some([&*before.time, &after.time]);
                Self { snapshots, health, groups: vec![outliers::between(before, after)], times }
            }
            None => {
                Self { snapshots, health, groups: outliers::among(snapshots.latest()), times: None }
            }
        }
    }

    fn differences(&self) -> impl Iterator<Item = &Difference<'a>> {
        self.groups.iter().flat_map(|group| &group.differences)
    }

    /// Returns what was not checked. Verdicts are used if there are any, since they list more gaps
    /// than snapshots do, and give the reasons.
    fn gaps(&self) -> Vec<OnHost> {
        if let Some(health) = self.health {
            return health.gaps.iter().map(|(host, gap)| OnHost::of(host, gap)).collect();
        }
        let nodes = || self.snapshots.latest();
        let of_states = nodes().filter(|node| !node.stateless.is_empty()).map(|node| {
            let what = format!("port state of {}", node.stateless.join(", "));
            OnHost::of(&node.host, &Gap::new(what, Reason::other("it could not be read")))
        });
        let why = "its snapshot has none; run `show --link --json` as root";
        let no_signal = Gap::new("signal quality", Reason::other(why));
        let has_signals = nodes().any(|node| node.has_signals());
        let without_signals = nodes().filter(|node| has_signals && !node.has_signals());
        of_states.chain(without_signals.map(|node| OnHost::of(&node.host, &no_signal))).collect()
    }

    pub fn is_clean(&self) -> bool {
        self.differences().next().is_none()
            && self.snapshots.unreachable().next().is_none()
            && self.health.is_none_or(Health::is_clean)
    }

    pub fn document(&self) -> Document<'_> {
        let outliers = self.differences().flat_map(|Difference { key, usual, odd, .. }| {
            let (device, port, field) = (key.device, key.port, key.field);
            let hosts =
                odd.iter().flat_map(|(value, hosts)| hosts.iter().map(move |host| (value, host)));
            hosts.map(move |(value, host)| Outlier {
                host,
                device,
                port,
                field,
                value,
                majority: usual,
            })
        });
        Document {
            hosts: self.snapshots.latest().map(|node| &*node.host).collect(),
            outliers: outliers.collect(),
            unreachable: self.snapshots.unreachable().map(|(host, _)| host).collect(),
            not_checked: self.gaps(),
            health: self.health.map(Health::document),
        }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        for group in &self.groups {
            let span = self
                .times
                .map_or(String::new(), |[before, after]| format!(", from {before} to {after}"));
            writeln!(
                out,
                "{}: {}{span}",
                paint(HEADING, fold(group.hosts.iter().copied())),
                group.description
            )?;
            // Adapters with the same difference share one line.
            let lines: Vec<_> = group
                .differences
                .iter()
                .map(|difference| (self.describe(difference), difference.key.subject()))
                .collect();
            for line in lines.iter().map(|(line, _)| line).unique() {
                let subjects = lines
                    .iter()
                    .filter(|(text, _)| text == line)
                    .filter_map(|(_, subject)| subject.as_deref())
                    .join(" ");
                writeln!(out, "  {subjects}{}{line}", if subjects.is_empty() { "" } else { "  " })?;
            }
            let lacking = group.lacking.iter().map(|(host, absent)| (absent, *host));
            for (absent, hosts) in lacking.into_group_map().into_iter().sorted() {
                writeln!(out, "  no {} on {}", absent.join(" "), fold(hosts))?;
            }
        }
        unreachable::write(self.snapshots.unreachable(), out)?;
        self.health.map_or(Ok(()), |health| health.write(out))?;
        gaps::write(&self.gaps(), out)?;
        writeln!(out, "{}", self.verdict())
    }

    fn verdict(&self) -> String {
        let differing = || self.differences().flat_map(Difference::odd_hosts);
        let odd = differing().filter(|(_, is_upgraded)| !is_upgraded).unique().count();
        let upgraded = differing().unique_by(|(host, _)| *host).count() - odd;
        let (nodes, lost) =
            (count(self.snapshots.latest().count(), "node"), self.snapshots.unreachable().count());
        let (faulty, unknown) =
            self.health.map_or((0, 0), |health| (health.faulty_nodes(), health.unknown.len()));
        let also =
            |n: usize, what: &str| if n > 0 { format!(", {n} {what}") } else { String::new() };
        let incidents = self.health.map(|health| &health.incidents);
        let first = incidents
            .and_then(Incidents::headline)
            .map_or(String::new(), |words| format!("; {words}"));
        let (word, headline) = match () {
            () if self.is_clean() => {
                return format!("{}: no difference on {nodes}{first}", paint(GOOD, "OK"));
            }
            () if self.times.is_some() && lost == 0 => return paint(WARNING, "CHANGED"),
            () if odd > 0 => (
                "DIFFERENT",
                format!("{odd} of {nodes} odd{}, {lost} unreachable", also(faulty, "with faults")),
            ),
            () if faulty == 0 && incidents.is_some_and(Incidents::is_fault) => {
                ("FAILED", format!("no fault now on {nodes}, {lost} unreachable"))
            }
            () if upgraded > 0 && faulty == 0 => {
                ("DIFFERENT", format!("{nodes}, {lost} unreachable"))
            }
            () if faulty > 0 => {
                ("FAILED", format!("faults on {faulty} of {nodes}, {lost} unreachable"))
            }
            () => ("INCOMPLETE", format!("{} unreachable", count(lost, "node"))),
        };
        let rollout = also(upgraded, "with newer firmware (see `hcatop firmware`)");
        format!("{}: {headline}{}{rollout}{first}", paint(WARNING, word), also(unknown, "unknown"))
    }

    /// Describes a difference, such as "fw_ver 28.39.1002: node[01-06,08-16]; 28.36.1010: node07".
    fn describe(
        &self,
        Difference { key, usual, is_median, usual_hosts, odd }: &Difference,
    ) -> String {
        let hosts = |hosts: &[&str]| fold(hosts.iter().copied());
        let odd = odd.iter().map(|(value, on)| match self.times {
            Some(_) => paint(WARNING, profile::describe(value)),
            None => paint(WARNING, format!("{}: {}", profile::describe(value), hosts(on))),
        });
        let (usual, odd) = (profile::describe(usual), odd.format("; "));
        match self.times {
            Some(_) => format!("{} {usual} -> {odd}", key.field),
            None if *is_median => {
                format!("{} about {usual}: {}; {odd}", key.field, hosts(usual_hosts))
            }
            None => format!("{} {usual}: {}; {odd}", key.field, hosts(usual_hosts)),
        }
    }
}
