//! The `fleet` command, which runs hcatop on many nodes through clush.

mod live;
mod nodes;
mod once;
pub mod snapshots;

use std::io::{self, IsTerminal};

pub use self::nodes::{Fleet, FleetArgs, ReachArgs};
use crate::cli::answer::Outcome;
use crate::cli::output::{print, print_json};
use crate::cli::settings::Settings;
use crate::fleet::comparison::owners::Owners;

pub fn run(settings: &Settings, args: FleetArgs) -> Outcome {
    let fleet = Fleet::of(settings, &args.reach)?;
    if !args.addresses.is_empty() {
        return find_owners(settings, &fleet, &args);
    }
    let is_about_a_time = args.since.is_some() || args.period.is_some();
    if args.once || is_about_a_time || settings.json || !io::stdout().is_terminal() {
        return once::run(settings, &fleet, &args);
    }
    live::run(settings, fleet, args.judging)
}

fn find_owners(settings: &Settings, fleet: &Fleet, args: &FleetArgs) -> Outcome {
    let snapshots = snapshots::from_nodes(fleet, &[], args.timeout)?;
    let owners = Owners::of(&args.addresses, &snapshots);
    match settings.json {
        true => print_json(settings, &owners)?,
        false => print(settings, |out| owners.write(out))?,
    }
    Ok(owners.has_found_all().into())
}
