//! `procs`.

use super::args::ProcsArgs;
use super::output::{print, print_json};
use super::session::Session;
use super::settings::Settings;
use super::{Answer, Outcome};
use crate::model::demand::Topics;
use crate::report::processes::{self, Document};

pub fn run(settings: &Settings, args: ProcsArgs) -> Outcome {
    let Session { state, .. } = &Session::look(settings, args.selectors, Topics::HOLDERS)?;
    match settings.json {
        true => print_json(settings, Document::of(state))?,
        false => print(settings, |out| processes::write(state, args.qps, out))?,
    }
    Ok(Answer::Yes)
}
