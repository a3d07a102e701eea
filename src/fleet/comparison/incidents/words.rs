//! The incidents as text and as JSON.

use std::io::{self, Write};

use itertools::Itertools;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::past::{Interval, Outage, What};
use super::{Incident, Incidents, NODES_OF_A_SWITCH};
use crate::model::hosts::fold;
use crate::model::text::{count, shell_word, some_of};
use crate::model::time::{TimeRange, between};
use crate::report::style::{HEADING, WARNING, paint};
use crate::report::{events, json};

const MAX_LINES: usize = 10;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Entry<'a> {
    host: &'a str,
    /// `null` if the whole node has restarted.
    device: Option<&'a str>,
    port: Option<u32>,
    /// The id of the card's fault. It is `null` for a drop or a restart.
    fault: Option<String>,
    count: u64,
    /// It first happened after `since`, and no later than `until`. Without a record both are `null`.
    since: Option<String>,
    until: Option<String>,
    /// The other nodes whose connections then timed out.
    timed_out: Vec<&'a str>,
}

fn when(time: Option<&Interval>, zone: &TimeZone) -> String {
    let Some(time) = time else {
        return "at an unknown time, more often than on most nodes".to_owned();
    };
    let [since, until] = [time.since, time.until].map(|time| zone.to_datetime(time));
    let end = if since.date() == until.date() { "%T" } else { "%F %T" };
    match between(time.since, time.until).as_secs() {
        0 => format!("at {}", until.strftime("%F %T")),
        _ => format!("between {} and {}", since.strftime("%F %T"), until.strftime(end)),
    }
}

impl Incidents {
    pub fn headline(&self) -> Option<String> {
        let Some(incident) = self.all.first() else {
            return (!self.timeouts.is_empty()).then(|| "connections gave up".to_owned());
        };
        let first = if self.all.len() > 1 { " first" } else { "" };
        Some(format!("{} {}{first}", incident.subject(), incident.verb()))
    }

    pub fn entries(&self) -> Vec<Entry<'_>> {
        let entries = self.all.iter().flat_map(|incident| {
            incident.outages.iter().map(|outage| Entry {
                host: &outage.host,
                device: outage.device.as_deref(),
                port: outage.port,
                fault: match outage.what {
                    What::Failed(id, _) => Some(id.to_string()),
                    What::Dropped | What::Restarted => None,
                },
                count: outage.count,
                since: outage.times.first().map(|time| json::time(time.since)),
                until: outage.times.first().map(|time| json::time(time.until)),
                timed_out: incident.peers().into_iter().collect(),
            })
        });
        entries.collect()
    }

    /// Returns the nodes whose connections gave up, though no outage explains it.
    pub fn unexplained(&self) -> Vec<&str> {
        self.timeouts.iter().map(|timeout| &*timeout.host).unique().sorted().collect()
    }

    pub fn write(&self, zone: &TimeZone, out: &mut impl Write) -> io::Result<()> {
        let period = events::period(TimeRange { since: Some(self.since), until: None }, zone);
        if !self.all.is_empty() {
            writeln!(out, "{}", paint(HEADING, format!("What went down {period}:")))?;
        } else if self.is_asked_for {
            writeln!(out, "No link is known to have gone down {period}.")?;
        }
        for (place, incident) in self.all.iter().take(MAX_LINES).enumerate() {
            incident.write(zone, out)?;
            if place == 0 {
                writeln!(out, "    {}", incident.action())?;
            }
        }
        if let more @ 1.. = self.all.len().saturating_sub(MAX_LINES) {
            writeln!(out, "  and {more} more; --json lists all")?;
        }
        let times = self.timeouts.iter().filter_map(|timeout| timeout.time);
        let Some(first) = times.min_by_key(|time| time.until) else { return Ok(()) };
        let rails = self.timeouts.iter().map(|timeout| &timeout.device).unique().sorted();
        let subject = format!("{} {}", fold(self.unexplained()), some_of(&rails.collect_vec()));
        writeln!(
            out,
            "Connections gave up on {}, first {}.",
            paint(WARNING, subject),
            when(Some(&first), zone)
        )?;
        writeln!(
            out,
            "    No link of these nodes went down then. Look at the job's other nodes, or run `hcatop fabric`."
        )
    }
}

impl Incident {
    fn subject(&self) -> String {
        let Outage { device, port, .. } = self.first();
        let hosts = fold(self.outages.iter().map(|outage| &*outage.host));
        let port = port.map_or(String::new(), |port| format!(":{port}"));
        device.as_ref().map_or(hosts.clone(), |device| format!("{hosts} {device}{port}"))
    }

    fn verb(&self) -> &'static str {
        match self.first().what {
            What::Dropped => "went down",
            What::Restarted => "started again",
            What::Failed(..) => "failed",
        }
    }

    fn write(&self, zone: &TimeZone, out: &mut impl Write) -> io::Result<()> {
        let (first, subject) = (self.first(), paint(WARNING, self.subject()));
        let often = match (first.count, first.times.is_empty()) {
            (drops @ 2.., false) => format!(" {}, first", count(drops, "time")),
            _ => String::new(),
        };
        write!(out, "  {subject}  {}{often} {}.", self.verb(), when(first.times.first(), zone))?;
        match &first.what {
            What::Failed(_, message) => writeln!(out, " {message}")?,
            What::Dropped | What::Restarted => writeln!(out)?,
        }
        let is_dated =
            !first.times.is_empty() && self.timeouts.iter().all(|timeout| timeout.time.is_some());
        match fold(self.peers()) {
            peers if peers.is_empty() => Ok(()),
            peers if is_dated => writeln!(out, "    Then {peers} timed out."),
            peers => writeln!(out, "    On that rail, {peers} have timed out at some time."),
        }
    }

    fn action(&self) -> String {
        let Outage { host, device, what, .. } = self.first();
        let device = shell_word(device.as_deref().unwrap_or_default());
        match what {
            What::Restarted => {
                format!("Look at why it restarted: `journalctl -b -1 -e` on {host}.")
            }
            What::Failed(..) => format!(
                "Start with this card: on {host}, run `hcatop history {device}` and `hcatop check {device}`."
            ),
            What::Dropped if self.outages.len() >= NODES_OF_A_SWITCH => {
                "One rail went down on all these nodes together, so look at its switch.".to_owned()
            }
            What::Dropped => format!(
                "Start with this cable: on {host}, run `hcatop history {device}` and `hcatop link {device}`."
            ),
        }
    }
}
