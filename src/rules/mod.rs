//! What is wrong, the evidence, and what to do next. Every view and command uses this one engine.
//!
//! A finding names the port or card that differs, never the healthy ones. docs/findings.md lists
//! all findings, and CONTRIBUTING.md walks through adding one.

pub mod bell;
pub mod cabling;
mod card;
pub mod causes;
mod counters;
mod coverage;
mod criteria;
mod expected;
mod finding;
mod firmware;
pub mod gap;
pub mod gpu;
mod kernel;
mod link;
pub mod node;
mod pcie;
mod roce;
mod rule;
mod signal;
pub mod verdict;

#[cfg(test)]
mod tests;

use itertools::Itertools;

pub use self::criteria::Criteria;
pub use self::expected::matching::listed;
pub use self::finding::evidence::{Detail, Figures};
pub use self::finding::list::Findings;
pub use self::finding::subject::Subject;
pub use self::finding::{Finding, Severity, TimeSeen};
use self::gap::{Gap, Reason};
pub use self::node::ports::counted_ports;
use self::rule::{Inputs, Rule};
pub use crate::model::finding::FindingId;
use crate::probe::registry::{Probe, Probes};
use crate::state::State;

/// What is read for a verdict, and what it lists as not checked, follow from this list.
/// Findings of one severity about one thing stay in this order.
const RULES: &[Rule] = &[
    coverage::RULE,
    kernel::log::RULE,
    firmware::health::RULE,
    card::adapters::RULE,
    card::temperature::RULE,
    firmware::pending::RULE,
    link::cables::RULE,
    link::states::RULE,
    link::bonds::RULE,
    link::planes::RULE,
    signal::modules::RULE,
    signal::bit_errors::RULE,
    roce::settings::RULE,
    roce::pause::RULE,
    roce::lossless::RULE,
    roce::throttling::RULE,
    counters::rising::RULE,
    counters::totals::RULE,
    pcie::links::RULE,
    pcie::capacity::RULE,
    pcie::errors::RULE,
    gpu::gpudirect::RULE,
    // This rule looks for a cause among the findings of the rules above.
    gpu::slow_rails::RULE,
    expected::RULE,
];

/// Returns the probes that every verdict reads.
pub fn needed_probes() -> Probes {
    RULES.iter().flat_map(|rule| rule.needs).collect()
}

/// Returns the probes that improve a verdict, and are too slow to be read again and again.
pub fn helpful_probes() -> Probes {
    RULES.iter().flat_map(|rule| rule.also_uses).collect()
}

/// Returns the probes that the monitor, `--for` and `--state` add.
pub fn probes_over_time() -> Probes {
    RULES.iter().flat_map(|rule| rule.over_time).collect()
}

/// Returns the probes that `--link` adds.
pub fn signal_probes() -> Probes {
    RULES.iter().flat_map(|rule| rule.with_link_flag).collect()
}

impl Findings {
    pub fn of(state: &State, criteria: &Criteria) -> Self {
        let inputs = Inputs::of(state, criteria);
        let mut findings = Self::default();
        RULES.iter().for_each(|rule| (rule.judge)(&inputs, &mut findings));
        findings.all.retain(|finding| !criteria.ignored.contains(&finding.id));
        Self::sorted(finding::merge::same_faults(findings.all, state), state)
    }
}

/// Returns what the rules could not check, with the required checks first.
pub fn gaps(state: &State, criteria: &Criteria) -> Vec<Gap> {
    let (inputs, mut gaps) = (Inputs::of(state, criteria), Vec::new());
    RULES.iter().for_each(|rule| (rule.gaps)(&inputs, &mut gaps));
    // The rules that need these probes say by themselves what was missed.
    let covered_by_rules = Probe::Health | Probe::Lossless;
    coverage::of_probes(state, needed_probes() - covered_by_rules, &mut gaps);
    if !criteria.ignored.is_empty() {
        let ids = criteria.ignored.iter().unique().join(", ");
        gaps.push(Gap::new(ids, Reason::LeftOut("ignored on request")));
    }
    gaps.sort_by_key(|gap| !gap.is_required);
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
