//! Findings about the node and whole adapters: missing, silent, odd or hot.

use itertools::Itertools;

use super::{FindingId as Id, Findings, Severity, Subject};
use crate::analysis::likeness::minority;
use crate::model::adapter::Role;
use crate::model::reading::{Known, Missing};
use crate::model::text::{count, shell_word};
use crate::model::units::{age, whole_age};
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::port::{FAILURE_GRACE, Port};

/// How close to its critical temperature a sensor may come.
const HEADROOM_CELSIUS: f64 = 5.0;
const KERNEL_LOG: &str = "Look for firmware errors in `dmesg`.";

pub fn judge(state: &State, findings: &mut Findings) {
    no_active_port(state, findings);
    unregistered(state, findings);
    for adapter in state.devices() {
        responsiveness(state, adapter, findings);
        if adapter.gone_since.is_none() {
            unreadable_values(adapter, findings);
            temperature(adapter, findings);
        }
        if adapter.role() == Role::SwitchManagement {
            let message = "This function manages an NVSwitch, and is not judged.";
            findings.add(
                (Id::SwitchManagement, Severity::Info),
                adapter,
                message,
                "Nothing to do.",
            );
        }
    }
    let odd = minority(state, |adapter| adapter.identity.fw_ver.known().cloned());
    for adapter in state.adapters() {
        if let (Some((usual, others)), Ok(own)) = (odd.get(&adapter.id), &adapter.identity.fw_ver) {
            let card = adapter.identity.pci_address().map(|address| address.to_string());
            findings.add(
                (Id::FirmwareMixed, Severity::Warning),
                adapter,
                format!("Firmware is {own}, against {usual} on {}.", count(*others, "like adapter")),
                format!(
                    "Flash one version on all; `mstflint -d {} query` shows one waiting for a reset.",
                    card.unwrap_or_else(|| shell_word(&adapter.name))
                ),
            );
        }
    }
}

fn no_active_port(state: &State, findings: &mut Findings) {
    let ports = || state.ports().filter(|(adapter, _)| adapter.role() != Role::SwitchManagement);
    let is_known_inactive = |(adapter, port): (&Adapter, &Port)| {
        adapter.gone_since.is_some() || port.link.state.is_ok() && !port.link.is_active()
    };
    // Adapters that are still being read may yet turn out to be Active.
    let is_complete = !state.is_partial && state.devices().all(|adapter| adapter.is_settled);
    if is_complete && ports().next().is_some() && ports().all(is_known_inactive) {
        findings.add(
            (Id::NoActivePort, Severity::Critical),
            Subject::default(),
            "No port is Active.",
            "Press 2 in `hcatop` to see what each port is waiting for.",
        );
    }
}

fn unregistered(state: &State, findings: &mut Findings) {
    let Some(scan) = &state.scan else { return };
    for idle in &scan.unregistered {
        let has_like = || {
            let mut others = state.adapters().filter_map(|adapter| adapter.identity.pci.as_ref());
            others.any(|pci| {
                (&pci.product, pci.address.function)
                    == (&idle.function.product, idle.function.address.function)
            })
        };
        let severity = match () {
            () if idle.is_spare() => Severity::Info,
            () if state.adapters().next().is_none()
                && !state.is_partial
                && scan.excluded.is_empty() =>
            {
                Severity::Critical
            }
            () => Severity::warning_if(!idle.is_ethernet || has_like()),
        };
        let address = idle.function.address;
        let model = idle.function.product.known().and_then(|product| product.short_name());
        let model = model.unwrap_or_else(|| "This adapter".to_owned());
        let look = format!("`dmesg | grep {address}`");
        findings.add(
            (Id::NoRdmaDevice, severity),
            Subject { device: Some(address.to_string()), ..Subject::default() },
            format!("{model} has no RDMA device: {}.", idle.reason()),
            match idle.module() {
                _ if idle.is_passed_through() => "Look inside the guest that has it.".to_owned(),
                Some(module) => format!("Run `modprobe {module}`; if it is loaded, read {look}."),
                None => format!("Load its driver, or read {look}."),
            },
        );
    }
}

