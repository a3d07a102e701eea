//! The `path` command, which traces the route to another port and back.

use std::time::Duration;

use anyhow::Context;

use crate::cli::answer::Outcome;
use crate::cli::output::{note, print, print_json};
use crate::cli::settings::Settings;
use crate::cli::walking::{self, WalkArgs};
use crate::fabric::rules::Survey;
use crate::model::walk::{Destination, Goal};
use crate::report::path::Trace;
use crate::rules::Criteria;

#[derive(clap::Args)]
pub struct PathArgs {
    /// A LID, a GUID, a host, a switch, or a description such as 'node07 mlx5_0'
    #[arg(value_name = "DEST")]
    pub destination: Destination,
    #[command(flatten)]
    pub walk: WalkArgs,
}

pub fn run(settings: &Settings, args: PathArgs) -> Outcome {
    let mapped = match &args.destination {
        Destination::Name(name) => settings.root.node_names.guid_of(name),
        _ => None,
    };
    let goal = Goal::Path(mapped.map_or(args.destination, Destination::Guid));
    let walked = walking::walk(settings, args.walk, goal, Duration::ZERO)?;
    let survey = Survey::of(&walked, &Criteria::default());
    let (start, path) =
        walked.status.start.zip(walked.status.path.as_ref()).context("no path was traced")?;
    let trace = Trace::of(&walked.fabric, &survey, start, path);
    match settings.json {
        true => print_json(settings, trace.document())?,
        false => print(settings, |out| trace.write(out))?,
    }
    walked.status.no_counters.iter().for_each(|why| note(format_args!("no counters: {why}")));
    let has_fault = trace.findings.iter().any(|finding| finding.severity.is_fault());
    Ok((trace.failure().is_none() && !has_fault).into())
}
