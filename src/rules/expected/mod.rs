//! Findings against an expectation file.

mod difference;
mod least_firmware;
pub mod matching;
mod names;
mod site_limits;

use std::collections::{HashMap, HashSet};

use enumset::enum_set;
use itertools::Itertools;

use self::difference::differs;
use self::matching::{ExpectedSlot, Matching, is_same, missing};
use super::criteria::Criteria;
use super::finding::Severity;
use super::finding::evidence::Detail;
use super::finding::list::Findings;
use super::finding::subject::Subject;
use super::gap::Gap;
use super::node::advice::{Shows, link_tool, mellanox_tool, with_command};
use super::node::likeness::pcie_link;
use super::node::netdev::Netdev;
use super::node::spark::unless_switched_off;
use super::node::waiting::waiting_for;
use super::rule::{Inputs, Rule};
use crate::model::expectation::{ExpectedAdapters, ExpectedPort};
use crate::model::finding::{FindingId as Id, Scope};
use crate::model::ids::{AdapterId, PciAddress};
use crate::model::reading::Known;
use crate::model::scan::Unregistered;
use crate::model::setting::Setting;
use crate::probe::registry::Probe;
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::part::PortKey;

const CHANGE_THE_FILE: &str = "If the node is right, change the expectation file.";

/// This rule must follow the others, because it lowers the severity of the findings that the file accepts.
pub const RULE: Rule =
    Rule::new(enum_set!(Probe::Link | Probe::Pci | Probe::Errors), judge).with_gaps(gaps);

fn gaps(inputs: &Inputs, gaps: &mut Vec<Gap>) {
    site_limits::gaps(inputs, gaps);
    least_firmware::gaps(inputs, gaps);
}

fn judge(Inputs { state, criteria, .. }: &Inputs, findings: &mut Findings) {
    let Some(expectations) = &criteria.expectations else { return };
    let Matching { slots, extra } = Matching::of(state, expectations);
    let mut accepted: HashSet<_> = expectations.accept.iter().map(|&id| (None, None, id)).collect();
    for &ExpectedSlot { group, adapter, .. } in &slots {
        let Some(adapter) = adapter else { continue };
        card(adapter, group, findings);
        group.ports.iter().for_each(|expected| port(state, adapter, expected, findings));
        accepted.extend(group.accept.iter().map(|&id| (Some(adapter.id), None, id)));
        for port in group.ports.iter().filter(|port| !port.must_be_active()) {
            let ids = [Id::PortDown, Id::PortDisabled, Id::LinkLayerDiffers];
            accepted.extend(ids.map(|id| (Some(adapter.id), Some(port.number), id)));
        }
    }
    least_firmware::judge(state, expectations, findings);
    let mut idle = state.scan.iter().flat_map(|scan| &scan.unregistered).collect_vec();
    for slot in missing(state, &slots) {
        missing_card(state, slot, &slots, &mut idle, findings);
    }
    for adapter in extra.into_iter().filter(|_| !expectations.adapters.is_empty()) {
        let message = "The expectation file does not list it.";
        findings.add((Id::AdapterExtra, Severity::Info), adapter, message, CHANGE_THE_FILE);
    }
    self::names::judge(&slots, expectations, findings);
    site_limits::judge(state, expectations, findings);
    settings(state, criteria, findings);
    for finding in &mut findings.all {
        let (adapter, port) = (finding.subject.adapter(), finding.subject.port());
        let subjects = [(None, None), (adapter, None), (adapter, port)];
        if subjects.iter().any(|&(adapter, port)| accepted.contains(&(adapter, port, finding.id))) {
            finding.severity = Severity::Info;
        }
    }
}

fn missing_card(
    state: &State,
    slot @ ExpectedSlot { group, .. }: &ExpectedSlot,
    slots: &[ExpectedSlot],
    idle: &mut Vec<&Unregistered>,
    findings: &mut Findings,
) {
    let make = group.model.as_deref().or(group.board_id.as_deref()).unwrap_or("adapter");
    let present =
        slots.iter().filter(|other| std::ptr::eq(other.group, *group) && other.adapter.is_some());
    let listed_at = slot.address.filter(|_| slot.is_by_address);
    let (idle_at, action) = take_idle_card(idle, group, listed_at, findings).unzip();
    // When a card is gone, the kernel gives its name to the next one, and so on down the list.
    let (label, place) = match (listed_at, slot.taken_name) {
        (Some(address), Some(name)) => (
            Some(address.to_string()),
            format!(" It was {name}, and another card has that name now."),
        ),
        (Some(address), None) => (slot.name.map(str::to_owned), format!(" It was at {address}.")),
        (None, _) => (slot.name.map(str::to_owned), String::new()),
    };
    let address = listed_at.or(idle_at);
    (findings.add(
        (Id::AdapterMissing, Severity::Critical),
        Subject::without_device(label),
        format!("One {make} of {} expected is missing.{place}", group.count()),
        action.unwrap_or_else(|| unless_switched_off("Look for it in `lspci` and `dmesg`.", state)),
    ))
    .with("expected", group.count())
    .with("found", present.count())
    .with("address", address.map(|address| address.to_string()))
    .detailed(address.map_or(Detail::None, Detail::Function));
}

