//! `compare`.

use std::fs::File;
use std::io::{self, BufReader};

use anyhow::{Context, ensure};

use super::args::CompareArgs;
use super::output::{note, print, print_json};
use super::settings::Settings;
use super::{Answer, Outcome};
use crate::model::hosts::fold;
use crate::report::comparison::gather::Gathered;
use crate::report::comparison::{Comparison, inventory};

pub fn run(settings: &Settings, args: CompareArgs) -> Outcome {
    let mut gathered = Gathered::default();
    for path in &args.files {
        let found = match path.to_str() {
            Some("-") => gathered.read(io::stdin().lock()),
            _ => File::open(path).and_then(|file| gathered.read(BufReader::new(file))),
        };
        let found = found.with_context(|| format!("cannot compare {}", path.display()))?;
        let has_news = found > 0 || gathered.unreachable().next().is_some();
        ensure!(
            has_news,
            "{} holds no snapshot; `hcatop show --json` prints one, also of a --root",
            path.display()
        );
    }
    if gathered.before_and_after().is_none() && gathered.repeated().next().is_some() {
        note(format_args!(
            "using the latest of several snapshots of {}",
            fold(gathered.repeated())
        ));
    }
    report(settings, &gathered, args.inventory)
}

pub fn report(settings: &Settings, gathered: &Gathered, is_inventory: bool) -> Outcome {
    if is_inventory {
        print(settings, |out| inventory::write(gathered, out))?;
        let mut answer = Answer::Yes;
        for (host, why) in gathered.unreachable() {
            note(format_args!("{host} is left out: {why}"));
            answer = Answer::No;
        }
        return Ok(answer);
    }
    let comparison = Comparison::of(gathered);
    match settings.json {
        true => print_json(settings, comparison.document())?,
        false => print(settings, |out| comparison.write(out))?,
    }
    Ok(comparison.is_clean().into())
}
