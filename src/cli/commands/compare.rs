//! The `compare` command, which finds the differences among saved snapshots.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use crate::cli::answer::{Answer, Outcome};
use crate::cli::output::{note, print, print_json};
use crate::cli::settings::Settings;
use crate::fleet::comparison::gather::Snapshots;
use crate::fleet::comparison::health::Health;
use crate::fleet::comparison::{Comparison, inventory, transcript};
use crate::host::files::input;
use crate::model::hosts::fold;

#[derive(clap::Args)]
pub struct CompareArgs {
    /// Output of `show --json`, also as clush, pdsh or srun print it with 2>&1; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Write a CSV of every card instead
    #[arg(long)]
    pub inventory: bool,
}

pub fn run(settings: &Settings, args: CompareArgs) -> Outcome {
    let mut snapshots = Snapshots::default();
    for path in &args.files {
        let has_content =
            input::open_or_stdin(path).and_then(|file| transcript::read(file, &mut snapshots));
        let has_content =
            has_content.with_context(|| format!("cannot compare {}", path.display()))?;
        ensure!(
            has_content,
            "{} holds no snapshot; `hcatop show --json` prints one, also of a --root",
            path.display()
        );
    }
    if snapshots.before_and_after().is_none() && snapshots.repeated().next().is_some() {
        note(format_args!(
            "using the latest of several snapshots of {}",
            fold(snapshots.repeated())
        ));
    }
    if args.inventory {
        print(settings, |out| inventory::write(&snapshots, out))?;
        let mut answer = Answer::Yes;
        for (host, why) in snapshots.unreachable() {
            note(format_args!("{host} is left out: {why}"));
            answer = Answer::No;
        }
        return Ok(answer);
    }
    report(settings, &snapshots, None)
}

pub fn report(settings: &Settings, snapshots: &Snapshots, health: Option<&Health>) -> Outcome {
    let comparison = Comparison::of(snapshots, health);
    match settings.json {
        true => print_json(settings, comparison.document())?,
        false => print(settings, |out| comparison.write(out))?,
    }
    Ok(comparison.is_clean().into())
}
