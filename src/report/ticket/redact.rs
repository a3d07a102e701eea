//! Tells the redactor what is known of a node, so that a ticket loses no more than it must.

use itertools::Itertools;

use super::history::History;
use crate::formats::firmware_data;
use crate::host::system::System;
use crate::model::cable::Neighbor;
use crate::model::firmware::origin::Origin;
use crate::model::kernel::Kind;
use crate::model::pcie::PciFunction;
use crate::model::reading::Known;
use crate::model::redaction::Redactor;
use crate::report::facts;
use crate::rules::node::cable::cables;
use crate::rules::node::netdev::Netdev;
use crate::state::State;
use crate::state::event::{Change, Event};

/// The machine's model and BIOS are left unredacted only for these makers, named as the firmware
/// names them. A cloud or a large site may put its own name there.
const MACHINE_MAKERS: [&str; 11] = [
    "Dell",
    "HP",
    "Lenovo",
    "Supermicro",
    "NVIDIA",
    "GIGABYTE",
    "Giga Computing",
    "ASUS",
    "Cisco",
    "FUJITSU",
    "QEMU",
];

/// Returns the redactor, and the facts about the system with the kernel's release redacted.
pub fn prepare(
    state: &State,
    history: &History,
    system: &System,
    other_host_names: Vec<String>,
) -> (Redactor, System) {
    let events = history.events().collect_vec();
    let mut redactor = Redactor::new(&[other_host_names, secrets(state, &events)].concat());
    for name in names(state, &events) {
        redactor.name(&name);
    }
    for label in makers_labels(state) {
        redactor.makers_label(&label);
    }
    for version in state.devices().filter_map(|adapter| adapter.latest.driver_version.known()) {
        redactor.version(version);
    }
    let mut system = system.clone();
    system.kernel = system.kernel.map(|release| redactor.version(&release));
    let maker = system.machine.known().map(|machine| machine.to_lowercase()).unwrap_or_default();
    if MACHINE_MAKERS.iter().any(|known| maker.starts_with(&known.to_lowercase())) {
        for label in system.machine.iter().chain(&system.bios) {
            redactor.makers_label(label);
        }
    }
    (redactor, system)
}

/// Returns whether an event stays in a redacted ticket. A driver's unrecognised warnings are
/// dropped, except the firmware's health report, whose form is known.
pub fn is_worth_keeping(event: &Event) -> bool {
    event.message().is_none_or(|message| {
        message.kind != Kind::Other || message.original.contains("print_health_info")
    })
}

/// Returns the texts that must be redacted even if they look like a number or like one of hcatop's
/// own words.
fn secrets(state: &State, events: &[&Event]) -> Vec<String> {
    let mut secrets = vec![state.host.clone()];
    for adapter in state.devices() {
        secrets.extend(facts::serial_number(adapter).map(str::to_owned));
        let description = adapter.identity.node_desc.known();
        secrets.extend(description.filter(|text| **text != adapter.name).cloned());
    }
    secrets
        .extend(cables(state).filter_map(|cable| cable.signal.module()?.1.serial_number.clone()));
    let former = events.iter().filter_map(|event| match &event.change {
        Change::Neighbor(neighbor) => Some(&**neighbor),
        _ => None,
    });
    let present = state.ports().filter_map(|(_, port)| port.latest.neighbor.known());
    let names_of = |far: &Neighbor| far.name.clone().into_iter().chain([far.short_name()]);
    secrets.extend(present.chain(former).flat_map(names_of));
    secrets
}

/// Returns the names of devices, netdevs and slots, including those of devices that are not read.
fn names(state: &State, events: &[&Event]) -> Vec<String> {
    let mut names = Vec::new();
    for adapter in state.devices() {
        names.extend([&adapter.name].into_iter().chain(&adapter.identity.netdevs).cloned());
        names.extend(adapter.latest.pci.known().and_then(|details| details.slot.clone()));
    }
    for (_, port) in state.ports() {
        let lists = [&port.info.netdevs, &port.info.members, &port.info.fellows];
        names.extend(lists.into_iter().flatten().chain(&port.info.bonded_in).cloned());
    }
    let unread = state.scan.iter().flat_map(|scan| scan.excluded.iter().chain(&scan.passed_over));
    names.extend(unread.cloned());
    let logged = state.kernel_log.latest.in_order();
    let logged = logged.iter().chain(events.iter().filter_map(|event| event.message()));
    names.extend(logged.filter_map(|message| message.sender.name.clone()));
    for Event { device, change, .. } in events {
        // A card without a device goes by its PCI address.
        names.extend((!device.contains(':')).then(|| device.clone()));
        if let Change::Renamed(name) | Change::Carrier { netdev: name, .. } = change {
            names.push(name.clone());
        }
    }
    names
}

/// Returns the texts that come from the makers of the cards, the cables and the drivers.
fn makers_labels(state: &State) -> Vec<String> {
    let of_function = |function: &PciFunction| {
        [function.product.known().map(ToString::to_string), function.driver.clone()]
    };
    let idle = state.unregistered();
    let mut labels = idle.flat_map(|card| of_function(&card.function)).collect_vec();
    for adapter in state.devices() {
        let (identity, latest) = (&adapter.identity, &adapter.latest);
        let files = [&identity.fw_ver, &identity.hca_type, &identity.hw_rev, &identity.board_id];
        labels.extend(files.map(|file| file.known().cloned()));
        labels.extend(
            [&identity.model, &identity.guid_vendor, &identity.board_vendor].map(Clone::clone),
        );
        // A maker from the site's own data is redacted, since it may be the site itself.
        let origin = identity.psid().map(|psid| Origin::of(psid, firmware_data::built_in()));
        labels.push(origin.and_then(|origin| origin.maker).map(str::to_owned));
        labels.extend(identity.pci.iter().flat_map(of_function));
        labels.push(latest.pci.known().and_then(|pci| Some(pci.subsystem.known()?.to_string())));
        labels.push(adapter.pending_firmware().map(|version| version.to_string()));
        let vpd =
            latest.vpd.iter().flat_map(|vpd| [&vpd.product_name, &vpd.part_number, &vpd.revision]);
        labels.extend(vpd.cloned());
        labels.extend(adapter.sensors().iter().map(|sensor| Some(sensor.label.clone())));
        labels.extend(latest.health.iter().flatten().map(|reporter| Some(reporter.name.clone())));
    }
    for (adapter, port) in state.ports() {
        let statistics =
            Netdev::all_of((adapter, port)).filter_map(|netdev| netdev.statistics().ok());
        labels.extend(
            statistics
                .flat_map(|statistics| statistics.counts.keys())
                .map(|name| Some(name.to_string())),
        );
        labels.extend(port.counters.tracks.keys().map(|counter| Some(counter.name.to_string())));
        let states = port.link.state.iter().chain(&port.link.phys_state);
        labels.extend(states.map(|state| Some(state.name.clone())));
    }
    for (_, module) in cables(state).filter_map(|cable| cable.signal.module()) {
        labels.extend([module.vendor.clone(), module.part_number.clone()]);
    }
    labels.into_iter().flatten().collect()
}
