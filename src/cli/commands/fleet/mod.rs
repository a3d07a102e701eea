//! The `fleet` command, which runs hcatop on many nodes through clush.

mod live;
mod nodes;
mod once;

use std::io::{self, IsTerminal};

use anyhow::ensure;
use itertools::Itertools;

use self::nodes::Fleet;
pub use self::nodes::FleetArgs;
use crate::cli::answer::Outcome;
use crate::cli::settings::{Origin, Settings};
use crate::fleet::clush;
use crate::model::text::shell_word;

pub fn run(settings: &Settings, mut args: FleetArgs) -> Outcome {
    ensure!(settings.origin != Origin::Tree, "--root is for this host; put it in --remote-command");
    let mut options = [&args.clush_option[..], &args.clush_options].concat();
    if let Origin::Demo(machine) = settings.origin {
        args.nodes = args.nodes.into_iter().pad_using(1, |_| "demo[01-08]".to_owned()).collect();
        // This worker replaces %n by the node's place in the list, and %% by %.
        let hcatop = shell_word(&std::env::current_exe()?.to_string_lossy()).replace('%', "%%");
        args.remote_command = format!("{hcatop} --demo-node {machine} --demo-rank %n");
        options.push("--worker=exec".to_owned());
    }
    ensure!(!args.nodes.is_empty(), "name the nodes with -w, such as -w 'node[01-16]'");
    let excluded = settings
        .excluded
        .iter()
        .map(|pattern| format!(" --exclude={}", shell_word(pattern.text())));
    let hcatop = args.remote_command.clone() + &excluded.collect::<String>();
    let fleet = Fleet { nodes: clush::expand(&args.nodes)?, options, hcatop };
    if args.once || settings.json || !io::stdout().is_terminal() {
        return once::run(settings, &fleet, &args);
    }
    live::run(settings, fleet, args.judging)
}
