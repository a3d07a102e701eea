//! The `wait` command, which blocks until the ports are Active.

mod pending;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;

use self::pending::{Wanted, awaited, pending};
use super::watch;
use crate::cli::answer::Outcome;
use crate::cli::files::record::RecordArgs;
use crate::cli::flags::{Selectors, VerdictArgs, path_or_nothing, values};
use crate::cli::output::{print, print_json};
use crate::cli::session::{FirstLook, Session};
use crate::cli::settings::Settings;
use crate::model::text::{count, printable};
use crate::model::time::Moment;
use crate::model::units::age;
use crate::probe::demand::Demand;
use crate::probe::registry::Probe;
use crate::record::keeper::Step;
use crate::report::wait::{Pending, Readiness};
use crate::rules::Criteria;
use crate::state::event::Change;

/// A driver that is loading registers its adapters one by one, so after a new adapter the command
/// waits this long for more.
const NEW_ADAPTER_DELAY: Duration = Duration::from_secs(1);
const CHECK_EVERY: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct WaitArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Give up after this long: 90, 30s, 2m [default: never]
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    pub timeout: Option<Duration>,
    /// Also wait for at least this rate
    #[arg(long, value_name = "GBPS", value_parser = values::gbps)]
    pub rate: Option<f64>,
    /// The ports must stay up for this long
    #[arg(long, value_name = "TIME", value_parser = values::duration)]
    pub stable: Option<Duration>,
    /// Wait for the adapters and ports of an expectation file; '' for none
    #[arg(long, value_name = "FILE", value_parser = path_or_nothing())]
    pub expect: Option<PathBuf>,
    #[command(flatten)]
    pub record: RecordArgs,
}

pub fn run(settings: &Settings, args: WaitArgs) -> Outcome {
    let probes = Probe::Link | Probe::Addresses | Probe::Unregistered | Probe::Errors;
    let criteria =
        VerdictArgs { expect: args.expect, ..VerdictArgs::default() }.criteria(settings)?;
    let mut keeper = args.record.open(settings)?;
    let wanted = Wanted { least_gbps: args.rate, must_be_stable: args.stable.is_some() };
    let mut session =
        Session::start(settings, args.selectors, Demand::paced(probes, watch::pace(settings)))?;
    session.first_look(FirstLook::ThenFollow)?;
    session.check_hopeless_selectors()?;
    let (mut up_since, mut earliest_end) = (None, Moment::START);
    let verdict = loop {
        if session.state.ports().any(|(adapter, port)| adapter.is_settled && !port.is_resumed) {
            keeper.update(&mut session.state, &criteria, Step::Read);
        }
        let (now, waiting) = (session.now(), pending(&session, wanted, &criteria));
        up_since = waiting.is_empty().then(|| up_since.unwrap_or(now));
        let is_stable =
            up_since.is_some_and(|since| now.since(since) >= args.stable.unwrap_or_default());
        let ready = is_stable && now >= earliest_end;
        if ready || args.timeout.is_some_and(|timeout| now.since(Moment::START) >= timeout) {
            break Readiness { ready, waiting };
        }
        show_progress(&progress(&session, &waiting, up_since));
        for event in session.advance(CHECK_EVERY)? {
            match event.change {
                Change::Added => earliest_end = event.at + NEW_ADAPTER_DELAY,
                Change::Flap(_) => up_since = None,
                _ => {}
            }
        }
    };
    show_progress("");
    match settings.json {
        true => print_json(settings, &verdict)?,
        false => print(settings, |out| write_verdict(&session, &criteria, &verdict, out))?,
    }
    Ok(verdict.ready.into())
}

fn progress(session: &Session, waiting: &[Pending], up_since: Option<Moment>) -> String {
    let seconds = |since| session.now().since(since).as_secs();
    let detail = match (waiting, up_since) {
        ([], since) => format!("all up for {} s", since.map_or(0, seconds)),
        ([only], _) => format!("waiting for {} ({})", only.name, only.state),
        ([first, rest @ ..], _) => {
            format!("waiting for {} ({}) and {} more", first.name, first.state, rest.len())
        }
    };
    format!("{:3} s  {detail}", seconds(Moment::START))
}

/// Shows progress on one line of the terminal, which is overwritten each time and never wraps.
fn show_progress(line: &str) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r\x1b[K\x1b[?7l{}\x1b[?7h", printable(line.as_bytes()));
    }
}

fn write_verdict(
    session: &Session,
    criteria: &Criteria,
    verdict: &Readiness,
    out: &mut impl Write,
) -> io::Result<()> {
    let lasted = age(session.now().since(Moment::START));
    if verdict.ready {
        return writeln!(
            out,
            "{} Active after {lasted}",
            count(awaited(&session.state, criteria).len(), "port")
        );
    }
    let is_alike = |a: &Pending, b: &Pending| {
        (&a.state, &a.reason, &a.action) == (&b.state, &b.reason, &b.action)
    };
    for alike in verdict.waiting.chunk_by(is_alike) {
        let Pending { state, reason, action, .. } = &alike[0];
        let names = alike.iter().map(|pending| &pending.name).format(", ");
        writeln!(out, "{names}  {state}: {reason}")?;
        if !action.is_empty() {
            writeln!(out, "  {action}")?;
        }
    }
    let unstable = if verdict.waiting.is_empty() {
        ": the ports are up, but not yet for long enough"
    } else {
        ""
    };
    writeln!(out, "Timed out after {lasted}{unstable}")
}
