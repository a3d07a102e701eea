//! Lists the ports that `wait` is still waiting for, each with the reason.

use crate::cli::session::{ReaderGone, Session};
use crate::report::table::or_dash;
use crate::report::wait::Pending;
use crate::rules::link::spare::Cabled;
use crate::rules::node::likeness::DevicePort;
use crate::rules::node::waiting::waiting_for;
use crate::rules::{Criteria, Finding, FindingId, Findings, expected_ports};
use crate::state::State;
use crate::state::part::Part;

/// Returns the ports to wait for, each with the least rate that the expectation file gives it.
pub fn awaited<'a>(state: &'a State, criteria: &'a Criteria) -> Vec<(DevicePort<'a>, Option<f64>)> {
    let (cabled, expected) = (Cabled::of(state), expected_ports(state, criteria));
    let ports = state.ports().filter(|(adapter, port)| {
        (adapter.is_judged() || !state.selectors.is_empty())
            && !adapter.is_dormant(port)
            && !matches!(port.part, Part::Plane(_))
    });
    let with_rate = |member @ (adapter, port): DevicePort<'a>| {
        let expected = expected.get(&(adapter.id, port.number()));
        let is_awaited = !state.selectors.is_empty()
            || expected
                .map_or_else(|| cabled.may_come_up(member), |expected| expected.must_be_active());
        is_awaited.then(|| (member, expected.and_then(|expected| expected.rate_gbps)))
    };
    ports.filter_map(with_rate).collect()
}

/// What the flags ask of a port, besides being Active.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub least_gbps: Option<f64>,
    pub must_be_stable: bool,
}

pub fn pending(session: &Session, wanted: Wanted, criteria: &Criteria) -> Vec<Pending> {
    let (state, awaited) = (&session.state, awaited(&session.state, criteria));
    let of_port = |&((adapter, port), expected_gbps): &(DevicePort, Option<f64>)| {
        let rate = port.rate().ok();
        let is_watched_closely = adapter.is_settled && !adapter.is_slow();
        let (reason, action) = match (
            adapter.staleness(port, state.now),
            waiting_for(state, adapter, port),
            wanted.least_gbps.or(expected_gbps),
        ) {
            (None, Some(wait), _) if !port.link.is_active() => (wait.reason, wait.action),
            (Some(_), ..) => ("The adapter cannot be read.".to_owned(), "Read `dmesg`.".to_owned()),
            _ if !port.link.is_active() => ("Its state is unknown.".to_owned(), String::new()),
            (.., Some(gbps)) if rate.as_ref().is_none_or(|rate| rate.nominal.gbps() < gbps) => (
                format!("Runs {}, not {gbps} Gb/s.", or_dash(rate)),
                "Reseat both ends; check the cable's rating and the far port's speed.".to_owned(),
            ),
            _ if wanted.must_be_stable && !is_watched_closely => (
                "The adapter answers too slowly to show that the link is stable.".to_owned(),
                "Read `dmesg`.".to_owned(),
            ),
            _ => return None,
        };
        Some(Pending {
            name: adapter.label(port),
            state: adapter.describe(port, state.now),
            reason,
            action,
        })
    };
    let absent = |name: String, reason| Pending {
        name,
        state: "Absent".to_owned(),
        reason,
        action: String::new(),
    };
    let mut pending: Vec<_> = awaited.iter().filter_map(of_port).collect();
    if criteria.expectations.is_some() || !state.recalled.lost_cards.is_empty() {
        // The expectation file says which cards there must be. Without one, the record does.
        let is_missed = |finding: &Finding| match criteria.expectations {
            Some(_) => finding.id == FindingId::AdapterMissing,
            None => finding.id == FindingId::AdapterGone && finding.subject.adapter().is_none(),
        };
        let missed = Findings::of(state, criteria).all.into_iter().filter(is_missed);
        pending.extend(missed.map(|finding| Pending {
            action: finding.action,
            ..absent(finding.subject.label(), finding.message)
        }));
    }
    let unread = state.devices().filter(|adapter| {
        adapter.ports.is_empty() && (!adapter.is_settled || !state.selectors.is_empty())
    });
    pending.extend(
        unread.map(|adapter| absent(adapter.name.clone(), "It has no port yet.".to_owned())),
    );
    for idle in state.unregistered() {
        if !state.selectors.is_empty() || !idle.is_spare() && !idle.is_ethernet {
            pending.push(absent(
                idle.function.address.to_string(),
                format!("No RDMA device: {}.", idle.reason()),
            ));
        }
    }
    if state.has_reader_stopped {
        pending.push(absent("any port".to_owned(), format!("Not known: {}.", ReaderGone::Stopped)));
    }
    if let Some(selector) = session.unmatched().next() {
        pending.push(absent(
            selector.text.clone(),
            format!("It matches nothing. {}", session.what_exists_for(selector)),
        ));
    } else if pending.is_empty() && awaited.is_empty() {
        pending.push(absent("any port".to_owned(), session.what_exists()));
    }
    pending
}