/// Removes from `idle` the card that has no device, and is at `listed_at` or else of this model.
/// Returns its address and the remedy.
fn take_idle_card(
    idle: &mut Vec<&Unregistered>,
    group: &ExpectedAdapters,
    listed_at: Option<PciAddress>,
    findings: &Findings,
) -> Option<(PciAddress, String)> {
    let (place, finding) = idle.iter().enumerate().find_map(|(place, card)| {
        let model = card.function.product.known().and_then(|product| product.short_name());
        let address = card.function.address.to_string();
        let mut faults = findings.all.iter().filter(|finding| finding.severity.is_fault());
        let finding = faults.find(|fault| {
            fault.id == Id::NoRdmaDevice && fault.subject.device() == Some(&address)
        })?;
        let is_of_model = is_same(group.model.as_ref(), model.as_ref());
        listed_at
            .map_or(is_of_model, |listed| listed == card.function.address)
            .then_some((place, finding))
    })?;
    Some((idle.remove(place).function.address, finding.action.clone()))
}

/// Returns the adapters that must have an Active port.
pub fn expected_active(state: &State, criteria: &Criteria) -> Vec<AdapterId> {
    let Some(expectations) = &criteria.expectations else { return Vec::new() };
    let slots = Matching::of(state, expectations).slots;
    let must_be_active =
        |slot: &&ExpectedSlot| slot.group.ports.iter().any(ExpectedPort::must_be_active);
    let filled = slots.iter().filter(must_be_active).filter_map(|slot| slot.adapter);
    filled.map(|adapter| adapter.id).collect()
}

/// Returns what the file says of each port that is here.
pub fn expected_ports<'a>(
    state: &'a State,
    criteria: &'a Criteria,
) -> HashMap<PortKey, &'a ExpectedPort> {
    let slots = criteria
        .expectations
        .iter()
        .flat_map(|expectations| Matching::of(state, expectations).slots);
    let filled = slots.filter_map(|slot| Some((slot.adapter?.id, &slot.group.ports)));
    filled.flat_map(|(id, ports)| ports.iter().map(move |port| ((id, port.number), port))).collect()
}

/// Returns the expected settings of the netdevs that are up. Some settings are gone while a link is
/// down.
pub fn expected_settings<'a>(
    state: &'a State,
    criteria: &'a Criteria,
) -> Vec<(Netdev<'a>, Setting)> {
    let Some(expectations) = &criteria.expectations else { return Vec::new() };
    let mut all = Vec::new();
    for ExpectedSlot { group, adapter, .. } in Matching::of(state, expectations).slots {
        for expected in &group.ports {
            let port = adapter.and_then(|adapter| state.port((adapter.id, expected.number)));
            for setting in expected.settings() {
                let netdevs =
                    port.into_iter().flat_map(|port| Netdev::with_setting(port, setting.key()));
                all.extend(netdevs.map(|netdev| (netdev, setting.clone())).collect_vec());
            }
        }
    }
    all
}

/// Reports the settings that differ from the file. A setting that cannot be read is a gap, and
/// makes the verdict unknown.
fn settings(state: &State, criteria: &Criteria, findings: &mut Findings) {
    for (netdev, expected) in expected_settings(state, criteria) {
        let actual = netdev
            .setting(expected.key())
            .ok()
            .filter(|_| !netdev.awaits(expected.key(), state.now));
        let Some(actual) = actual.filter(|actual| !actual.satisfies(&expected)) else { continue };
        let (kind, message) = (
            (Id::SettingUnexpected, Severity::Warning),
            format!("It has {actual}; expected {expected}."),
        );
        (findings.add_of_netdev(kind, netdev, message, netdev.remedy(&expected)))
            .detailed(Detail::WantedSetting(expected.clone()))
            .with("setting", expected.key().to_string())
            .with("actual", actual.to_json())
            .with("expected", expected.to_json());
    }
}

