//! Builds whole machines, as their owners' reports and the drivers' source describe them.

use super::tree::{ACTIVE, CONNECTX_7, Card, DISABLED, GPU, Place, Tree, pcie};

const CONNECTX_8: &str = "class=0x020700|vendor=0x15b3|device=0x1023|uevent=DRIVER=mlx5_core";

/// Builds one card with two cages. Each cage is a device in each of two PCI domains. The GPU is on
/// the same chip as the processor.
pub fn dgx_spark() -> (Tree, Vec<Card>) {
    let (tree, mut devices) = (Tree::empty(), Vec::<Card>::new());
    for (index, (domain, cage)) in (0..).zip([(0, 0), (0, 1), (2, 0), (2, 1)]) {
        let path = format!("000{domain}:00:00.0/000{domain}:01:00.{cage}");
        let device = tree.adapter(tree.behind(&path, CONNECTX_7, &pcie("32.0", 4)), index);
        device.netdev.set(&format!("phys_switch_id=0000d400039f59b8|phys_port_name=p{cage}"));
        let device = device.ethernet(200);
        devices.push(if index == 0 { device } else { device.on_board_of(&devices[0]) });
    }
    let gpu = tree.behind("000f:00:00.0/000f:01:00.0", GPU, &pcie("32.0", 16));
    gpu.set("device=0x2e12|current_link_speed=2.5 GT/s PCIe|current_link_width=1");
    (tree, devices)
}

/// Builds a card with one NDR port, and a Gen4 link to each socket.
pub fn socket_direct(lanes: u8) -> (Tree, [Card; 2]) {
    let tree = Tree::empty();
    let half =
        |path, index| tree.adapter(tree.behind(path, CONNECTX_7, &pcie("16.0", lanes)), index);
    let first = half("0000:10:01.0/0000:11:00.0", 0);
    let second = half("0000:90:01.0/0000:91:00.0", 1).on_board_of(&first);
    second.pci.set("numa_node=1");
    (tree, [first, second])
}

pub struct Rail {
    pub card: Card,
    pub smi: Place,
    pub gpu: Place,
    /// The switch's upstream port.
    pub uplink: Place,
}

/// Builds a node where each 800G card shares a Gen6 switch with its GPU. The processor has only
/// Gen5.
pub fn hgx_b300(rails: u32) -> (Tree, Vec<Rail>) {
    let (tree, gen6) = (Tree::empty(), pcie("64.0", 16));
    let rail = |index: u32| {
        let above = format!("0000:{index}0:01.0/0000:{index}1:00.0/0000:{index}2");
        let pci = tree.behind(&format!("{above}:00.0/0000:{index}3:00.0"), CONNECTX_8, &gen6);
        let gpu = tree.behind(&format!("{above}:01.0/0000:{index}4:00.0"), GPU, &gen6);
        let uplink = pci.at("../..");
        uplink.set("current_link_speed=32.0 GT/s PCIe").at("..").set(&pcie("32.0", 16));
        let card = tree.adapter(pci, index);
        Rail { smi: tree.smi(&card, &format!("smi{index}")), card, gpu, uplink }
    };
    let rails = (0..rails).map(rail).collect();
    (tree, rails)
}

/// Builds a guest with a passed-through card under QEMU's emulated switch.
pub fn qemu_guest() -> (Tree, Card) {
    let tree = Tree::empty();
    let path = "0000:00:02.0/0000:01:00.0/0000:02:00.0/0000:03:00.0";
    let pci = tree.behind(path, CONNECTX_7, &pcie("2.5", 1));
    pci.set(&pcie("32.0", 16)).set("../vendor=0x104c|../device=0x8233");
    pci.set(
        "../../vendor=0x104c|../../device=0x8232|../../../vendor=0x1b36|../../../device=0x000c",
    );
    let card = tree.adapter(pci, 0);
    (tree, card)
}

/// Builds cards with twelve ports each. Every third port is a plane with a netdev.
pub fn multi_plane_roce(count: u32) -> (Tree, Vec<Card>) {
    let (tree, cards) = Tree::with_cards(count);
    for (rail, card) in cards.iter().enumerate() {
        card.pci.remove("net");
        for number in 1..=12 {
            let port = card.device.at(&format!("ports/{number}"));
            Tree::port(&port, &format!("ba59:9fff:fed4:{number:04x}"))
                .set("link_layer=Ethernet")
                .set(DISABLED);
            if number % 3 == 0 {
                let netdev = format!("eth_r{rail}_p{}", number / 3 - 1);
                port.set(ACTIVE).set(&format!("gid_attrs/ndevs/0={netdev}"));
                card.pci
                    .at("net")
                    .at(&netdev)
                    .set("operstate=up|flags=0x1003|speed=100000|dev_port=0");
            }
        }
    }
    (tree, cards)
}

/// Builds a pod that sees four cards on the bus. Its only RDMA devices are two virtual functions,
/// of the first two cards.
pub fn pod() -> (Tree, Vec<Card>, [Card; 2]) {
    let (tree, cards) = Tree::with_cards(4);
    let functions =
        [0, 1].map(|index| tree.virtual_function(&cards[index as usize], 1, 10 + index));
    for card in &cards {
        tree.sys().at("class/infiniband").remove(card.device.name());
        card.pci.remove("infiniband|net");
    }
    (tree, cards, functions)
}

/// Adds `mlx5_INDEX` as an Intel X722 on the mainboard.
pub fn onboard_ethernet(tree: &Tree, index: u32) -> Card {
    let card = tree.card(index).ethernet(10);
    card.pci.set("vendor=0x8086|device=0x37d2|uevent=DRIVER=i40e");
    card.device.remove("board_id|hca_type");
    card
}

/// Builds a node with two GPUs, each on a switch with four EFA devices.
pub fn aws_p5() -> Tree {
    let tree = Tree::empty();
    for gpu in 0..2 {
        let below = |port| {
            format!(
                "0000:{gpu}0:01.0/0000:{gpu}1:00.0/0000:{gpu}2:0{port}.0/0000:{gpu}{}:00.0",
                port + 3
            )
        };
        tree.behind(&below(4), GPU, &pcie("32.0", 16));
        for port in 0..4 {
            let efa = "class=0x020000|vendor=0x1d0f|device=0xefa1|uevent=DRIVER=efa";
            let card =
                tree.adapter(tree.behind(&below(port), efa, &pcie("16.0", 8)), 4 * gpu + port);
            card.device.remove("board_id|hca_type").set("sys_image_guid=0000:0000:0000:0000");
            card.port.set("link_layer=Unspecified|rate=100 Gb/sec (4X EDR)");
        }
    }
    tree
}
