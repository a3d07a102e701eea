//! The `procs` command, which lists who holds queue pairs and memory regions.

use crate::cli::answer::{Answer, Outcome};
use crate::cli::flags::Selectors;
use crate::cli::output::{print, print_json};
use crate::cli::session::Session;
use crate::cli::settings::Settings;
use crate::probe::registry::Probe;
use crate::report::processes::{self, Document};

#[derive(clap::Args)]
pub struct ProcsArgs {
    #[command(flatten)]
    pub selectors: Selectors,
    /// A line per queue pair
    #[arg(long)]
    pub qps: bool,
}

pub fn run(settings: &Settings, args: ProcsArgs) -> Outcome {
    let Session { state, .. } =
        &Session::look(settings, args.selectors, Probe::Holders | Probe::Totals)?;
    match settings.json {
        true => print_json(settings, Document::of(state))?,
        false => print(settings, |out| processes::write(state, args.qps, out))?,
    }
    Ok(Answer::Yes)
}
