//! The limits that an expectation file sets on counters, and which of them cannot be judged.

use itertools::Itertools;

use crate::model::counters::{Class, CounterId};
use crate::model::expectation::{Expectations, LimitKey};
use crate::model::finding::{FindingId as Id, Scope};
use crate::rules::finding::Severity;
use crate::rules::finding::list::Findings;
use crate::rules::gap::{Gap, Reason};
use crate::rules::node::advice::then_reset;
use crate::rules::node::likeness::DevicePort;
use crate::rules::node::ports::{counted_ports, labelled};
use crate::rules::node::presence::{Presence, presence};
use crate::rules::rule::Inputs;
use crate::state::State;

pub fn judge(state: &State, expectations: &Expectations, findings: &mut Findings) {
    for member @ (adapter, port) in counted_ports(state) {
        for (id, track) in port.counters.errors() {
            let limit = expectations.error_limits.iter().find(|(counter, _)| counter.0 == id.name);
            let Some(((_, &limit), value)) = limit.zip(track.value()) else { continue };
            if value > limit {
                // A total that has stopped rising passes, so that a repaired node comes back.
                let rise = track.rises.all(state.now).map_or(0, |run| run.count);
                let is_past = track.has_stood_still(state.now)
                    || track.is_old_total_past && value.saturating_sub(rise) > limit;
                let past = if is_past && rise == 0 { " It has stopped rising." } else { "" };
                let scope = track.spec.class.scope();
                let first = if scope == Scope::Link { "Fix the link" } else { "Find the cause" };
                (findings.add(
                    (Id::ErrorsOverLimit, Severity::warning_if(!is_past)),
                    member,
                    format!("{} is {value}; the limit is {limit}.{past}", id.name),
                    then_reset(first, adapter, port),
                ))
                .scoped(scope)
                .with("counter", &*id.name)
                .with("total", value)
                .with("limit", limit);
            }
        }
    }
}

pub fn gaps(Inputs { state, criteria, .. }: &Inputs, gaps: &mut Vec<Gap>) {
    let Some(expectations) = &criteria.expectations else { return };
    let ports = labelled(counted_ports(state));
    let by_rate = expectations.limits.iter().filter(|(_, setting)| !setting.off);
    let by_rate = by_rate.map(|(key, _)| key).collect_vec();
    let names = by_rate.iter().filter_map(|key| match key {
        LimitKey::Counter(name) => CounterId::of_error(name).map(|_| name),
        LimitKey::Class(_) => None,
    });
    let by_total = expectations.error_limits.keys().map(|counter| &counter.0);
    let mut by_counter = Vec::new();
    for name in by_total.chain(names).unique() {
        let of_counter = Gap::required_of_each("", &ports, |(adapter, port)| {
            let presence = presence(adapter, port, name);
            Some((presence.is_gap(), presence.reason()?))
        });
        by_counter.extend(of_counter.into_iter().map(|gap| (gap, name)));
    }
    // Counters that the same ports lack for the same reason are named together.
    by_counter.sort_by_cached_key(|(gap, _)| {
        (gap.is_required, gap.reason.to_string(), gap.whose.clone())
    });
    for alike in by_counter.chunk_by(|(a, _), (b, _)| a == b) {
        let what = format!("the limit on {}", alike.iter().map(|(_, name)| name).join(", "));
        gaps.push(Gap { what: what.into(), ..alike[0].0.clone() });
    }
    for key in by_rate {
        let LimitKey::Class(class) = key else { continue };
        let what = format!("the limit on {class}");
        gaps.extend(Gap::required_of_each(what, &ports, |port| of_class(*port, *class)));
    }
}

fn of_class((adapter, port): DevicePort, class: Class) -> Option<(bool, Reason)> {
    let all = CounterId::names_of(class).map(|name| presence(adapter, port, name)).collect_vec();
    match all.iter().find(|presence| presence.is_gap()) {
        _ if all.contains(&Presence::Read) => None,
        gap => Some((gap.is_some(), gap.unwrap_or(&Presence::NeverKept).reason()?)),
    }
}
