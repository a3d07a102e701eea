//! Builds sysfs trees, laid out and spelled as Linux does it.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::run::{Output, hcatop};

pub struct Tree(tempfile::TempDir);

/// A directory in a tree.
#[derive(Clone)]
pub struct Place(pub PathBuf);

pub struct Card {
    pub pci: Place,
    pub device: Place,
    pub port: Place,
    pub netdev: Place,
}

impl Card {
    pub fn ethernet(self, gbps: u32) -> Self {
        self.pci.set("class=0x020000");
        self.port
            .set(&format!("link_layer=Ethernet|lid=0x0|sm_lid=0x0|rate={gbps} Gb/sec (4X HDR)"));
        self.port.set(&format!("gid_attrs/ndevs/0={}", self.netdev.name()));
        self.netdev.set(&format!("speed={gbps}000"));
        self
    }

    /// Makes this card a device of the board that `first` is on.
    pub fn on_board_of(self, first: &Self) -> Self {
        self.device.set(&format!("sys_image_guid={}", first.device.get("sys_image_guid")));
        self
    }

    /// Pulls the cable.
    pub fn unplug(&self) {
        let is_ethernet = self.port.get("link_layer") == "Ethernet";
        self.port.set(if is_ethernet { DISABLED } else { POLLING });
        self.netdev.set("operstate=down");
    }
}

/// Returns the files of a PCIe link that runs at its maximum speed and width.
pub fn pcie(gts: &str, lanes: u8) -> String {
    let of = |which| format!("{which}_link_speed={gts} GT/s PCIe|{which}_link_width={lanes}");
    ["current", "max"].map(of).join("|")
}

impl Place {
    pub fn at(&self, relative: &str) -> Self {
        Self(self.0.join(relative))
    }

    /// Writes files from `name=text` pairs, which `|` separates. Each file is replaced in one step.
    pub fn set(&self, files: &str) -> &Self {
        for (name, text) in files.split('|').map(|pair| pair.split_once('=').unwrap()) {
            let path = self.0.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let draft = path.with_file_name(".draft");
            fs::write(&draft, format!("{text}\n")).unwrap();
            // ext4 writes a file to the disk when it is renamed over another, but not for an exchange.
            match renameat_with(CWD, &draft, CWD, &path, RenameFlags::EXCHANGE) {
                Ok(()) => fs::remove_file(draft).unwrap(),
                Err(_) => fs::rename(draft, path).unwrap(),
            }
        }
        self
    }

