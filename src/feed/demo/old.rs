//! Builds a simulated node's sysfs, as the mlx5 driver lays it out.
//!
//! A device has an index, which is the number in its name, the end of its GUID, and what the
//! script knows it by.

use std::collections::BTreeSet;
use std::ops::Range;

use super::cluster::HOST;
use super::replies::Replies;
use super::script::Script;
use super::{kernel, link_tool, roce};
use crate::decode::vpd;
use crate::model::adapter::Vpd;
use crate::model::ids::{Gid, Guid, PciAddress};
use crate::model::link::{Coded, Step};
use crate::source::tree::REPLIES;
use crate::source::tree::memory::{MemoryTree, Node};

const PACKET_BYTES: u64 = 4122;
const PLANES: u8 = 4;
const VIRTUAL_FUNCTION: u16 = 0x101e;
const ERROR_COUNTERS: [&str; 11] = [
    "counters/symbol_error",
    "counters/link_error_recovery",
    "counters/link_downed",
    "counters/port_rcv_errors",
    "counters/port_rcv_remote_physical_errors",
    "counters/port_xmit_discards",
    "counters/local_link_integrity_errors",
    "hw_counters/out_of_buffer",
    "hw_counters/out_of_sequence",
    "hw_counters/packet_seq_err",
    "hw_counters/local_ack_timeout_err",
];

const INFINIBAND_CONGESTION: &[&str] = &["counters/port_xmit_wait"];
const ROCE_CONGESTION: &[&str] = &[
    "hw_counters/rp_cnp_handled",
    "hw_counters/np_cnp_sent",
    "hw_counters/np_ecn_marked_roce_packets",
];

#[derive(Clone, Copy)]
pub enum Medium {
    InfiniBand { lane_gbps: u32, speed: &'static str },
    Ethernet { gbps: u32 },
}

/// A model of card.
pub struct Chip {
    pub device_id: u16,
    pub label: &'static str,
    pub part_number: &'static str,
    pub board_id: &'static str,
    /// The usual version, and an older one.
    pub firmware: [&'static str; 2],
    pub medium: Medium,
    /// The share of the rate that one device's traffic may take.
    pub load: f64,
}

/// Where a card's PCIe link is.
#[derive(Clone)]
pub struct Slot {
    /// The folder of the bridge above it.
    pub bridge: String,
    pub bus: u8,
    /// In GT/s.
    pub speed: &'static str,
    pub numa_node: u8,
    /// Of its device.
    pub index: u8,
    /// The index of the first device of its card.
    pub card: u8,
}

pub struct Builder {
    tree: MemoryTree,
    script: Script,
    gpus: Vec<PciAddress>,
    functions: Vec<kernel::Function>,
}

impl Builder {
    pub fn new(script: Script) -> Self {
        Self { tree: MemoryTree::default(), script, gpus: Vec::new(), functions: Vec::new() }
    }

    pub fn finish(mut self) -> (MemoryTree, Vec<PciAddress>) {
        self.files("sys/module/nvidia_peermem", &[("version", "570.86.15")]);
        self.files("proc/self", &[("limits", "Max locked memory unlimited unlimited bytes")]);
        self.tree.insert("sys/class/iommu", Node::Dir(BTreeSet::new()));
        kernel::add(&mut self.tree, self.script, &self.functions);
        (self.tree, self.gpus)
    }

    fn replies(&mut self, index: u8) -> Replies<'_> {
        Replies { tree: &mut self.tree, script: self.script, index }
    }

    fn files(&mut self, dir: &str, files: &[(&str, &str)]) {
        for (name, text) in files {
            self.tree.insert(format!("{dir}/{name}"), Node::File(format!("{text}\n").into()));
        }
    }

    fn live(&mut self, path: String, text: impl Fn(Script) -> String + Send + Sync + 'static) {
        let script = self.script;
        self.tree.insert(path, Node::Generated(Box::new(move || text(script).into())));
    }

