//! What was not checked, in words. Commands differ in their flags, and so in their advice.

use std::fmt;
use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use super::style::{FAINT, paint};
use crate::model::text::some_of;
use crate::rules::gap::{Gap, Reason, Topic};
use crate::rules::verdict::{Caller, Verdict};

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NotChecked {
    pub what: String,
    pub why: String,
}

fn why(reason: &Reason, caller: Caller) -> String {
    use Caller::*;
    use Reason::{NeedsTime, SignalNotRead};
    let advice = match (reason, caller) {
        (NeedsTime(_), OneLook | Library) => "this is one look; run `hcatop check --for 10s`",
        (NeedsTime(_), Watcher | Monitor | Player) => "not watched for long enough yet",
        (NeedsTime(_), Capture) => "a capture holds one moment",
        (NeedsTime(_), Replay) => "the recording is too short",
        (NeedsTime(_), Stat) => "the command ended too soon",
        (SignalNotRead, Library) => "run `hcatop check --link`",
        (SignalNotRead, Monitor) => "open the Signal lens of the Ports view",
        (SignalNotRead, Replay | Player) => "it was recorded without --link",
        _ => return reason.to_string(),
    };
    advice.to_owned()
}

impl NotChecked {
    pub fn of(gap: &Gap, caller: Caller) -> Self {
        let topic = match &gap.what {
            Topic::Probe(probe) => probe.spec().name,
            Topic::Named(name) => name,
        };
        let what = match gap.whose.is_empty() {
            true => topic.to_owned(),
            false => format!("{topic} of {}", some_of(&gap.whose)),
        };
        Self { what, why: why(&gap.reason, caller) }
    }

    pub fn all(verdict: &Verdict) -> Vec<Self> {
        verdict.gaps.iter().map(|gap| Self::of(gap, verdict.caller)).collect()
    }

    /// Returns the first thing that had to be checked, and was not.
    pub fn first_required_gap(verdict: &Verdict) -> Option<Self> {
        verdict.first_required_gap().map(|gap| Self::of(gap, verdict.caller))
    }

    pub fn as_complaint(&self) -> String {
        format!("cannot verify {}: {}", self.what, self.why)
    }
}

impl fmt::Display for NotChecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.what, self.why)
    }
}

/// Returns the line "Not checked: …", which gives each reason once.
pub fn sentence<'a>(gaps: impl IntoIterator<Item = &'a Gap>, caller: Caller) -> Option<String> {
    let mut parts: Vec<NotChecked> = Vec::new();
    for next in gaps.into_iter().map(|gap| NotChecked::of(gap, caller)) {
        match parts.iter_mut().find(|part| part.why == next.why) {
            Some(part) => part.what += &format!(", {}", next.what),
            None => parts.push(next),
        }
    }
    (!parts.is_empty()).then(|| format!("Not checked: {}.", parts.iter().format("; ")))
}

pub fn write(verdict: &Verdict, out: &mut impl Write) -> io::Result<()> {
    sentence(verdict.gaps.iter().filter(|gap| !verdict.is_brief || gap.matters()), verdict.caller)
        .map_or(Ok(()), |line| writeln!(out, "{}", paint(FAINT, line)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advice_fits_the_command_and_each_reason_is_given_once() {
        let needs_time = |what, advice: &str| Gap::new(what, Reason::NeedsTime(advice.to_owned()));
        let gaps = [
            needs_time("rates", "pass --for 1s"),
            Gap { whose: vec!["mlx5_0:1".to_owned()], ..Gap::new("light", Reason::SignalNotRead) },
            needs_time("pace", "pass --for 5s"),
        ];
        assert_eq!(
            sentence(&gaps, Caller::Check).unwrap(),
            "Not checked: rates (pass --for 1s); light of mlx5_0:1 (pass --link); pace (pass --for 5s)."
        );
        assert_eq!(
            sentence(&gaps, Caller::Replay).unwrap(),
            "Not checked: rates, pace (the recording is too short); light of mlx5_0:1 (it was recorded without --link)."
        );
        assert_eq!(sentence(&[], Caller::Check), None);
    }
}
