//! The checklist of `check --gpudirect`.

use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use super::style::{FAINT, GOOD, HEADING, WARNING, paint};
use crate::rules::gpu::gpudirect::{self, Item};
use crate::rules::verdict::Verdict;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
enum Outcome {
    Ok,
    Failed,
    /// It leaves the verdict as it is.
    Unknown,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Line<'a> {
    item: Item,
    result: Outcome,
    /// A clause, without a capital or a full stop.
    message: &'a str,
    /// The action is the remedy, or says how to find out. It is `null` if the item passes.
    action: Option<&'a str>,
}

pub fn lines(verdict: &Verdict) -> Vec<Line<'_>> {
    use gpudirect::Outcome::*;
    let lines = verdict.gpudirect.iter().map(|(item, outcome)| {
        let (result, message, action) = match outcome {
            Passed(message) => (Outcome::Ok, message, None),
            Failed(finding) => (Outcome::Failed, &finding.message, Some(&*finding.action)),
            Unknown { why, action } => (Outcome::Unknown, why, Some(*action)),
        };
        Line { item: *item, result, message, action }
    });
    lines.collect()
}

pub fn write(verdict: &Verdict, out: &mut impl Write) -> io::Result<()> {
    let lines = lines(verdict);
    let with = |result| lines.iter().filter(move |line| line.result == result);
    let titles = |result| with(result).map(|line| line.item.title()).join(", ");
    let headline = match (titles(Outcome::Failed), with(Outcome::Unknown).count()) {
        _ if lines.is_empty() => return Ok(()),
        (failed, _) if !failed.is_empty() => format!("not ready: {failed}"),
        (_, 0) => "ready".to_owned(),
        (_, unknown) => {
            format!("no fault found; {unknown} of {} lines unknown", lines.len())
        }
    };
    writeln!(out, "{} {headline}", paint(HEADING, "GPUDirect RDMA:"))?;
    for Line { item, result, message, action } in &lines {
        let (style, word, id) = match result {
            Outcome::Ok => (GOOD, "ok", String::new()),
            Outcome::Failed => (WARNING, "failed", paint(FAINT, format!(" [{}]", item.finding()))),
            Outcome::Unknown => (FAINT, "unknown", String::new()),
        };
        writeln!(out, "{} {:17}  {message}{id}", paint(style, format!("{word:8}")), item.title())?;
        action.iter().try_for_each(|action| writeln!(out, "{:27} {action}", ""))?;
    }
    Ok(())
}
