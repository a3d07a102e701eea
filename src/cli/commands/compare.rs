//! The `compare` command, which finds the differences among saved snapshots, or between two saved
//! fabrics.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::cli::answer::{Answer, Outcome};
use crate::cli::files::snapshots::{add_file, cannot_use};
use crate::cli::output::{note, print, print_json, print_large};
use crate::cli::settings::Settings;
use crate::fabric::{changes, saved};
use crate::fleet::comparison::gather::Snapshots;
use crate::fleet::comparison::health::Health;
use crate::fleet::comparison::{Comparison, inventory};
use crate::host::files::input;
use crate::model::fabric::{Fabric, Far};
use crate::model::hosts::fold;
use crate::report::fabric::changes as report;

const NEEDS_TWO_FABRICS: &str =
    "a saved fabric can be compared only with one other; name the old one, and then the new one";

#[derive(clap::Args)]
pub struct CompareArgs {
    /// Output of `show --json`, also as clush, pdsh or srun print it with 2>&1; - is standard input. Or an old and a new saved fabric
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Write a CSV of every card instead
    #[arg(long)]
    pub inventory: bool,
}

pub fn run(settings: &Settings, args: CompareArgs) -> Outcome {
    let mut snapshots = Snapshots::default();
    let mut fabrics = Vec::new();
    for path in &input::with_folders_opened(&args.files)? {
        let failure = || cannot_use(path);
        let (is_fabric, file) = open(path).with_context(failure)?;
        if is_fabric {
            ensure!(args.files.len() == 2 && !args.inventory, NEEDS_TWO_FABRICS);
            let bytes = input::read_whole(file).with_context(failure)?;
            fabrics.push(saved::parse(&bytes).with_context(failure)?);
            continue;
        }
        add_file(&mut snapshots, path, file)?;
    }
    if !fabrics.is_empty() {
        return compare_fabrics(settings, fabrics.try_into().ok().context(NEEDS_TWO_FABRICS)?);
    }
    if snapshots.before_and_after().is_none() {
        note_repeats(&snapshots);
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

pub fn note_repeats(snapshots: &Snapshots) {
    if snapshots.repeated().next().is_some() {
        let hosts = fold(snapshots.repeated());
        note(format_args!("using the latest of several snapshots of {hosts}"));
    }
}

/// Opens a file, and returns whether it starts like a saved fabric.
fn open(path: &Path) -> io::Result<(bool, impl Read + Send + 'static)> {
    let (mut file, mut start) = (input::open_or_stdin(path)?, Vec::new());
    (&mut file).take(saved::TELLING_BYTES as u64).read_to_end(&mut start)?;
    Ok((saved::is_fabric(&start), io::Cursor::new(start).chain(file)))
}

fn compare_fabrics(settings: &Settings, mut fabrics: [Fabric; 2]) -> Outcome {
    fabrics.iter_mut().for_each(|fabric| settings.root.node_names.rename_all(fabric));
    let mut ports = fabrics.iter().flat_map(Fabric::reached).flat_map(|node| &node.ports);
    if ports.any(|port| port.far == Far::Silent) {
        note("some nodes did not answer; they and those behind them may seem to be gone or new");
    }
    let changes = changes::between(&fabrics[0], &fabrics[1]);
    match settings.json {
        true => print_json(settings, report::Document::of(&changes))?,
        false => print_large(settings, |out| report::write(&changes, out))?,
    }
    Ok(changes.is_empty().into())
}

pub fn report(settings: &Settings, snapshots: &Snapshots, health: Option<&Health>) -> Outcome {
    let comparison = Comparison::of(snapshots, health);
    match settings.json {
        true => print_json(settings, comparison.document())?,
        false => print(settings, |out| comparison.write(out))?,
    }
    Ok(comparison.is_clean().into())
}
