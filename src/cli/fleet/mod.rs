//! `fleet`: hcatop on many nodes, through clush.

mod live;

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::sync::mpsc;
use std::time::Instant;

use anyhow::ensure;
use itertools::Itertools;

use super::args::FleetArgs;
use super::settings::{Origin, Settings};
use super::{Outcome, compare};
use crate::decode::lines::labelled;
use crate::model::text::shell_word;
use crate::report::comparison::gather::Gathered;
use crate::source::clush::{self, Clush, Stream};

/// The nodes, and how to run hcatop on them.
struct Fleet {
    nodes: Vec<String>,
    options: Vec<String>,
    /// A shell command, to which hcatop's arguments are added.
    hcatop: String,
}

pub fn run(settings: &Settings, mut args: FleetArgs) -> Outcome {
    ensure!(settings.origin != Origin::Tree, "--root is for this host; put it in --remote-command");
    let mut options = [&args.clush_option[..], &args.clush_options].concat();
    if settings.origin == Origin::Demo {
        args.nodes = args.nodes.into_iter().pad_using(1, |_| "demo[01-08]".to_owned()).collect();
        args.remote_command = shell_word(&std::env::current_exe()?.to_string_lossy()) + " --demo";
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
        ensure!(
            args.judging.plan.is_none() && args.judging.expect.is_none(),
            "--plan and --expect are for the live grid; once, run `clush hcatop check` with them"
        );
        return compare::report(settings, &gather(&fleet, &args)?, false);
    }
    live::run(settings, fleet, args.judging)
}

fn not_run(own_words: &str) -> String {
    format!("clush did not run: {own_words}; try the same options with `clush -w NODES true`")
}

/// One snapshot of each node, or why there is none.
fn gather(fleet: &Fleet, args: &FleetArgs) -> anyhow::Result<Gathered> {
    let (sender, inbox) = mpsc::sync_channel(16);
    let deliver = move |stream, line| drop(sender.send((stream, line)));
    let command = format!("{} show --json", fleet.hcatop);
    let _clush =
        Clush::start(fleet.nodes.iter().map(|node| &**node), &fleet.options, &command, deliver)?;
    let (mut gathered, deadline) = (Gathered::default(), Instant::now() + args.timeout);
    let known: HashSet<_> = fleet.nodes.iter().map(|node| &**node).collect();
    let mut own_words = String::new();
    while let Ok((stream, line)) =
        inbox.recv_timeout(deadline.saturating_duration_since(Instant::now()))
    {
        let Some(line) = line else { continue };
        match labelled(&line.bytes) {
            Some((node, _)) if known.contains(node) && stream == Stream::Output => {
                drop(gathered.add(&line))
            }
            // Banners go to standard error too, so the last word is the one that counts.
            Some((node, text)) if known.contains(node) => gathered.blame(node, text),
            Some(("clush", rest))
                if labelled(rest).is_some_and(|(node, _)| known.contains(node)) =>
            {
                drop(gathered.add(&line))
            }
            _ => own_words = String::from_utf8_lossy(&line.bytes).into_owned(),
        }
    }
    let has_any = gathered.latest().next().is_some() || gathered.unreachable().next().is_some();
    ensure!(has_any || own_words.is_empty(), "{}", not_run(&own_words));
    let why =
        if Instant::now() >= deadline { "no answer in time" } else { "it printed no snapshot" };
    fleet.nodes.iter().for_each(|node| gathered.complain(node, why.as_bytes()));
    Ok(gathered)
}
