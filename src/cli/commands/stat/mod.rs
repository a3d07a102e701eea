//! The `stat` command, which runs another command and reports what the adapters and GPUs did
//! meanwhile.

mod command;
mod meters;
mod signals;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, ExitStatus};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};

use self::meters::{Demands, Meters};
use self::signals::{SignalSet, Witness};
use crate::cli::answer::{Answer, Outcome};
use crate::cli::clock::local_zone;
use crate::cli::files::destination::{self, cannot_write};
use crate::cli::files::record::RecordArgs;
use crate::cli::files::{firmware_data, user_files};
use crate::cli::flags::{Selectors, TraceArgs, VerdictArgs};
use crate::cli::output::{explain, json_line, note};
use crate::cli::session::Session;
use crate::cli::settings::Settings;
use crate::host::files::output::Destination;
use crate::model::metering::Phase;
use crate::model::text::printable;
use crate::model::time::Moment;
use crate::record::keeper::{Keeper, Step};
use crate::report::stat::{self, Run, Stat};
use crate::report::trace::Trace;
use crate::rules::verdict::{Caller, Judge, Looks};

const DEFAULT_INTERVAL: Duration = Duration::from_millis(100);
/// The reader sends an update when the command ends, so this matters only if the reader is stuck.
const UPDATE_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct StatArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Write the report to this file, and not to standard error
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub trace: TraceArgs,
    #[command(flatten)]
    pub judging: VerdictArgs,
    #[command(flatten)]
    pub record: RecordArgs,
    /// The node's expectation file, if `--expect` names none.
    #[arg(skip)]
    pub own_expectations: Option<PathBuf>,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

pub fn run(settings: &Settings, args: StatArgs) -> Outcome {
    let mut criteria = args.judging.criteria(settings)?;
    // A mistake in a file that all nodes share must not keep every job from starting.
    if let Some(path) = &args.own_expectations {
        criteria.expectations =
            user_files::expectations(path).inspect_err(|error| note(explain(error))).ok();
        criteria.firmware_data = Some(firmware_data::or_built_in(settings));
    }
    let mut keeper =
        args.record.open(settings).inspect_err(|error| note(explain(error))).unwrap_or_default();
    let judge = Judge::new(criteria, Caller::Stat);
    let (output, trace) = destinations(&args, &keeper)?;
    let interval = settings.interval.unwrap_or(DEFAULT_INTERVAL);
    let demands = Demands {
        probes: judge.criteria.probes(Looks::Continuous),
        interval,
        seen_cache: Default::default(),
    };
    // The witness and the reader inherit blocked signals, so they survive a signal to the whole
    // job.
    let mask = SignalSet::awaited().block();
    let witness = Witness::spawn().context("cannot start a process; check ulimit -u")?;
    let mut session = Session::start(settings, args.selectors, demands.during(Phase::Before))?;
    mask.restore();
    let mut meters = Meters::new(demands.clone(), judge);
    meters.look_first(&mut session);
    // The record may clear what the first look has found, so the judge starts anew.
    keeper.update(&mut session.state, &meters.judge.criteria, Step::Read);
    meters.judge = Judge::new(meters.judge.criteria, Caller::Stat);
    session.check_selectors()?;
    if session.state.devices().next().is_none() {
        session.print_notes(settings);
    }
    // A job may run for days, so the output files are tested before it starts.
    if let Some(output) = &output {
        output.try_out().with_context(|| cannot_write(output))?;
    }
    if let Some(trace) = &trace {
        let file = trace.open().with_context(|| cannot_write(trace))?;
        meters.trace = Some(Trace::new(file, &session.state.host));
    }
    let output_before = output.as_ref().and_then(last_change);
    let words: Vec<_> = args.command.iter().map(|word| printable(word.as_bytes())).collect();
    meters.mark_start(&mut session);
    let started = session.now();
    let child = match command::start(&args.command) {
        Ok(child) => child,
        Err(failure) => {
            let code = command::exit_code_of(&failure);
            note(explain(&anyhow::Error::new(failure).context(format!("cannot run {}", words[0]))));
            return Ok(Answer::Code(code));
        }
    };
    let (status, ended) = follow(&mut session, &mut meters, child, witness, demands)?;
    meters.mark_end(&mut session, started);
    keeper.update(&mut session.state, &meters.judge.criteria, Step::Read);
    let (verdict, signal) = (meters.judge.conclude(&session.state, []), status.signal());
    let exit = status.code().or(signal.map(|signal| 128 + signal)).unwrap_or(1) as u8;
    let (state, metered) = (&session.state, &meters.ports);
    let traced = meters.trace.take().map_or(Ok(()), |mut trace| {
        trace.command(state, &words.join(" "), started, ended);
        trace.finish(state, &verdict.findings)
    });
    let run = Run {
        state,
        metered,
        verdict: &verdict,
        command: words,
        started,
        ended,
        interval,
        exit,
        signal,
    };
    // From here on the exit code is the command's, whatever goes wrong.
    let output = output.filter(|output| {
        let is_untouched = last_change(output) == output_before;
        if !is_untouched {
            note(format_args!("{output} was written while the command ran, and is left as it is"));
        }
        is_untouched
    });
    let written = [
        traced.context("cannot write the trace"),
        report(settings, &run, output).context("cannot write the report"),
    ];
    written
        .iter()
        .filter_map(|result| result.as_ref().err())
        .for_each(|error| note(explain(error)));
    drop(session);
    signal.into_iter().for_each(signals::die_by);
    Ok(Answer::Code(exit))
}

