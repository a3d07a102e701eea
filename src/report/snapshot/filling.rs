//! Fills a snapshot in from the state.

use itertools::Itertools;

use super::{
    Address, Cable, Card, Device, Gid, HealthReporter, Member, Pci, Pcie, Pkey, Port, Rate,
    Snapshot, Unreadable, Unregistered,
};
use crate::model::adapter::{self, Role};
use crate::model::cable::Module;
use crate::model::counters::Group;
use crate::model::counters::traffic::Measure;
use crate::model::pcie::{PciDetails, PciFunction, PcieLink, Route};
use crate::model::rate;
use crate::model::reading::{Known, Reading};
use crate::model::setting::Key;
use crate::report::facts;
use crate::report::json::{self, number};
use crate::report::roce::document::{self, Lossless};
use crate::report::signal::document::Signal;
use crate::rules::node::cable;
use crate::rules::node::netdev::Netdev;
use crate::rules::{Criteria, Findings};
use crate::state::adapter::Adapter;
use crate::state::hardware::Kind;
use crate::state::part::Part;
use crate::state::{self, State};

fn text(reading: &Reading<impl ToString>) -> Option<String> {
    reading.known().map(ToString::to_string)
}

impl Snapshot {
    pub fn of(state: &State) -> Self {
        let idle = state.unregistered();
        let has_signals = cable::cables(state).any(|cable| cable.signal.was_asked_for());
        let findings = has_signals.then(|| Findings::of(state, &Criteria::default()));
        let portless = state.devices().filter(|adapter| adapter.ports.is_empty());
        Self {
            schema: json::SCHEMA,
            host: state.host.clone(),
            time: json::time(state.wall_time(state.now)),
            kernel: state.kernel_release().cloned(),
            addresses: (state.ip_addresses().into_iter().flatten())
                .map(|address| Address {
                    netdev: address.netdev.clone(),
                    ip: address.ip.to_string(),
                })
                .collect(),
            devices: state
                .adapters()
                .map(|adapter| Device::of(state, adapter, findings.as_ref()))
                .collect(),
            cards: state
                .adapters()
                .filter_map(|adapter| Card::of_first_device(state, adapter))
                .collect(),
            unregistered: idle
                .map(|card| Unregistered {
                    pci: Pci::of(&card.function, None),
                    reason: card.reason(),
                })
                .collect(),
            unreadable: portless
                .map(|adapter| Unreadable {
                    name: adapter.name.clone(),
                    reason: adapter.error().unwrap_or_default(),
                })
                .collect(),
        }
    }
}

impl Card {
    fn of_first_device(state: &State, first: &Adapter) -> Option<Self> {
        let is_card = first.card == first.id
            && !matches!(
                state.kind_of(first),
                Kind::VirtualFunction | Kind::SubFunction | Kind::Software
            );
        is_card.then(|| {
            let links = state.links().filter(|(adapter, _)| adapter.card == first.id);
            let addresses =
                state.card_of(first).filter_map(|adapter| adapter.identity.pci_address());
            Self {
                devices: state.card_of(first).map(|adapter| adapter.name.clone()).collect(),
                links: links.map(|(adapter, port)| adapter.label(port)).collect(),
                pci_addresses: addresses
                    .map(|address| address.first_function().to_string())
                    .unique()
                    .collect(),
            }
        })
    }
}

