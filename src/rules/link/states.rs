//! Findings about links: not up, or flapping.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::time::Duration;

use enumset::enum_set;
use itertools::Itertools;

use super::spare::LiveLinks;
use crate::model::counters::{CounterId, Group};
use crate::model::finding::FindingId as Id;
use crate::model::link::{LinkLayer, NetdevState, Step};
use crate::model::rate::Rate;
use crate::model::reading::Known;
use crate::model::text::count;
use crate::probe::registry::Probe;
use crate::rules::criteria::Criteria;
use crate::rules::finding::Severity;
use crate::rules::finding::list::Findings;
use crate::rules::node::advice::{FORGET_EARLIER_RUNS, mellanox_tool};
use crate::rules::node::likeness::{DevicePort, Place, like_ports, place};
use crate::rules::node::ports::judged_ports;
use crate::rules::node::waiting::{Wait, waiting_for};
use crate::rules::rule::{Inputs, Rule};
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::port::Port;

/// A port on its way up may take this long over a step before it is stuck.
const STEP_TIMEOUT: Duration = Duration::from_secs(15);

/// A summary of the links in one group of like ports.
#[derive(Default)]
struct Siblings {
    active: usize,
    up: usize,
    netdevs_up: usize,
    /// The fastest rate among them, and how many run it.
    best: Option<(Rate, usize)>,
}

impl Siblings {
    fn of(members: &[DevicePort]) -> Self {
        let ports = members.iter().map(|&(adapter, port)| (adapter.link_of(port), port));
        let ports = ports.sorted_by_key(|(link, _)| *link);
        let links = |is_counted: &dyn Fn(&Port) -> bool| {
            let links = ports.as_slice().chunk_by(|(a, _), (b, _)| a == b);
            links.filter(|parts| parts.iter().any(|(_, port)| is_counted(port))).count()
        };
        let rates = || members.iter().filter_map(|(_, port)| port.rate().ok());
        let best = rates().max_by_key(|rate| rate.nominal).map(|best| {
            let equals = links(&|port| port.rate().is_ok_and(|rate| rate.nominal == best.nominal));
            (best, equals)
        });
        Self {
            active: links(&|port| port.link.is_active()),
            up: links(&|port| port.link.is_up()),
            netdevs_up: links(&|port| port.link.step() == Some(Step::NetdevUp)),
            best,
        }
    }
}

type Groups<'a> = HashMap<(Place<'a>, Option<&'a LinkLayer>), Siblings>;

pub const RULE: Rule = Rule {
    also_uses: enum_set!(Probe::Vpd),
    ..Rule::new(enum_set!(Probe::Link | Probe::Addresses | Probe::Errors), judge)
};

fn judge(Inputs { state, criteria, cabling }: &Inputs, findings: &mut Findings) {
    let groups = like_ports(state).into_iter();
    let groups: Groups = groups.map(|(key, members)| (key, Siblings::of(&members))).collect();
    let (alone, live) = (Siblings::default(), LazyCell::new(|| LiveLinks::of(state)));
    for member @ (adapter, port) in judged_ports(state) {
        let key = place(adapter, port).map(|place| (place, port.info.link_layer.known()));
        let siblings = key.and_then(|key| groups.get(&key)).unwrap_or(&alone);
        let is_planned = cabling.verdict(adapter, port).is_some();
        if adapter.is_dormant(port) && siblings.up == 0 && !is_planned {
            continue;
        }
        if let Some(wait) = waiting_for(state, adapter, port) {
            let expected = match () {
                () if !adapter.is_judged() => None,
                () if port.was_up => Some("It was up before.".to_owned()),
                () if siblings.active > 0 => {
                    Some(format!("{} Active.", other_ports_are(siblings.active)))
                }
                () if siblings.up > 0 => Some(format!("{} up.", other_ports_are(siblings.up))),
                () if has_live_planes(adapter) => Some("Its other planes are up.".to_owned()),
                () => bonding(port).or_else(|| {
                    live.why_expected_up(member).or(is_planned.then_some("")).map(str::to_owned)
                }),
            };
            not_up(state, member, wait, expected, siblings, findings);
            link_layer(member, siblings, &groups, findings);
        }
        if adapter.is_judged() {
            super::rates::judge(member, siblings.best.as_ref(), findings);
            flapping(state, criteria, member, findings);
        }
    }
}

/// Returns why a bond or a member of one should have a link, unless its netdev was never set up.
fn bonding(port: &Port) -> Option<String> {
    let reason = match &port.info.bonded_in {
        Some(bond) => format!("It is a member of {bond}."),
        None if port.info.members.is_empty() => return None,
        None => "No member of this bond has a link.".to_owned(),
    };
    (port.link.netdev_state != Ok(NetdevState::Down)).then_some(reason)
}

