//! `wait`.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use serde::Serialize;

use super::args::WaitArgs;
use super::output::{note, print, print_json};
use super::session::Session;
use super::settings::Settings;
use super::{Outcome, watch};
use crate::analysis::likeness::Member;
use crate::analysis::waiting::waiting_for;
use crate::model::demand::{Demand, Topics};
use crate::model::text::count;
use crate::model::time::Moment;
use crate::model::units::age;
use crate::report::table::or_dash;
use crate::state::event::Change;

/// A driver that is loading registers its adapters one by one.
const AFTER_NEWCOMER: Duration = Duration::from_secs(1);
const CHECK_EVERY: Duration = Duration::from_millis(100);

/// Something that is not yet as it should be.
#[derive(Serialize)]
struct Holdup {
    name: String,
    state: String,
    reason: String,
    action: String,
}

#[derive(Serialize)]
struct Verdict {
    ready: bool,
    waiting: Vec<Holdup>,
}

pub fn run(settings: &Settings, mut args: WaitArgs) -> Outcome {
    let topics = Topics::LINK | Topics::ADDRESSES | Topics::UNREGISTERED;
    let topics = if args.stable.is_some() { topics | Topics::ERRORS } else { topics };
    let selectors = std::mem::take(&mut args.selectors);
    let mut session =
        Session::start(settings, selectors, Demand::paced(topics, watch::pace(settings)))?;
    if session.selectors.is_empty() {
        note("waiting for every physical port; name ports to wait for fewer");
    }
    session.settle()?;
    let (mut up_since, mut quiet_from) = (None, Moment::START);
    let verdict = loop {
        let (now, waiting) = (session.now(), holdups(&session, args.rate));
        up_since = waiting.is_empty().then(|| up_since.unwrap_or(now));
        let is_stable =
            up_since.is_some_and(|since| now.since(since) >= args.stable.unwrap_or_default());
        let ready = is_stable && now >= quiet_from;
        if ready || args.timeout.is_some_and(|timeout| now.since(Moment::START) >= timeout) {
            break Verdict { ready, waiting };
        }
        show_progress(&progress(&session, &waiting, up_since));
        for event in session.advance(CHECK_EVERY)? {
            match event.change {
                Change::Added => quiet_from = event.at + AFTER_NEWCOMER,
                Change::Flap(_) => up_since = None,
                _ => {}
            }
        }
    };
    show_progress("");
    match settings.json {
        true => print_json(settings, &verdict)?,
        false => print(settings, |out| write_verdict(&session, &verdict, out))?,
    }
    Ok(verdict.ready.into())
}

fn awaited(session: &Session) -> impl Iterator<Item = Member<'_>> {
    session
        .state
        .ports()
        .filter(|(adapter, _)| adapter.is_physical() || !session.selectors.is_empty())
}

fn holdups(session: &Session, gbps: Option<f64>) -> Vec<Holdup> {
    let state = &session.state;
    let of_port = |(adapter, port): Member| {
        let rate = port.rate().ok();
        let (reason, action) =
            match (adapter.lapse(port, state.now), waiting_for(adapter, port), gbps) {
                (None, Some(wait), _) if !port.link.is_active() => (wait.reason, wait.action),
                (Some(_), ..) => {
                    ("The adapter cannot be read.".to_owned(), "Read `dmesg`.".to_owned())
                }
                _ if !port.link.is_active() => ("Its state is unknown.".to_owned(), String::new()),
                (.., Some(gbps)) if rate.as_ref().is_none_or(|rate| rate.nominal.gbps() < gbps) => {
                    (
                        format!("Runs {}, not {gbps} Gb/s.", or_dash(rate)),
                        "Reseat both ends; check the cable's rating and the far port's speed."
                            .to_owned(),
                    )
                }
                _ => return None,
            };
        Some(Holdup {
            name: adapter.label(port),
            state: adapter.describe(port, state.now),
            reason,
            action,
        })
    };
    let absent = |name: String, reason| Holdup {
        name,
        state: "Absent".to_owned(),
        reason,
        action: String::new(),
    };
    let mut holdups: Vec<_> = awaited(session).filter_map(of_port).collect();
    let unread = state
        .devices()
        .filter(|it| it.ports.is_empty() && (!it.is_settled || !session.selectors.is_empty()));
    holdups.extend(unread.map(|it| absent(it.name.clone(), "It has no port yet.".to_owned())));
    for idle in state.scan.iter().flat_map(|scan| &scan.unregistered) {
        if !session.selectors.is_empty() || !idle.is_spare() && !idle.is_ethernet {
            holdups.push(absent(
                idle.function.address.to_string(),
                format!("No RDMA device: {}.", idle.reason()),
            ));
        }
    }
    if let Some(selector) = session.unmatched() {
        holdups.push(absent(
            selector.text.clone(),
            format!("It matches nothing. {}", session.what_exists()),
        ));
    } else if holdups.is_empty() && awaited(session).next().is_none() {
        holdups.push(absent("any port".to_owned(), session.what_exists()));
    }
    holdups
}

fn progress(session: &Session, waiting: &[Holdup], up_since: Option<Moment>) -> String {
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

/// On one line that is written over, and never wraps.
fn show_progress(line: &str) {
    if io::stderr().is_terminal() {
        let _ = write!(
            io::stderr(),
            "\r\x1b[K\x1b[?7l{}\x1b[?7h",
            crate::model::text::printable(line.as_bytes())
        );
    }
}

fn write_verdict(session: &Session, verdict: &Verdict, out: &mut impl Write) -> io::Result<()> {
    let lasted = age(session.now().since(Moment::START));
    if verdict.ready {
        return writeln!(out, "{} Active after {lasted}", count(awaited(session).count(), "port"));
    }
    for Holdup { name, state, reason, action } in &verdict.waiting {
        writeln!(out, "{name}  {state}: {reason}")?;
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