    pub fn get(&self, name: &str) -> String {
        fs::read_to_string(self.0.join(name)).unwrap().trim().to_owned()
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
pub const DISABLED: &str = "state=1: DOWN|phys_state=3: Disabled|rate=40 Gb/sec (4X QDR)";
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

    /// Builds a tree with healthy ConnectX-7 cards, `mlx5_0` upwards.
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

    /// Returns the flag that reads this tree, followed by `arguments`.
    pub fn args(&self, arguments: &str) -> String {
        format!("--root {} {arguments}", self.0.path().display())
    }

    pub fn run(&self, arguments: &str) -> Output {
        hcatop(&self.args(arguments))
    }

    pub fn faults(&self) -> Vec<String> {
        self.run("check --json").faults()
    }

    /// Adds a symbolic link to `place` in the folder of a class or a bus.
    pub fn list(&self, listing: &str, place: &Place) {
        let up = "../".repeat(listing.split('/').count());
        let target = Path::new(&up).join(place.0.strip_prefix(self.sys().0).unwrap());
        self.sys().at(listing).link(place.name(), target);
    }

    /// Adds a PCI function. `path` is relative to `sys/devices`.
    pub fn function(&self, path: &str, files: &str) -> Place {
        let place = self.sys().at("devices").at(path);
        place.set(GEN5_X16).set("numa_node=0|local_cpulist=0-15").set(files);
        if !self.sys().at("bus/pci/devices").at(place.name()).0.exists() {
            self.list("bus/pci/devices", &place);
        }
        place
    }

    /// Adds a card under a root port of its own, at bus 0x11 + 2 × `index`.
    pub fn card(&self, index: u32) -> Card {
        let (domain, bus) = (index / 100, 0x10 + 2 * (index % 100));
        let root_port = format!("pci{domain:04x}:{bus:02x}/{domain:04x}:{bus:02x}:01.0");
        self.function(&root_port, BRIDGE);
        let pci =
            self.function(&format!("{root_port}/{domain:04x}:{:02x}:00.0", bus + 1), CONNECTX_7);
        self.adapter(pci, index)
    }

    /// Adds a function at the end of `path`, which names the bridges above it from the root port
    /// down, as in `0000:10:01.0/0000:11:00.0`. The function and each new bridge get the files in
    /// `link`.
    pub fn behind(&self, path: &str, files: &str, link: &str) -> Place {
        let mut place = format!("pci{}", &path[..7]);
        let (bridges, own) = path.rsplit_once('/').unwrap();
        for bridge in bridges.split('/') {
            place = format!("{place}/{bridge}");
            if !self.sys().at("devices").at(&place).0.exists() {
                self.function(&place, BRIDGE).set(link);
            }
        }
        self.function(&format!("{place}/{own}"), files).set(link).clone()
    }

    /// Adds another function to `card`, with no RDMA device yet.
    pub fn second_function(&self, card: &Card) -> Place {
        let path = card.pci.0.with_extension("1");
        self.function(path.to_str().unwrap(), CONNECTX_7)
    }

    /// Adds the four-plane smi device of an XDR card.
    pub fn smi(&self, card: &Card, name: &str) -> Place {
        card.port.set("rate=800 Gb/sec (4X XDR)|cap_mask=0xa751ec48");
        let smi = card.pci.at("infiniband").at(name);
        for file in ["node_type", "fw_ver", "board_id", "node_guid", "sys_image_guid", "node_desc"]
        {
            smi.set(&format!("{file}={}", card.device.get(file)));
        }
        for plane in 1..=4 {
            let port = smi.at(&format!("ports/{plane}"));
            Self::port(&port, &card.device.get("node_guid")).remove("counters");
            port.set("rate=200 Gb/sec (1X XDR)|cap_mask=0xa750e848");
        }
        self.list("class/infiniband", smi.link("device", "../.."));
        smi
    }

    /// Bonds the Ethernet port of `card` with a second one, and returns the members.
    pub fn bond(&self, card: &Card, name: &str) -> [Place; 2] {
        let bond = self.sys().at("devices/virtual/net").at(name);
        let second = self.second_function(card).at(&format!("net/{}b", card.netdev.name()));
        self.list("class/net", &second);
        let members = [card.netdev.clone(), second];
        for member in &members {
            member.set("operstate=up|flags=0x1803|speed=200000|bonding_slave/mii_status=up");
            member
                .link("master", format!("../../../../../virtual/net/{name}"))
                .link("device", "../..");
        }
        let names = members.each_ref().map(Place::name).join(" ");
        bond.set(&format!("operstate=up|flags=0x1403|speed=400000|bonding/slaves={names}"));
        self.list("class/net", &bond);
        card.port.set(&format!("gid_attrs/ndevs/0={name}"));
        members
    }

    pub fn virtual_function(&self, parent: &Card, number: u32, index: u32) -> Card {
        let address = format!("{}{:02x}.{}", &parent.pci.name()[..8], number / 8, number % 8);
        let path = parent.pci.0.with_file_name(address);
        let pci = self.function(path.to_str().unwrap(), CONNECTX_7);
        pci.set("device=0x101e").link("physfn", format!("../{}", parent.pci.name()));
        self.adapter(pci, index)
    }

    /// Adds the RDMA device `mlx5_INDEX` to a PCI function, with the netdev `ibINDEX`.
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
        Card { pci, device, port, netdev }
    }

    pub fn port<'a>(port: &'a Place, guid: &str) -> &'a Place {
        port.set(ACTIVE).set("link_layer=InfiniBand|lid=0x2|sm_lid=0x1|lid_mask_count=0|sm_sl=0");
        port.set(&format!("cap_mask=0xa751e848|pkeys/0=0xffff|gids/0=fe80:0000:0000:0000:{guid}"));
        COUNTERS.split(' ').fold(port, |port, name| port.set(&format!("counters/{name}=0")))
    }

    /// Builds a tree with eight cards that have sixteen virtual functions each.
    pub fn with_virtual_functions() -> Self {
        let (tree, cards) = Self::with_cards(8);
        for index in 0..128 {
            tree.virtual_function(&cards[index as usize / 16], 1 + index % 16, 8 + index);
        }
        tree
    }
}
