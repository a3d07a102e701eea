//! Groups the findings that have one cause, so that people read about it once.
//!
//! A finding joins another only if that one's remedy also ends it. Output for programs keeps every
//! finding, and names its cause.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Detail, Finding, FindingId as Id};
use crate::model::finding::Scope;
use crate::model::firmware::version::is_at_least;
use crate::model::ids::PciAddress;
use crate::model::setting::Setting;
use crate::state::State;
use crate::state::lasting::Lasting;
use crate::state::part::PortKey;

pub struct Cause<'a> {
    /// The finding whose action is the remedy. No sign is more severe than it.
    pub lead: &'a Finding,
    /// The findings that follow from the lead.
    pub signs: Vec<&'a Finding>,
}

impl<'a> Cause<'a> {
    pub fn findings(&self) -> impl Iterator<Item = &'a Finding> {
        [self.lead].into_iter().chain(self.signs.iter().copied())
    }

    pub fn is_fault(&self) -> bool {
        self.lead.severity.is_fault()
    }
}

/// Groups the findings by cause, in the order of their leads. A finding that `decides` the verdict
/// is never a sign of one that does not.
pub fn group<'a>(
    all: &'a [Finding],
    state: &State,
    decides: impl Fn(&Finding) -> bool,
) -> Vec<Cause<'a>> {
    let card_of = |finding: &Finding| Some(state.adapter(finding.subject.adapter()?)?.card);
    let faults = all.iter().enumerate().filter(|(_, finding)| finding.severity.is_fault());
    let faults =
        faults.filter_map(|(index, fault)| Some((card_of(fault)?, index))).into_group_map();
    let may_lead = |lead: &Finding, sign: &Finding| {
        lead.severity >= sign.severity
            && (sign.is_over || !lead.is_over)
            && (decides(lead) || !decides(sign))
    };
    let mut first_about = HashMap::new();
    let explanation = |(index, sign): (usize, &'a Finding)| {
        let mut of_card = card_of(sign).and_then(|card| faults.get(&card)).into_iter().flatten();
        let of_card =
            of_card.find(|&&lead| may_lead(&all[lead], sign) && explains(&all[lead], sign, state));
        let mut earlier = None;
        for part in shared_parts(sign, state).into_iter().filter(|_| sign.severity.is_fault()) {
            if matches!(part, Shared::Wait(_)) && sign.id != Id::NoActivePort {
                earlier = first_about.get(&part).copied();
            } else {
                let first = *first_about.entry(part).or_insert(index);
                earlier = earlier.or((first != index).then_some(first));
            }
        }
        let elsewhere = || {
            let can_follow =
                matches!(sign.id, Id::GpuFarFromAdapter | Id::AdapterGone | Id::AdapterMissing)
                    || sign.detail == Detail::DuringDrop;
            let mut leads = all.iter().take(if can_follow { all.len() } else { 0 });
            leads.position(|lead| may_lead(lead, sign) && reaches_other_cards(lead, sign))
        };
        of_card.copied().or_else(elsewhere).or(earlier.filter(|&lead| may_lead(&all[lead], sign)))
    };
    let explanations = all.iter().enumerate().map(explanation).collect_vec();
    let mut causes = all.iter().map(|lead| Cause { lead, signs: Vec::new() }).collect_vec();
    for (sign, &explanation) in all.iter().zip(&explanations) {
        // `explains` has no circles, and a shared part leads to an earlier finding, so this ends.
        if let Some(lead) = std::iter::successors(explanation, |&lead| explanations[lead]).last() {
            causes[lead].signs.push(sign);
        }
    }
    let leads =
        causes.into_iter().zip(explanations).filter(|(_, explanation)| explanation.is_none());
    leads.map(|(cause, _)| cause).collect()
}

