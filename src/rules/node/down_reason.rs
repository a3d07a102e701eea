//! Why a cable's link is down, by the card's own diagnosis, and the step that fits.

use super::advice::with_command;
use super::cable::{Cable, if_old};
use crate::model::signal::link_status::LinkStatus;
use crate::model::text::shell_word;
use crate::model::time::Moment;
use crate::state::signal::Diagnosis;

pub struct DownReason {
    pub diagnosis: Diagnosis,
    /// The reason as a clause, without a capital or a full stop.
    pub words: String,
    pub action: String,
}

impl DownReason {
    pub fn of(cable: Cable, now: Moment) -> Option<Self> {
        let diagnosis @ Diagnosis { status, at, .. } = cable.signal.diagnosis()?;
        // A port that has since moved to another step was plugged in or turned on.
        let has_moved = cable.port.steps.current.is_some_and(|step| step.since > at);
        let is_outdated = has_moved
            && matches!(
                status,
                LinkStatus::NoCable
                    | LinkStatus::TurnedOff
                    | LinkStatus::NoPartner
                    | LinkStatus::NoSignal
            );
        (status.is_reason() && !cable.is_up() && !is_outdated).then(|| Self {
            diagnosis,
            words: describe(cable, diagnosis) + &if_old(at, now),
            action: action(cable, status),
        })
    }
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

fn action(cable: Cable, status: LinkStatus) -> String {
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
        (true, _) => format!("Run `ip link set {} up`.", netdev.as_deref().unwrap_or("NETDEV")),
        (false, number) => {
            format!("Run `ibportstate -C {device} -P {number} -D 0 {number} enable`.")
        }
    }
}
