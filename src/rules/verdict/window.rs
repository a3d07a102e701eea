//! The findings of a whole time, and not of its last moment.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::model::finding::Scope;
use crate::rules::{Criteria, Detail, Finding, FindingId as Id, Findings, Subject, TimeSeen};
use crate::state::State;

/// Of one scope. Devices that come and go could fill any memory, and one fault decides.
const MOST_KEPT: usize = 2000;
/// A link that drops and returns passes through these, and is told once, as a flap.
const STEPS: [Id; 8] = [
    Id::LinkNarrow,
    Id::LinkSlow,
    Id::PortDown,
    Id::PortDisabled,
    Id::PortTraining,
    Id::NoSubnetManager,
    Id::PortArmed,
    Id::NetdevDown,
];

/// The last part counts findings that are alike in the rest, such as two hot sensors.
type Key = (Id, Subject, Scope, usize);

#[derive(Default)]
pub struct Window {
    /// Each at its worst.
    faults: HashMap<Key, Finding>,
    kept: HashMap<Scope, usize>,
}

fn keyed(state: &State, criteria: &Criteria) -> Vec<(Key, Finding)> {
    let mut counts = HashMap::new();
    let key = |mut finding: Finding| {
        finding.seen.get_or_insert(TimeSeen { first: state.now, last: state.now });
        let (id, subject, scope) = (finding.id, finding.subject.clone(), finding.scope);
        let count = counts.entry((id, subject.clone(), scope)).or_insert(0);
        *count += 1;
        ((id, subject, scope, *count), finding)
    };
    Findings::of(state, criteria).all.into_iter().map(key).collect()
}

fn joined(a: Option<TimeSeen>, b: Option<TimeSeen>) -> Option<TimeSeen> {
    a.zip(b).map(|(a, b)| TimeSeen { first: a.first.min(b.first), last: a.last.max(b.last) })
}

impl Window {
    /// To be called whenever the state may have changed.
    pub fn look(&mut self, state: &State, criteria: &Criteria) {
        // Until an adapter has been read once, the node only seems to lack it.
        let is_read = state.devices().all(|it| it.is_settled || it.silent_since.is_some());
        if state.scan.is_some() && (is_read || state.devices().any(|it| it.is_newcomer)) {
            keyed(state, criteria).into_iter().for_each(|(key, finding)| self.keep(key, finding));
        }
    }

    fn keep(&mut self, key: Key, finding: Finding) {
        if !finding.severity.is_fault() {
            return;
        }
        if let Some(known) = self.faults.get_mut(&key) {
            let seen = joined(known.seen, finding.seen);
            // It was not seen again, so keep the earlier, worse version.
            if (finding.severity, seen.map(|it| it.last))
                > (known.severity, known.seen.map(|it| it.last))
            {
                *known = finding;
            }
            known.seen = seen;
        } else if let kept @ ..MOST_KEPT = self.kept.entry(finding.scope).or_default() {
            *kept += 1;
            self.faults.insert(key, finding);
        }
    }

    pub fn close(mut self, state: &State, criteria: &Criteria) -> Findings {
        let mut all = Vec::new();
        for (key, now) in keyed(state, &criteria.at_last_look()) {
            all.push(match self.faults.remove(&key) {
                Some(earlier) if !now.severity.is_fault() => Finding { is_over: true, ..earlier },
                Some(earlier) => {
                    let seen = joined(earlier.seen, now.seen);
                    Finding { seen, ..if earlier.severity > now.severity { earlier } else { now } }
                }
                None => now,
            });
        }
        let over =
            self.faults.into_values().sorted_by_key(|it| (it.seen.map(|it| it.first), it.id as u8));
        all.extend(over.map(|earlier| Finding { is_over: true, ..earlier }));
        let flaps = all.iter().filter(|it| it.id == Id::LinkFlapping).collect_vec();
        let is_allowed = !flaps.is_empty() && !flaps.iter().any(|it| it.severity.is_fault());
        let flapped: HashSet<_> = flaps.iter().map(|flap| flap.subject.clone()).collect();
        let is_of_a_flap = |it: &Finding| match it.id {
            Id::NoActivePort => is_allowed,
            id => STEPS.contains(&id) && flapped.contains(&it.subject),
        };
        all.retain(|it| !(it.is_over && is_of_a_flap(it)));
        // A rail is seen to be slow before its cause is read.
        let has_cause = |finding: &Finding| matches!(finding.detail, Detail::SlowedBy(_));
        let explained = all.iter().filter(|it| it.id == Id::RailSlow && has_cause(it));
        let explained: HashSet<_> = explained.map(|it| it.subject.clone()).collect();
        all.retain(|it| it.id != Id::RailSlow || has_cause(it) || !explained.contains(&it.subject));
        Findings::sorted(all, state)
    }
}
