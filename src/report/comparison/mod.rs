//! Many nodes' snapshots, and the odd ones out.
//!
//! This works on the JSON types and not on the state, since snapshots are all that it is given.

pub mod gather;
pub mod inventory;
mod outliers;
mod profile;

use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use self::gather::Gathered;
use self::outliers::Difference;
use super::style::{BAD, GOOD, HEADING, WARNING, paint};
use crate::model::hosts::fold;
use crate::model::text::count;

pub struct Comparison<'a> {
    gathered: &'a Gathered,
    groups: Vec<outliers::Group<'a>>,
    /// For two snapshots of one node, their times.
    times: Option<[&'a str; 2]>,
}

#[derive(Serialize)]
pub struct Document<'a> {
    hosts: Vec<&'a str>,
    outliers: Vec<Outlier<'a>>,
    unreachable: Vec<&'a str>,
}

#[derive(Serialize)]
struct Outlier<'a> {
    host: &'a str,
    device: Option<&'a str>,
    port: Option<u32>,
    field: &'a str,
    value: &'a Value,
    majority: &'a Value,
}

impl<'a> Comparison<'a> {
    pub fn of(gathered: &'a Gathered) -> Self {
        match gathered.before_and_after() {
            Some([before, after]) => {
                let times = Some([&*before.time, &after.time]);
                Self { gathered, groups: vec![outliers::between(before, after)], times }
            }
            None => Self { gathered, groups: outliers::among(gathered.latest()), times: None },
        }
    }

    fn differences(&self) -> impl Iterator<Item = &Difference<'a>> {
        self.groups.iter().flat_map(|group| &group.differences)
    }

    pub fn is_clean(&self) -> bool {
        self.differences().next().is_none() && self.gathered.unreachable().next().is_none()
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
            hosts: self.gathered.latest().map(|node| &*node.host).collect(),
            outliers: outliers.collect(),
            unreachable: self.gathered.unreachable().map(|(host, _)| host).collect(),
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
            // What is said of several adapters alike is said once.
            let lines: Vec<_> =
                group.differences.iter().map(|it| (self.describe(it), it.key.subject())).collect();
            for line in lines.iter().map(|(line, _)| line).unique() {
                let subjects = lines
                    .iter()
                    .filter(|it| it.0 == *line)
                    .filter_map(|it| it.1.as_deref())
                    .join(" ");
                writeln!(out, "  {subjects}{}{line}", if subjects.is_empty() { "" } else { "  " })?;
            }
            let lacking = group.lacking.iter().map(|(host, absent)| (absent, *host));
            for (absent, hosts) in lacking.into_group_map().into_iter().sorted() {
                writeln!(out, "  no {} on {}", absent.join(" "), fold(hosts))?;
            }
        }
        for (why, hosts) in self
            .gathered
            .unreachable()
            .map(|(host, why)| (why, host))
            .into_group_map()
            .into_iter()
            .sorted()
        {
            writeln!(out, "{} {}: {why}", paint(BAD, "unreachable"), fold(hosts))?;
        }
        let odd =
            self.differences().flat_map(|it| &it.odd).flat_map(|(_, hosts)| hosts).unique().count();
        let (nodes, lost) =
            (count(self.gathered.latest().count(), "node"), self.gathered.unreachable().count());
        match self.is_clean() {
            true => writeln!(out, "{}: no difference on {nodes}", paint(GOOD, "OK")),
            false if self.times.is_some() && lost == 0 => {
                writeln!(out, "{}", paint(WARNING, "CHANGED"))
            }
            false if odd == 0 => writeln!(
                out,
                "{}: {} unreachable",
                paint(WARNING, "INCOMPLETE"),
                count(lost, "node")
            ),
            false => writeln!(
                out,
                "{}: {odd} of {nodes} odd, {lost} unreachable",
                paint(WARNING, "DIFFERENT")
            ),
        }
    }

    /// "fw_ver 28.39.1002: node[01-06,08-16]; 28.36.1010: node07".
    fn describe(&self, Difference { key, usual, usual_hosts, odd }: &Difference) -> String {
        let hosts = |hosts: &[&str]| fold(hosts.iter().copied());
        let odd = odd.iter().map(|(value, on)| match self.times {
            Some(_) => paint(WARNING, profile::describe(value)),
            None => paint(WARNING, format!("{}: {}", profile::describe(value), hosts(on))),
        });
        let (usual, odd) = (profile::describe(usual), odd.format("; "));
        match self.times {
            Some(_) => format!("{} {usual} -> {odd}", key.field),
            None => format!("{} {usual}: {}; {odd}", key.field, hosts(usual_hosts)),
        }
    }
}
