//! The `topo` command, which shows where each adapter and GPU sits.

use crate::cli::answer::{Answer, Outcome};
use crate::cli::flags::Selectors;
use crate::cli::output::{note, print, print_json};
use crate::cli::session::Session;
use crate::cli::settings::Settings;
use crate::probe::registry::{Probe, Probes};
use crate::report::topology::{self, env, json};
use crate::rules::node::topology::Topology;

#[derive(clap::Args)]
pub struct TopoArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// Print NCCL, UCX and numactl settings to paste; exits 1 if no port is Active
    #[arg(long)]
    pub env: bool,
}

pub fn run(settings: &Settings, args: TopoArgs) -> Outcome {
    anyhow::ensure!(!(args.env && settings.json), "--env prints shell; leave out --json");
    let mut probes = Probe::Link | Probe::Pci | Probe::Unregistered | Probe::Gpus | Probe::Nvlink;
    probes |=
        if args.env { Probe::Tables | Probe::Settings | Probe::Addresses } else { Probes::empty() };
    let Session { state, .. } = &Session::look(settings, args.selectors, probes)?;
    let (topology, mut answer) = (Topology::of(state), Answer::Yes);
    match () {
        () if args.env => print(settings, |out| {
            env::write(state, &topology, out).map(|has_active_port| answer = has_active_port.into())
        })?,
        () if settings.json => print_json(settings, json::Document::of(&topology))?,
        () => print(settings, |out| topology::write(state, &topology, settings.ascii, out))?,
    }
    if args.env {
        // `eval` discards the comments of the output.
        env::left_out(state, &topology).into_iter().for_each(note);
    }
    Ok(answer)
}