impl Device {
    /// Describes one adapter. `findings` is `None` unless signals were read.
    fn of(state: &State, adapter: &Adapter, findings: Option<&Findings>) -> Self {
        let (identity, vpd) = (&adapter.identity, adapter.latest.vpd.clone().unwrap_or_default());
        let sensors = adapter.sensors().iter();
        Self {
            name: adapter.name.clone(),
            fw_ver: text(&identity.fw_ver),
            stored_fw_ver: adapter.latest.firmware.known().map(|firmware| firmware.stored.clone()),
            pending_fw_ver: adapter.pending_firmware().map(str::to_owned),
            driver_version: text(&adapter.latest.driver_version),
            health_reporters: adapter
                .latest
                .health
                .known()
                .map(|reporters| reporters.iter().map(HealthReporter::of).collect()),
            hca_type: text(&identity.hca_type),
            hw_rev: text(&identity.hw_rev),
            board_id: text(&identity.board_id),
            node_guid: text(&identity.node_guid),
            sys_image_guid: text(&identity.sys_image_guid),
            node_desc: text(&identity.node_desc),
            node_type: identity.node_type.known().map(|node_type| node_type.name.clone()),
            model: identity.model.clone(),
            role: match adapter.role() {
                Role::Physical => super::PHYSICAL,
                Role::Virtual(_) => super::VIRTUAL,
                Role::Management if identity.is_smi => super::SMI,
                Role::Management => super::SWITCH_MANAGEMENT,
            }
            .to_owned(),
            kind: state.kind_of(adapter).to_string(),
            guid_vendor: identity.guid_vendor.clone(),
            board_vendor: identity.board_vendor.clone(),
            product_name: vpd.product_name,
            part_number: vpd.part_number,
            serial_number: facts::serial_number(adapter).map(str::to_owned),
            netdevs: identity.netdevs.clone(),
            temperatures: sensors
                .map(|sensor| (sensor.label.clone(), sensor.celsius.clone().ok().map(number)))
                .collect(),
            error: adapter.error(),
            pci: identity
                .pci
                .as_ref()
                .map(|function| Pci::of(function, adapter.latest.pci.known())),
            ports: adapter
                .ports
                .iter()
                .map(|port| Port::of(state, adapter, port, findings))
                .collect(),
        }
    }
}

impl Pci {
    fn of(function: &PciFunction, details: Option<&PciDetails>) -> Self {
        let route = details.map(|details| &details.route);
        // A virtual function has no link of its own.
        let of_parent = function.parent.and_then(|_| details?.other_routes.first());
        Self {
            address: function.address.to_string(),
            numa_node: route.and_then(|route| route.numa_node),
            model: text(&function.product),
            subsystem: details.and_then(|details| text(&details.subsystem)),
            revision: details
                .and_then(|details| Some(format!("{:02x}", details.revision.known()?))),
            slot: details.and_then(|details| details.slot.clone()),
            driver: function.driver.clone(),
            parent: function.parent.map(|address| address.to_string()),
            cpus: route.and_then(|route| route.cpus.clone()),
            link: route.and_then(|route| route.endpoint.current).map(Pcie::of),
            max_link: route.and_then(|route| route.endpoint.max).map(Pcie::of),
            narrowest_link: of_parent.or(route).and_then(Route::narrowest_link).map(Pcie::of),
        }
    }
}

impl Pcie {
    pub fn of(link: PcieLink) -> Self {
        Self { gts: number(link.speed.gigatransfers()), lanes: link.lanes }
    }
}

