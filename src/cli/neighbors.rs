//! `neighbors`.

use anyhow::bail;

use super::args::NeighborsArgs;
use super::output::{note, print, print_json};
use super::session::Session;
use super::settings::Settings;
use super::{Answer, Outcome, plan_file};
use crate::analysis::cabling::{Cabling, Verdict};
use crate::model::demand::Topics;
use crate::report::neighbors::{self, Neighbors, cabled_ports};
use crate::state::State;

pub fn run(settings: &Settings, args: NeighborsArgs) -> Outcome {
    let plan = args.plan.as_deref().map(plan_file::load).transpose()?;
    let Session { state, .. } =
        &Session::look(settings, args.selectors, Topics::LINK | Topics::NEIGHBOR)?;
    let cabling = plan.as_ref().map(|plan| Cabling::judge(state, plan)).unwrap_or_default();
    if plan.is_some() && cabling.is_empty() {
        bail!("{}", names_no_port(state));
    }
    match () {
        () if args.csv => print(settings, |out| neighbors::write_plan(state, out))?,
        () if settings.json => print_json(settings, Neighbors::of(state, &cabling))?,
        () if plan.is_some() => {
            print(settings, |out| neighbors::write_verdicts(state, &cabling, out))?
        }
        () => print(settings, |out| neighbors::write(state, out))?,
    }
    if plan.is_some() {
        require_verdicts(state, &cabling)?;
        return Ok((!cabling.has_faults()).into());
    }
    let up = || cabled_ports(state).filter(|(_, port)| port.link.is_up());
    let mut unanswered = up()
        .filter_map(|(adapter, port)| Some((adapter.label(port), port.neighbor.as_ref().err()?)));
    if up().all(|(_, port)| port.neighbor.is_err())
        && let Some((_, why)) = unanswered.next()
    {
        bail!("no far end could be asked: {why}");
    }
    unanswered
        .filter(|_| args.csv)
        .for_each(|(port, why)| note(format_args!("{port} is left out: {why}")));
    Ok(Answer::Yes)
}

pub fn names_no_port(state: &State) -> String {
    format!(
        "the plan names no port of {}; if the host goes by another name there, pass --host",
        state.host
    )
}

/// A plan that could not be checked has not passed. One that is known to be broken has failed.
pub fn require_verdicts(state: &State, cabling: &Cabling) -> anyhow::Result<()> {
    if cabling.is_empty() {
        bail!("{}", names_no_port(state));
    }
    for (adapter, port) in state.ports().filter(|_| !cabling.has_faults()) {
        if let Some(Verdict::Unverified(_, why)) = cabling.verdict(adapter, port) {
            bail!("cannot verify the cable of {}: {why}", adapter.label(port));
        }
    }
    Ok(())
}