/// Returns, for each of `all`, the lead of its cause, unless it is the lead itself.
pub fn leads<'a>(
    all: &'a [Finding],
    state: &State,
    decides: impl Fn(&Finding) -> bool,
) -> Vec<Option<&'a Finding>> {
    let causes = group(all, state, decides);
    let signs = causes
        .iter()
        .flat_map(|cause| cause.signs.iter().map(|&sign| (std::ptr::from_ref(sign), cause.lead)));
    let lead_of: HashMap<_, _> = signs.collect();
    all.iter().map(|finding| lead_of.get(&std::ptr::from_ref(finding)).copied()).collect()
}

/// What findings about different devices can have in common.
#[derive(PartialEq, Eq, Hash)]
enum Shared<'a> {
    /// One PCIe link, such as the uplink of a switch with several cards.
    PcieLink(PciAddress),
    Bond(&'a str),
    /// A PCI function that has lost its device.
    Function(String),
    /// The functions of a card that has failed as a whole.
    Card(PciAddress),
    /// No card has an RDMA device, because this module is not loaded.
    Driver(Option<&'a str>),
    /// Trouble beyond this node, or of one job, shows on all the rails at once.
    Elsewhere(Id),
    /// One job uses the wrong traffic class on several rails, and this is the remedy.
    Job(&'a str),
    /// The step that a port waits for. It is one cause only if every port of the node waits for it.
    Wait(Id),
    /// Most of the node's links have the same fault.
    Together(Id),
    /// Several cards need the same firmware, and this is the remedy.
    Firmware(&'a str, &'a str),
}

fn shared_parts<'a>(finding: &'a Finding, state: &State) -> Vec<Shared<'a>> {
    let of_adapter = || state.adapter(finding.subject.adapter()?)?.identity.pci_address();
    let function = |address: PciAddress| Shared::Function(address.to_string());
    let part = match (finding.id, &finding.detail) {
        (Id::PcieDowngraded, Detail::Function(address)) => Some(Shared::PcieLink(*address)),
        (Id::TrafficNotLossless, _) if finding.scope == Scope::Application => {
            Some(Shared::Job(&finding.action))
        }
        (_, Detail::Bond(name)) => Some(Shared::Bond(name)),
        (Id::AdapterMissing | Id::AdapterGone, Detail::Function(address)) => {
            Some(function(*address))
        }
        // An adapter that came back has its device.
        (Id::AdapterGone, detail) if *detail != Detail::CameBack => of_adapter().map(function),
        (Id::KernelFatal, _) if finding.subject.adapter().is_some() => None,
        (Id::NoRdmaDevice | Id::KernelFatal, _) => {
            finding.subject.device().map(|name| Shared::Function(name.to_owned()))
        }
        (_, Detail::EveryPort(id)) => Some(Shared::Wait(*id)),
        (id, _) => is_not_up(id).then_some(Shared::Wait(id)),
    };
    let is_from_elsewhere = matches!(finding.scope, Scope::Network | Scope::Application)
        && finding.lasting != Lasting::UntilRepair
        && matches!(
            finding.id,
            Id::RetriesRising
                | Id::DropsRising
                | Id::NoReceiveBuffer
                | Id::PauseReceived
                | Id::NoSubnetManager
        );
    let second = match &finding.detail {
        Detail::FailedCard(address) => Some(Shared::Card(*address)),
        Detail::NoDriver(module) => Some(Shared::Driver(module.as_deref())),
        Detail::Together => Some(Shared::Together(finding.id)),
        Detail::LeastFirmware(least) => Some(Shared::Firmware(least, &finding.action)),
        _ => is_from_elsewhere.then_some(Shared::Elsewhere(finding.id)),
    };
    part.into_iter().chain(second).collect()
}

/// Returns whether a link's trouble explains a finding about another card, or about the host.
fn reaches_other_cards(lead: &Finding, sign: &Finding) -> bool {
    match sign.id {
        Id::AdapterGone | Id::AdapterMissing => lead.detail == Detail::SwitchedOff,
        Id::GpuFarFromAdapter => is_not_up(lead.id) && lead.severity.is_fault(),
        _ => {
            (lead.id == Id::LinkFlapping || is_not_up(lead.id) && lead.severity.is_fault())
                && (sign.id != Id::ErrorsRising || lead.subject == sign.subject)
        }
    }
}

