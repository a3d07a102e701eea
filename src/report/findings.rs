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
use crate::model::kernel::Kind;
use crate::model::text::{count, some_of};
use crate::rules::causes::{self, Cause};
use crate::rules::verdict::{Status, Verdict};
use crate::rules::{Detail, Figures, Finding, FindingId, Severity, Subject, TimeSeen};
use crate::state::State;

const MAX_NAMES: usize = 8;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Check<'a> {
    host: &'a str,
    verdict: Status,
    /// True if jobs can run here, false if they cannot, and `null` if that is not known.
    ready: Option<bool>,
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
    /// It comes from the node's record, and this run did not see it.
    held: bool,
    /// The id of the finding that this one follows from.
    caused_by: Option<String>,
    /// What that finding is about, such as `mlx5_0:1` or `node`.
    cause_at: Option<String>,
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
            held: finding.is_held,
            caused_by: None,
            cause_at: None,
        }
    }

    /// `cause` has the id of the finding that this one follows from, and what that is about.
    pub fn with_cause(self, cause: Option<(FindingId, String)>) -> Self {
        let (caused_by, cause_at) = cause.map(|(id, place)| (id.to_string(), place)).unzip();
        Self { caused_by, cause_at, ..self }
    }

    pub fn in_fabric(fabric: &'a Fabric, finding: &'a Finding) -> Self {
        let nodes =
            finding.subject.guids().into_iter().map(|guid| &*fabric.nodes[&guid].description);
        Self { nodes: nodes.collect(), ..Self::of(finding) }
    }

    /// Like [`Self::of`], and adds when the finding was first and last seen.
    pub fn with_times(state: &State, finding: &'a Finding) -> Self {
        let time = |at| json::time(state.wall_time(at));
        let seen = finding.seen.unwrap_or(TimeSeen { first: state.now, last: state.now });
        let (first_seen, last_seen) = (Some(time(seen.first)), Some(time(seen.last)));
        Self { first_seen, last_seen, ..Self::of(finding) }
    }
}

