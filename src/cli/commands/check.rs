//! The `check` command, which judges the node and says what is wrong and what to do.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use crate::cli::answer::{Answer, Outcome};
use crate::cli::files::last_run::LastRun;
use crate::cli::flags::{Selectors, VerdictArgs, values};
use crate::cli::observe;
use crate::cli::output::{explain, note, print, print_json};
use crate::cli::session::{FirstLook, Session};
use crate::cli::settings::{Settings, local_zone};
use crate::model::finding::Scope;
use crate::model::roce::congestion::BETWEEN_READS;
use crate::model::select::Selector;
use crate::model::text::printable;
use crate::probe::demand::Demand;
use crate::probe::registry::Probe;
use crate::report::findings::{self, Check};
use crate::report::gaps::NotChecked;
use crate::report::learn;
use crate::rules::verdict::{Caller, Judge, Looks, Status, Verdict};
use crate::rules::{Criteria, FindingId, Findings};
use crate::state::State;

pub const NAGIOS_UNKNOWN: u8 = Status::Unknown as u8;

#[derive(clap::Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    #[command(flatten)]
    pub judging: VerdictArgs,
    /// Print an expectation file that describes this node
    #[arg(long, conflicts_with_all = ["expect", "nagios"])]
    pub learn: bool,
    /// Watch links, error counters and pause for this long
    #[arg(long = "for", value_name = "TIME", value_parser = values::period)]
    pub period: Option<Duration>,
    /// Let only faults of these scopes decide the exit code, such as node,link
    #[arg(long, value_name = "SCOPE", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(<Scope as VariantNames>::VARIANTS).try_map(|scope| scope.parse::<Scope>()))]
    pub scope: Vec<Scope>,
    /// Keep the counters in this file, and judge their rise since the last run
    #[arg(long, value_name = "FILE", conflicts_with = "learn")]
    pub state: Option<PathBuf>,
    /// Print a Nagios status line; exit 0 OK, 1 warning, 2 critical, 3 unknown
    #[arg(long)]
    pub nagios: bool,
}

pub fn run(settings: &Settings, args: CheckArgs) -> Outcome {
    ensure!(!(args.nagios && settings.json), "--nagios prints a status line; leave out --json");
    let mut judge = Judge::new(args.judging.criteria()?, Caller::Check);
    let last_run = args.state.as_deref().map(|path| LastRun::load(path, settings)).transpose()?;
    let is_compared = args.period >= Some(BETWEEN_READS) || args.state.is_some();
    let probes = judge.criteria.probes(if is_compared { Looks::Several } else { Looks::One })
        | Probe::Traffic.only_if(args.period.is_some());
    let demand = Demand { pace: args.period.map(observe::pace), ..Demand::once(probes) };
    let mut session = Session::start(settings, args.selectors, demand)?;
    let mut read = session.first_look(FirstLook::ForVerdict).map(drop);
    if read.is_ok() {
        last_run.iter().for_each(|last_run| last_run.resume(&mut session.state));
        check_selectors(&session, &judge.criteria)?;
        session.print_notes(settings);
        read = args
            .period
            .map_or(Ok(()), |period| observe::for_a_time(&mut session, period, &mut judge));
    }
    session.reader.stop();
    // Findings from before the reader stopped still count.
    read.unwrap_or_else(|gone| {
        note(gone);
        session.state.has_reader_stopped = true;
    });
    let state = &session.state;
    let mut verdict =
        judge.conclude(state, last_run.and_then(|last_run| last_run.save(state).err()));
    if !args.scope.is_empty() {
        verdict.scopes = args.scope;
    }
    if args.learn {
        write_expectations(settings, state, &verdict)
    } else if args.nagios {
        print(settings, |out| findings::write_nagios(state, &verdict, out))?;
        Ok(Answer::Code(verdict.status() as u8))
    } else {
        report(settings, state, &verdict, args.period.is_some() || args.state.is_some())
    }
}

/// A selector that matches nothing is a mistake, unless it names an adapter that is expected.
fn check_selectors(session: &Session, criteria: &Criteria) -> anyhow::Result<()> {
    let groups = criteria.expectations.iter().flat_map(|expectations| &expectations.adapters);
    let names = || groups.clone().flat_map(|group| &group.names);
    // A slot or a serial number names nothing once its card has left the bus.
    let findings = Findings::of(&session.state, criteria);
    let has_lost_adapter = findings
        .all
        .iter()
        .any(|finding| matches!(finding.id, FindingId::AdapterMissing | FindingId::AdapterGone));
    let is_expected = |selector: &Selector| {
        names().any(|name| selector.matches_name(name))
            || selector.key.is_some() && has_lost_adapter
    };
    match session.unmatched().find(|selector| !is_expected(selector)) {
        Some(selector) => Err(session.no_match(selector)),
        None if session.state.devices().next().is_some() => Ok(()),
        // With nothing left to judge, only a missing adapter is an answer.
        None if findings.has_fault() => Ok(()),
        None => session.check_selectors(),
    }
}

fn write_expectations(settings: &Settings, state: &State, verdict: &Verdict) -> Outcome {
    ensure!(
        state.adapters().any(|adapter| adapter.is_judged()),
        "there is no adapter to learn from; run this on a good node"
    );
    if let Some(doubt) =
        NotChecked::first_required_gap(verdict).filter(|_| verdict.status() == Status::Unknown)
    {
        bail!("there is too little to learn from: {}", doubt.as_complaint());
    }
    print(settings, |out| learn::write(state, &verdict.findings, out))?;
    if verdict.findings.has_fault() {
        note("this node has faults, and the file accepts them; see `hcatop check`");
    }
    Ok(Answer::Yes)
}

/// Prints the verdict. `was_watched` is true if it covers a period of time, and false if it comes
/// from one reading.
pub fn report(settings: &Settings, state: &State, verdict: &Verdict, was_watched: bool) -> Outcome {
    let zone = was_watched.then(local_zone);
    match settings.json {
        true => print_json(settings, Check::of(state, verdict, was_watched))?,
        false => print(settings, |out| findings::write(state, verdict, zone.as_ref(), out))?,
    }
    answer(verdict)
}

/// An unknown verdict is an error, which names what could not be checked.
pub fn answer(verdict: &Verdict) -> Outcome {
    match (verdict.status(), NotChecked::first_required_gap(verdict)) {
        (Status::Unknown, Some(doubt)) => bail!(doubt.as_complaint()),
        (status, _) => Ok((status == Status::Ok).into()),
    }
}

/// To Nagios, exit code 2 would mean that the node is critical.
pub fn unknown_to_nagios(error: &anyhow::Error) -> Answer {
    let message = printable(explain(error).replace('|', "/").as_bytes());
    let _ = writeln!(std::io::stdout(), "HCATOP UNKNOWN - {message}");
    Answer::Code(NAGIOS_UNKNOWN)
}
