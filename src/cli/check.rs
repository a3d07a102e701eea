//! `check`.

use std::io::Write;
use std::time::Duration;

use anyhow::{bail, ensure};

use super::args::{CheckArgs, Selectors};
use super::output::{explain, note, print, print_json};
use super::session::{PATIENCE, Session};
use super::settings::Settings;
use super::{Answer, Outcome, neighbors};
use crate::analysis::findings::Findings;
use crate::model::demand::{Demand, Pace, Topics};
use crate::model::text::printable;
use crate::model::update::Absence;
use crate::report::findings::{self, Check};
use crate::report::learn;
use crate::state::State;

pub const TOPICS: Topics = Topics::HEALTH.union(Topics::ALL_COUNTERS).union(Topics::VPD);
pub const NAGIOS_UNKNOWN: u8 = 3;
/// Slowness is a verdict in itself, and health checks are commonly killed after 10 s.
const SLOW_DEADLINE: Duration = Duration::from_secs(5);

pub fn run(settings: &Settings, args: CheckArgs) -> Outcome {
    ensure!(!(args.nagios && settings.json), "--nagios prints a status line; leave out --json");
    let criteria = args.judging.criteria()?;
    let topics = TOPICS | args.judging.topics();
    let Session { state, .. } = &match args.period {
        Some(period) => observe(settings, args.selectors, topics, period)?,
        None => start(settings, args.selectors, Demand::once(topics))?.finish(settings)?,
    };
    if let Some(why @ Absence::ClassUnreadable(_)) =
        state.scan.iter().flat_map(|it| &it.absence).next()
    {
        bail!("nothing could be checked: {}; run it as a user who may read that", why.explain());
    }
    let findings = Findings::of(state, &criteria);
    let verified = match criteria.plan {
        Some(_) => neighbors::require_verdicts(state, &criteria.cabling(state)),
        None => Ok(()),
    };
    if args.learn {
        ensure!(
            state.adapters().any(|it| it.is_physical()),
            "there is no adapter to learn from; run this on a good node"
        );
        print(settings, |out| learn::write(state, &findings, out))?;
        if findings.has_fault() {
            note("this node has faults, and the file accepts them; see `hcatop check`");
        }
        Ok(Answer::Yes)
    } else if args.nagios {
        verified?;
        print(settings, |out| findings::write_nagios(state, &findings, out))?;
        Ok(Answer::Code(findings.worst().map_or(0, |worst| worst as u8)))
    } else {
        let answer = report(settings, state, &findings, verified.is_ok())?;
        verified.map(|()| answer)
    }
}

pub fn report(
    settings: &Settings,
    state: &State,
    findings: &Findings,
    is_complete: bool,
) -> Outcome {
    match settings.json {
        true => print_json(settings, Check::of(state, findings))?,
        false => print(settings, |out| findings::write(state, findings, is_complete, out))?,
    }
    Ok((!findings.has_fault()).into())
}

/// To Nagios, exit code 2 would mean that the node is critical.
pub fn unknown_to_nagios(error: &anyhow::Error) -> Answer {
    let message = printable(explain(error).replace('|', "/").as_bytes());
    let _ = writeln!(std::io::stdout(), "HCATOP UNKNOWN - {message}");
    Answer::Code(NAGIOS_UNKNOWN)
}

fn start(settings: &Settings, selectors: Selectors, demand: Demand) -> anyhow::Result<Session> {
    let mut session = Session::start(settings, selectors, demand)?;
    session.slow_deadline = SLOW_DEADLINE;
    Ok(session)
}

/// Watches the links throughout `period`, and reads the counters at its start and its end.
fn observe(
    settings: &Settings,
    selectors: Selectors,
    topics: Topics,
    period: Duration,
) -> anyhow::Result<Session> {
    let link = Pace::monitoring(Pace::DEFAULT_INTERVAL).link;
    let pace = Pace { sample: period, link: link.min(period), pcie: period, cabling: false };
    let mut session = start(settings, selectors, Demand::paced(topics, pace))?;
    session.settle()?;
    session.check_selectors()?;
    session.explain(settings);
    let end = session.now().next_beat(period);
    let is_read = |session: &Session| {
        let mut counted =
            session.state.ports().filter(|(_, port)| !port.counters.tracks.is_empty());
        counted.all(|(_, port)| port.counters.read_at >= Some(end))
    };
    // For what follows the counters in their round, and for adapters that have none.
    let grace = Duration::from_millis(100);
    while session.now() < end + grace || !is_read(&session) && session.now() < end + PATIENCE {
        session.advance(grace)?;
    }
    Ok(session)
}
