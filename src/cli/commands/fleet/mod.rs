//! The `fleet` command, which runs hcatop on many nodes through clush.

mod live;
mod nodes;
mod once;
pub mod snapshots;

use std::io::{self, IsTerminal};

pub use self::nodes::{Fleet, FleetArgs, ReachArgs};
use crate::cli::answer::Outcome;
use crate::cli::settings::Settings;

pub fn run(settings: &Settings, args: FleetArgs) -> Outcome {
    let fleet = Fleet::of(settings, &args.reach)?;
    if args.once || settings.json || !io::stdout().is_terminal() {
        return once::run(settings, &fleet, &args);
    }
    live::run(settings, fleet, args.judging)
}