/// Returns where the report and the trace go.
fn destinations(
    args: &StatArgs,
    keeper: &Keeper,
) -> anyhow::Result<(Option<Destination>, Option<Destination>)> {
    command::protect_its_files(&args.command);
    let output =
        args.output.as_deref().map(|path| destination::replacing(path, keeper)).transpose()?;
    let trace = destination::of_trace(&args.trace)?;
    ensure!(
        !output.iter().chain(&trace).any(Destination::is_dash),
        "standard output is the command's; name a file, or /dev/stdout"
    );
    ensure!(
        !output.iter().zip(&trace).any(|(output, trace)| destination::are_one_file(output, trace)),
        "--output and --trace name the same file; give each its own"
    );
    Ok((output, trace))
}

fn last_change(destination: &Destination) -> Option<(SystemTime, u64)> {
    let file = destination.ordinary_file()?.metadata().ok()?;
    Some((file.modified().ok()?, file.len()))
}

/// Collects readings until the command ends. Returns how and when it ended.
fn follow(
    session: &mut Session,
    meters: &mut Meters,
    child: Child,
    mut witness: Witness,
    demands: Demands,
) -> io::Result<(ExitStatus, Moment)> {
    let (clock, ask) = (session.reader.clock, session.reader.asker()?);
    let (sender, outcome) = mpsc::channel();
    // A thread of its own marks the end at once, however busy this one is.
    std::thread::Builder::new().spawn(move || {
        let ended = command::wait(child, &mut witness).map(|status| (status, clock.now()));
        let _ = sender.send(ended);
        ask(&demands.during(Phase::After));
    })?;
    loop {
        match outcome.try_recv() {
            Ok(ended) => return ended,
            Err(_) => meters.advance(session, UPDATE_TIMEOUT),
        }
    }
}

fn report(settings: &Settings, run: &Run, file: Option<Destination>) -> io::Result<()> {
    let mut text = Vec::new();
    match settings.json {
        true => json_line(&mut text, Stat::of(run))?,
        false => stat::text::write(run, &local_zone(), &mut text)?,
    }
    if !(settings.color && file.is_none() && io::stderr().is_terminal()) {
        text = anstream::adapter::strip_bytes(&text).into_vec();
    }
    file.map_or_else(|| io::stderr().write_all(&text), |file| file.write(&text))
}
