//! The `history` command, which lists past events from the kernel's log, the journal and the flight
//! recorder.

use std::io::Write;
use std::path::PathBuf;

use anyhow::bail;
use itertools::Itertools;

use super::watch;
use crate::cli::answer::{Answer, Outcome};
use crate::cli::clock::local_zone;
use crate::cli::files::user_files;
use crate::cli::flags::Selectors;
use crate::cli::output::{emit, explain, note};
use crate::cli::past::{Past, PastArgs};
use crate::cli::session::{FirstLook, Session};
use crate::cli::settings::Settings;
use crate::fleet::own_settings::Sent;
use crate::formats::expectations;
use crate::model::text::count;
use crate::probe::demand::Demand;
use crate::probe::registry::Probe;
use crate::recording::floods::Floods;
use crate::report::events;
use crate::report::gaps::NotChecked;
use crate::rules::FindingId;
use crate::rules::verdict::Caller;
use crate::state::event::Event;

const EVENTS_PER_WRITE: usize = 256;

#[derive(clap::Args)]
pub struct HistoryArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    #[command(flatten)]
    pub past: PastArgs,
    /// Also the drivers' other warnings, and every message of a flood
    #[arg(long)]
    pub all: bool,
    /// Print the node's record, expectation file and ignored findings for `fleet`, and nothing else
    #[arg(long, hide = true)]
    pub export_record: bool,
    #[arg(skip)]
    pub own_expectations: Option<PathBuf>,
    #[arg(skip)]
    pub own_ignored: Vec<FindingId>,
}

pub fn run(settings: &Settings, args: HistoryArgs) -> Outcome {
    if args.export_record {
        return export_for_fleet(settings, &args);
    }
    let mut past = Past::open(settings, args.past)?;
    // No driver is asked, so a stuck card does not hold up its own history.
    let demand = Demand::once(Probe::Pci | Probe::Unregistered);
    let mut session = Session::start(settings, args.selectors, demand)?;
    session.first_look(FirstLook::Whole)?;
    session.reader.stop();
    // The record knows the cards that are gone, and a selector may name one.
    past.keeper.recall(&mut session.state);
    session.check_selectors()?;
    let (zone, mut floods) = (local_zone(), Floods::default());
    let (mut printed, mut undated) = (0u64, 0u64);
    let is_wanted = |event: &_| {
        args.all || !Event::is_detail(event) && (settings.json || !floods.is_repeat(event))
    };
    for batch in
        &past.events(settings, &session.state)?.filter_ok(is_wanted).chunks(EVENTS_PER_WRITE)
    {
        let batch: Vec<_> = batch.try_collect()?;
        printed += batch.len() as u64;
        undated += batch.iter().filter(|event| event.known_time().is_none()).count() as u64;
        emit(settings, |out| watch::write_events(settings, &batch, &zone, out))?;
    }
    if settings.origin.is_demo() {
        note("this is a simulated node");
    }
    for gap in &past.unread {
        note(format_args!("not read: {}", NotChecked::of(gap, Caller::OneLook)));
    }
    if past.sources == 0 {
        bail!("there is no history that can be read");
    }
    if undated > 0 && past.range.since.or(past.range.until).is_some() {
        note(format_args!(
            "--since and --until cannot place {} with no date; save the log with `dmesg -T`",
            count(undated, "line")
        ));
    }
    if floods.left_out > 0 {
        note(format_args!("left out {}; --all shows them", count(floods.left_out, "repeat")));
    }
    if printed == 0 {
        note(format_args!("nothing about the adapters {}", events::period(past.range, &zone)));
    }
    Ok(Answer::Yes)
}

/// Prints this node's expectation file, ignored findings and record, each on one line. With them,
/// `fleet --once` can judge the node as its own `check` would.
fn export_for_fleet(settings: &Settings, args: &HistoryArgs) -> Outcome {
    let file = args.own_expectations.as_ref().map(|path| {
        let sent = user_files::load("expectation file", path, |bytes| {
            expectations::parse(bytes).map(|_| Sent::ExpectationFile(bytes.to_vec()))
        });
        sent.unwrap_or_else(|error| Sent::ExpectationError(explain(&error)))
    });
    let ignored = Sent::Ignored(args.own_ignored.iter().map(FindingId::to_string).collect());
    for sent in file.into_iter().chain([ignored]) {
        let line = serde_json::to_string(&sent)?;
        emit(settings, |out| writeln!(out, "{line}"))?;
    }
    let line = args.past.record.open(settings)?.export().unwrap_or_default();
    emit(settings, |out| out.write_all(line.as_bytes()))?;
    Ok(Answer::Yes)
}