    fn link(&mut self, path: String, target: &str) {
        self.tree.insert(path, Node::Link(format!("/{target}").into()));
    }

    /// Lists `dir` in a class or on a bus, and returns it.
    fn listed(&mut self, listing: &str, dir: String) -> String {
        let name = dir.rsplit('/').next().unwrap_or_default();
        self.link(format!("sys/{listing}/{name}"), &dir);
        dir
    }

    /// `place` is the device and function number, and `ids` the class, vendor and device.
    fn function(&mut self, slot: &Slot, place: &str, [class, vendor, device]: [&str; 3]) -> String {
        let dir = format!("{}/0000:{:02x}:{place}", slot.bridge, slot.bus);
        let cpus = format!("{}-{}", slot.numa_node * 56, slot.numa_node * 56 + 55);
        self.files(&dir, &[("class", class), ("vendor", vendor), ("device", device)]);
        self.files(&dir, &[("numa_node", &slot.numa_node.to_string()), ("local_cpulist", &cpus)]);
        for which in ["current", "max"] {
            let (speed, width) = (format!("{which}_link_speed"), format!("{which}_link_width"));
            self.files(&dir, &[(&speed, &format!("{} GT/s PCIe", slot.speed)), (&width, "16")]);
        }
        self.listed("bus/pci/devices", dir)
    }

    fn below(&mut self, above: &Slot, place: &str, ids: [&str; 3], buses: u8) -> Slot {
        Slot { bridge: self.function(above, place, ids), bus: above.bus + buses, ..above.clone() }
    }

    fn root_port(&mut self, index: u8, speed: &'static str, numa_node: u8) -> Slot {
        let bus = 0x18 * (index + 1);
        let bridge = format!("sys/devices/pci0000:{bus:02x}");
        let root = Slot { bridge, bus, speed, numa_node, index, card: index };
        self.below(&root, "01.0", ["0x060400", "0x8086", "0x352a"], 1)
    }

    fn labelled(&mut self, slot: Slot) -> Slot {
        let dir = format!("sys/bus/pci/slots/{}", slot.index + 1);
        self.files(&dir, &[("address", &format!("0000:{:02x}:00", slot.bus))]);
        slot
    }

    /// Right under a processor. They take turns.
    pub fn slot(&mut self, index: u8, speed: &'static str) -> Slot {
        let slot = self.root_port(index, speed, index % 2);
        self.labelled(slot)
    }

    /// On a PCIe switch that it shares with a GPU.
    pub fn slot_beside_gpu(&mut self, index: u8, gpu: &str, speed: &'static str) -> Slot {
        let switch = ["0x060400", "0x1000", "0xc030"];
        let root_port = self.root_port(index, speed, index / 4);
        let upstream = self.below(&root_port, "00.0", switch, 1);
        let of_gpu = self.below(&upstream, "00.0", switch, 1);
        self.function(&of_gpu, "00.0", ["0x030200", "0x10de", gpu]);
        self.gpus.push(PciAddress { domain: 0, bus: of_gpu.bus, device: 0, function: 0 });
        let of_card = self.below(&upstream, "01.0", switch, 2);
        self.labelled(of_card)
    }

    fn mlx5_function(&mut self, slot: &Slot, number: u8, chip: &Chip) -> String {
        let class = match chip.medium {
            Medium::InfiniBand { .. } => "0x020700",
            Medium::Ethernet { .. } => "0x020000",
        };
        let id = format!("{:#x}", chip.device_id);
        let dir = self.function(slot, &format!("00.{number}"), [class, "0x15b3", &id]);
        self.files(&dir, &[("subsystem_vendor", "0x15b3"), ("subsystem_device", "0x0041")]);
        self.files(&dir, &[("revision", "0x00"), ("uevent", "DRIVER=mlx5_core")]);
        dir
    }

