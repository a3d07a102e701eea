//! The `capture` command, which saves what hcatop reads into an archive that `--root` can open.

use std::path::Path;

use crate::capture::Capture;
use crate::cli::answer::{Answer, Outcome};
use crate::cli::files::destination;
use crate::cli::flags::{Selectors, Target};
use crate::cli::output::note;
use crate::cli::session::Session;
use crate::cli::settings::Settings;
use crate::model::text::count;
use crate::probe::demand::Demand;
use crate::probe::registry::Probe;
use crate::probe::update::News;

#[derive(clap::Args)]
pub struct CaptureArgs {
    #[command(flatten)]
    pub target: Target,
    /// Also ask the far end of each cable who it is
    #[arg(long, conflicts_with = "redact")]
    pub neighbors: bool,
    /// Run mlxlink or mstlink also while the module mstflint_access is loaded
    #[arg(long)]
    pub link: bool,
    /// Keep only what is known to be safe: no host names, serials, addresses, GUIDs or processes
    #[arg(long)]
    pub redact: bool,
}

pub fn run(settings: &Settings, args: CaptureArgs) -> Outcome {
    let destination = destination::of_binary_evidence(&args.target)?;
    let demand = Demand::for_capture(Probe::Neighbor.only_if(args.neighbors));
    let session = Session::look_for(settings, Selectors::default(), demand)?;
    let (state, mut capture) = (&session.state, Capture::new(&session.state.host));
    for update in session.kept.iter().flatten() {
        if let News::Read(path, seen) = update.news.clone() {
            capture.add(path, seen);
        }
    }
    for adapter in state.adapters().filter(|adapter| adapter.silent_since.is_some()) {
        capture.time_out(&adapter.name);
    }
    if args.redact {
        // With `--host`, the node's own files use a name that differs from `state.host`.
        let names = settings.root.own_names().chain([state.host.clone()]);
        capture.redact(&names.collect::<Vec<_>>());
    }
    let nvml = state.survey.as_ref().and_then(|survey| survey.nvml.as_deref().ok());
    destination::write(&destination, &capture.pack(Path::new("hcatop-capture"), nvml)?)?;
    note(format_args!(
        "saved {} to {destination}; open it with --root",
        count(state.adapters().count(), "adapter")
    ));
    if args.redact {
        note(
            "it has no kernel log, modules, signals, or replies of ethtool, DCB and devlink; a finding that rests on those will be missing",
        );
    }
    Ok(Answer::Yes)
}
