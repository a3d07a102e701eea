//! The `report` command, which writes the text of a support ticket.

use std::io::Write;
use std::path::PathBuf;

use anyhow::bail;
use itertools::Itertools;

use super::lookup::EVERYTHING;
use crate::cli::answer::{Answer, Outcome};
use crate::cli::clock::local_zone;
use crate::cli::examination::{Examination, Examined, WatchArgs};
use crate::cli::files::{destination, firmware_data};
use crate::cli::flags::{Ignored, Selectors, Target, VerdictArgs, path_or_nothing};
use crate::cli::output::{json_line, note, print};
use crate::cli::past::{Past, PastArgs};
use crate::cli::session::Session;
use crate::cli::settings::Settings;
use crate::host::system;
use crate::probe::registry::Probe;
use crate::report::ticket::{Contents, History, Ticket};
use crate::rules::Criteria;

#[derive(clap::Args)]
pub struct ReportArgs {
    /// Where to write, such as ticket.txt or ./ticket [default: standard output]; then selectors, as for `list`
    #[arg(value_name = "FILE|SEL")]
    pub words: Vec<String>,
    /// Overwrite the file if it exists
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub past: PastArgs,
    #[command(flatten)]
    pub ignored: Ignored,
    /// Hold the node to an expectation file, as `check` does; '' for none
    #[arg(long, value_name = "FILE", value_parser = path_or_nothing())]
    pub expect: Option<PathBuf>,
    /// Hold the cables to a plan, as `check` does
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    #[command(flatten)]
    pub watch: WatchArgs,
    /// Run mlxlink or mstlink also while the module mstflint_access is loaded
    #[arg(long)]
    pub link: bool,
    /// Keep only what is known to be safe: no names, serial numbers, GUIDs or addresses
    #[arg(long)]
    pub redact: bool,
}

/// Tells a file name from a selector. In a selector such as `mlx5_0/1`, `3b:00.0` or `ib0.8001`,
/// only hexadecimal digits follow the last dot or slash.
fn is_file_name(word: &str) -> bool {
    let ending = word.rsplit_once(['/', '.']).map(|(_, ending)| ending);
    word == "-"
        || word.starts_with(['/', '.'])
        || ending.is_some_and(|ending| !ending.chars().all(|c| c.is_ascii_hexdigit()))
}

pub fn run(settings: &Settings, mut args: ReportArgs) -> Outcome {
    let file =
        args.words.iter().position(|word| is_file_name(word)).map(|index| args.words.remove(index));
    let selectors =
        Selectors { selectors: args.words.iter().map(|word| word.parse()).try_collect()? };
    let selector = args.words.first().filter(|_| file.is_none());
    let target =
        file.filter(|file| file != "-").map(|file| Target { file: file.into(), force: args.force });
    let destination = target.as_ref().map(destination::of_evidence).transpose()?;
    let mut past = Past::open(settings, args.past)?;
    let judging = VerdictArgs {
        ignored: args.ignored,
        expect: args.expect,
        plan: args.plan,
        link: true,
        neighbors: true,
        ..VerdictArgs::default()
    };
    let criteria = Criteria { is_for_ticket: true, ..judging.criteria(settings)? };
    let mut examination = Examination::new(settings, criteria, args.watch, &mut past.keeper);
    examination.other_probes = EVERYTHING | Probe::DriverVersion;
    examination.saved_log = past.saved_log.as_mut();
    let check_selectors = |session: &Session, _: &Criteria| match session.unmatched().next() {
        Some(unmatched) if Some(&unmatched.text) == selector => {
            let word = &unmatched.text;
            bail!("{} To write a file of that name, give ./{word}", session.no_match(unmatched))
        }
        _ => session.check_selectors(),
    };
    let Examined { state, mut verdict, .. } =
        examination.run(settings, selectors, check_selectors)?;
    let (state, range) = (&state, past.range);
    let history =
        past.events(settings, state)?.process_results(|events| History::of(range, events))?;
    verdict.add_gaps(past.unread);
    let contents = Contents {
        state,
        catalogue: &firmware_data::or_built_in(settings),
        verdict,
        history,
        system: system::describe(&settings.root),
        zone: local_zone(),
        is_simulated: settings.origin.is_demo(),
    };
    let names = || settings.root.own_names().chain(past.other_hosts).collect();
    let (ticket, mut bytes) = (Ticket::of(&contents, args.redact.then(names))?, Vec::new());
    match settings.json {
        true => json_line(&mut bytes, ticket)?,
        false => bytes = ticket.text.into_bytes(),
    }
    match destination {
        Some(destination) => {
            destination::write(&destination, &bytes)?;
            note(format_args!("saved the report to {destination}"));
        }
        None => print(settings, |out| out.write_all(&bytes))?,
    }
    Ok(Answer::Yes)
}
