//! Findings as text and as JSON, and the verdict of `check`.

use std::io::{self, Write};

use itertools::Itertools;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::gaps::{self, NotChecked};
use super::style::{self, FAINT, GOOD, HEADING, WARNING, paint};
use super::{gpudirect, json};
use crate::model::fabric::Fabric;
use crate::model::finding::Scope;
use crate::model::text::count;
use crate::rules::causes::{self, Cause};
use crate::rules::verdict::{Status, Verdict};
use crate::rules::{Figures, Finding, Severity, Subject, TimeSeen};
use crate::state::State;

const MAX_NAMES: usize = 8;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Check<'a> {
    host: &'a str,
    verdict: Status,
    findings: Vec<Entry<'a>>,
    not_checked: Vec<NotChecked>,
    /// With `--gpudirect`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    gpudirect: Vec<gpudirect::Line<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Entry<'a> {
    id: String,
    severity: Severity,
    scope: Scope,
    device: Option<&'a str>,
    port: Option<u32>,
    /// Other devices and ports that it is about, such as those of the same card.
    also: Vec<String>,
    /// In a fabric, these are the descriptions of the switches and adapters that are at fault.
    nodes: Vec<&'a str>,
    message: &'a str,
    action: &'a str,
    #[cfg_attr(test, schemars(with = "serde_json::Map<String, serde_json::Value>"))]
    evidence: &'a Figures,
    /// `null` after a single look.
    first_seen: Option<String>,
    last_seen: Option<String>,
    /// It held earlier in the time watched, and no longer does.
    over: bool,
}

impl<'a> Entry<'a> {
    pub fn of(finding: &'a Finding) -> Self {
        Self {
            id: finding.id.to_string(),
            severity: finding.severity,
            scope: finding.scope,
            device: finding.subject.device(),
            port: finding.subject.port(),
            also: finding.also.iter().map(Subject::label).collect(),
            nodes: Vec::new(),
            message: &finding.message,
            action: &finding.action,
            evidence: &finding.figures,
            first_seen: None,
            last_seen: None,
            over: finding.is_over,
        }
    }

    pub fn in_fabric(fabric: &'a Fabric, finding: &'a Finding) -> Self {
        let nodes =
            finding.subject.guids().into_iter().map(|guid| &*fabric.nodes[&guid].description);
        Self { nodes: nodes.collect(), ..Self::of(finding) }
    }

    /// Like [`Self::of`], and adds when the finding was first and last seen.
    pub fn with_times(state: &State, finding: &'a Finding) -> Self {
        let time = |at| json::time(state.wall_time(at));
        let (first_seen, last_seen) =
            finding.seen.map(|seen| (time(seen.first), time(seen.last))).unzip();
        Self { first_seen, last_seen, ..Self::of(finding) }
    }
}

impl<'a> Check<'a> {
    pub fn of(state: &'a State, verdict: &'a Verdict, covers_period: bool) -> Self {
        let entry = |finding| {
            if covers_period { Entry::with_times(state, finding) } else { Entry::of(finding) }
        };
        Self {
            host: &state.host,
            verdict: verdict.status(),
            findings: verdict.findings.all.iter().map(entry).collect(),
            not_checked: NotChecked::all(verdict),
            gpudirect: gpudirect::lines(verdict),
        }
    }
}

fn active_ports(state: &State) -> usize {
    let current =
        state.links().filter(|(adapter, port)| adapter.staleness(port, state.now).is_none());
    current.filter(|(_, port)| port.link.is_active()).count()
}

/// Returns text such as "1 critical, 2 warnings".
fn count_faults<'a>(faults: impl Iterator<Item = &'a Finding>) -> Option<String> {
    let (critical, warnings): (Vec<_>, Vec<_>) =
        faults.partition(|fault| fault.severity == Severity::Critical);
    match (critical.len(), warnings.len()) {
        (0, 0) => None,
        (0, warnings) => Some(count(warnings, "warning")),
        (critical, 0) => Some(format!("{critical} critical")),
        (critical, warnings) => {
            Some(format!("{critical} critical, {}", count(warnings, "warning")))
        }
    }
}

