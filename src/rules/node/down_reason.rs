//! Why a cable's link is down, by the card's own diagnosis or the kernel's log, and the step that fits.

use super::advice::with_command;
use super::cable::{Cable, if_old};
use super::link_log;
use crate::model::kernel::Kind;
use crate::model::link::{NetdevState, PhysState, Step};
use crate::model::signal::link_status::LinkStatus;
use crate::model::text::shell_word;
use crate::state::State;
use crate::state::signal::Diagnosis;

pub struct DownReason {
    pub diagnosis: Diagnosis,
    /// The kind of the kernel's message that tells the same, if there is one.
    pub logged_as: Option<Kind>,
    /// The reason as a clause, without a capital or a full stop.
    pub words: String,
    pub action: String,
}

impl DownReason {
    pub fn of(cable: Cable, state: &State) -> Option<Self> {
        let has_trained =
            cable.member.is_none() && cable.port.link.phys_state() == Some(PhysState::LinkUp);
        if cable.is_up() || has_trained {
            return None;
        }
        match (Self::of_card(cable, state), Self::of_log(cable, state)) {
            (Some(of_card), Some(of_log)) => {
                Some(match (of_card.diagnosis.status, of_log.diagnosis.status) {
                    (a, b) if a == b => Self { logged_as: of_log.logged_as, ..of_card },
                    // A module that was shut down hears nobody, and that is no fault of the far end.
                    (LinkStatus::NoPartner | LinkStatus::NoSignal, logged)
                        if logged.is_damage() =>
                    {
                        of_log
                    }
                    _ => of_card,
                })
            }
            (of_card, of_log) => of_card.or(of_log),
        }
    }

    fn of_card(cable: Cable, state: &State) -> Option<Self> {
        let diagnosis @ Diagnosis { status, at, .. } = cable.signal.diagnosis()?;
        (status.is_reason() && !is_outdated(cable, diagnosis)).then(|| Self {
            diagnosis,
            logged_as: None,
            words: describe(cable, diagnosis) + &if_old(at, state.now),
            action: action(cable, status),
        })
    }

    fn of_log(cable: Cable, state: &State) -> Option<Self> {
        let (message, at) = link_log::cause(state, cable)?;
        let status = message.link_status?;
        // The kernel drops some cable events, and so may have missed that a cable was plugged in.
        let has_cable = cable.signal.module().is_some_and(|(read_at, _)| read_at > at)
            || cable.member.is_none() && cable.port.step() >= Some(Step::Training)
            || cable.port.steps.failed_trainings > 0;
        (status != LinkStatus::NoCable || !has_cable).then(|| Self {
            diagnosis: Diagnosis { status, code: None, at },
            logged_as: Some(message.kind),
            words: format!("the {}", link_log::logged(state, message)),
            action: action(cable, status),
        })
    }
}

/// A port that has moved to another step since the diagnosis was plugged in or turned on.
fn is_outdated(cable: Cable, Diagnosis { status, at, .. }: Diagnosis) -> bool {
    use LinkStatus::*;
    cable.port.steps.current.is_some_and(|step| step.since > at)
        && matches!(status, NoCable | TurnedOff | NoPartner | NoSignal)
}

/// Puts a diagnosis into words. A code that is not known comes with the firmware's own words.
pub fn describe(cable: Cable, Diagnosis { status, code, .. }: Diagnosis) -> String {
    let words = cable.signal.tool.report().and_then(|report| report.recommendation.as_ref());
    match code.filter(|_| status == LinkStatus::Unknown) {
        Some(code) => {
            let words = words.map_or(String::new(), |words| format!(": \"{words}\""));
            format!("the firmware gives status {code}{words}")
        }
        None => status.meaning().to_owned(),
    }
}

/// Returns the step that fits a diagnosis.
pub fn action(cable: Cable, status: LinkStatus) -> String {
    use LinkStatus::*;
    let advice = match status {
        TurnedOff => return turn_on(cable),
        NoCable => return "Plug a cable in, or push this one in until it clicks.".to_owned(),
        NoPartner | NoSignal => {
            return "Check that the far end is plugged in, and that its port is on and enabled."
                .into();
        }
        Overheated => {
            return "Check the fans and the airflow; reseat the module once it is cool.".into();
        }
        ShortCircuit => return "Unplug the cable now, and replace it.".to_owned(),
        InternalFault => return "Read `dmesg`; then power the node off and on.".to_owned(),
        Unknown => "Look the status up in the card maker's manual",
        FecMismatch => "Set the same FEC mode at both ends",
        NoCommonSpeed => "Enable a speed that both ends and the cable support",
        NegotiationFailed | NoLock => {
            "Check that both ends have the same speed, FEC and link layer"
        }
        CableRefused => "Use a cable that this card supports, for this link layer and speed",
        ModuleUnreadable | ModuleFault => "Reseat the module, then replace it",
        LacksPower => "Use a module that needs less power, or connect the card's power cable",
        _ => "Clean and reseat both ends, then swap the cable",
    };
    with_command(advice, cable.mlxlink("-m"))
}

fn turn_on(cable: Cable) -> String {
    let (port, device) = (cable.port, shell_word(&cable.adapter.name));
    let netdev = cable.member_name().or(port.info.netdev()).map(shell_word);
    match (port.info.is_ethernet(), port.number()) {
        // The netdev is set up already, so another tool has closed the port.
        (true, _)
            if cable.member.is_none() && port.link.netdev_state == Ok(NetdevState::NoCarrier) =>
        {
            cable.mlxlink("-a UP").map_or_else(
                || "Turn it on with the tool that turned it off.".to_owned(),
                |command| format!("Run `{command}`."),
            )
        }
        (true, _) => format!("Run `ip link set {} up`.", netdev.as_deref().unwrap_or("NETDEV")),
        (false, number) => {
            format!("Run `ibportstate -C {device} -P {number} -D 0 {number} enable`.")
        }
    }
}