    fn physical_function(&mut self, slot: &Slot, number: u8, chip: &Chip) -> String {
        let dir = self.mlx5_function(slot, number, chip);
        let label = vpd::encode(&Vpd {
            product_name: Some(chip.label.to_owned()),
            part_number: Some(chip.part_number.to_owned()),
            serial_number: Some(format!("DEMO{:04}{:02}", self.script.node_number, slot.card)),
            ..Vpd::default()
        });
        self.tree.insert(format!("{dir}/vpd"), Node::File(label));
        let (address, card) = (dir.rsplit('/').next().unwrap_or_default(), slot.card);
        self.live(format!("{REPLIES}/link-tool/{address}/report"), move |script| {
            link_tool::report(script, card, number == 0 || !script.lacks_part(card))
        });
        let firmware = chip.firmware[usize::from(self.script.has_old_firmware(card))];
        self.functions.push(kernel::Function {
            address: address.to_owned(),
            index: slot.index,
            firmware,
        });
        let millidegrees = (58_000 + 1000 * u32::from(slot.card % 5)).to_string();
        let sensor =
            [("temp1_input", &*millidegrees), ("temp1_crit", "105000"), ("temp1_label", "asic")];
        self.files(&format!("{dir}/hwmon/hwmon{}", slot.index), &sensor);
        dir
    }

    /// Returns the folder of its PCI function.
    pub fn card(&mut self, slot: &Slot, chip: &Chip) -> String {
        let function = self.physical_function(slot, 0, chip);
        self.plain_device(&function, slot, chip);
        function
    }

    pub fn virtual_functions(
        &mut self,
        parent: &str,
        slot: &Slot,
        chip: &Chip,
        indexes: Range<u8>,
    ) {
        for (number, index) in (1..).zip(indexes) {
            let (slot, load) = (Slot { index, ..slot.clone() }, 0.02 * f64::from(number));
            let chip = Chip { device_id: VIRTUAL_FUNCTION, load, ..*chip };
            let function = self.mlx5_function(&slot, number, &chip);
            self.link(format!("{function}/physfn"), parent);
            self.plain_device(&function, &slot, &chip);
        }
    }

    fn plain_device(&mut self, function: &str, slot: &Slot, chip: &Chip) {
        let index = slot.index;
        let name = format!("mlx5_{index}");
        let port = self.device(function, &name, slot, chip) + "/ports/1";
        self.replies(index).users(&name);
        let (netdev, gbps) = match chip.medium {
            Medium::InfiniBand { lane_gbps, speed } => {
                let lanes = self.script.lanes(index);
                let gbps = lane_gbps * u32::from(lanes);
                self.infiniband_port(&port, index, &format!("{gbps} Gb/sec ({lanes}X {speed})"));
                self.states(&port, move |script| script.step(index));
                self.replies(index).infiniband_neighbor(&name, 1);
                (format!("ib{index}"), gbps)
            }
            Medium::Ethernet { gbps } => {
                self.ethernet_port(&port, index, &format!("eth{index}"), gbps);
                self.replies(slot.card).lldp_neighbor(&format!("eth{index}"));
                if chip.device_id != VIRTUAL_FUNCTION {
                    let (name, load) = (format!("eth{index}"), f64::from(gbps) * chip.load);
                    roce::set_up(&mut self.tree, self.script, (function, &name), index, load);
                }
                (format!("eth{index}"), gbps)
            }
        };
        self.replies(slot.card).module(&netdev);
        self.counters(&port, index, f64::from(gbps) * chip.load, chip.medium);
        self.netdev(format!("{function}/net/{netdev}"), gbps, move |script| {
            script.step(index) == Step::NetdevUp
        });
    }

