//! The `check` command, which judges the node and says what is wrong and what to do.

mod learn;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use crate::cli::answer::{Answer, Outcome};
use crate::cli::clock::local_zone;
use crate::cli::examination::{Examination, Examined, Watch, WatchArgs};
use crate::cli::files::destination;
use crate::cli::files::record::RecordArgs;
use crate::cli::flags::{Selectors, VerdictArgs};
use crate::cli::output::{explain, note, print, print_json};
use crate::cli::session::{FirstLook, Session};
use crate::cli::settings::Settings;
use crate::model::finding::Scope;
use crate::model::select::Selector;
use crate::model::text::printable;
use crate::probe::registry::Probes;
use crate::report::check::document::Check;
use crate::report::check::{self, nagios};
use crate::report::gaps::NotChecked;
use crate::rules::gpu::gpudirect;
use crate::rules::verdict::{Status, Verdict};
use crate::rules::{Criteria, FindingId, Findings};
use crate::state::State;

pub const NAGIOS_UNKNOWN: u8 = Status::Unknown as u8;

#[derive(clap::Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    #[command(flatten)]
    pub judging: VerdictArgs,
    #[command(flatten)]
    pub watch: WatchArgs,
    /// Let only faults of these scopes decide the exit code, such as node,link
    #[arg(long, value_name = "SCOPE", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(<Scope as VariantNames>::VARIANTS).try_map(|scope| scope.parse::<Scope>()))]
    pub scope: Vec<Scope>,
    #[command(flatten)]
    pub record: RecordArgs,
    /// Clear the faults that the record holds, then judge what is left
    #[arg(long)]
    pub acknowledge: bool,
    /// Print every finding, and all that was not checked
    #[arg(short, long)]
    pub verbose: bool,
    /// Print an expectation file that describes this node
    #[arg(long, conflicts_with_all = ["expect", "nagios"])]
    pub learn: bool,
    /// With --learn: replace this file, if the node is healthy
    #[arg(short, long, value_name = "FILE", requires = "learn")]
    pub output: Option<PathBuf>,
    /// With --learn: learn from a node that has faults, and accept them
    #[arg(long, requires = "learn")]
    pub force: bool,
    /// Print a Nagios status line; exit 0 OK, 1 warning, 2 critical, 3 unknown
    #[arg(long)]
    pub nagios: bool,
}

pub fn run(settings: &Settings, args: CheckArgs) -> Outcome {
    ensure!(!(args.nagios && settings.json), "--nagios prints a status line; leave out --json");
    let criteria = Criteria {
        variables: if args.judging.gpudirect && !args.learn {
            job_variables()
        } else {
            BTreeMap::new()
        },
        ..args.judging.criteria(settings)?
    };
    let mut keeper = args.record.open(settings)?;
    let output =
        args.output.as_deref().map(|path| destination::replacing(path, &keeper)).transpose()?;
    let has_record = keeper.places.own.is_some();
    let is_left_to_root = args.acknowledge && keeper.has_record_of_root();
    let mut examination = Examination::new(settings, criteria, args.watch, &mut keeper);
    examination.other_probes = if args.learn { gpudirect::PROBES } else { Probes::empty() };
    examination.first_look = FirstLook::ForVerdict;
    examination.acknowledges = args.acknowledge;
    let has_times = examination.watch != Watch::Never || has_record;
    let Examined { state, mut verdict, .. } =
        examination.run(settings, args.selectors, check_selectors)?;
    if !args.scope.is_empty() {
        verdict.scopes = args.scope;
    }
    verdict.is_brief = !args.verbose;
    if is_left_to_root && verdict.findings.has_fault() {
        note("only root can clear what root's record holds; run this with sudo");
    }
    if args.learn {
        learn::run(settings, &state, &verdict, output, args.force)
    } else if args.nagios {
        print(settings, |out| nagios::write(&state, &verdict, out))?;
        Ok(Answer::Code(verdict.status() as u8))
    } else {
        report(settings, &state, &verdict, has_times)
    }
}

/// Returns the variables of NCCL and UCX in this program's own environment.
fn job_variables() -> BTreeMap<String, String> {
    let all = std::env::vars_os()
        .map(|(name, value)| [name, value].map(|text| printable(text.as_encoded_bytes())).into());
    all.filter(|(name, _): &(String, String)| name.starts_with("NCCL_") || name.starts_with("UCX_"))
        .collect()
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

/// Prints the verdict. `has_times` is false if it comes from one reading alone.
pub fn report(settings: &Settings, state: &State, verdict: &Verdict, has_times: bool) -> Outcome {
    let zone = has_times.then(local_zone);
    match settings.json {
        true => print_json(settings, Check::of(state, verdict, has_times))?,
        false => print(settings, |out| check::write(state, verdict, zone.as_ref(), out))?,
    }
    answer(verdict)
}

/// An unknown verdict is an error, which names what could not be checked.
pub fn answer(verdict: &Verdict) -> Outcome {
    match (verdict.status(), NotChecked::first_required_gap(verdict)) {
        _ if verdict.is_not_ready() => Ok(Answer::NotReady),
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
