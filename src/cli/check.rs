//! `check`.

use super::Outcome;
use super::args::CheckArgs;
use super::output::{print, print_json};
use super::session::Session;
use super::settings::Settings;
use crate::analysis::findings::{Findings, Severity};
use crate::model::demand::Topics;
use crate::report::findings::{self, Check};

pub fn run(settings: &Settings, args: CheckArgs) -> Outcome {
    let criteria = args.judging.criteria()?;
    let topics = Topics::HEALTH | Topics::ALL_COUNTERS | Topics::VPD | args.judging.topics();
    let Session { state, .. } = &Session::look(settings, args.selectors, topics)?;
    if criteria.plan.is_some() {
        super::neighbors::require_verdicts(state, &criteria.cabling(state))?;
    }
    let findings = Findings::of(state, &criteria);
    match settings.json {
        true => print_json(settings, Check::of(state, &findings))?,
        false => print(settings, |out| findings::write(state, &findings, out))?,
    }
    Ok((!findings.worst().is_some_and(Severity::is_fault)).into())
}
