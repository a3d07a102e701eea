//! Findings about cards that have no RDMA device for traffic.

use itertools::Itertools;

use crate::model::finding::FindingId as Id;
use crate::model::reading::Known;
use crate::model::scan::CardFailure;
use crate::model::units::whole_age;
use crate::rules::finding::Severity;
use crate::rules::finding::evidence::Detail;
use crate::rules::finding::list::Findings;
use crate::rules::finding::subject::Subject;
use crate::rules::kernel::failed_card::remedy_for_failure;
use crate::rules::node::advice::unless_intended;
use crate::rules::node::sight::is_nothing_left_out;
use crate::rules::node::spark;
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::held::LostCard;

/// Reports the cards that are on the bus, and for which the kernel has no RDMA device.
pub fn unregistered(state: &State, findings: &mut Findings) {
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
            () if state.adapters().next().is_none() && is_nothing_left_out(state) => {
                Severity::Critical
            }
            () => Severity::warning_if(!idle.is_ethernet || has_like() || is_beside_half_a_bond()),
        };
        let address = idle.function.address;
        let model = idle.function.product.known().and_then(|product| product.short_name());
        let model = model.unwrap_or_else(|| "This adapter".to_owned());
        let look = format!("`dmesg | grep {address}`");
        let subject = Subject::without_device(Some(address.to_string()));
        // A driver that has logged its failure is loaded, so `modprobe` would not help.
        let after_failure = remedy_for_failure(&subject, findings);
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

/// Reports a card that the record remembers, and that is no longer there.
pub fn lost(
    state: &State,
    LostCard { name, pci_address, last_seen }: &LostCard,
    findings: &mut Findings,
) {
    // Another card may have moved up into the lost card's name.
    let is_name_taken = state.devices().any(|adapter| adapter.name == *name);
    let (label, place) = match pci_address {
        Some(address) if is_name_taken => {
            (&address.to_string(), format!(", at {address} as {name}"))
        }
        Some(address) => (name, format!(", at {address}")),
        None => (name, String::new()),
    };
    let age = whole_age(state.now.since(*last_seen));
    (findings.add(
        (Id::AdapterGone, Severity::Warning),
        Subject::Card { adapter: None, name: label.clone() },
        format!("It is gone. It was last seen {age} ago{place}."),
        unless_intended(
            spark::unless_switched_off("Look for it in `lspci` and `dmesg`.", state),
            label,
            state,
        ),
    ))
    .detailed(pci_address.map_or(Detail::None, Detail::Function))
    .with("address", pci_address.map(|address| address.to_string()));
}

/// Reports a card that has only the device through which its planes are managed.
pub fn lone_planes(state: &State, adapter: &Adapter, findings: &mut Findings) {
    let is_whole_node = || {
        is_nothing_left_out(state)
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
