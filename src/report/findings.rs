//! `check`: findings and a verdict.

use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use super::style::{self, FAINT, GOOD, HEADING, WARNING, paint};
use crate::analysis::findings::{Finding, Findings, Severity};
use crate::model::text::count;
use crate::state::State;

#[derive(Serialize)]
pub struct Check<'a> {
    host: &'a str,
    findings: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    id: String,
    severity: Severity,
    device: Option<&'a str>,
    port: Option<u32>,
    message: &'a str,
    action: &'a str,
}

impl<'a> Check<'a> {
    pub fn of(state: &'a State, findings: &'a Findings) -> Self {
        let entry = |finding: &'a Finding| Entry {
            id: finding.id.to_string(),
            severity: finding.severity,
            device: finding.subject.device.as_deref(),
            port: finding.subject.port,
            message: &finding.message,
            action: &finding.action,
        };
        Self { host: &state.host, findings: findings.all.iter().map(entry).collect() }
    }
}

fn active_ports(state: &State) -> usize {
    let current = state.ports().filter(|(adapter, port)| adapter.lapse(port, state.now).is_none());
    current.filter(|(_, port)| port.link.is_active()).count()
}

/// "1 critical, 2 warnings; 6 of 8 ports Active".
pub fn tally(state: &State, findings: &Findings) -> String {
    let having = |severity| findings.all.iter().filter(|it| it.severity == severity).count();
    let faults = match (having(Severity::Critical), having(Severity::Warning)) {
        (0, 0) => String::new(),
        (0, warnings) => format!("{}; ", count(warnings, "warning")),
        (critical, 0) => format!("{critical} critical; "),
        (critical, warnings) => format!("{critical} critical, {}; ", count(warnings, "warning")),
    };
    let active = active_ports(state);
    format!("{faults}{active} of {} Active", count(state.ports().count(), "port"))
}

/// Without `is_complete`, finding nothing is no "OK".
pub fn write(
    state: &State,
    findings: &Findings,
    is_complete: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    let (faults, notes): (Vec<_>, Vec<_>) =
        findings.all.iter().partition(|it| it.severity.is_fault());
    // The same remark about many ports is made once.
    let alike = notes.iter().counts_by(|note| &note.message);
    let notes = notes.iter().unique_by(|note| &note.message);
    for Finding { id, severity, subject, message, action } in faults.iter().chain(notes) {
        let mut subject = subject.label();
        if let Some(many @ 2..) = alike.get(message).filter(|_| !severity.is_fault()) {
            subject += &format!(" and {} more", many - 1);
        }
        let name = paint(style::of_severity(*severity), format!("{severity:8}"));
        let id = paint(FAINT, format!("[{id}]"));
        writeln!(out, "{name} {}  {message} {id}", paint(HEADING, subject))?;
        if severity.is_fault() {
            writeln!(out, "{:8} {action}", "")?;
        }
    }
    let verdict = match findings.worst().filter(|worst| worst.is_fault()) {
        Some(worst) => paint(style::of_severity(worst), "FAILED"),
        None if is_complete => paint(GOOD, "OK"),
        None => paint(WARNING, "UNKNOWN"),
    };
    writeln!(out, "{verdict}: {}", tally(state, findings))
}

/// A status line with performance data, then a line per fault. A bar may appear only once.
pub fn write_nagios(state: &State, findings: &Findings, out: &mut impl Write) -> io::Result<()> {
    let status = findings
        .worst()
        .filter(|worst| worst.is_fault())
        .map_or("OK".to_owned(), |it| it.to_string().to_uppercase());
    let faults = findings.all.iter().filter(|finding| finding.severity.is_fault());
    let faults: Vec<_> = faults
        .map(|it| format!("{}: {}", it.subject.label(), it.message).replace('|', "/"))
        .collect();
    let (first, ports) =
        (faults.first().map_or(String::new(), |first| format!(". {first}")), state.ports().count());
    let active = active_ports(state);
    let data = format!("active_ports={active};;;0;{ports} faults={};;;0", faults.len());
    writeln!(out, "HCATOP {status} - {}{first} | {data}", tally(state, findings))?;
    faults.iter().skip(1).try_for_each(|fault| writeln!(out, "{fault}"))
}