/// With multi-plane RoCE, the ports that are not dormant are the planes of one link.
fn has_live_planes(adapter: &Adapter) -> bool {
    let ports = || adapter.ports.iter();
    ports().any(|port| adapter.is_dormant(port)) && ports().any(|port| port.link.is_up())
}

fn other_ports_are(ports: usize) -> String {
    format!("{} {}", count(ports, "other port"), if ports == 1 { "is" } else { "are" })
}

/// Reports a port that is not up. `expected` is the reason why it should be up, if there is one.
fn not_up(
    state: &State,
    member @ (adapter, port): DevicePort,
    Wait { id, reason, action, diagnosis }: Wait,
    expected: Option<String>,
    siblings: &Siblings,
    findings: &mut Findings,
) {
    let is_climbing = port.steps.moved_within(STEP_TIMEOUT, state.now)
        && port.steps.current.is_some_and(|stay| stay.is_climb);
    let is_stuck = adapter.is_judged() && !is_climbing;
    let (is_fault, evidence) = match id {
        Id::NetdevDown if siblings.netdevs_up > 0 => {
            (is_stuck, format!("It is up on {}.", count(siblings.netdevs_up, "other port")))
        }
        Id::NetdevDown => (false, String::new()),
        Id::NoSubnetManager | Id::PortArmed => (is_stuck, String::new()),
        Id::PortTraining if adapter.is_judged() && port.flaps.recent_fall(state.now).is_some() => {
            (true, "It was up before.".to_owned())
        }
        Id::PortTraining => (is_stuck || port.steps.failed_trainings > 0, String::new()),
        _ if diagnosis.is_some_and(|diagnosis| diagnosis.status.is_damage()) => {
            (true, expected.unwrap_or_default())
        }
        _ => (expected.is_some(), expected.unwrap_or_else(|| "It may be unused.".to_owned())),
    };
    let message = format!("{reason} {evidence}");
    let is_from_earlier_runs =
        port.is_resumed && port.was_up && !port.link.is_up() && siblings.active == 0;
    let action =
        if is_from_earlier_runs { format!("{action} {FORGET_EARLIER_RUNS}") } else { action };
    let finding =
        findings.add((id, Severity::warning_if(is_fault)), member, message.trim_end(), action);
    finding.with("state", port.link.describe()).with("like_ports_active", siblings.active);
    if let Some(diagnosis) = diagnosis {
        finding.with("status", diagnosis.status.meaning()).with("status_code", diagnosis.code);
    }
}

/// Reports a card that is set to the wrong link layer. It has no like ports, and so would pass as
/// unused.
fn link_layer(
    member @ (adapter, port): DevicePort,
    siblings: &Siblings,
    groups: &Groups,
    findings: &mut Findings,
) {
    let (own, other) = match &port.info.link_layer {
        Ok(LinkLayer::Ethernet) => (LinkLayer::Ethernet, LinkLayer::InfiniBand),
        Ok(LinkLayer::InfiniBand) => (LinkLayer::InfiniBand, LinkLayer::Ethernet),
        _ => return,
    };
    let Some(place @ (_, number, function, _)) = place(adapter, port) else { return };
    let others = groups.get(&(place, Some(&other))).map_or(0, |others| others.active);
    if !port.link.is_up() && siblings.active == 0 && others > 0 {
        let setting = format!("LINK_TYPE_P{}", number.saturating_add(function.unwrap_or(0).into()));
        (findings.add(
            (Id::LinkLayerDiffers, Severity::Warning),
            member,
            format!("Down and set to {own}, while {} Active as {other}.", other_ports_are(others)),
            match mellanox_tool("mlxconfig", adapter, "query") {
                Some(query) => format!("Check {setting} in `{query}`."),
                None => "Check the port's type in the card's settings.".to_owned(),
            },
        ))
        .with("link_layer", own.to_string())
        .with("like_ports_active", others);
    }
}

fn flapping(
    state: &State,
    criteria: &Criteria,
    member @ (_, port): DevicePort,
    findings: &mut Findings,
) {
    let Some((flaps, [first, last])) = port.flaps.recent(state.now) else { return };
    let id = CounterId::new(Group::Standard, "link_downed");
    let is_fault = criteria.limit(&id.name, &id.spec()).is_passed_by(flaps, 1, last.since(first));
    // A link that is still down has its own finding.
    let back = if port.link.is_active() { " and came back" } else { "" };
    (findings.add(
        (Id::LinkFlapping, Severity::warning_if(is_fault)),
        member,
        format!("Went down{back} {}.", count(flaps, "time")),
        "If nobody touched it or its switch, reseat or swap the cable.",
    ))
    .with("flaps", flaps)
    .seen(first, last);
}
