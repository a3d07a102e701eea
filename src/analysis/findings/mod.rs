//! What is wrong, the evidence, and what to do next. Every view and command uses this one engine.
//!
//! A finding names the odd one, never its healthy siblings. docs/findings.md lists them all, and
//! CONTRIBUTING.md walks through adding one.

mod adapters;
mod bit_errors;
mod bonds;
mod cables;
mod counters;
mod criteria;
mod expected;
mod finding;
mod firmware;
mod gpudirect;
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
mod slow_rails;
mod spare;
mod temperature;
mod throttling;
mod totals;

#[cfg(test)]
mod tests;

pub use self::criteria::Criteria;
pub use self::expected::{expected_active, expected_settings};
pub use self::finding::{Finding, Severity, Subject, TimeSeen};
pub use self::list::Findings;
pub use self::matching::listed;
pub use self::ports::{counted_ports, roce_netdevs};
use self::rule::{Inputs, Rule};
pub use crate::model::finding::FindingId;
use crate::probe::registry::Probes;
use crate::state::State;

/// What is read for a verdict, and what it lists as not checked, follow from this list.
/// Findings of one severity about one thing stay in this order.
const RULES: &[Rule] = &[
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

/// What a single verdict reads: also what is too slow to be read again and again.
pub fn all_probes() -> Probes {
    needed_probes() | RULES.iter().flat_map(|rule| rule.also_uses).collect::<Probes>()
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
        let inputs = Inputs { state, criteria, cabling: criteria.cabling(state) };
        let mut findings = Self::default();
        RULES.iter().for_each(|rule| (rule.judge)(&inputs, &mut findings));
        findings.all.retain(|finding| !criteria.ignored.contains(&finding.id));
        Self::sorted(merge::same_faults(findings.all, state), state)
    }
}
