//! The `path` command, which traces the route to another port and back.

use anyhow::Context;

use crate::cli::answer::Outcome;
use crate::cli::flags::Selectors;
use crate::cli::output::{note, print, print_json};
use crate::cli::settings::Settings;
use crate::cli::walking::{self, WalkArgs};
use crate::fabric::rules::Survey;
use crate::model::walk::{Destination, Goal};
use crate::report::path::Trace;
use crate::rules::Criteria;

#[derive(clap::Args)]
pub struct PathArgs {
    /// A LID, a GUID, a host, a switch, or a description such as 'node07 mlx5_0'. If a second word
    /// names no local port, the path goes from the first to the second
    #[arg(value_name = "DEST")]
    pub destination: Destination,
    /// Start there, and not at the local port
    #[arg(long, value_name = "END")]
    pub from: Option<Destination>,
    #[command(flatten)]
    pub walk: WalkArgs,
}

pub fn run(settings: &Settings, args: PathArgs) -> Outcome {
    let PathArgs { destination: mut to, mut from, walk: WalkArgs { selectors, rate } } = args;
    let second = match &selectors.selectors[..] {
        [word] if from.is_none() && !word.is_glob() => word.text.parse().ok(),
        _ => None,
    };
    let mut session = walking::start(settings, selectors)?;
    if let Some(second) = second.filter(|_| session.check_selectors().is_err()) {
        from = Some(std::mem::replace(&mut to, second));
        session.reader.stop();
        session = walking::start(settings, Selectors::default())?;
    }
    let mapped = |end: Destination| match &end {
        Destination::Name(name) => {
            settings.root.node_names.guid_of(name).map_or(end, Destination::Guid)
        }
        _ => end,
    };
    let goal = Goal::Path { from: from.map(mapped), to: mapped(to) };
    let walked = walking::walk_in(session, settings, rate, goal)?;
    let survey = Survey::of(&walked, &Criteria::default());
    let path = walked.status.path.as_ref().context("no path was traced")?;
    let trace = Trace::of(&walked.fabric, &survey, path);
    match settings.json {
        true => print_json(settings, trace.document())?,
        false => print(settings, |out| trace.write(out))?,
    }
    walked.status.no_counters.iter().for_each(|why| note(format_args!("no counters: {why}")));
    let has_fault = trace.findings.iter().any(|finding| finding.severity.is_fault());
    Ok((trace.failure().is_none() && !has_fault).into())
}