fn card(adapter: &Adapter, group: &ExpectedAdapters, findings: &mut Findings) {
    let (identity, firmware) = (&adapter.identity, adapter.identity.fw_ver.known());
    for (id, what, expected, actual) in [
        (Id::ModelUnexpected, "The model", &group.model, identity.model.as_ref()),
        (Id::ModelUnexpected, "The PSID", &group.board_id, identity.board_id.known()),
        (Id::FirmwareUnexpected, "Firmware", &group.fw_ver, firmware),
    ] {
        if let Some(text) = expected.as_ref().filter(|_| !is_same(expected.as_ref(), actual)) {
            let values = (actual.cloned(), text.clone());
            let finding = differs(findings, (id, adapter.into()), what, values, CHANGE_THE_FILE);
            if id == Id::FirmwareUnexpected {
                finding.detailed(Detail::WantedFirmware(text.clone()));
            }
        }
    }
    group.fw_min.iter().for_each(|least| least_firmware::hold(adapter, least, findings));
    let link = pcie_link(adapter);
    let is_slower =
        group.pcie_gts.is_some_and(|gts| link.is_none_or(|link| link.speed.gigatransfers() < gts));
    let is_narrower =
        group.pcie_lanes.is_some_and(|lanes| link.is_none_or(|link| link.lanes < lanes));
    if (is_slower || is_narrower) && adapter.is_settled {
        let expected = [
            group.pcie_gts.map(|gts| format!("{gts} GT/s")),
            group.pcie_lanes.map(|lanes| format!("x{lanes}")),
        ];
        let actual =
            link.map(|link| format!("{} GT/s x{}", link.speed.gigatransfers(), link.lanes));
        let values = (actual, expected.into_iter().flatten().join(" "));
        let action = "Reseat the card, or check its slot.";
        (differs(findings, (Id::PcieUnexpected, adapter.into()), "PCIe", values, action))
            .with("gts", link.map(|link| link.speed.gigatransfers()))
            .with("lanes", link.map(|link| link.lanes))
            .with("expected_gts", group.pcie_gts)
            .with("expected_lanes", group.pcie_lanes);
    }
}

fn port(state: &State, adapter: &Adapter, expected: &ExpectedPort, findings: &mut Findings) {
    let about = || (Id::PortUnexpected, Subject::port_of(adapter, expected.number));
    let Some(port) = adapter.ports.iter().find(|port| port.number() == expected.number) else {
        if !state.is_partial {
            let ((id, subject), message) = (about(), "The adapter has no such port.");
            findings
                .add((id, Severity::Warning), subject, message, CHANGE_THE_FILE)
                .scoped(Scope::Node);
        }
        return;
    };
    let link_layer = port.info.link_layer.known().map(ToString::to_string);
    if let Some(layer) =
        expected.link_layer.as_ref().filter(|layer| !is_same(Some(layer), link_layer.as_ref()))
    {
        let action =
            with_command("Check the port's type", mellanox_tool("mlxconfig", adapter, "query"));
        differs(findings, about(), "The link layer", (link_layer, layer.clone()), &action)
            .scoped(Scope::Node);
    }
    let rate = port.rate().ok().map(|rate| rate.nominal);
    // A state that cannot be read makes the verdict unknown.
    if !expected.must_be_active() || !adapter.is_settled || port.link.state.is_err() {
        return;
    }
    if !port.link.is_active() {
        let wait = waiting_for(state, adapter, port);
        let scope = wait.as_ref().map_or(Scope::Link, |wait| wait.scope);
        let action = wait.map_or(CHANGE_THE_FILE.to_owned(), |wait| wait.action);
        let values = (Some(port.link.describe()), "Active".to_owned());
        differs(findings, about(), "The state", values, &action)
            .scoped(scope)
            .detailed(Detail::WantedActive);
    } else if let Some(gbps) =
        expected.rate_gbps.filter(|&gbps| rate.is_none_or(|rate| rate.gbps() < gbps))
    {
        let action = with_command(
            "Check the cable and the far port",
            link_tool(adapter, port, Shows::Cable),
        );
        let values = (rate.map(|rate| rate.to_string()), format!("{gbps} Gb/s"));
        (differs(findings, about(), "The rate", values, &action))
            .detailed(Detail::WantedRate)
            .with("gbps", rate.map(|rate| rate.gbps()))
            .with("expected_gbps", gbps);
    }
}