impl Port {
    fn of(
        state: &State,
        adapter: &Adapter,
        port: &state::port::Port,
        findings: Option<&Findings>,
    ) -> Self {
        let (link, counters, tables) = (&port.link, &port.counters, port.latest.tables.known());
        let values = |groups: &[Group]| {
            let tracks = counters.tracks.iter().filter(|(id, _)| groups.contains(&id.group));
            tracks.map(|(id, track)| (id.name.clone(), track.reading().ok())).collect()
        };
        let gids =
            tables.and_then(|tables| tables.gids.known()).into_iter().flatten().map(|entry| Gid {
                index: entry.index,
                gid: entry.gid.to_string(),
                r#type: entry.kind.clone(),
                netdev: entry.netdev.clone(),
                ip: entry.ip(&port.info).map(|ip| ip.to_string()),
            });
        let pkeys = tables.and_then(|tables| tables.pkeys.known()).into_iter().flatten();
        let saturated = counters.tracks.iter().filter(|(_, track)| track.is_saturated());
        let whole = state.port(adapter.link_of(port)).filter(|_| port.part != Part::Link);
        let in_use = |key| port.latest.settings.known().filter(|_| port.setting(key).is_ok());
        let netdev = |member| Netdev { adapter, port, member };
        let member = |member| Member {
            lossless: Lossless::of(netdev(Some(member))),
            statistics: document::statistics(netdev(Some(member))),
            netdev: member.netdev.clone(),
            up: member.is_up.known().copied(),
            gbps: member.speed.map(|speed| number(speed.gbps())),
            cable: Cable::plugged_into(cable::Cable::of(adapter, port, Some(member))),
        };
        Self {
            number: port.number(),
            state: link.state.known().map(|state| state.name.clone()),
            phys_state: link.phys_state.known().map(|state| state.name.clone()),
            link_layer: text(&port.info.link_layer),
            rate: link.rate.known().map(Rate::of),
            capacity_gbps: port.rate().ok().map(|rate| number(rate.nominal.gbps())),
            lid: link.lid.known().map(|lid| lid.0),
            sm_lid: link.sm_lid.known().map(|lid| lid.0),
            lmc: tables.and_then(|tables| tables.lmc.clone().ok()),
            sm_sl: tables.and_then(|tables| tables.sm_sl.clone().ok()),
            cap_mask: tables.and_then(|tables| Some(format!("{:#010x}", tables.cap_mask.known()?))),
            port_guid: port.info.guid.map(|guid| guid.to_string()),
            netdevs: port.info.netdevs.clone(),
            netdev_state: text(&link.netdev_state),
            gids: gids.collect(),
            pkeys: pkeys
                .map(|entry| Pkey { index: entry.index, pkey: entry.pkey.to_string() })
                .collect(),
            gid_index: in_use(Key::GidIndex).and_then(|settings| settings.gid_index),
            ipoib_mode: port.setting(Key::IpoibMode).ok().map(|mode| mode.value()),
            ipoib_mtu: in_use(Key::IpoibMtu).and_then(|settings| settings.ipoib_mtu),
            rx_bytes: counters.total(Measure::RxBytes),
            tx_bytes: counters.total(Measure::TxBytes),
            rx_packets: counters.total(Measure::RxPackets),
            tx_packets: counters.total(Measure::TxPackets),
            counters: values(&[Group::Standard, Group::Extended]),
            hw_counters: values(&[Group::Hardware]),
            netdev_counters: values(&[Group::Netdev]),
            saturated: saturated.map(|(id, _)| id.name.clone()).collect(),
            cable: Cable::plugged_into(cable::Cable::of(adapter, port, None)),
            part_of: whole.map(|(adapter, port)| adapter.label(port)),
            dormant: adapter.is_dormant(port),
            members: link.members.iter().map(member).collect(),
            lossless: Lossless::of_port((adapter, port)),
            statistics: document::statistics(netdev(None)),
            signals: findings
                .iter()
                .flat_map(|findings| {
                    let asked = cable::Cable::all_of(adapter, port)
                        .filter(|cable| cable.signal.was_asked_for());
                    asked.map(|cable| Signal::of(cable, findings))
                })
                .collect(),
        }
    }
}

impl Rate {
    pub fn of(rate: &rate::Rate) -> Self {
        Self {
            gbps: number(rate.nominal.gbps()),
            width: rate.width.map(|width| width.to_string()),
            speed: rate.speed.as_ref().map(ToString::to_string),
        }
    }
}

impl Cable {
    pub fn plugged_into(cable: cable::Cable) -> Option<Self> {
        cable.signal.module().map(|(_, module)| Self::of(module))
    }

    fn of(module: &Module) -> Self {
        Self {
            form: module.form.clone(),
            vendor: module.vendor.clone(),
            part_number: module.part_number.clone(),
            serial_number: module.serial_number.clone(),
            fw_ver: module.firmware.clone(),
            length_m: module.length_metres.map(number),
            temperature_c: module.celsius.map(number),
            rx_mw: module.lanes.iter().map(|lane| lane.rx_milliwatts.map(number)).collect(),
            tx_mw: module.lanes.iter().map(|lane| lane.tx_milliwatts.map(number)).collect(),
        }
    }
}

impl HealthReporter {
    fn of(reporter: &adapter::HealthReporter) -> Self {
        let adapter::HealthReporter { errors, recoveries, .. } = *reporter;
        Self { name: reporter.name.clone(), state: reporter.state().to_owned(), errors, recoveries }
    }
}
