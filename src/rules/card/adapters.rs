//! Findings about the node and whole adapters: missing, unreadable, or with other firmware.

use enumset::enum_set;
use itertools::Itertools;

use crate::model::adapter::Role;
use crate::model::finding::{FindingId as Id, Scope};
use crate::model::ids::PciAddress;
use crate::model::reading::{Known, Missing};
use crate::model::scan::CardFailure;
use crate::model::text::{count, shell_word};
use crate::model::units::whole_age;
use crate::probe::registry::Probe;
use crate::rules::finding::Severity;
use crate::rules::finding::evidence::Detail;
use crate::rules::finding::list::Findings;
use crate::rules::finding::subject::Subject;
use crate::rules::kernel::log::blame_failed_card;
use crate::rules::node::advice::{mellanox_tool, unless_intended};
use crate::rules::node::likeness::minority;
use crate::rules::node::spark;
use crate::rules::node::waiting::{Wait, waiting_for};
use crate::rules::rule::{Inputs, Rule};
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::held::LostCard;
use crate::state::port::Port;

pub const RULE: Rule = Rule {
    also_uses: enum_set!(Probe::Vpd),
    ..Rule::new(enum_set!(Probe::Link | Probe::Unregistered), judge)
};

fn judge(Inputs { state, .. }: &Inputs, findings: &mut Findings) {
    if spark::is_card_switched_off(state) {
        let message = "The card is switched off, since no cable is plugged in.";
        (findings.add((Id::PortDown, Severity::Critical), Subject::Host, message, spark::PLUG_IN))
            .detailed(Detail::SwitchedOff);
    } else {
        no_active_port(state, findings);
    }
    unregistered(state, findings);
    state.recalled.lost_cards.iter().for_each(|card| lost(state, card, findings));
    for adapter in state.devices() {
        super::responsiveness::judge(state, adapter, findings);
        if adapter.gone_since.is_none() {
            unreadable_values(adapter, findings);
            lone_planes(state, adapter, findings);
        }
        if adapter.role() == Role::Management && !adapter.identity.is_smi {
            let message = "This function manages an NVSwitch, and is not judged.";
            findings.add(
                (Id::SwitchManagement, Severity::Info),
                adapter,
                message,
                "Nothing to do.",
            );
        }
    }
    mixed_firmware(state, findings);
}

fn mixed_firmware(state: &State, findings: &mut Findings) {
    let odd = minority(state, |adapter| adapter.identity.fw_ver.known().map(String::as_str));
    for adapter in state.adapters() {
        let (Some((usual, others)), Ok(version)) = (odd.get(&adapter.id), &adapter.identity.fw_ver)
        else {
            continue;
        };
        let like_adapters = count(*others, "other adapter");
        let message =
            format!("Firmware is {version}, but {usual} on {like_adapters} of this model.");
        let action = match mellanox_tool("mstflint", adapter, "query") {
            Some(query) => format!(
                "Flash the same version on all. `{query}` shows if a new one only waits for a reset."
            ),
            None => "Flash the same version on all.".to_owned(),
        };
        findings
            .add((Id::FirmwareMixed, Severity::Warning), adapter, message, action)
            .detailed(Detail::WantedFirmware(usual.to_string()))
            .with("fw_ver", &**version)
            .with("usual", *usual)
            .with("like_adapters", *others);
    }
}

fn no_active_port(state: &State, findings: &mut Findings) {
    let is_real = |(adapter, port): &(&Adapter, &Port)| {
        adapter.role() != Role::Management && !adapter.is_dormant(port)
    };
    let ports = || state.ports().filter(is_real);
    let is_known_inactive = |(adapter, port): (&Adapter, &Port)| {
        adapter.gone_since.is_some() || port.link.state.is_ok() && !port.link.is_active()
    };
    // Adapters that are still being read may yet turn out to be Active.
    let is_complete = !state.is_partial && state.devices().all(|adapter| adapter.is_settled);
    if is_complete && ports().next().is_some() && ports().all(is_known_inactive) {
        let wait_of = |(adapter, port)| {
            waiting_for(state, adapter, port).map(|wait| blame_failed_card(wait, adapter, findings))
        };
        let waits = ports().map(wait_of).collect_vec();
        // A fabric without a manager is no reason to drain its nodes.
        let scope = match () {
            () if ports().any(|(_, port)| port.link.is_up() && !port.info.is_ethernet()) => {
                Scope::Network
            }
            () if ports().all(|(adapter, _)| adapter.gone_since.is_some()) => Scope::Node,
            () if waits
                .iter()
                .all(|wait| wait.as_ref().is_some_and(|wait| wait.scope == Scope::Node)) =>
            {
                Scope::Node
            }
            () => Scope::Link,
        };
        let cause = |wait: &Wait| (wait.id, wait.scope, wait.diagnosis.map(|why| why.status));
        let is_one_wait = waits.iter().map(|wait| wait.as_ref().map(cause)).all_equal()
            && ports().all(|(adapter, _)| adapter.gone_since.is_none());
        let wait = waits[0].as_ref().filter(|_| is_one_wait);
        let action =
            wait.map_or("See what each port waits for, in its own finding.", |wait| &wait.action);
        let kind = (Id::NoActivePort, Severity::Critical);
        let message = match waits.iter().flatten().map(|wait| &wait.reason).all_equal_value() {
            Ok(reason) if is_one_wait => format!("No port is Active. {reason}"),
            _ => "No port is Active.".to_owned(),
        };
        (findings.add(kind, Subject::Host, message, action))
            .scoped(scope)
            .detailed(wait.map_or(Detail::None, |wait| Detail::EveryPort(wait.id)))
            .with("ports", ports().count())
            .with("active_ports", 0)
            .with("all_wait_as", wait.map(|wait| wait.id.to_string()));
    }
}

