//! What a verdict does not cover, and why.

use itertools::Itertools;

use super::gaps::{List, NotChecked};
use super::limits::{Presence, presence};
use super::roce_gaps;
use crate::analysis::findings::{Criteria, counted_ports, expected_active, needed_probes};
use crate::analysis::hints::Hints;
use crate::analysis::likeness::{DevicePort, pcie_link};
use crate::analysis::topology::Topology;
use crate::analysis::{cable, lag, signal_gaps};
use crate::model::adapter::Role;
use crate::model::counter::{Class, CounterId};
use crate::model::expectation::LimitKey;
use crate::model::order::{Order, Ordered};
use crate::model::reading::Missing;
use crate::model::scan::Absence;
use crate::model::text::some_of;
use crate::model::units::whole_age;
use crate::probe::registry::Probe;
use crate::state::adapter::Adapter;
use crate::state::counters::NoComparison;
use crate::state::{PATIENCE, State};

pub const ACS: &str = "ACS on the PCIe switches";

/// The basics first.
pub fn list(state: &State, criteria: &Criteria, hints: Hints) -> Vec<NotChecked> {
    let mut list = List::default();
    time(state, &mut list);
    devices(state, &mut list);
    states(state, criteria, &mut list);
    let ports = counted_ports(state).map(|it| (it.0.label(it.1), it)).collect_vec();
    limits(criteria, &ports, &mut list);
    counters(
        &ports.into_iter().filter(|(_, it)| it.1.link.is_up()).collect_vec(),
        hints,
        &mut list,
    );
    rails(state, hints, &mut list);
    cables(state, criteria, &mut list);
    cards(state, &mut list);
    probes(state, &mut list);
    roce_gaps::add(state, criteria, hints, &mut list);
    signals(state, criteria, hints, &mut list);
    if !criteria.ignored.is_empty() {
        list.add(false, criteria.ignored.iter().unique().join(", "), "ignored on request");
    }
    list.0.order_by_key(|gap| !gap.is_basic);
    list.0
}

pub fn of_signals(state: &State, hints: Hints) -> Vec<NotChecked> {
    let mut list = List::default();
    let all = cable::cables(state).map(|it| (it.label(), signal_gaps::of(it, hints))).collect_vec();
    if all.is_empty() && state.adapters().next().is_some() {
        list.add(false, "signal quality", "these devices have no cable of their own");
    }
    for (index, what) in signal_gaps::PARTS.into_iter().enumerate() {
        list.add_each(what, &all, |gaps| Some((false, gaps[index].clone()?)));
    }
    list.0
}

/// A recorder that is killed makes no last reading.
pub fn of_recordings_end(state: &State) -> Option<NotChecked> {
    let up = counted_ports(state).filter(|(_, port)| port.link.is_up());
    let errors = up.flat_map(|(_, port)| port.counters.errors());
    let unread = state.now.since(errors.filter_map(|(_, track)| track.read_at()).min()?);
    (unread > PATIENCE).then(|| NotChecked {
        what: format!("error counters in the last {}", whole_age(unread)),
        why: "the time judged ends before their next reading".to_owned(),
        is_basic: false,
    })
}

/// Without `--link` one entry stands for all, unless someone has looked at each signal anyway.
fn signals(state: &State, criteria: &Criteria, hints: Hints, list: &mut List) {
    let up = cable::cables(state).filter(|cable| cable.is_up()).collect_vec();
    let is_unread = up.iter().any(|cable| cable.signal.tool.gap == Some(Missing::NoAnswer));
    match criteria.covers_signal {
        false if up.is_empty() => {}
        false if is_unread => list.add(false, "signal quality", hints.unread_signal),
        _ => list.0.extend(of_signals(state, hints)),
    }
}

fn time(state: &State, list: &mut List) {
    if state.has_reader_stopped {
        list.add(true, "the present state", "the process that reads the adapters has stopped");
    } else if let Some(pause) = state.longest_pause {
        let lasted = if pause.as_secs() == 0 { "under 1 s".to_owned() } else { whole_age(pause) };
        let what = format!("{lasted} of the time watched");
        list.add(
            true,
            what,
            "the process that reads the adapters sent nothing, or was not running",
        );
    }
}

