//! What is wrong, the evidence, and what to do next. Every view and command uses this one engine.
//!
//! A finding names the odd one, never its healthy siblings. docs/findings.md lists them all, and
//! CONTRIBUTING.md walks through adding one.

mod adapters;
mod bit_errors;
mod bonds;
mod cables;
mod counters;
mod coverage;
mod criteria;
mod evidence;
mod expected;
mod finding;
mod firmware;
pub mod gpudirect;
mod health;
mod kernel_log;
mod links;
mod list;
mod lossless;
mod matching;
mod merge;
mod modules;
mod names;
mod parts;
mod pause;
mod pcie;
mod pcie_capacity;
mod pcie_errors;
mod ports;
mod rates;
mod responsiveness;
mod rule;
mod settings;
mod signal_coverage;
mod site_limits;
mod slow_rails;
mod spare;
mod subject;
mod temperature;
mod throttling;
mod totals;

#[cfg(test)]
mod tests;

use itertools::Itertools;

pub use self::criteria::Criteria;
pub use self::evidence::{Detail, Figures};
pub use self::finding::{Finding, Severity, TimeSeen};
pub use self::list::Findings;
pub use self::matching::listed;
pub use self::ports::counted_ports;
use self::rule::{Inputs, Rule};
pub use self::subject::Subject;
use super::gap::{Gap, Reason};
pub use crate::model::finding::FindingId;
use crate::probe::registry::{Probe, Probes};
use crate::state::State;

/// What is read for a verdict, and what it lists as not checked, follow from this list.
/// Findings of one severity about one thing stay in this order.
const RULES: &[Rule] = &[
    coverage::RULE,
    kernel_log::RULE,
    health::RULE,
    adapters::RULE,
    temperature::RULE,
    firmware::RULE,
    cables::RULE,
    links::RULE,
    bonds::RULE,
    parts::RULE,
    modules::RULE,
    bit_errors::RULE,
    settings::RULE,
    pause::RULE,
    lossless::RULE,
    throttling::RULE,
    counters::RULE,
    totals::RULE,
    pcie::RULE,
    pcie_capacity::RULE,
    pcie_errors::RULE,
    gpudirect::RULE,
    // It looks for its cause among the findings so far.
    slow_rails::RULE,
    expected::RULE,
];

/// What every verdict reads.
pub fn needed_probes() -> Probes {
    RULES.iter().flat_map(|rule| rule.needs).collect()
}

/// What improves a verdict, and is too slow to be read again and again.
pub fn helpful_probes() -> Probes {
    RULES.iter().flat_map(|rule| rule.also_uses).collect()
}

/// What the monitor, `--for` and `--state` add.
pub fn probes_over_time() -> Probes {
    RULES.iter().flat_map(|rule| rule.over_time).collect()
}

/// What `--link` adds.
pub fn signal_probes() -> Probes {
    RULES.iter().flat_map(|rule| rule.with_link_flag).collect()
}

impl Findings {
    pub fn of(state: &State, criteria: &Criteria) -> Self {
        let inputs = Inputs::of(state, criteria);
        let mut findings = Self::default();
        RULES.iter().for_each(|rule| (rule.judge)(&inputs, &mut findings));
        findings.all.retain(|finding| !criteria.ignored.contains(&finding.id));
        Self::sorted(merge::same_faults(findings.all, state), state)
    }
}

/// Returns what the rules could not check, with the basic gaps first.
pub fn gaps(state: &State, criteria: &Criteria) -> Vec<Gap> {
    let (inputs, mut gaps) = (Inputs::of(state, criteria), Vec::new());
    RULES.iter().for_each(|rule| (rule.gaps)(&inputs, &mut gaps));
    // The rules that need these probes say by themselves what was missed.
    let told_by_rules = Probe::Health | Probe::Lossless;
    coverage::of_probes(state, needed_probes() - told_by_rules, &mut gaps);
    if !criteria.ignored.is_empty() {
        let ids = criteria.ignored.iter().unique().join(", ");
        gaps.push(Gap::new(ids, Reason::LeftOut("ignored on request")));
    }
    gaps.sort_by_key(|gap| !gap.is_basic);
    gaps
}

/// Returns what the rules about the signal could not check.
pub fn signal_gaps(state: &State) -> Vec<Gap> {
    let criteria = Criteria { covers_signal: true, ..Criteria::default() };
    let (inputs, mut gaps) = (Inputs::of(state, &criteria), Vec::new());
    let of_signal = RULES.iter().filter(|rule| !rule.with_link_flag.is_empty());
    of_signal.for_each(|rule| (rule.gaps)(&inputs, &mut gaps));
    gaps
}
