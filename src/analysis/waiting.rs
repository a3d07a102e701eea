//! What a port that is not yet up is waiting for, and who must act.

use super::findings::FindingId;
use super::tools::with_mlxlink;
use crate::model::adapter::Role;
use crate::model::link::Step;
use crate::model::reading::Known;
use crate::model::text::shell_word;
use crate::state::adapter::Adapter;
use crate::state::port::Port;

pub struct Wait {
    pub id: FindingId,
    pub reason: String,
    pub action: String,
}

/// `None` once there is nothing left to wait for, or if the state is unknown.
pub fn waiting_for(adapter: &Adapter, port: &Port) -> Option<Wait> {
    let (device, number) = (shell_word(&adapter.name), port.number());
    let netdev = port.info.netdev().map(shell_word);
    let wait = |id, reason: &str, action: String| Some(Wait { id, reason: reason.into(), action });
    match port.link.step()? {
        Step::NetdevUp => None,
        Step::Active => {
            let netdev = port.link.netdev_state.known().and(netdev)?;
            wait(
                FindingId::NetdevDown,
                &format!("Active, but {netdev} is down: not set up, or its multicast join failed."),
                format!("Run `ip link set {netdev} up`; then check the port's partitions."),
            )
        }
        Step::Armed => wait(
            FindingId::PortArmed,
            "Waiting for the subnet manager, which has not finished with this port.",
            format!("Find it with `sminfo -C {device} -P {number}`, and read its log."),
        ),
        Step::Init => {
            let guid = port.info.guid.map_or("PORT_GUID".to_owned(), |guid| guid.hex());
            wait(
                FindingId::NoSubnetManager,
                "Waiting for a subnet manager to assign a LID; the cable is fine.",
                format!(
                    "Run `sminfo -C {device} -P {number}`; if none answers, `opensm -g {guid}`."
                ),
            )
        }
        _ if matches!(adapter.role(), Role::Virtual(_)) && !port.info.is_ethernet() => wait(
            FindingId::VirtualFunctionDown,
            "Waiting for its physical port, for a GUID, or for the subnet manager.",
            "Give it a GUID with `ip link set PF vf N port_guid GUID`, and turn on \
             virtualisation in the subnet manager."
                .to_owned(),
        ),
        Step::Disabled if port.info.is_ethernet() => wait(
            FindingId::PortDisabled,
            "Waiting for you: the interface is down, or the cable was refused.",
            format!("Run `ip link set {} up`.", netdev.as_deref().unwrap_or("NETDEV")),
        ),
        Step::Disabled => wait(
            FindingId::PortDisabled,
            "Waiting for you: disabled by command, or the cable was refused.",
            with_mlxlink(
                &format!("Run `ibportstate -C {device} -P {number} -D 0 {number} enable`"),
                adapter,
                "-m",
            ),
        ),
        Step::Polling if port.ladder.failed_trainings == 0 => wait(
            FindingId::PortDown,
            "Waiting for a cable or the far port: no link partner is heard.",
            "Seat the cable at both ends; check that the far port is on and enabled.".to_owned(),
        ),
        step @ (Step::Polling | Step::Training) => wait(
            FindingId::PortTraining,
            match step {
                Step::Training => {
                    "Waiting for both ends to agree on width and speed over this cable."
                }
                _ => "Training failed: a bad or unsupported cable, or mismatched speed or FEC.",
            },
            with_mlxlink("If it stays so, swap the cable", adapter, "-m -c"),
        ),
    }
}
