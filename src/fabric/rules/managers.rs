//! Findings about the subnet managers. A fabric needs one master, and no more.

use itertools::Itertools;

use crate::model::fabric::{End, Fabric, Stage};
use crate::model::manager::{Manager, ManagerState};
use crate::model::text::some_of;
use crate::model::units::age;
use crate::rules::gap::{Gap, Reason};
use crate::rules::{FindingId as Id, Findings, Severity, Subject};
use crate::state::mastership::Mastership;

fn subject(managers: &[&(End, Manager)]) -> Subject {
    Subject::FabricNodes {
        guids: managers.iter().map(|(end, _)| end.node).collect(),
        ends: Vec::new(),
    }
}

/// `were_sought` is false if the walk or the file says nothing about managers that it does not list.
pub fn judge(fabric: &Fabric, were_sought: bool, findings: &mut Findings) -> Option<Gap> {
    let all = fabric.managers();
    let those = |is_wanted: fn(ManagerState) -> bool| {
        all.iter().filter(|(_, manager)| is_wanted(manager.state)).collect_vec()
    };
    let (masters, mut lost) =
        (those(|state| state == ManagerState::Master), those(ManagerState::is_lost));
    let waiting = those(|state| matches!(state, ManagerState::Standby | ManagerState::Discovering));
    let names = |managers: &[&(End, Manager)]| {
        some_of(&managers.iter().map(|(end, _)| fabric.describe(*end)).collect_vec())
    };
    let has_stage = |stage| fabric.cabled_ports().any(|(.., port)| port.status.stage == stage);
    // A manager behind a silent switch may be alive.
    let is_out_of_reach = |(end, _): &mut &(End, Manager)| !fabric.nodes[&end.node].is_reached;
    let hidden =
        lost.extract_if(.., |one| is_out_of_reach(one) && fabric.has_silent_port()).count();
    if masters.len() > 1 {
        let message =
            format!("{} subnet managers are each the master: {}.", masters.len(), names(&masters));
        let action = "Stop all but one, and give them the same SM key; they change each other's LIDs and routes.";
        findings
            .add((Id::ManagersClash, Severity::Critical), subject(&masters), message, action)
            .with("masters", masters.len());
    } else if lost.is_empty() && !has_stage(Stage::Active) && has_stage(Stage::Init) {
        let message = "No link is Active: no subnet manager has set this fabric up.";
        let action = "Start one once the cables are right.";
        findings.add(
            (Id::NoSubnetManager, Severity::Info),
            Subject::Cables(Vec::new()),
            message,
            action,
        );
    } else if masters.is_empty() && (!all.is_empty() || were_sought && has_stage(Stage::Active)) {
        if hidden > 0 || lost.is_empty() && fabric.has_silent_port() {
            return Some(Gap::required(
                "the subnet manager",
                Reason::other("it may be behind a silent port"),
            ));
        }
        let what = match lost.is_empty() {
            true => "No subnet manager is the master".to_owned(),
            false => format!("The subnet manager on {} has died", names(&lost)),
        };
        let (severity, message, action) = match waiting.is_empty() {
            true => (
                Severity::Critical,
                format!(
                    "{what}, and none stands by. Links stay up, but no new one becomes Active."
                ),
                "Start the manager again, and run a second one as a standby.",
            ),
            false => (
                Severity::Warning,
                format!("{what}, and {} has not taken over yet.", names(&waiting)),
                "If it stays so for a minute, read the standby's log.",
            ),
        };
        findings.add((Id::NoSubnetManager, severity), subject(&lost), message, action);
        return None;
    }
    for one @ (end, manager) in lost.into_iter().filter(|_| !masters.is_empty()) {
        let what =
            if manager.state == ManagerState::Silent { "does not answer" } else { "has died" };
        let message = format!(
            "The subnet manager on {} {what}. The master is {}.",
            fabric.describe(*end),
            names(&masters)
        );
        let action = "Read its log and start it again, so that it can stand by.";
        findings.add((Id::ManagerLost, Severity::Warning), subject(&[one]), message, action);
    }
    None
}

/// Reports what has happened to the managers in a period, and is over.
pub fn judge_period(fabric: &Fabric, mastership: &Mastership, findings: &mut Findings) {
    if let Some(lasted) = mastership.longest_outage {
        let message =
            format!("No subnet manager ran for about {}, and none stood by.", age(lasted));
        let action =
            "Read the manager's log for why it stopped, and run a second one as a standby.";
        let all = fabric.managers();
        findings
            .add(
                (Id::ManagerLost, Severity::Warning),
                subject(&all.iter().collect_vec()),
                message,
                action,
            )
            .with("seconds", lasted.as_secs());
    }
    if let Some(ends) = mastership.change {
        let [former, master] = ends.map(|end| fabric.describe(end));
        let message = format!("{master} took over as master subnet manager from {former}.");
        let action = "Unless that was planned, read the logs of both.";
        let subject = Subject::FabricNodes { guids: vec![ends[1].node], ends: Vec::new() };
        findings.add((Id::ManagerChanged, Severity::Info), subject, message, action);
    }
}
