//! The faults that the node's record holds, and that this run does not see for itself.

use super::criteria::Criteria;
use super::finding::evidence::{Detail, Figures};
use super::finding::list::Findings;
use super::finding::subject::Subject;
use super::finding::{Finding, TimeSeen};
use super::node::advice::acknowledge;
use super::node::topology::Topology;
use super::rule::{Inputs, Rule};
use crate::model::finding::FindingId as Id;
use crate::probe::registry::Probes;
use crate::state::State;
use crate::state::held::HeldFault;
use crate::state::lasting::{Lasting, RECENT};

pub const RULE: Rule = Rule::new(Probes::empty(), judge);

/// Returns whether this run would find a fault with this id, if there were one.
pub fn can_see(id: Id, state: &State, criteria: &Criteria) -> bool {
    use Id::*;
    match id {
        KernelFatal | KernelWarning => state.kernel_log.access == Some(Ok(())),
        AcsRedirect => state.survey.is_some() && !Topology::of(state).is_acs_unknown(),
        CableWrong | CableMissing => criteria.plan.is_some(),
        AdapterMissing | NameMoved | ModelUnexpected | FirmwareUnexpected | PcieUnexpected
        | PortUnexpected | SettingUnexpected | ErrorsOverLimit => criteria.expectations.is_some(),
        NoPeerMemory | IommuTranslates | GpuFarFromAdapter | LockedMemoryLow
        | DeviceFileUnusable => criteria.covers_gpudirect || criteria.expectations.is_some(),
        _ => true,
    }
}

fn stands(fault: &HeldFault, state: &State, criteria: &Criteria) -> bool {
    let needs_root = matches!(fault.id, Id::KernelFatal | Id::KernelWarning | Id::AcsRedirect);
    fault.rise.as_ref().is_none_or(|rise| criteria.is_exceeded_by(rise))
        && match fault.lasting {
            Lasting::UntilRepair => true,
            Lasting::Briefly => state.now.since(fault.last_seen) < RECENT,
            Lasting::WhileSeen => needs_root && !can_see(fault.id, state, criteria),
        }
}

fn judge(Inputs { state, criteria, .. }: &Inputs, findings: &mut Findings) {
    for fault in state.recalled.faults.iter().filter(|fault| stands(fault, state, criteria)) {
        let Some(adapter) = state.adapter(fault.adapter) else { continue };
        let subject = match fault.port {
            Some(number) if state.port((adapter.id, number)).is_none() => continue,
            Some(number) => Subject::port_of(adapter, number),
            None => adapter.into(),
        };
        let is_same = |finding: &Finding| {
            (finding.id, &finding.subject, &finding.member) == (fault.id, &subject, &fault.member)
        };
        let seen_now =
            findings.all.iter_mut().find(|finding| is_same(finding) && finding.severity.is_fault());
        match seen_now {
            Some(finding) => {
                finding
                    .seen
                    .iter_mut()
                    .for_each(|seen| seen.first = seen.first.min(fault.first_seen));
                // An earlier run may have seen at the far port that the damage is on this link.
                if fault.id == Id::RetriesRising && fault.scope != fault.id.usual_scope() {
                    finding.scope = fault.scope;
                }
            }
            None => {
                findings.all.retain(|finding| !is_same(finding));
                findings.all.push(as_finding(fault, subject));
            }
        }
    }
}

fn as_finding(fault: &HeldFault, subject: Subject) -> Finding {
    Finding {
        scope: fault.scope,
        figures: Figures::of_map(fault.evidence.clone()),
        member: fault.member.clone(),
        seen: Some(TimeSeen { first: fault.first_seen, last: fault.last_seen }),
        lasting: fault.lasting,
        is_held: true,
        ..Finding::new((fault.id, fault.severity), subject, &*fault.message, &*fault.action)
    }
}

/// A fault that holds does not pass when the node is idle, so its advice says how it does end.
pub fn say_what_ends_it(finding: &mut Finding, state: &State) {
    if finding.lasting == Lasting::UntilRepair
        && finding.severity.is_fault()
        && state.recalled.is_from_file
    {
        let part = if finding.subject.port().is_some() {
            "the cable is replugged or replaced"
        } else {
            "the card is replaced"
        };
        let device = finding.subject.device().filter(|_| finding.detail != Detail::Together);
        let command = acknowledge(device.unwrap_or_default());
        finding.action += &format!(
            " It holds until {part}, a day of traffic passes without it, or you run {command}."
        );
    }
}
