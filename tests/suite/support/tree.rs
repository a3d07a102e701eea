//! Builds sysfs trees, laid out and spelled as Linux does it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::run::{Output, hcatop};

pub struct Tree(tempfile::TempDir);

/// A directory in a tree.
#[derive(Clone)]
pub struct Place(pub PathBuf);

pub struct Card {
    pub pci: Place,
    pub device: Place,
    pub port: Place,
}

impl Place {
    pub fn at(&self, relative: &str) -> Self {
        Self(self.0.join(relative))
    }

    /// Takes `name=text` pairs, parted by `|`. Each file is replaced in one step.
    pub fn set(&self, files: &str) -> &Self {
        for (name, text) in files.split('|').map(|pair| pair.split_once('=').unwrap()) {
            let path = self.0.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let draft = path.with_file_name(".draft");
            fs::write(&draft, format!("{text}\n")).unwrap();
            fs::rename(draft, path).unwrap();
        }
        self
    }

    pub fn remove(&self, names: &str) -> &Self {
        for path in names.split('|').map(|name| self.0.join(name)) {
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        }
        self
    }

    pub fn link(&self, name: &str, target: impl AsRef<Path>) -> &Self {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        symlink(target, path).unwrap();
        self
    }

    pub fn name(&self) -> &str {
        self.0.file_name().unwrap().to_str().unwrap()
    }
}

pub const ACTIVE: &str = "state=4: ACTIVE|phys_state=5: LinkUp|rate=400 Gb/sec (4X NDR)";
pub const POLLING: &str = "state=1: DOWN|phys_state=2: Polling|rate=10 Gb/sec (4X SDR)";
pub const BRIDGE: &str = "class=0x060400|vendor=0x8086|device=0x352a";
pub const GPU: &str = "class=0x030200|vendor=0x10de|device=0x2335";
pub const CONNECTX_7: &str = "class=0x020700|vendor=0x15b3|device=0x1021|uevent=DRIVER=mlx5_core";
const GEN5_X16: &str = "current_link_speed=32.0 GT/s PCIe|current_link_width=16\
    |max_link_speed=32.0 GT/s PCIe|max_link_width=16";
const COUNTERS: &str = "port_rcv_data port_xmit_data port_rcv_packets port_xmit_packets \
    symbol_error link_downed link_error_recovery port_rcv_errors port_xmit_discards port_xmit_wait";

impl Tree {
    pub fn empty() -> Self {
        let tree = Self(tempfile::tempdir().unwrap());
        fs::create_dir_all(tree.sys().0.join("class/infiniband")).unwrap();
        tree.root().set("etc/hostname=node07");
        tree
    }

    /// Healthy ConnectX-7 cards, `mlx5_0` upwards.
    pub fn with_cards(count: u32) -> (Self, Vec<Card>) {
        let tree = Self::empty();
        let cards = (0..count).map(|index| tree.card(index)).collect();
        (tree, cards)
    }

    pub fn root(&self) -> Place {
        Place(self.0.path().to_owned())
    }

    pub fn sys(&self) -> Place {
        self.root().at("sys")
    }

    /// The flag that reads this tree, then `arguments`.
    pub fn args(&self, arguments: &str) -> String {
        format!("--root {} {arguments}", self.0.path().display())
    }

    pub fn run(&self, arguments: &str) -> Output {
        hcatop(&self.args(arguments))
    }

    pub fn faults(&self) -> Vec<String> {
        self.run("check --json").faults()
    }

    /// Links `place` from a class or a bus.
    pub fn list(&self, listing: &str, place: &Place) {
        let up = "../".repeat(listing.split('/').count());
        let target = Path::new(&up).join(place.0.strip_prefix(self.sys().0).unwrap());
        self.sys().at(listing).link(place.name(), target);
    }

    /// `path` is from `sys/devices`.
    pub fn function(&self, path: &str, files: &str) -> Place {
        let place = self.sys().at("devices").at(path);
        place.set(GEN5_X16).set("numa_node=0|local_cpulist=0-15").set(files);
        if !self.sys().at("bus/pci/devices").at(place.name()).0.exists() {
            self.list("bus/pci/devices", &place);
        }
        place
    }

    /// Under a root port of its own, at bus 0x11 + 2 × `index`.
    pub fn card(&self, index: u32) -> Card {
        let (domain, bus) = (index / 100, 0x10 + 2 * (index % 100));
        let root_port = format!("pci{domain:04x}:{bus:02x}/{domain:04x}:{bus:02x}:01.0");
        self.function(&root_port, BRIDGE);
        let pci =
            self.function(&format!("{root_port}/{domain:04x}:{:02x}:00.0", bus + 1), CONNECTX_7);
        self.adapter(pci, index)
    }

    pub fn virtual_function(&self, parent: &Card, number: u32, index: u32) -> Card {
        let address = format!("{}{:02x}.{}", &parent.pci.name()[..8], number / 8, number % 8);
        let path = parent.pci.0.with_file_name(address);
        let pci = self.function(path.to_str().unwrap(), CONNECTX_7);
        pci.set("device=0x101e").link("physfn", format!("../{}", parent.pci.name()));
        self.adapter(pci, index)
    }

    /// `mlx5_INDEX`, with the netdev `ibINDEX`.
    pub fn adapter(&self, pci: Place, index: u32) -> Card {
        let (device, netdev) =
            (pci.at(&format!("infiniband/mlx5_{index}")), pci.at(&format!("net/ib{index}")));
        let guid = format!("b859:9f03:00d4:{index:04x}");
        device.set(
            "node_type=1: CA|fw_ver=28.39.1002|hca_type=MT4129|hw_rev=0x0|board_id=MT_0000000838",
        );
        device.set(&format!(
            "node_guid={guid}|sys_image_guid={guid}|node_desc=node07 HCA-{}",
            index + 1
        ));
        device.link("device", "../..");
        netdev.set("operstate=up|flags=0x1003|dev_port=0");
        let port = device.at("ports/1");
        Self::port(&port, &guid).set(&format!("lid={:#x}", index + 2));
        self.list("class/net", &netdev);
        self.list("class/infiniband", &device);
        Card { pci, device, port }
    }

    pub fn port<'a>(port: &'a Place, guid: &str) -> &'a Place {
        port.set(ACTIVE).set("link_layer=InfiniBand|lid=0x2|sm_lid=0x1|lid_mask_count=0|sm_sl=0");
        port.set(&format!("cap_mask=0xa751e848|pkeys/0=0xffff|gids/0=fe80:0000:0000:0000:{guid}"));
        COUNTERS.split(' ').fold(port, |port, name| port.set(&format!("counters/{name}=0")))
    }

    /// Eight cards with sixteen virtual functions each.
    pub fn with_virtual_functions() -> Self {
        let (tree, cards) = Self::with_cards(8);
        for index in 0..128 {
            tree.virtual_function(&cards[index as usize / 16], 1 + index % 16, 8 + index);
        }
        tree
    }
}
