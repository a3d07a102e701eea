//! Tests that each healthy bond passes, and that a member which does not do its share is a fault.

use crate::support::tree::{Card, Place, Tree};

const NONE: [&str; 0] = [];

/// Builds `count` bonds and an active card of another kind, so that the node has a fabric even
/// without the bonds.
fn storage_bonds(count: u32) -> (Tree, Vec<(Card, [Place; 2])>) {
    let (tree, rails) = Tree::with_cards(1);
    rails[0].device.set("board_id=MT_0000000001");
    let bond = |index| {
        let card = tree.card(index).ethernet(200);
        let members = tree.bond(&card, &format!("bond{index}"));
        (card, members)
    };
    let bonds = (1..=count).map(bond).collect();
    (tree, bonds)
}

#[test]
fn a_bond_without_any_link_is_no_spare_unless_it_was_never_set_up() {
    let (tree, bonds) = storage_bonds(1);
    let (card, members) = &bonds[0];
    card.unplug();
    members
        .iter()
        .for_each(|member| _ = member.set("bonding_slave/mii_status=down|master/operstate=down"));
    assert_eq!(tree.faults(), ["mlx5_1 port-down"]);
    members[0].set("master/flags=0x1402");
    assert_eq!(tree.faults(), NONE);
}

#[test]
fn members_are_compared_and_not_the_sums_of_bonds_in_different_modes() {
    let (tree, bonds) = storage_bonds(2);
    // A bond in active-backup mode runs at the speed of one member.
    bonds[0].1[0].set("master/speed=200000");
    assert_eq!(tree.faults(), NONE);
    bonds[1].1[1].set("speed=25000");
    assert_eq!(tree.run("check --json").says("ib2b runs 25 Gb/s").faults(), ["mlx5_2 link-slow"]);
}

#[test]
fn members_that_lacp_keeps_apart_are_the_networks_fault() {
    let (tree, bonds) = storage_bonds(1);
    let members = &bonds[0].1;
    members.iter().for_each(|member| _ = member.set("bonding_slave/ad_aggregator_id=1"));
    assert_eq!(tree.faults(), NONE);
    members[1].set("bonding_slave/ad_aggregator_id=2");
    assert_eq!(tree.run("check --json").scoped_faults(), ["mlx5_1 bond-split network"]);
}

#[test]
fn a_member_whose_netdev_is_gone_is_missed() {
    let (tree, bonds) = storage_bonds(1);
    bonds[0].1[0].set("master/bonding/slaves=ib1");
    std::fs::remove_dir_all(bonds[0].1[1].0.parent().unwrap()).unwrap();
    assert_eq!(tree.faults(), ["0000:13:00.1 no-rdma-device"]);
}

/// Makes the netdevs members of `bond0`. No port's GID table names the bond.
fn enslave(tree: &Tree, members: [&Place; 2]) {
    let bond = tree.sys().at("devices/virtual/net/bond0");
    let names = members.map(Place::name).join(" ");
    bond.set(&format!("operstate=up|flags=0x1403|speed=200000|bonding/slaves={names}"));
    tree.list("class/net", &bond);
    for member in members {
        member.set("bonding_slave/mii_status=up|flags=0x1803").link("device", "../..");
        member.link("master", "../../../../../virtual/net/bond0");
    }
}

/// Builds a card with two ports, and an active rail. The two ports are not peers of each other.
fn two_ports(is_ethernet: bool) -> (Tree, [Card; 2]) {
    let (tree, rails) = Tree::with_cards(1);
    rails[0].device.set("board_id=MT_0000000001");
    let first = tree.card(1);
    let second = tree.adapter(tree.second_function(&first), 2);
    let ports = [first, second].map(|card| if is_ethernet { card.ethernet(100) } else { card });
    (tree, ports)
}

/// Builds two bonded RoCE ports that each keep their own RDMA device. The kernel gives a member's
/// default GID to the bond (roce_gid_mgmt.c).
fn roce_members() -> (Tree, [Card; 2]) {
    let (tree, ports) = two_ports(true);
    enslave(&tree, ports.each_ref().map(|card| &card.netdev));
    ports.iter().for_each(|card| _ = card.port.set("gid_attrs/ndevs/0=bond0"));
    assert_eq!(tree.faults(), NONE);
    (tree, ports)
}

#[test]
fn a_member_that_keeps_its_own_device_is_no_spare() {
    let (tree, ports) = two_ports(true);
    ports[1].unplug();
    assert_eq!(tree.faults(), NONE);
    let (tree, ports) = roce_members();
    ports[1].unplug();
    assert_eq!(tree.run("check --json").says("member of bond0").faults(), ["mlx5_2 port-down"]);
}

#[test]
fn members_that_keep_their_own_devices_are_judged_as_a_bond_even_if_one_is_selected() {
    let of_second = |files: &str| {
        let (tree, ports) = roce_members();
        ports[0].netdev.set("bonding_slave/ad_aggregator_id=1");
        ports[1].netdev.set(files);
        tree.run("check --json mlx5_2").faults()
    };
    assert_eq!(of_second("bonding_slave/ad_aggregator_id=1"), NONE);
    assert_eq!(of_second("bonding_slave/ad_aggregator_id=2"), ["mlx5_2 bond-split"]);
    assert_eq!(of_second("speed=25000"), ["mlx5_2 link-slow"]);
    assert_eq!(of_second("bonding_slave/mii_status=down"), ["mlx5_2 bond-member-down"]);
}

#[test]
fn an_ipoib_bond_of_partitions_misses_its_members() {
    let (tree, ports) = two_ports(false);
    let partitions = ports.each_ref().map(|card| {
        let (parent, partition) =
            (card.netdev.name(), card.pci.at(&format!("net/{}.8001", card.netdev.name())));
        partition.set(&format!("parent={parent}|operstate=up"));
        tree.list("class/net", &partition);
        partition
    });
    enslave(&tree, partitions.each_ref());
    assert_eq!(tree.faults(), NONE);
    partitions[1].set("bonding_slave/mii_status=down");
    assert_eq!(tree.faults(), ["mlx5_2 bond-member-down"]);
    ports[1].unplug();
    assert_eq!(tree.faults(), ["mlx5_2 port-down"]);
}

#[test]
fn a_standby_on_another_kind_of_card_may_be_slower() {
    let tree = Tree::empty();
    let card = tree.card(0).ethernet(25);
    let onboard = tree.sys().at("devices/pci0000:00/0000:00:1c.0/0000:02:00.0");
    let standby = onboard.set("vendor=0x8086|device=0x1533").at("net/eno1");
    tree.list("class/net", standby.set("operstate=up|speed=1000"));
    enslave(&tree, [&card.netdev, &standby]);
    assert_eq!(tree.faults(), NONE);
}

#[test]
fn a_virtual_function_of_the_second_port_belongs_to_the_bond() {
    let tree = Tree::empty();
    let card = tree.card(0).ethernet(200);
    tree.bond(&card, "bond0");
    let function = tree.virtual_function(&card, 9, 5).ethernet(200);
    function.pci.remove("physfn").link("physfn", "../0000:11:00.1");
    tree.run("topo --env").says("NCCL_IB_HCA='=mlx5_0:1'");
    function.unplug();
    assert_eq!(tree.faults(), NONE);
}
