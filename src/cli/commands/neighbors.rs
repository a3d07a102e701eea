//! The `neighbors` command, which shows the far end of each cable and can compare it with a plan.

use std::path::PathBuf;

use anyhow::bail;

use crate::cli::answer::{Answer, Outcome};
use crate::cli::files::user_files;
use crate::cli::flags::Selectors;
use crate::cli::output::{note, print, print_json};
use crate::cli::session::Session;
use crate::cli::settings::Settings;
use crate::probe::registry::Probe;
use crate::report::neighbors::{self, Neighbors, cabled_ports};
use crate::rules::cabling::{Cabling, Doubt};
use crate::state::State;

#[derive(clap::Args)]
pub struct NeighborsArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Hold the cables to a plan: an .xlsx or CSV sheet, .topo, .dot, or a saved fabric. Exits 1 if one is wrong or missing
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Write the cables as a plan
    #[arg(long, conflicts_with = "plan")]
    pub csv: bool,
    /// Also the far port's error counters, and in which direction the damage is
    #[arg(long, conflicts_with = "csv")]
    pub counters: bool,
}

pub fn run(settings: &Settings, args: NeighborsArgs) -> Outcome {
    let plan = args.plan.as_deref().map(|path| user_files::plan(settings, path)).transpose()?;
    let counters =
        Probe::FarErrors.only_if(args.counters) | Probe::AllCounters.only_if(args.counters);
    // A plan may name a port by its slot.
    let probes = Probe::Link | Probe::Neighbor | Probe::Pci.only_if(plan.is_some()) | counters;
    let Session { state, .. } = &Session::look(settings, args.selectors, probes)?;
    let cabling = plan.as_ref().map(|plan| Cabling::judge(state, plan)).unwrap_or_default();
    if plan.is_some() && cabling.is_empty() {
        bail!("{}", names_no_port(state));
    }
    if args.csv {
        print(settings, |out| neighbors::write_plan(state, out))?;
    } else if settings.json {
        print_json(settings, Neighbors::of(state, &cabling))?;
    } else if plan.is_some() {
        print(settings, |out| neighbors::write_verdicts(state, &cabling, out))?;
    } else {
        print(settings, |out| neighbors::write(state, out))?;
    }
    if args.counters && !settings.json {
        print(settings, |out| neighbors::write_counters(state, out))?;
    }
    if plan.is_some() {
        require_verdicts(state, &cabling)?;
        return Ok((!cabling.has_faults()).into());
    }
    let up = || cabled_ports(state).filter(|(_, port)| port.link.is_up());
    if up().all(|(_, port)| port.latest.neighbor.is_err())
        && let Some(why) = up().find_map(|(_, port)| port.latest.neighbor.as_ref().err())
    {
        bail!("no far end could be asked: {why}");
    }
    for (adapter, port) in cabled_ports(state).filter(|_| args.csv) {
        if let Some(why) = neighbors::why_unknown(port) {
            note(format_args!("{} is left out: {why}", adapter.label(port)));
        }
    }
    Ok(Answer::Yes)
}

pub fn names_no_port(state: &State) -> String {
    format!(
        "the plan names no port of {}; if the host goes by another name there, pass --host",
        state.host
    )
}

/// Returns an error if a cable could not be verified, unless another is already known to be wrong.
fn require_verdicts(state: &State, cabling: &Cabling) -> anyhow::Result<()> {
    let unverified = state.ports().filter_map(|(adapter, port)| {
        Some((adapter.label(port), cabling.verdict(adapter, port)?.doubt?))
    });
    let unplaced =
        cabling.unplaced.iter().map(|cable| (cable.near.to_string(), Doubt::UnknownLabel));
    let (ports, reasons): (Vec<_>, Vec<_>) = unverified.chain(unplaced).unzip();
    match reasons.first().filter(|_| !cabling.has_faults()) {
        Some(why) => bail!("cannot verify the cable of {}: {why}", ports.join(", ")),
        None => Ok(()),
    }
}
