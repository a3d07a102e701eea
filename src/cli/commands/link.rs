//! The `link` command, which shows each link's signal and why a link is down.

use std::time::Duration;

use anyhow::ensure;
use enumset::enum_set;

use crate::cli::answer::{Answer, Outcome};
use crate::cli::flags::{Selectors, values};
use crate::cli::observe;
use crate::cli::output::{note, print, print_json};
use crate::cli::session::{FirstLook, Session};
use crate::cli::settings::{Origin, Settings};
use crate::host::root::LinkTool;
use crate::model::finding::Scope;
use crate::model::time::Pace;
use crate::probe::demand::Demand;
use crate::probe::registry::{Probe, Probes};
use crate::reader::wait::Wait;
use crate::report::link::{self, Links};
use crate::rules::node::cable::cables;
use crate::rules::verdict::{Caller, Judge, Verdict};
use crate::rules::{Criteria, Finding, FindingId, Findings, signal_gaps, signal_probes};
use crate::state::State;

/// The probes that the command's findings need besides the signal.
const LINK_PROBES: Probes =
    enum_set!(Probe::Link | Probe::Addresses | Probe::Vpd | Probe::Firmware);
/// ethtool's second reading comes within this time.
const SECOND_READING_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct LinkArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Also give the error rates of this long a time from now
    #[arg(long = "for", value_name = "TIME", value_parser = values::period)]
    pub period: Option<Duration>,
    /// Also ask who dropped each link last, and why; this runs the link tool with --amber_collect
    #[arg(long)]
    pub last_drop: bool,
}

pub fn run(settings: &Settings, args: LinkArgs) -> Outcome {
    let probes = LINK_PROBES | signal_probes() | Probe::LastDrop.only_if(args.last_drop);
    let usual = Pace::monitoring(Pace::DEFAULT_INTERVAL).watching_signals();
    let is_capture = settings.origin == Origin::Tree && settings.root.link_tool == LinkTool::Usual;
    ensure!(!is_capture || args.period.is_none(), "a capture holds one moment; leave out --for");
    let demand = Demand::paced(probes, args.period.map_or(usual, observe::pace));
    let mut session = Session::start(settings, args.selectors, demand)?;
    session.first_look(FirstLook::Whole)?;
    session.check_selectors()?;
    session.print_notes(settings);
    let mut judge = Judge::new(
        Criteria { is_about_a_period: args.period.is_some(), ..Criteria::default() },
        Caller::Check,
    );
    if let Some(period) = args.period {
        observe::for_a_time(&mut session, period, &mut judge, |_, _| {})?;
    }
    if settings.root.is_host && lacks_a_rate(&session.state) {
        session.wait(Wait::until(session.now() + SECOND_READING_TIMEOUT), |session, timeout| {
            session.advance(timeout).map(|_| !lacks_a_rate(&session.state))
        })?;
    }
    session.reader.stop();
    let state = &session.state;
    if cables(state).next().is_none() && state.adapters().next().is_some() {
        note("these devices have no cable of their own; run this for the card that carries them");
    }
    let findings = judge.conclude(state, []).findings.all.into_iter().filter(is_of_a_cable);
    let findings = Findings::sorted(findings.collect(), state);
    let verdict = Verdict::new(findings, signal_gaps(state));
    match settings.json {
        true => print_json(settings, Links::of(state, &verdict))?,
        false => print(settings, |out| link::write(state, &verdict, out))?,
    }
    Ok(Answer::Yes)
}

/// ethtool's totals are of unknown age, so it takes two readings to give a rate.
fn lacks_a_rate(state: &State) -> bool {
    cables(state).map(|cable| cable.signal).any(|signal| {
        signal.totals().is_some_and(|(_, totals)| !totals.has_rate()) && signal.watched().is_none()
    })
}

fn is_of_a_cable(finding: &Finding) -> bool {
    finding.scope == Scope::Link && finding.subject.port().is_some()
        || matches!(finding.id, FindingId::ModuleHot | FindingId::FirmwarePending)
}
