//! The first minutes of a boot, in which a port that is not up yet is waited for and not blamed.

use std::time::Duration;

use super::finding::evidence::Detail;
use super::finding::list::Findings;
use super::finding::{Finding, Severity};
use super::node::likeness::DevicePort;
use super::node::waiting::waiting_for;
use super::rule::{Inputs, Rule};
use crate::model::finding::FindingId as Id;
use crate::model::units::whole_age;
use crate::probe::registry::Probes;
use crate::state::State;

/// A link with optics may train for a minute or two, and the subnet manager must then find it.
const BOOT_TIME: Duration = Duration::from_secs(300);

pub const RULE: Rule = Rule::new(Probes::empty(), judge);

pub fn is_booting(state: &State) -> bool {
    state.uptime().is_some_and(|uptime| uptime < BOOT_TIME)
}

fn judge(Inputs { state, .. }: &Inputs, findings: &mut Findings) {
    let Some(uptime) = state.uptime().filter(|_| is_booting(state)) else { return };
    // If no port has been Active yet, that is no fault. Each port's own finding says what it
    // awaits.
    let has_lost_port =
        state.ports().any(|(adapter, port)| port.was_active || adapter.gone_since.is_some());
    findings.all.retain(|finding| finding.id != Id::NoActivePort || has_lost_port);
    let awaited = findings
        .all
        .iter_mut()
        .filter(|finding| finding.severity.is_fault() && is_too_early(finding, state));
    for finding in awaited {
        (finding.severity, finding.is_awaited) = (Severity::Info, true);
        let (age, port) = (whole_age(uptime), finding.subject.port_in(state));
        let netdev = finding.member.as_deref().or(port.and_then(|(_, port)| port.info.netdev()));
        let (message, action) = match netdev {
            Some(netdev) if matches!(finding.id, Id::NetdevDown | Id::BondMemberDown) => (
                format!("{netdev} is not up yet, {age} after the boot."),
                "Nothing to do yet. The network's service may not have set it up.",
            ),
            _ => (
                format!("Not up yet, {age} after the boot."),
                "Nothing to do yet. `hcatop wait` returns when the ports are up.",
            ),
        };
        (finding.message, finding.action) = (message, action.to_owned());
        finding.with("uptime_seconds", uptime.as_secs());
    }
}

/// A cable that the card calls broken needs a person, however early it is.
fn may_still_come_up(state: &State, (adapter, port): DevicePort) -> bool {
    let diagnosis = waiting_for(state, adapter, port).and_then(|wait| wait.diagnosis);
    !port.was_active
        && adapter.gone_since.is_none()
        && !diagnosis.is_some_and(|diagnosis| diagnosis.status.is_damage())
}

fn is_too_early(finding: &Finding, state: &State) -> bool {
    use Id::*;
    let port = finding.subject.port_in(state);
    let is_new = || port.is_some_and(|port| may_still_come_up(state, port));
    match finding.id {
        PortDown | PortDisabled | PortTraining | NoSubnetManager | PortArmed | CableMissing
        | VirtualFunctionDown => is_new(),
        PortUnexpected => finding.detail == Detail::WantedActive && is_new(),
        // The network's own service may not have started.
        NetdevDown | BondMemberDown => port.is_some_and(|(_, port)| port.flaps.all().is_empty()),
        // The card is on the bus, and its driver may still be loading.
        NoRdmaDevice => {
            finding.subject.adapter().is_none() && !matches!(finding.detail, Detail::FailedCard(_))
        }
        AdapterMissing => state.unregistered().any(|card| {
            finding.detail == Detail::Function(card.function.address) && card.failure().is_none()
        }),
        _ => false,
    }
}
