//! The `replay` command, which prints a recording's events, samples, verdict or trace. On a
//! terminal it opens the monitor.

use std::io::{self, IsTerminal, Seek};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;

use super::{check, monitor, watch};
use crate::cli::answer::{Answer, Outcome};
use crate::cli::clock::{local_now, local_zone};
use crate::cli::files::destination::{self, cannot_write};
use crate::cli::flags::{Selectors, TimeArgs, TraceArgs, VerdictArgs};
use crate::cli::output::{emit, note};
use crate::cli::settings::Settings;
use crate::host::files::input;
use crate::host::files::output::Destination;
use crate::model::counters::traffic::measure_of;
use crate::model::text::{count, some_of};
use crate::probe::update::{AdapterNews, News, PortNews, Update};
use crate::recording::excerpt::Excerpt;
use crate::recording::gaps;
use crate::recording::player::Opener;
use crate::recording::sequence::{Losses, Sequence};
use crate::report::csv::Csv;
use crate::report::samples;
use crate::report::trace::Trace;
use crate::rules::Criteria;
use crate::rules::verdict::{Caller, Judge, Verdict};
use crate::state::State;
use crate::state::event::Event;

/// The state is judged this often, to catch findings that no event announces, such as heat.
const JUDGE_EVERY: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// A recording, or a flight recorder's folder; - is standard input
    pub file: PathBuf,
    #[command(flatten)]
    pub selectors: Selectors,
    #[command(flatten)]
    pub times: TimeArgs,
    /// Print its samples
    #[arg(long, conflicts_with = "trace")]
    pub csv: bool,
    /// Print the verdict on all of it, as `check --for` does
    #[arg(long, conflicts_with_all = ["csv", "trace"])]
    pub findings: bool,
    #[command(flatten)]
    pub trace: TraceArgs,
    #[command(flatten)]
    pub judging: VerdictArgs,
}

pub fn run(settings: &Settings, args: ReplayArgs) -> Outcome {
    let failed = || format!("cannot replay {}", args.file.display());
    let criteria = args.judging.criteria(settings)?;
    let range = args.times.range(&local_now(), || Sequence::first_and_last(&args.file))?;
    let (file, path) = (input::open_or_stdin(&args.file).with_context(failed)?, args.file.clone());
    let (trace, kind) = (destination::of_trace(&args.trace)?, file.metadata()?.file_type());
    let node_names = settings.root.node_names.clone();
    let opener: Opener = Rc::new(move || {
        if kind.is_file() {
            (&file).rewind()?;
        }
        let sequence = match kind.is_dir() {
            true => Sequence::of_folder(&path, range)?,
            false => Sequence::of_file(file.try_clone()?)?,
        };
        let excerpt = Excerpt::of(sequence, range, args.selectors.selectors.clone())?;
        Ok(excerpt.with_names(node_names.clone()))
    });
    if io::stdout().is_terminal()
        && !(settings.json || args.csv || args.findings || trace.is_some())
    {
        let is_piped = !kind.is_file() && !kind.is_dir();
        return monitor::replay(settings, opener, is_piped, args.judging).with_context(failed);
    }
    let mut recording = opener().with_context(failed)?;
    let (mut state, zone, mut answer) = (recording.state(), local_zone(), Ok(Answer::Yes));
    if args.csv {
        write_samples(&mut recording)?;
    } else if let Some(trace) = &trace {
        write_trace(&mut recording, &criteria, trace).with_context(|| cannot_write(trace))?;
    } else if args.findings {
        let verdict = judge(&mut recording, &mut state, &criteria, &mut State::apply);
        answer = check::report(settings, &state, &verdict, true);
    } else {
        for update in recording.by_ref() {
            let mut events = state.apply(update);
            events.retain(watch::is_shown);
            if !events.is_empty() {
                emit(settings, |out| watch::write_events(settings, &events, &zone, out))?;
            }
        }
    }
    let Losses { newer_records, was_cut, damaged_files } = recording.sequence.losses();
    if newer_records > 0 {
        note(format_args!("skipped {} that a newer hcatop wrote", count(newer_records, "record")));
    }
    if !damaged_files.is_empty() {
        note(format_args!(
            "damaged, or several joined: {}; what follows the damage is lost, and figures near it may be wrong",
            some_of(&damaged_files)
        ));
    } else if was_cut && !kind.is_dir() {
        // The last file of a recorder that is running has no end yet.
        note("the recording was cut off; this is all of it that can be read");
    }
    answer
}

fn judge(
    recording: &mut Excerpt,
    state: &mut State,
    criteria: &Criteria,
    apply: &mut dyn FnMut(&mut State, Update) -> Vec<Event>,
) -> Verdict {
    let mut judge = Judge::new(criteria.clone(), Caller::Replay);
    for update in recording.by_ref() {
        let is_routine = update.news.is_routine();
        let has_events = !apply(state, update).is_empty();
        judge.watch(state, has_events || !is_routine, JUDGE_EVERY);
    }
    judge.conclude(state, gaps::of(recording, state, Timestamp::now()))
}

fn write_trace(recording: &mut Excerpt, criteria: &Criteria, out: &Destination) -> io::Result<()> {
    let mut state = recording.state();
    let mut trace = Trace::new(out.open()?, &state.host);
    let apply = &mut |state: &mut State, update| trace.apply_recorded(state, update);
    let verdict = judge(recording, &mut state, criteria, apply);
    trace.finish(&state, &verdict.findings)
}

fn write_samples(recording: &mut Excerpt) -> io::Result<()> {
    let mut state = recording.state();
    let mut csv = Csv::with_header(samples::HEADER, io::stdout().lock())?;
    for update in recording {
        let (sampled, read) = match &update.news {
            News::Adapter(id, AdapterNews::Port(port, PortNews::Counters(samples))) => (
                Some((*id, *port)),
                samples.iter().filter_map(|sample| measure_of(&sample.id)).collect(),
            ),
            _ => (None, Vec::new()),
        };
        state.apply(update);
        if !read.is_empty()
            && let Some((adapter, port)) =
                state.ports().find(|(adapter, port)| Some((adapter.id, port.number())) == sampled)
        {
            csv.row(samples::row(&state, adapter, port, &read))?;
        }
    }
    csv.finish()
}