fn lost(
    state: &State,
    LostCard { name, pci_address, last_seen }: &LostCard,
    findings: &mut Findings,
) {
    // Another card may have moved up into the lost card's name.
    let is_name_taken = state.devices().any(|adapter| adapter.name == *name);
    let (label, former) =
        if is_name_taken { (pci_address, format!(" as {name}")) } else { (name, String::new()) };
    let age = whole_age(state.now.since(*last_seen));
    (findings.add(
        (Id::AdapterGone, Severity::Warning),
        Subject::Card { adapter: None, name: label.clone() },
        format!("It is gone. It was last seen {age} ago, at {pci_address}{former}."),
        unless_intended(
            spark::unless_switched_off("Look for it in `lspci` and `dmesg`.", state),
            label,
            state,
        ),
    ))
    .detailed(PciAddress::parse(pci_address).map_or(Detail::None, Detail::Function))
    .with("address", &**pci_address);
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
        let is_beside_half_a_bond = || {
            let card = idle.function.address.first_function();
            let beside =
                state.ports().filter(|(adapter, _)| adapter.identity.pci_address() == Some(card));
            beside.map(|(_, port)| port.info.members.len()).contains(&1)
        };
        let severity = match () {
            () if idle.is_spare() => Severity::Info,
            () if idle.failure().is_some() => Severity::Critical,
            () if state.adapters().next().is_none()
                && !state.is_partial
                && scan.excluded.is_empty() =>
            {
                Severity::Critical
            }
            () => Severity::warning_if(!idle.is_ethernet || has_like() || is_beside_half_a_bond()),
        };
        let address = idle.function.address;
        let model = idle.function.product.known().and_then(|product| product.short_name());
        let model = model.unwrap_or_else(|| "This adapter".to_owned());
        let look = format!("`dmesg | grep {address}`");
        // A driver that has logged its failure is loaded.
        let subject = Subject::Card { adapter: None, name: address.to_string() };
        let after_failure = findings.all.iter().find_map(|other| {
            ((other.id, other.severity) == (Id::KernelFatal, Severity::Critical)
                && other.subject == subject)
                .then(|| other.action.clone())
        });
        let finding = findings.add(
            (Id::NoRdmaDevice, severity),
            subject,
            format!("{model} has no RDMA device: {}.", idle.reason()),
            match (idle.failure(), idle.module()) {
                (Some(CardFailure::NoAnswer), _) => format!(
                    "Read {look}. Power the node off and on; then reseat or replace the card."
                ),
                (Some(CardFailure::NoFirmware), _) => format!(
                    "Flash its firmware again with `mstflint -d {address}`; then power the node off and on."
                ),
                _ if idle.is_passed_through() => "Look inside the guest that has it.".to_owned(),
                (None, module) => after_failure.unwrap_or_else(|| match module {
                    Some(module) => format!("Run `modprobe {module}`; if it is loaded, read {look}."),
                    None => format!("Load its driver, or read {look}."),
                }),
            },
        );
        if idle.failure().is_some() {
            finding.detailed(Detail::FailedCard(address.first_function()));
        } else if severity == Severity::Critical {
            finding.detailed(Detail::NoDriver(idle.module()));
        }
    }
}

fn lone_planes(state: &State, adapter: &Adapter, findings: &mut Findings) {
    let is_whole_node = || {
        !state.is_partial
            && state.scan.as_ref().is_some_and(|scan| scan.excluded.is_empty())
            && state.devices().all(|device| device.is_settled && !device.ports.is_empty())
    };
    if adapter.identity.is_smi
        && state.card_of(adapter).all(|device| device.identity.is_smi)
        && (adapter.identity.is_lone_smi || is_whole_node())
    {
        findings.add(
            (Id::NoRdmaDevice, Severity::Warning),
            adapter,
            "Its card has only this management device, and none that carries traffic.",
            "Read `dmesg | grep mlx5`, then reload the driver.",
        );
    }
}

fn unreadable_values(adapter: &Adapter, findings: &mut Findings) {
    let identity = &adapter.identity;
    let of_adapter = [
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
    let mut damaged = Vec::new();
    for (name, why) in of_adapter.into_iter().chain(of_ports) {
        damaged.extend(why.filter(|why| matters(name, why)).map(|why| format!("{name} ({why})")));
    }
    if !damaged.is_empty() {
        findings.add(
            (Id::ValueUnreadable, Severity::Info),
            adapter,
            format!("Cannot read {}.", damaged.iter().unique().join(", ")),
            format!("Run `hcatop show {}` for the rest.", shell_word(&adapter.name)),
        );
    }
}