fn responsiveness(state: &State, adapter: &Adapter, findings: &mut Findings) {
    let lasted = |since| whole_age(state.now.since(since));
    let failure = adapter.ports.iter().find_map(|port| port.failing.as_ref());
    let failure = failure.filter(|it| {
        matches!(it.why, Missing::Failed(_)) || state.now.since(it.since) >= FAILURE_GRACE
    });
    if let Some(since) = adapter.gone_since {
        findings.add(
            (Id::AdapterGone, Severity::warning_if(adapter.is_physical())),
            adapter,
            format!("Removed {} ago.", lasted(since)),
            "Read `dmesg` for a driver unload or a PCIe error. If it was meant, press c.",
        );
    } else if let Some(since) = adapter.silent_since {
        let message = format!("No answer for {}: a read is stuck in the driver.", lasted(since));
        findings.add((Id::AdapterSilent, Severity::Critical), adapter, message, KERNEL_LOG);
    } else if let Some(failure) = failure {
        let message = format!("Port queries fail: {}.", failure.why);
        findings.add((Id::AdapterFailing, Severity::Warning), adapter, message, KERNEL_LOG);
    } else if adapter.slow_call_time().is_some() || adapter.is_cut_short {
        let message = match adapter.slow_call_time() {
            Some(time) => format!("Answers slowly: each counter takes {} to read.", age(time)),
            None => "Answers slowly: it could not be read to the end in time.".to_owned(),
        };
        findings.add((Id::AdapterSlow, Severity::Warning), adapter, message, KERNEL_LOG);
    } else if let Some(why) = &adapter.unreadable {
        // Without permission a real card goes unchecked; otherwise there is no card behind the name.
        let severity = if *why == Missing::Denied { Severity::Warning } else { Severity::Info };
        findings.add(
            (Id::DeviceUnreadable, severity),
            adapter,
            format!("Listed, but cannot be read: {why}."),
            format!("Run `ls -lL /sys/class/infiniband/{}/ports`.", shell_word(&adapter.name)),
        );
    }
}

fn unreadable_values(adapter: &Adapter, findings: &mut Findings) {
    let identity = &adapter.identity;
    let own = [
        ("node_guid", identity.node_guid.as_ref().err()),
        ("fw_ver", identity.fw_ver.as_ref().err()),
        ("board_id", identity.board_id.as_ref().err()),
    ];
    let answering = adapter.ports.iter().filter(|port| port.failing.is_none());
    let of_ports = answering.flat_map(|port| {
        let link = &port.link;
        [
            ("state", link.state.as_ref().err()),
            ("phys_state", link.phys_state.as_ref().err()),
            ("rate", link.rate.as_ref().err()),
            ("lid", link.lid.as_ref().err()),
            ("sm_lid", link.sm_lid.as_ref().err()),
        ]
    });
    // Drivers differ in what they report, but every port has a state.
    let matters =
        |name, why: &Missing| why.is_damage() || name == "state" && *why != Missing::NoAnswer;
    let mut damaged = (own.into_iter().chain(of_ports))
        .filter_map(|(name, why)| {
            why.filter(|why| matters(name, why)).map(|why| format!("{name} ({why})"))
        })
        .unique()
        .peekable();
    if damaged.peek().is_some() {
        findings.add(
            (Id::ValueUnreadable, Severity::Info),
            adapter,
            format!("Cannot read {}.", damaged.join(", ")),
            format!("Run `hcatop show {}` for the rest.", shell_word(&adapter.name)),
        );
    }
}

fn temperature(adapter: &Adapter, findings: &mut Findings) {
    for sensor in &adapter.sensors {
        if let (&Ok(celsius), Some(limit)) = (&sensor.celsius, sensor.critical_celsius)
            && celsius >= limit - HEADROOM_CELSIUS
        {
            findings.add(
                (
                    Id::TemperatureHigh,
                    if celsius >= limit { Severity::Critical } else { Severity::Warning },
                ),
                adapter,
                format!("{} is at {celsius:.0} C; its limit is {limit:.0} C.", sensor.label),
                "Check the fans and the airflow over the card.",
            );
        }
    }
}
