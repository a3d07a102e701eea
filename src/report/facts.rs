//! Labelled facts about adapters and ports, worded once for `show` and for the screen.

use itertools::Itertools;

use crate::model::adapter::{GidEntry, PkeyEntry, Role};
use crate::model::cable::{Direction, NO_LIGHT_DBM};
use crate::model::counters::traffic::Measure;
use crate::model::firmware::catalogue::Catalogue;
use crate::model::firmware::origin::{Caution, Origin};
use crate::model::link::Coded;
use crate::model::pcie::PciFunction;
use crate::model::reading::{Known, Missing, Reading};
use crate::model::setting::Key;
use crate::model::units::quantity;
use crate::rules::node::cable::Cable;
use crate::rules::node::likeness::DevicePort;
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::hardware::Kind;
use crate::state::part::Part;
use crate::state::port::Port;

/// Labels with their values. A fact that does not apply is left out. A fact that should be known,
/// and is not, has the reason in place of its value.
pub type Facts = Vec<(&'static str, Reading<String>)>;

fn shown(reading: &Reading<impl ToString>) -> Reading<String> {
    reading.as_ref().map(ToString::to_string).map_err(Clone::clone)
}

pub(super) fn optional(value: Option<impl ToString>) -> Reading<String> {
    value.map(|value| value.to_string()).ok_or(Missing::Unsupported)
}

fn with_note(reading: Reading<String>, note: Option<impl std::fmt::Display>) -> Reading<String> {
    reading.map(|text| note.map_or(text.clone(), |note| format!("{text} ({note})")))
}

fn list(names: &[String]) -> Reading<String> {
    optional((!names.is_empty()).then(|| names.join(" ")))
}

pub(super) fn applicable(mut facts: Facts) -> Facts {
    facts.retain(|(_, value)| !matches!(value, Err(Missing::Unsupported | Missing::NoAnswer)));
    facts
}

/// A card's facts come in parts, which the screen and the ticket arrange in their own ways.
pub struct Card {
    pub model_and_firmware: Facts,
    pub board: Facts,
    pub vpd: Facts,
    pub serial: Facts,
    pub same_card: Facts,
    pub rest: Facts,
}

impl Card {
    pub fn all(self) -> Facts {
        [self.model_and_firmware, self.board, self.vpd, self.serial, self.same_card, self.rest]
            .concat()
    }
}

pub fn card(state: &State, adapter: &Adapter, catalogue: &Catalogue) -> Card {
    let identity = &adapter.identity;
    let pending = adapter
        .pending_firmware()
        .map(|version| format!("{version} is flashed, and runs after a reset"));
    let model_and_firmware = vec![
        ("Model", optional(identity.model.as_ref())),
        ("Firmware", with_note(shown(&identity.fw_ver), pending)),
    ];
    let maker = identity.psid().map(|psid| psid_note(psid, catalogue));
    let board = vec![("Board ID (PSID)", with_note(shown(&identity.board_id), maker))];
    let serial = applicable(vec![("Serial number", optional(serial_number(adapter)))]);
    let label = match &adapter.latest.vpd {
        Ok(vpd) => vec![
            ("Product", optional(vpd.product_name.as_ref())),
            (
                "Part number",
                with_note(
                    optional(vpd.part_number.as_ref()),
                    vpd.revision.as_ref().map(|revision| format!("rev {revision}")),
                ),
            ),
        ],
        Err(why) if serial.is_empty() => vec![("Part, serial", Err(why.clone()))],
        Err(why) => vec![("Part number", Err(why.clone()))],
    };
    let temperatures = adapter.sensors().iter().map(|sensor| match &sensor.celsius {
        Ok(celsius) => format!("{} {celsius:.0} C", sensor.label),
        Err(why) => format!("{} unknown ({why})", sensor.label),
    });
    let others = state.card_of(adapter).filter(|other| other.id != adapter.id);
    let others = others.map(|other| other.name.clone()).collect_vec();
    let same_card = applicable(vec![("Same card", list(&others))]);
    let rest = applicable(vec![
        ("Node GUID", with_note(shown(&identity.node_guid), identity.guid_vendor.as_ref())),
        ("System GUID", shown(&identity.sys_image_guid)),
        ("Description", shown(&identity.node_desc)),
        ("HCA type", shown(&identity.hca_type)),
        ("Hardware rev", shown(&identity.hw_rev)),
        ("Role", optional(role(state, adapter))),
        ("Netdevs", list(&identity.netdevs)),
        ("Queue pairs", optional(adapter.latest.totals.known().map(|totals| totals.queue_pairs))),
        ("Temperature", optional(temperatures.reduce(|a, b| format!("{a}, {b}")))),
        ("Health", adapter.latest.health.clone().map(|reporters| reporters.iter().join(", "))),
    ]);
    Card { model_and_firmware, board, vpd: applicable(label), serial, same_card, rest }
}

/// Returns the serial number on the card's label. The VPD needs root, and devlink does not.
pub fn serial_number(adapter: &Adapter) -> Option<&str> {
    let of_vpd = adapter.latest.vpd.known().and_then(|vpd| vpd.serial_number.as_deref());
    of_vpd.or_else(|| adapter.latest.firmware.known()?.board_serial.as_deref())
}

/// Names the card's maker, as far as its PSID proves it.
fn psid_note(psid: &str, catalogue: &Catalogue) -> String {
    let Origin { maker, caution, .. } = Origin::of(psid, catalogue);
    match (maker, caution) {
        (None, _) => "the owner of this prefix is unknown".to_owned(),
        (Some(maker), Some(Caution::TakesImagesOf(_))) => format!("takes {maker} firmware"),
        (Some(maker), Some(Caution::ResoldBy(_))) => format!("sold by {maker}"),
        (Some(maker), _) => format!("a prefix of {maker}"),
    }
}

fn role(state: &State, adapter: &Adapter) -> Option<String> {
    Some(match (state.kind_of(adapter), adapter.role()) {
        (Kind::SubFunction, Role::Virtual(parent)) => format!("sub-function of {parent}"),
        (_, Role::Virtual(parent)) => format!("virtual function of {parent}"),
        (Kind::Bond, _) => "bond of several links".to_owned(),
        (Kind::Half, _) => "one half of a port with two PCIe links".to_owned(),
        (Kind::Smi, _) => "subnet management only, with a port for each plane".to_owned(),
        (Kind::SwitchManagement, _) => "NVSwitch management".to_owned(),
        _ => return None,
    })
}

/// Returns the other parts of the port's link: its halves, its planes and a bond's members.
pub fn parts(state: &State, adapter: &Adapter, port: &Port) -> Facts {
    let label = |(adapter, port): DevicePort| adapter.label(port);
    let plane = |(adapter, port): DevicePort| {
        format!("{} {}", adapter.label(port), adapter.describe(port, state.now))
    };
    let planes = state.planes_of((adapter.id, port.number())).map(plane);
    let link = Some(adapter.link_of(port)).filter(|_| matches!(port.part, Part::Plane(_)));
    let members = port.link.members.iter().map(|member| {
        let speed = member.speed.map_or(String::new(), |speed| format!(" at {speed}"));
        format!("{} {}{speed}", member.netdev, member.describe())
    });
    let joined = |a, b| format!("{a}, {b}");
    applicable(vec![
        ("Same link", optional(state.halves_of(adapter, port).map(label).reduce(joined))),
        ("Planes", optional(planes.reduce(joined))),
        ("Plane of", optional(link.and_then(|link| state.port(link)).map(label))),
        ("Bond members", optional(members.reduce(joined))),
    ])
}

pub fn function(function: &PciFunction) -> Facts {
    applicable(vec![
        ("PCI address", Ok(function.address.to_string())),
        ("PCI device", shown(&function.product)),
        ("Driver", optional(function.driver.as_ref())),
    ])
}

pub fn pci(adapter: &Adapter) -> Facts {
    let of_function = adapter.identity.pci.as_ref().map(function).unwrap_or_default();
    let version = applicable(vec![
        ("Driver version", adapter.latest.driver_version.clone()),
        ("Kernel", adapter.latest.kernel_release.clone()),
    ]);
    [of_function, version, slot(adapter)].concat()
}

/// Returns the facts about the adapter's PCIe slot. They are shown after those from [`function`].
pub fn slot(adapter: &Adapter) -> Facts {
    let Ok(details) = &adapter.latest.pci else { return Vec::new() };
    let (route, card) = (&details.route, &details.route.endpoint);
    let most = card.max.filter(|max| Some(*max) != card.current);
    let numa = route.numa_node.map_or("unknown".to_owned(), |node| node.to_string());
    let cpus = route.numa_node.and(route.cpus.as_ref()).map(|cpus| format!("CPUs {cpus}"));
    applicable(vec![
        ("Subsystem", shown(&details.subsystem)),
        ("Revision", details.revision.clone().map(|revision| format!("{revision:02x}"))),
        ("Slot", optional(details.slot.as_ref())),
        (
            "PCIe link",
            with_note(optional(card.current), most.map(|max| format!("the card can do {max}"))),
        ),
        ("NUMA node", with_note(Ok(numa), cpus)),
    ])
}

pub fn link(port: &Port) -> Facts {
    let link = &port.link;
    let name = |state: &Reading<Coded>| state.clone().map(|state| state.name);
    let mut facts = vec![
        ("State", name(&link.state)),
        ("Physical state", name(&link.phys_state)),
        ("Rate", shown(&port.rate())),
    ];
    // A down port keeps the LIDs that it last had.
    let lid = |lid| {
        if link.is_up() && !port.info.is_ethernet() {
            shown(lid)
        } else {
            Err(Missing::Unsupported)
        }
    };
    let total = |measure| {
        let full = port.counters.is_saturated(measure).then_some("stuck at its maximum");
        with_note(
            optional(port.counters.total(measure).map(|bytes| quantity(bytes as f64, "B"))),
            full,
        )
    };
    let lmc =
        port.latest.tables.known().and_then(|tables| tables.lmc.known()).filter(|&&lmc| lmc > 0);
    let setting =
        |key| optional(port.latest.settings.known().and_then(|all| Some(all.get(key)?.value())));
    let panel_label = port.latest.neighbor.known().and_then(|far| far.panel_label.as_ref());
    facts.extend(applicable(vec![
        ("Link layer", shown(&port.info.link_layer)),
        ("Base LID", with_note(lid(&link.lid), lmc.map(|lmc| format!("LMC {lmc}")))),
        ("SM LID", lid(&link.sm_lid)),
        ("Port GUID", optional(port.info.guid)),
        ("Netdevs", with_note(list(&port.info.netdevs), link.netdev_state.known())),
        (
            "IPoIB",
            with_note(
                setting(Key::IpoibMtu).map(|mtu| format!("MTU {mtu}")),
                setting(Key::IpoibMode).ok().map(|mode| mode + " mode"),
            ),
        ),
        ("GID index", setting(Key::GidIndex)),
        ("Far end", with_note(shown(&port.latest.neighbor), panel_label)),
        ("Received", total(Measure::RxBytes)),
        ("Sent", total(Measure::TxBytes)),
    ]));
    facts
}

pub fn module(cable: Cable) -> Facts {
    let Some((_, module)) = cable.signal.module() else {
        let is_ethernet = cable.port.info.is_ethernet();
        let why = match (cable.why_kernel_gave_no_module(), cable.mlxlink("-m")) {
            _ if cable.signal.tool.report().is_some() => Missing::Unsupported,
            (Some(Missing::Because(why)), Some(tool)) if !is_ethernet => Missing::Because(
                match cable.signal.tool.gap.as_ref().filter(|gap| **gap != Missing::NoAnswer) {
                    Some(gap) => gap.to_string(),
                    None => format!("{why}; try --link, which runs {tool}"),
                },
            ),
            (why, _) => why.unwrap_or(Missing::NoAnswer),
        };
        return applicable(vec![("Cable", Err(why))]);
    };
    let length = module.length_metres.map(|metres| format!("{metres} m"));
    let most =
        module.limits.celsius.map_or(String::new(), |[_, high]| format!(" (limit {high:.0})"));
    let celsius = module.celsius.map(|celsius| format!("{celsius:.1} C{most}"));
    let serial = module.serial_number.as_ref().map(|serial| format!("serial {serial}"));
    let name = [&module.vendor, &module.part_number].into_iter().flatten().join(" ");
    let parts = [Some(name), Some(module.form.clone()), length, serial, celsius];
    let light = |direction| {
        let levels = module.light(direction).into_iter().map(|level| match level {
            ..=NO_LIGHT_DBM => "dark".to_owned(),
            _ => format!("{level:.1}"),
        });
        let levels = levels.reduce(|a, b| format!("{a}  {b}")).map(|levels| levels + " dBm");
        let limits = module.light_limits(direction);
        with_note(
            optional(levels),
            limits.map(|[low, high]| format!("limits {low:.1} to {high:.1}")),
        )
    };
    applicable(vec![
        ("Cable", Ok(parts.into_iter().flatten().filter(|part| !part.is_empty()).join(", "))),
        ("Light in", light(Direction::In)),
        ("Light out", light(Direction::Out)),
        ("Cable firmware", optional(module.firmware.as_ref())),
    ])
}

/// Returns the port's GIDs and P_Keys. Only the first row of each table has a label.
pub fn tables(port: &Port) -> Facts {
    let Ok(tables) = &port.latest.tables else { return Vec::new() };
    let gid = |entry: &GidEntry| {
        let ip = entry.ip(&port.info).filter(|ip| ip.is_ipv4()).map(|ip| ip.to_string());
        // On InfiniBand the kernel calls every GID "IB/RoCE v1".
        let kind = entry.kind.clone().filter(|_| port.info.is_ethernet());
        let parts =
            [Some(format!("{}: {}", entry.index, entry.gid)), kind, ip, entry.netdev.clone()];
        parts.into_iter().flatten().join("  ")
    };
    let pkey = |entry: &PkeyEntry| {
        let membership = if entry.pkey.is_full_member() { "full" } else { "limited" };
        format!("{}: {}  {membership} member", entry.index, entry.pkey)
    };
    let rows = |label, rows: Reading<Vec<String>>| match rows {
        Ok(rows) => {
            [label].into_iter().chain(std::iter::repeat("")).zip(rows.into_iter().map(Ok)).collect()
        }
        Err(why) => vec![(label, Err(why))],
    };
    let gids = rows("GIDs", tables.gids.clone().map(|entries| entries.iter().map(gid).collect()));
    let pkeys =
        rows("P_Keys", tables.pkeys.clone().map(|entries| entries.iter().map(pkey).collect()));
    applicable([gids, pkeys].concat())
}