    /// A card whose two ports are one RDMA device.
    pub fn bond(&mut self, slot: &Slot, chip: &Chip) {
        let (Medium::Ethernet { gbps }, index) = (chip.medium, slot.index) else { return };
        let names = [0, 1].map(|number| format!("eth{index}p{number}"));
        let bond = self.netdev("sys/devices/virtual/net/bond0".to_owned(), 0, |_| true);
        self.files(&bond, &[("bonding/slaves", &names.join(" "))]);
        self.live(format!("{bond}/speed"), move |script| {
            (1000 * gbps * if script.lacks_part(index) { 1 } else { 2 }).to_string()
        });
        let [first, _] = [0, 1].map(|number: u8| {
            let function = self.physical_function(slot, number, chip);
            let is_up = move |script: Script| number == 0 || !script.lacks_part(index);
            let dir = format!("{function}/net/{}", names[usize::from(number)]);
            self.replies(index).module(&names[usize::from(number)]);
            let place = (&*function, &*names[usize::from(number)]);
            roce::set_up(&mut self.tree, self.script, place, index, f64::from(gbps) / 2.0);
            let member = self.netdev(dir, gbps, is_up);
            self.link(format!("{member}/master"), &bond);
            self.live(format!("{member}/bonding_slave/mii_status"), move |script| {
                up_or_down(is_up(script))
            });
            function
        });
        let port = self.device(&first, "mlx5_bond_0", slot, chip) + "/ports/1";
        self.ethernet_port(&port, index, "bond0", gbps);
        self.replies(index).lldp_neighbor("bond0");
        self.replies(index).users("mlx5_bond_0");
        self.counters(&port, index, f64::from(gbps), chip.medium);
    }

    /// The smi device of a multi-plane card, which takes QP0 over from the card's own port.
    pub fn planes(&mut self, function: &str, slot: &Slot, chip: &Chip) {
        let (Medium::InfiniBand { lane_gbps, speed }, index) = (chip.medium, slot.index) else {
            return;
        };
        let own = format!("{function}/infiniband/mlx5_{index}/ports/1");
        self.files(&own, &[("cap_mask", "0xa751ec48")]);
        let smi = self.device(function, &format!("smi{index}"), slot, chip);
        self.replies(index).no_users(&format!("smi{index}"));
        for plane in 1..=PLANES {
            let port = format!("{smi}/ports/{plane}");
            self.infiniband_port(&port, index, &format!("{lane_gbps} Gb/sec (1X {speed})"));
            self.files(&port, &[("cap_mask", "0xa750e848")]);
            self.replies(index).infiniband_neighbor(&format!("smi{index}"), plane);
            self.states(&port, move |script| match plane == 3 && script.lacks_part(index) {
                true => Step::Polling,
                false => script.step(index),
            });
        }
    }

    fn guid(&self, index: u8) -> Guid {
        Guid(0x0002_c903_00de_0000 + (u64::from(self.script.node_number) << 8) + u64::from(index))
    }

    fn device(&mut self, function: &str, name: &str, slot: &Slot, chip: &Chip) -> String {
        let dir = self.listed("class/infiniband", format!("{function}/infiniband/{name}"));
        let [own, of_card] = [slot.index, slot.card].map(|index| self.guid(index).to_string());
        let firmware = chip.firmware[usize::from(self.script.has_old_firmware(slot.card))];
        self.link(format!("{dir}/device"), function);
        self.files(REPLIES, &[(&format!("device-files/{name}"), "usable")]);
        self.files(&dir, &[("node_type", "1: CA"), ("node_desc", &format!("{HOST} {name}"))]);
        self.files(&dir, &[("node_guid", &own), ("sys_image_guid", &of_card)]);
        self.files(&dir, &[("fw_ver", firmware), ("board_id", chip.board_id)]);
        self.files(&dir, &[("hca_type", &format!("MT{}", chip.device_id)), ("hw_rev", "0x0")]);
        dir
    }

    fn netdev(
        &mut self,
        dir: String,
        gbps: u32,
        is_up: impl Fn(Script) -> bool + Send + Sync + 'static,
    ) -> String {
        let speed = (1000 * gbps).to_string();
        self.files(
            &dir,
            &[("dev_port", "0"), ("flags", "0x1003"), ("speed", &speed), ("mtu", "4200")],
        );
        self.live(format!("{dir}/operstate"), move |script| up_or_down(is_up(script)));
        self.listed("class/net", dir)
    }