fn count_ports(state: &State) -> String {
    let known = state.links().filter(|(_, port)| port.link.state.is_ok()).count();
    match state.links().count() {
        0 => "no port was read".to_owned(),
        ports if known == 0 => format!("{} of unknown state", count(ports, "port")),
        ports => format!("{} of {} Active", active_ports(state), count(ports, "port")),
    }
}

/// Returns text such as "1 critical, 2 warnings; 6 of 8 ports Active".
pub fn headline(state: &State, causes: &[Cause]) -> String {
    let faults =
        count_faults(causes.iter().filter(|cause| cause.is_fault()).map(|cause| cause.lead));
    faults.into_iter().chain([count_ports(state)]).join("; ")
}

/// Returns the summary line, which counts the ports and the faults among `reported`.
fn summary<'a>(
    state: &State,
    verdict: &Verdict,
    reported: impl Iterator<Item = &'a Finding>,
) -> String {
    let (deciding, elsewhere): (Vec<_>, Vec<_>) = reported
        .filter(|finding| finding.severity.is_fault())
        .partition(|finding| verdict.is_decided_by(finding));
    let elsewhere = count_faults(elsewhere.into_iter());
    let scopes = verdict.scopes.iter().join(",");
    let elsewhere = elsewhere.map(|faults| format!("{faults} outside --scope {scopes}"));
    let has_no_adapters = state.devices().next().is_none() && verdict.status() == Status::Ok;
    let ports = if has_no_adapters { "no RDMA adapters".to_owned() } else { count_ports(state) };
    count_faults(deciding.into_iter()).into_iter().chain(elsewhere).chain([ports]).join("; ")
}

/// Returns text such as "Seen from 14:02:31 to 14:02:40."
pub fn time_seen(state: &State, finding: &Finding, zone: &TimeZone) -> Option<String> {
    let TimeSeen { first, last } = finding.seen?;
    let format = if state.now.since(first).as_secs() < 12 * 3600 { "%T" } else { "%F %T" };
    let [first, last] =
        [first, last].map(|at| zone.to_datetime(state.wall_time(at)).strftime(format).to_string());
    let over = if finding.is_over { "; over now" } else { "" };
    Some(match first == last {
        true => format!("Seen at {first}{over}."),
        false => format!("Seen from {first} to {last}{over}."),
    })
}

/// Returns the text for each sign of a cause, to print under its lead finding. Signs with the same
/// message share one text.
pub fn related<'a>(Cause { lead, signs }: &Cause<'a>) -> Vec<(String, &'a Finding)> {
    let describe = |sign: &&'a Finding| {
        let alike =
            [lead].into_iter().chain(signs).filter(|finding| finding.message == sign.message);
        let names = alike.map(|finding| finding.subject.label()).unique().collect_vec();
        let more = names.len().saturating_sub(MAX_NAMES);
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        let places = names.iter().take(MAX_NAMES).join(", ") + &more;
        let text = match () {
            () if sign.message == lead.message => format!("The same on {places}."),
            () if names == [lead.subject.label()] => format!("Related: {}", sign.message),
            () => format!("Related, on {places}: {}", sign.message),
        };
        (text, *sign)
    };
    signs.iter().unique_by(|sign| &sign.message).map(describe).collect()
}

fn is_on_checklist(verdict: &Verdict, finding: &Finding) -> bool {
    verdict.gpudirect.iter().any(|(item, _)| item.finding() == finding.id)
}

/// Writes the finding's message and action. `name` names its subject, or all the subjects that have
/// the same finding.
pub fn write_finding(finding: &Finding, name: &str, out: &mut impl Write) -> io::Result<()> {
    let Finding { id, severity, subject, message, action, .. } = finding;
    let word = paint(style::of_severity(*severity), format!("{severity:8}"));
    let name = if name.is_empty() { String::new() } else { paint(HEADING, name) + "  " };
    writeln!(out, "{word} {name}{message} {}", paint(FAINT, format!("[{id}]")))?;
    if severity.is_fault() || subject.is_in_fabric() {
        writeln!(out, "{:8} {action}", "")?;
    }
    Ok(())
}