fn devices(state: &State, list: &mut List) {
    let Some(scan) = &state.scan else {
        return list.add(true, "adapters", "they were not read");
    };
    if let Some(absence) = &scan.absence {
        let is_basic = matches!(absence, Absence::AllExcluded | Absence::ClassUnreadable(_));
        list.add(is_basic, "RDMA adapters", absence.explain());
    } else if !scan.excluded.is_empty() {
        list.add(false, some_of(&scan.excluded), "excluded");
    }
    if !scan.passed_over.is_empty() || !state.unselected.is_empty() {
        list.add(false, "the other ports", "not selected, so none is compared with these");
    }
}

fn states(state: &State, criteria: &Criteria, list: &mut List) {
    let devices = state.devices().filter(|it| it.role() != Role::Management);
    let mut all = Vec::new();
    for adapter in devices.filter(|adapter| adapter.gone_since.is_none()) {
        if adapter.ports.is_empty() {
            let why = adapter.unreadable.clone().unwrap_or(Missing::NoAnswer);
            all.push((adapter.name.clone(), (adapter, Some(why))));
        }
        for port in &adapter.ports {
            let silence = adapter.silent_since.map(|_| Missing::NoAnswer);
            let failure = port.failing.as_ref().map(|failure| failure.why.clone());
            let why = silence.or(failure).or(port.link.state.clone().err());
            all.push((adapter.label(port), (adapter, why)));
        }
    }
    // A virtual function's state says nothing of a parent that cannot be read.
    let judged = || all.iter().filter(|(_, (adapter, _))| adapter.is_judged());
    let is_blind = judged().all(|(_, (_, why))| why.is_some());
    let expected = expected_active(state, criteria);
    list.add_each("port state", &all, |(adapter, why)| {
        let is_basic = is_blind || *why == Some(Missing::Denied) || expected.contains(&adapter.id);
        Some((is_basic, why.as_ref()?.to_string()))
    });
    let is_empty = state.devices().next().is_none()
        && state.scan.as_ref().is_some_and(|it| it.absence.is_none() && it.unregistered.is_empty());
    if is_empty {
        list.add(true, "adapters", "none was read");
    }
}

/// Those that the site has set.
fn limits(criteria: &Criteria, ports: &[(String, DevicePort)], list: &mut List) {
    let Some(expectations) = &criteria.expectations else { return };
    let by_rate = expectations.limits.iter().filter(|(_, setting)| !setting.off);
    let by_rate = by_rate.map(|(key, _)| key).collect_vec();
    let names = by_rate.iter().filter_map(|key| match key {
        LimitKey::Counter(name) => CounterId::of_error(name).map(|_| name),
        LimitKey::Class(_) => None,
    });
    let by_total = expectations.error_limits.keys().map(|counter| &counter.0);
    let mut gaps = Vec::new();
    for name in by_total.chain(names).unique() {
        let mut own = List::default();
        own.add_each("", ports, |(adapter, port)| {
            let presence = presence(adapter, port, name);
            (presence != Presence::Read).then(|| (presence.is_gap(), presence.to_string()))
        });
        gaps.extend(own.0.into_iter().map(|it| ((it.is_basic, it.why, it.what), name)));
    }
    for ((is_basic, why, ports), names) in gaps.into_iter().into_group_map().into_iter().ordered() {
        list.add(is_basic, format!("the limit on {}{ports}", names.iter().join(", ")), why);
    }
    for key in by_rate {
        let LimitKey::Class(class) = key else { continue };
        list.add_each(&format!("the limit on {class}"), ports, |member| of_class(*member, *class));
    }
}

fn of_class((adapter, port): DevicePort, class: Class) -> Option<(bool, String)> {
    let all = CounterId::names_of(class).map(|name| presence(adapter, port, name)).collect_vec();
    match all.iter().find(|presence| presence.is_gap()) {
        _ if all.contains(&Presence::Read) => None,
        gap => Some((gap.is_some(), gap.unwrap_or(&Presence::NeverKept).to_string())),
    }
}

fn counters(ports: &[(String, DevicePort)], hints: Hints, list: &mut List) {
    list.add_each("error counters", ports, |(adapter, port)| {
        let errors = port.counters.tracks.values().filter(|track| track.spec.class.is_error());
        let why = match errors.filter_map(|track| track.missing.as_ref()).next() {
            Some(why) => format!("not all can be read: {why}"),
            None if presence(adapter, port, "symbol_error").is_gap() => {
                Presence::Hidden.to_string()
            }
            None if port.counters.errors().next().is_none() => "the port shows none".to_owned(),
            None => return None,
        };
        Some((false, why))
    });
    list.add_each("error rates", ports, |(_, port)| {
        let why = port.counters.no_comparison.filter(|_| port.counters.errors().next().is_some());
        Some((false, why_not_compared(why?, hints)))
    });
    list.add_each("new errors", ports, |(_, port)| {
        let full = port.counters.errors().filter(|(_, track)| track.is_saturated());
        let full = full.map(|(id, _)| &id.name).join(", ");
        (!full.is_empty()).then(|| (false, format!("{full} cannot count higher")))
    });
}