fn is_not_up(id: Id) -> bool {
    use Id::*;
    matches!(id, PortDown | PortDisabled | PortTraining | NoSubnetManager | PortArmed)
}

fn link_of(finding: &Finding, state: &State) -> Option<PortKey> {
    let (adapter, port) = state.port(finding.subject.adapter().zip(finding.subject.port())?)?;
    Some(adapter.link_of(port))
}

/// Returns whether `lead` explains `sign`. Both must be about one card, and `lead` must be a fault.
fn explains(lead: &Finding, sign: &Finding, state: &State) -> bool {
    use Id::*;
    let is_fault = sign.severity.is_fault();
    match (lead.id, sign.id) {
        (KernelFatal, HealthError | AdapterSilent | AdapterFailing | AdapterSlow | AdapterGone) => {
            return true;
        }
        (KernelFatal, PortDown | PortDisabled | LinkFlapping | RetriesRising) => return is_fault,
        (PortDown | PortDisabled | PortTraining | LinkFlapping, KernelWarning) => {
            return matches!(
                (&lead.detail, &sign.detail),
                (Detail::LoggedCause(cause), Detail::KernelMessage(kind)) if cause == kind
            ) && lead.subject.adapter() == sign.subject.adapter();
        }
        (PcieDowngraded | PcieTooNarrow, PcieUnexpected) => return true,
        (PcieDowngraded, PcieTooNarrow) => {
            return is_fault && sign.detail != Detail::SlotTooSmall;
        }
        (PcieDowngraded | PcieTooNarrow, PauseSent | PauseStorm) => {
            return is_fault && sign.scope == Scope::Node;
        }
        (id, RailSlow) => {
            return sign.detail == Detail::SlowedBy(Some(id))
                && (lead.subject.port().is_none() || lead.subject == sign.subject);
        }
        (FirmwareMixed, FirmwareUnexpected) => {
            return match (&lead.detail, &sign.detail) {
                (Detail::WantedFirmware(usual), Detail::LeastFirmware(least)) => {
                    is_at_least(usual, least)
                }
                (of_lead, of_sign) => of_lead == of_sign,
            };
        }
        _ => {}
    }
    let expects_rate = sign.detail == Detail::WantedRate;
    let expects_active = |finding: &Finding| finding.detail == Detail::WantedActive;
    let is_of_signal = sign.detail == Detail::SignalCounters;
    let follows = match (lead.id, sign.id) {
        (LinkNarrow | LinkSlow | PlaneDown | BondMemberDown, PortUnexpected) => expects_rate,
        (LinkNarrow | PlaneDown | PortDown | PortTraining, ErrorsRising | LinkFlapping) => true,
        (ErrorsRising, LinkFlapping) => true,
        (LaneDark, LinkNarrow | PlaneDown | PortDown | PortTraining | BondMemberDown) => true,
        (LaneDark | LaneTooBright | LinkNarrow, BitErrors | SignalPoor | SignalWorsening) => true,
        (BitErrors, SignalPoor | SignalWorsening) | (SignalPoor, SignalWorsening) => true,
        (LaneDark | BitErrors, ErrorsRising | LinkFlapping | RetriesRising) => true,
        (LaneDark | BitErrors, ErrorsOld) => is_fault || is_of_signal,
        (LinkNarrow | PlaneDown | ErrorsRising | LinkFlapping, ErrorsOld) => {
            is_fault || is_of_signal
        }
        // A narrow link loses no packets. A damaged or interrupted one does.
        (ErrorsRising | LinkFlapping | PortDown | PortTraining, RetriesRising) => true,
        (PauseStorm, PauseSent | PauseReceived) => lead.scope == sign.scope,
        (PauseStorm, LosslessDiscards) => lead.scope == Scope::Node,
        (PauseStorm | LosslessDiscards | TrafficNotLossless, RetriesRising) => is_fault,
        (PauseStorm | PauseReceived, RailThrottled) => lead.scope == Scope::Network,
        (RailDiffers | SettingUnexpected, SettingUnexpected) => {
            match (&lead.detail, &sign.detail) {
                (Detail::WantedSetting(cause), Detail::WantedSetting(effect)) => {
                    match (cause, effect) {
                        (Setting::IpoibMode(_), Setting::IpoibMtu(_)) => true,
                        _ => lead.id == RailDiffers && cause.satisfies(effect),
                    }
                }
                _ => false,
            }
        }
        (RailDiffers | SettingUnexpected, TrafficNotLossless) => {
            matches!(lead.detail, Detail::WantedSetting(Setting::Pfc(_) | Setting::Trust(_)))
        }
        (CableMissing | LinkLayerDiffers, PortDown) => true,
        (LinkLayerDiffers, PortUnexpected) => sign.scope == Scope::Node || expects_active(sign),
        (id, PortUnexpected) => is_not_up(id) && expects_active(sign),
        (PortUnexpected, id) => is_not_up(id) && expects_active(lead) && !is_fault,
        _ => false,
    };
    let members = lead.member.as_ref().zip(sign.member.as_ref());
    follows
        && members.is_none_or(|(of_lead, of_sign)| of_lead == of_sign)
        && link_of(lead, state).is_some_and(|link| Some(link) == link_of(sign, state))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Severity;
    use crate::state::tests::Rig;

    /// Groups warnings about the ports of these adapters, and describes each cause as "lead+sign".
    fn grouped(
        found: &[(usize, Id)],
        adjust: impl Fn(&mut [Finding]),
        decides: impl Fn(&Finding) -> bool,
    ) -> Vec<String> {
        let state = Rig::new(2).state;
        let finding = |&(index, id): &(usize, Id)| {
            Finding::new((id, Severity::Warning), state.ports().nth(index).unwrap(), "", "")
        };
        let mut all = found.iter().map(finding).collect_vec();
        adjust(&mut all);
        let causes = group(&all, &state, decides);
        causes.iter().map(|cause| cause.findings().map(|finding| finding.id).join("+")).collect()
    }

    const BAD_CABLE: [(usize, Id); 3] =
        [(0, Id::RetriesRising), (0, Id::ErrorsRising), (0, Id::LinkNarrow)];

    #[test]
    fn a_bad_cable_and_a_bad_slot_are_one_cause_each() {
        let slot = [(0, Id::PcieDowngraded), (0, Id::PcieTooNarrow), (0, Id::PcieUnexpected)];
        assert_eq!(
            grouped(&[BAD_CABLE, slot].concat(), |_| {}, |_| true),
            [
                "link-narrow+retries-rising+errors-rising",
                "pcie-downgraded+pcie-too-narrow+pcie-unexpected"
            ]
        );
    }

    #[test]
    fn other_links_and_other_remedies_stay_apart() {
        let others = [(1, Id::ErrorsRising), (0, Id::RetriesRising), (0, Id::CableWrong)];
        assert_eq!(
            grouped(&[&[(0, Id::LinkNarrow)], &others[..]].concat(), |_| {}, |_| true).len(),
            4
        );
    }

    #[test]
    fn what_decides_or_still_holds_is_not_put_under_what_does_not() {
        let of_network = grouped(&BAD_CABLE, |_| {}, |finding| finding.scope == Scope::Network);
        assert_eq!(of_network, ["retries-rising", "link-narrow+errors-rising"]);
        let once_narrow = grouped(&BAD_CABLE, |all| all[2].is_over = true, |_| true);
        assert_eq!(once_narrow, ["errors-rising+retries-rising", "link-narrow"]);
    }

    #[test]
    fn a_down_port_that_is_expected_up_is_told_by_the_more_severe_finding() {
        let down = [(0, Id::PortDown), (0, Id::PortUnexpected)];
        let with = |severity| {
            let adjust = |all: &mut [Finding]| {
                all[0].severity = severity;
                all[1].detail = Detail::WantedActive;
            };
            grouped(&down, adjust, |_| true)
        };
        assert_eq!(with(Severity::Warning), ["port-down+port-unexpected"]);
        assert_eq!(with(Severity::Info), ["port-unexpected+port-down"]);
    }
}
