//! `list`, `show` and `get`.

use std::io::Write;

use super::args::Selectors;
use super::output::{note, print, print_json};
use super::session::Session;
use super::settings::Settings;
use super::{Answer, Outcome};
use crate::model::demand::Topics;
use crate::report::field::{self, Field};
use crate::report::snapshot::Snapshot;
use crate::report::{list, show};

pub const EVERYTHING: Topics = Topics::HEALTH
    .difference(Topics::GPUS)
    .union(Topics::ALL_COUNTERS)
    .union(Topics::TABLES)
    .union(Topics::VPD)
    .union(Topics::MODULE);

pub fn list(settings: &Settings, selectors: Selectors) -> Outcome {
    if settings.json {
        return show(settings, selectors);
    }
    let mut topics = Topics::LINK | Topics::UNREGISTERED;
    // A selector may name anything of an adapter.
    topics.set(Topics::OUTLINE, selectors.selectors.is_empty());
    let session = Session::look(settings, selectors, topics)?;
    print(settings, |out| list::write(&session.state, out))?;
    Ok(Answer::Yes)
}

pub fn show(settings: &Settings, selectors: Selectors) -> Outcome {
    let session = Session::look(settings, selectors, EVERYTHING)?;
    match settings.json {
        true => print_json(settings, Snapshot::of(&session.state))?,
        false => print(settings, |out| show::write(&session.state, out))?,
    }
    Ok(Answer::Yes)
}

/// An unknown value is an empty line, so that the others stay in line with `get name`.
pub fn get(settings: &Settings, field: &Field, selectors: Selectors) -> Outcome {
    let session = Session::look(settings, selectors, field.topics)?;
    let values = field.values(&Snapshot::of(&session.state));
    let lines: Vec<_> = values.iter().map(|(_, value)| field::lines(value)).collect();
    if settings.json {
        let values =
            values.iter().map(|(of, value)| serde_json::json!({ "of": of, "value": value }));
        print_json(
            settings,
            serde_json::json!({ "field": field.path, "values": Vec::from_iter(values) }),
        )?;
    } else if lines.iter().any(|lines| !lines.is_empty()) {
        print(settings, |out| {
            lines.iter().try_for_each(|lines| writeln!(out, "{}", lines.join("\n")))
        })?;
    }
    for ((subject, _), _) in values.iter().zip(&lines).filter(|(_, lines)| lines.is_empty()) {
        note(format_args!(
            "{subject} has no {}; `hcatop show {subject}` tells what it has",
            field.path
        ));
    }
    Ok((!lines.is_empty() && lines.iter().all(|lines| !lines.is_empty())).into())
}