fn why_not_compared(why: NoComparison, hints: Hints) -> String {
    if why == NoComparison::OneLook { hints.needs_time(why) } else { why.to_string() }
}

fn rails(state: &State, hints: Hints, list: &mut List) {
    let rails = lag::obstacles(state, hints).into_iter().map(|(it, why)| (it.0.label(it.1), why));
    let rails = rails.ordered_by(|a, b| natord::compare(&a.0, &b.0)).collect_vec();
    list.add_each("slow traffic", &rails, |why| Some((false, why.clone()?)));
}

fn cables(state: &State, criteria: &Criteria, list: &mut List) {
    let cabling = criteria.cabling(state);
    if criteria.plan.is_some() && cabling.is_empty() {
        let why = format!(
            "the plan names no port of {}; if the host goes by another name there, pass --host",
            state.host
        );
        return list.add(true, "cables", why);
    }
    let planned =
        state.ports().filter_map(|it| Some((it.0.label(it.1), cabling.verdict(it.0, it.1)?)));
    list.add_each("the cable", &planned.collect_vec(), |cable| {
        Some((true, cable.doubt?.to_string()))
    });
}

fn real_cards(state: &State) -> impl Iterator<Item = &Adapter> {
    state.adapters().filter(|it| {
        it.is_physical()
            && it.gone_since.is_none()
            && !it.driver().is_some_and(|it| it.is_software())
    })
}

fn is_pod(state: &State) -> bool {
    let is_function = |it: &Adapter| matches!(it.role(), Role::Virtual(_));
    !state.is_partial && state.adapters().next().is_some() && state.adapters().all(is_function)
}

/// What the PCIe probe reads where it can, and does not always find.
fn cards(state: &State, list: &mut List) {
    let placed = real_cards(state).filter(|it| it.route().is_some());
    let cards = placed.map(|it| (it.name.clone(), it)).collect_vec();
    let if_not = |is_known: bool, why: &str| (!is_known).then(|| (false, why.to_owned()));
    list.add_each("PCIe link", &cards, |it| if_not(pcie_link(it).is_some(), "not reported"));
    list.add_each("PCIe errors", &cards, |it| if_not(!it.pcie_errors.0.is_empty(), "not reported"));
    list.add_each("temperature", &cards, |card| {
        let failures = card.sensors().iter().map(|sensor| sensor.celsius.as_ref().err());
        Some((false, failures.collect::<Option<Vec<_>>>()?.first()?.to_string()))
    });
    if is_pod(state) {
        let why = "only virtual functions are in sight; run hcatop on the host";
        ["temperature", "signal quality"].into_iter().for_each(|what| list.add(false, what, why));
    }
    if Topology::of(state).is_acs_unknown() {
        list.add(false, ACS, "needs root");
    }
}

/// Each probe that a rule needs, where it gave no value.
fn probes(state: &State, list: &mut List) {
    let cards = real_cards(state).map(|it| (it.name.clone(), it)).collect_vec();
    let ports = cards.iter().flat_map(|(_, it)| it.ports.iter().map(|port| (it.label(port), port)));
    let ports = ports.collect_vec();
    let gap = |why: Option<&Missing>| Some((false, why?.to_string()));
    // `roce_gaps` tells which of the lossless settings are missed.
    for probe in needed_probes() - Probe::Lossless {
        let name = probe.spec().name;
        // Most drivers have no health reporter, and then there is nothing to miss.
        let is_missed = |why: &&Missing| probe != Probe::Health || **why != Missing::Unsupported;
        list.add_each(name, &cards, |card| gap(card.latest.missing(probe).filter(is_missed)));
        list.add_each(name, &ports, |port| gap(port.latest.missing(probe)));
        if probe == Probe::Gpus && state.survey.is_none() && !cards.is_empty() {
            list.add(false, name, Missing::NoAnswer);
        }
        if probe == Probe::KernelLog && (!cards.is_empty() || is_pod(state)) {
            match &state.kernel_log.access {
                None => list.add(false, name, "it was not read"),
                Some(Err(why)) => list.add(false, name, why),
                Some(Ok(())) => {}
            }
        }
    }
}