    fn infiniband_port(&mut self, dir: &str, index: u8, rate: &str) {
        let gid = Gid(0xfe80 << 112 | u128::from(self.guid(index).0)).to_string();
        self.files(dir, &[("link_layer", "InfiniBand"), ("rate", rate), ("gids/0", &gid)]);
        self.files(dir, &[("pkeys/0", "0xffff"), ("gid_attrs/types/0", "IB/RoCE v1")]);
        self.files(dir, &[("lid_mask_count", "0"), ("sm_sl", "0"), ("cap_mask", "0xa751e848")]);
        let own_lid = 41 + 8 * u32::from(self.script.node_number) + u32::from(index);
        for (name, lid) in [("lid", own_lid), ("sm_lid", 1)] {
            self.live(format!("{dir}/{name}"), move |script| {
                format!("{:#x}", if script.step(index) >= Step::Armed { lid } else { 0 })
            });
        }
    }

    fn ethernet_port(&mut self, dir: &str, index: u8, netdev: &str, gbps: u32) {
        let rate = format!("{gbps} Gb/sec (4X {})", if gbps > 100 { "NDR" } else { "EDR" });
        self.files(dir, &[("link_layer", "Ethernet"), ("rate", &rate), ("pkeys/0", "0xffff")]);
        self.files(dir, &[("lid", "0x0"), ("sm_lid", "0x0"), ("cap_mask", "0x00010000")]);
        self.files(dir, &[("lid_mask_count", "0"), ("sm_sl", "0")]);
        let link_local = Gid(0xfe80 << 112 | u128::from(self.guid(index).0));
        // 10.INDEX.0.NODE, as an IPv6 address.
        let routed =
            Gid(0xffff_0a00_0001 + (u128::from(index) << 16) + u128::from(self.script.node_number));
        for (slot, gid) in [link_local, link_local, routed, routed].iter().enumerate() {
            let kind = ["IB/RoCE v1", "RoCE v2"][slot % 2];
            self.files(dir, &[(&format!("gids/{slot}"), &gid.to_string())]);
            self.files(dir, &[(&format!("gid_attrs/types/{slot}"), kind)]);
            self.files(dir, &[(&format!("gid_attrs/ndevs/{slot}"), netdev)]);
        }
        self.states(dir, move |script| script.step(index));
    }

    fn states(&mut self, port: &str, step: impl Fn(Script) -> Step + Copy + Send + Sync + 'static) {
        let spell = |state: Coded| format!("{}: {}", state.code, state.name);
        let codes = move |script: Script| match step(script) {
            Step::Disabled | Step::Polling => (1, 2),
            Step::Training => (1, 4),
            Step::Init => (2, 5),
            Step::Armed => (3, 5),
            Step::Active | Step::NetdevUp => (4, 5),
        };
        self.live(format!("{port}/state"), move |now| spell(Coded::port_state(codes(now).0)));
        self.live(format!("{port}/phys_state"), move |now| spell(Coded::phys_state(codes(now).1)));
    }

    fn counters(&mut self, port: &str, index: u8, gbps: f64, medium: Medium) {
        for (direction, is_sent) in [("rcv", false), ("xmit", true)] {
            for (what, unit) in [("data", 4), ("packets", PACKET_BYTES)] {
                self.live(format!("{port}/counters/port_{direction}_{what}"), move |script| {
                    (script.bytes(index, gbps, is_sent) / unit).to_string()
                });
            }
        }
        let congestion = match medium {
            Medium::InfiniBand { .. } => INFINIBAND_CONGESTION,
            Medium::Ethernet { .. } => ROCE_CONGESTION,
        };
        for path in ERROR_COUNTERS.iter().chain(congestion) {
            let name = path.rsplit('/').next().unwrap_or_default();
            self.live(format!("{port}/{path}"), move |now| now.errors(index, name).to_string());
        }
    }
}

fn up_or_down(is_up: bool) -> String {
    (if is_up { "up" } else { "down" }).to_owned()
}
