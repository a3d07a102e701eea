//! The simulated node's sysfs. Each GPU shares a PCIe switch with one adapter.

use super::HOST;
use super::script::{ADAPTERS, Script};
use crate::decode::vpd;
use crate::model::adapter::Vpd;
use crate::model::ids::{Gid, Guid};
use crate::model::link::{Coded, Step};
use crate::source::tree::memory::{MemoryTree, Node};

const PACKET_BYTES: u64 = 4122;
const ERROR_COUNTERS: [&str; 12] = [
    "counters/symbol_error",
    "counters/link_error_recovery",
    "counters/link_downed",
    "counters/port_rcv_errors",
    "counters/port_rcv_remote_physical_errors",
    "counters/port_xmit_discards",
    "counters/local_link_integrity_errors",
    "counters/port_xmit_wait",
    "hw_counters/out_of_buffer",
    "hw_counters/out_of_sequence",
    "hw_counters/packet_seq_err",
    "hw_counters/local_ack_timeout_err",
];

struct Builder {
    tree: MemoryTree,
    script: Script,
}

pub fn build(script: Script) -> MemoryTree {
    let mut builder = Builder { tree: MemoryTree::default(), script };
    (0..ADAPTERS).for_each(|index| builder.switch(index));
    builder.tree
}

impl Builder {
    fn files(&mut self, dir: &str, files: &[(&str, &str)]) {
        for (name, text) in files {
            self.tree.insert(format!("{dir}/{name}"), Node::File(format!("{text}\n").into()));
        }
    }

    fn live(&mut self, path: String, text: impl Fn(Script) -> String + Send + Sync + 'static) {
        let script = self.script;
        self.tree.insert(path, Node::Generated(Box::new(move || text(script))));
    }

    /// Lists `dir` in a class or on a bus, and returns it.
    fn listed(&mut self, listing: &str, dir: String) -> String {
        let name = dir.rsplit('/').next().unwrap_or_default();
        self.tree.insert(format!("sys/{listing}/{name}"), Node::Link(format!("/{dir}").into()));
        dir
    }

    fn switch(&mut self, index: u8) {
        let (bus, numa) = (0x18 * (index + 1), index / 4);
        let mut function = |parent: &str, (bus, device): (u8, u8), ids: [&str; 3]| {
            let dir =
                self.listed("bus/pci/devices", format!("{parent}/0000:{bus:02x}:{device:02x}.0"));
            self.function(&dir, ids, numa);
            dir
        };
        let bridge = ["0x060400", "0x1000", "0xc030"];
        let root = format!("sys/devices/pci0000:{bus:02x}");
        let root_port = function(&root, (bus, 1), ["0x060400", "0x8086", "0x352a"]);
        let upstream = function(&root_port, (bus + 1, 0), bridge);
        let [to_gpu, to_adapter] = [0, 1].map(|port| function(&upstream, (bus + 2, port), bridge));
        function(&to_gpu, (bus + 3, 0), ["0x030200", "0x10de", "0x2330"]);
        let adapter = function(&to_adapter, (bus + 4, 0), ["0x020700", "0x15b3", "0x1021"]);
        let slot = format!("sys/bus/pci/slots/{}", index + 1);
        self.files(&slot, &[("address", &format!("0000:{:02x}:00", bus + 4))]);
        self.adapter(&adapter, index);
    }

    fn function(&mut self, dir: &str, [class, vendor, device]: [&str; 3], numa: u8) {
        let cpus = format!("{}-{}", numa * 56, numa * 56 + 55);
        self.files(dir, &[("class", class), ("vendor", vendor), ("device", device)]);
        self.files(dir, &[("numa_node", &numa.to_string()), ("local_cpulist", &cpus)]);
        for which in ["current", "max"] {
            let (speed, width) = (format!("{which}_link_speed"), format!("{which}_link_width"));
            self.files(dir, &[(&speed, "32.0 GT/s PCIe"), (&width, "16")]);
        }
    }