impl<'a> Check<'a> {
    pub fn of(state: &'a State, verdict: &'a Verdict, covers_period: bool) -> Self {
        let all = &verdict.findings.all;
        let entry = |(finding, lead): (_, Option<&Finding>)| Entry {
            caused_by: lead.map(|lead| lead.id.to_string()),
            cause_at: lead.map(|lead| lead.subject.label()),
            ..if covers_period { Entry::with_times(state, finding) } else { Entry::of(finding) }
        };
        let leads = causes::leads(all, state, |finding| verdict.is_decided_by(finding));
        Self {
            host: &state.host,
            verdict: verdict.status(),
            ready: verdict.is_ready(),
            findings: all.iter().zip(leads).map(entry).collect(),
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
    let Some(TimeSeen { first, last }) = finding.seen else {
        return finding.is_over.then(|| "It is over now.".to_owned());
    };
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

/// Tells in one line what follows from a cause: where else the same is found, and how many other
/// signs there are.
pub fn related_briefly(Cause { lead, signs }: &Cause) -> Option<String> {
    let is_same = |sign: &&&Finding| sign.id == lead.id && sign.subject != lead.subject;
    let (same, others): (Vec<&&Finding>, Vec<_>) = signs.iter().partition(is_same);
    let names = same.iter().map(|sign| sign.subject.label()).unique().collect_vec();
    let same = (!names.is_empty()).then(|| format!("The same on {}.", some_of(&names)));
    let others = (!others.is_empty()).then(|| format!("+{} related.", others.len()));
    same.into_iter().chain(others).reduce(|first, second| format!("{first} {second}"))
}

/// True for information that a person who asks for the verdict wants to hear. The rest is what most
/// healthy nodes have, such as spare ports and old totals.
fn is_news(note: &Finding) -> bool {
    use FindingId::*;
    note.is_awaited
        || matches!(note.detail, Detail::KernelMessage(kind) if kind != Kind::SlotPowerLow)
        || matches!(
            note.id,
            LinkFlapping
                | LinkNarrow
                | FirmwarePending
                | FirmwareLacksFixes
                | NameMoved
                | DeviceUnreadable
                | ValueUnreadable
                | CountersUnavailable
                | NoPeerMemory
                | IommuTranslates
                | PcieDowngraded
        )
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
    if severity.is_fault() || finding.is_awaited || subject.is_in_fabric() {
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
    let shown = off_checklist.filter(|cause| is_shown(verdict, cause));
    let (faults, notes): (Vec<_>, Vec<_>) = shown.partition(|cause| cause.is_fault());
    // The same remark about many ports is made once.
    let alike = notes.iter().counts_by(|note| &note.lead.message);
    let notes = notes.iter().unique_by(|note| &note.lead.message);
    let seen = |finding| zone.and_then(|zone| time_seen(state, finding, zone));
    // Scripts take the first line as the reason for the verdict, so what decides it goes first.
    let decides = |cause: &Cause| {
        let is_awaited =
            |finding: &Finding| verdict.awaited().any(|awaited| std::ptr::eq(awaited, finding));
        verdict.is_decided_by(cause.lead) || cause.findings().any(is_awaited)
    };
    for cause @ Cause { lead: finding, .. } in
        faults.iter().chain(notes).sorted_by_cached_key(|cause| !decides(cause))
    {
        let Finding { severity, scope, message, .. } = finding;
        let mut subject = finding.subjects().map(Subject::label).join(", ");
        if let Some(many @ 2..) = alike.get(message).filter(|_| !severity.is_fault()) {
            subject += &format!(" and {} more", many - 1);
        }
        write_finding(finding, &subject, out)?;
        if severity.is_fault() {
            for (text, sign) in related(cause).into_iter().filter(|_| !verdict.is_brief) {
                let id = paint(FAINT, format!("[{}]", sign.id));
                let text = [text].into_iter().chain(seen(sign)).join(" ");
                writeln!(out, "{:8} {text} {id}", "")?;
            }
            let related = related_briefly(cause).filter(|_| verdict.is_brief);
            let rest = [format!("Scope: {scope}.")]
                .into_iter()
                .chain(seen(finding))
                .chain(related)
                .join(" ");
            writeln!(out, "{:8} {}", "", paint(FAINT, rest))?;
        } else if let Some(seen) = seen(finding).filter(|_| finding.id == FindingId::LinkFlapping) {
            writeln!(out, "{:8} {}", "", paint(FAINT, seen))?;
        }
    }
    Ok(causes)
}

fn is_shown(verdict: &Verdict, cause: &Cause) -> bool {
    !verdict.is_brief || cause.is_fault() || is_news(cause.lead)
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
        _ if verdict.is_not_ready() => paint(WARNING, "NOT READY"),
        status => word_for(status),
    };
    let hidden = causes
        .iter()
        .filter(|cause| !is_shown(verdict, cause))
        .unique_by(|cause| &cause.lead.message);
    match hidden.count() {
        0 => writeln!(out, "{word}: {summary}")?,
        notes => writeln!(
            out,
            "{word}: {summary}{}",
            paint(FAINT, format!("; {} with --verbose", count(notes, "note")))
        )?,
    }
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
    let causes =
        causes::group(&verdict.findings.all, state, |finding| verdict.is_decided_by(finding));
    let leads = || causes.iter().map(|cause| cause.lead);
    let describe = |finding: &Finding| format!("{}: {}", finding.subject.label(), finding.message);
    let awaited =
        verdict.awaited().next().map(|finding| format!("Not ready. {}", describe(finding)));
    let faults = leads().filter(|lead| verdict.is_decided_by(lead)).map(describe).chain(awaited);
    let doubt =
        NotChecked::first_required_gap(verdict).map(|doubt| format!("Not checked: {doubt}"));
    let mut lines = faults.chain(doubt).map(|line| line.replace('|', "/"));
    let first = lines.next().map_or(String::new(), |first| format!(". {first}"));
    let (active, ports, faults) = (
        active_ports(state),
        state.links().count(),
        leads().filter(|lead| verdict.is_decided_by(lead)).count(),
    );
    let data = format!("active_ports={active};;;0;{ports} faults={faults};;;0");
    let status = verdict.status().to_string().to_uppercase();
    writeln!(out, "HCATOP {status} - {}{first} | {data}", summary(state, verdict, leads()))?;
    lines.try_for_each(|line| writeln!(out, "{line}"))
}