/// Writes the findings, grouped by cause, and returns the causes. Pass a `zone` if the findings
/// cover a period and not one moment: each fault then says when it was seen.
pub fn write_causes<'a>(
    state: &State,
    verdict: &'a Verdict,
    zone: Option<&TimeZone>,
    out: &mut impl Write,
) -> io::Result<Vec<Cause<'a>>> {
    let causes =
        causes::group(&verdict.findings.all, state, |finding| verdict.is_decided_by(finding));
    let off_checklist = causes.iter().filter(|cause| !is_on_checklist(verdict, cause.lead));
    let (mut faults, notes): (Vec<_>, Vec<_>) = off_checklist.partition(|cause| cause.is_fault());
    // Scripts take the first line as the reason for the verdict, so the deciding faults go first.
    faults.sort_by_key(|fault| !verdict.is_decided_by(fault.lead));
    // The same remark about many ports is made once.
    let alike = notes.iter().counts_by(|note| &note.lead.message);
    let notes = notes.iter().unique_by(|note| &note.lead.message);
    let seen = |finding| zone.and_then(|zone| time_seen(state, finding, zone));
    for cause @ Cause { lead: finding, .. } in faults.iter().chain(notes) {
        let Finding { severity, scope, message, .. } = finding;
        let mut subject = finding.subjects().map(Subject::label).join(", ");
        if let Some(many @ 2..) = alike.get(message).filter(|_| !severity.is_fault()) {
            subject += &format!(" and {} more", many - 1);
        }
        write_finding(finding, &subject, out)?;
        if severity.is_fault() {
            for (text, sign) in related(cause) {
                let id = paint(FAINT, format!("[{}]", sign.id));
                let text = [text].into_iter().chain(seen(sign)).join(" ");
                writeln!(out, "{:8} {text} {id}", "")?;
            }
            let rest = [format!("Scope: {scope}.")].into_iter().chain(seen(finding)).join(" ");
            writeln!(out, "{:8} {}", "", paint(FAINT, rest))?;
        }
    }
    Ok(causes)
}

pub fn write(
    state: &State,
    verdict: &Verdict,
    zone: Option<&TimeZone>,
    out: &mut impl Write,
) -> io::Result<()> {
    // Scripts take the first line as the reason for the verdict, so other faults go before the
    // GPUDirect checklist.
    let has_other_faults = verdict.faults().any(|fault| !is_on_checklist(verdict, fault));
    if !has_other_faults {
        gpudirect::write(verdict, out)?;
    }
    let causes = write_causes(state, verdict, zone, out)?;
    if has_other_faults {
        gpudirect::write(verdict, out)?;
    }
    let summary = summary(state, verdict, causes.iter().map(|cause| cause.lead));
    let word = match verdict.status() {
        Status::Ok if state.devices().next().is_none() => paint(HEADING, "NOTHING TO CHECK"),
        status => word_for(status),
    };
    writeln!(out, "{word}: {summary}")?;
    gaps::write(verdict, out)
}

pub(super) fn word_for(status: Status) -> String {
    match status {
        Status::Ok => paint(GOOD, "OK"),
        Status::Warning => paint(style::of_severity(Severity::Warning), "FAILED"),
        Status::Critical => paint(style::of_severity(Severity::Critical), "FAILED"),
        Status::Unknown => paint(WARNING, "UNKNOWN"),
    }
}

/// Writes the Nagios format: a status line with performance data, then a line for each further
/// fault. The character `|` may appear only once.
pub fn write_nagios(state: &State, verdict: &Verdict, out: &mut impl Write) -> io::Result<()> {
    let faults =
        verdict.faults().map(|fault| format!("{}: {}", fault.subject.label(), fault.message));
    let doubt =
        NotChecked::first_required_gap(verdict).map(|doubt| format!("Not checked: {doubt}"));
    let mut lines = faults.chain(doubt).map(|line| line.replace('|', "/"));
    let first = lines.next().map_or(String::new(), |first| format!(". {first}"));
    let (active, ports, faults) =
        (active_ports(state), state.links().count(), verdict.faults().count());
    let data = format!("active_ports={active};;;0;{ports} faults={faults};;;0");
    let status = verdict.status().to_string().to_uppercase();
    writeln!(
        out,
        "HCATOP {status} - {}{first} | {data}",
        summary(state, verdict, verdict.findings.all.iter())
    )?;
    lines.try_for_each(|line| writeln!(out, "{line}"))
}