    fn adapter(&mut self, pci: &str, index: u8) {
        let guid = Guid(0x0002_c903_00de_0000 + u64::from(index));
        self.files(pci, &[("subsystem_vendor", "0x15b3"), ("subsystem_device", "0x0041")]);
        self.files(pci, &[("revision", "0x00"), ("uevent", "DRIVER=mlx5_core")]);
        self.tree.insert(format!("{pci}/vpd"), Node::File(label(index)));
        let millidegrees = (58_000 + 1000 * u32::from(index % 5)).to_string();
        let sensor =
            [("temp1_input", &*millidegrees), ("temp1_crit", "105000"), ("temp1_label", "asic")];
        self.files(&format!("{pci}/hwmon/hwmon{index}"), &sensor);

        let dir = self.listed("class/infiniband", format!("{pci}/infiniband/mlx5_{index}"));
        self.files(&dir, &[("node_type", "1: CA"), ("node_desc", &format!("{HOST} mlx5_{index}"))]);
        self.files(
            &dir,
            &[("node_guid", &guid.to_string()), ("sys_image_guid", &guid.to_string())],
        );
        self.files(&dir, &[("fw_ver", "28.39.1002"), ("board_id", "MT_0000000838")]);
        self.files(&dir, &[("hca_type", "MT4129"), ("hw_rev", "0x0")]);
        self.port(&format!("{dir}/ports/1"), index, guid);

        let netdev = self.listed("class/net", format!("{pci}/net/ib{index}"));
        self.files(&netdev, &[("dev_port", "0"), ("flags", "0x1003")]);
        self.live(format!("{netdev}/operstate"), move |script| {
            (if script.step(index) == Step::NetdevUp { "up" } else { "down" }).to_owned()
        });
    }

    fn port(&mut self, dir: &str, index: u8, guid: Guid) {
        let lanes = Script::lanes(index);
        let rate = format!("{} Gb/sec ({lanes}X NDR)", 100 * u32::from(lanes));
        let gid = Gid(0xfe80 << 112 | u128::from(guid.0)).to_string();
        self.files(dir, &[("link_layer", "InfiniBand"), ("rate", &rate), ("gids/0", &gid)]);
        self.files(dir, &[("pkeys/0", "0xffff"), ("gid_attrs/types/0", "IB/RoCE v1")]);
        self.files(dir, &[("lid_mask_count", "0"), ("sm_sl", "0"), ("cap_mask", "0xa751e848")]);

        let spell = |state: Coded| format!("{}: {}", state.code, state.name);
        let codes = move |script: Script| match script.step(index) {
            Step::Disabled | Step::Polling => (1, 2),
            Step::Training => (1, 4),
            Step::Init => (2, 5),
            Step::Armed => (3, 5),
            Step::Active | Step::NetdevUp => (4, 5),
        };
        self.live(format!("{dir}/state"), move |now| spell(Coded::port_state(codes(now).0)));
        self.live(format!("{dir}/phys_state"), move |now| spell(Coded::phys_state(codes(now).1)));
        for (name, lid) in [("lid", 41 + index), ("sm_lid", 1)] {
            self.live(format!("{dir}/{name}"), move |script| {
                format!("{:#x}", if script.step(index) >= Step::Armed { lid } else { 0 })
            });
        }
        for (direction, is_sent) in [("rcv", false), ("xmit", true)] {
            for (what, unit) in [("data", 4), ("packets", PACKET_BYTES)] {
                let path = format!("{dir}/counters/port_{direction}_{what}");
                self.live(path, move |script| (script.bytes(index, is_sent) / unit).to_string());
            }
        }
        for path in ERROR_COUNTERS {
            let name = path.rsplit('/').next().unwrap_or_default();
            self.live(format!("{dir}/{path}"), move |script| {
                script.errors(index, name).to_string()
            });
        }
    }
}

fn label(index: u8) -> Vec<u8> {
    vpd::encode(&Vpd {
        product_name: Some("Simulated ConnectX-7, 400 Gb/s NDR".to_owned()),
        part_number: Some("MCX75310AAS-NEAT".to_owned()),
        serial_number: Some(format!("DEMO{index:06}")),
        ..Vpd::default()
    })
}
