//! Tests that advice is safe, and that it works on the hardware that it is given for.

use crate::last_run::between_runs;
use crate::support::run::hcatop;
use crate::support::tree::{POLLING, Tree};

const INIT: &str = "state=2: INIT|lid=0x0";

#[test]
fn a_manager_is_sought_through_an_active_port_and_started_only_where_none_is() {
    let (tree, cards) = Tree::with_cards(2);
    for stuck in [INIT, "state=3: ARMED"] {
        cards[1].port.set(stuck);
        tree.run("check").exits(1).says("sminfo -C mlx5_0 -P 1");
        for command in
            ["check", "check mlx5_1", "check --exclude mlx5_0", "wait mlx5_1 --timeout 0"]
        {
            let advice = tree.run(command).exits(1).stdout;
            assert!(!advice.contains("opensm") && !advice.contains("-C mlx5_1"), "{advice}");
        }
    }
    cards.iter().for_each(|card| _ = card.port.set(INIT));
    let advice =
        tree.run("check --json").says("Only on a new fabric").says("opensm -g 0xb8599f0300d40001");
    assert!(!advice.stdout.contains("sminfo -C"));
}

#[test]
fn a_narrow_link_in_init_is_not_called_fine() {
    let (tree, cards) = Tree::with_cards(2);
    cards[1].port.set(INIT).set("rate=100 Gb/sec (1X NDR)");
    let advice = tree.run("check").says("link-narrow").says("`mlxlink -d 0000:13:00.0 -m`").stdout;
    assert!(!advice.contains("fine"), "{advice}");
}

/// Gives a card of this kind one fault after another, and returns all that `check` prints.
fn advice_for(pci: &str, device: &str, link_layer: &str) -> String {
    let (tree, cards) = Tree::with_cards(2);
    for card in &cards {
        card.pci.set(pci);
        card.device.remove("hca_type").set(device);
        card.port.set(&format!(
            "link_layer={link_layer}|hw_counters/rx_drops=0|hw_counters/retrans_pkts=0"
        ));
    }
    let errors =
        "hw_counters/rx_drops=900|hw_counters/retrans_pkts=900|counters/symbol_error=65535";
    cards[1].device.set("fw_ver=1.2.3");
    let mut advice =
        between_runs(&tree, || _ = cards[1].port.set(errors)).json()["findings"].to_string();
    for files in [
        "rate=100 Gb/sec (1X NDR)|../../device/net/ib1/operstate=down",
        INIT,
        "state=3: ARMED",
        POLLING,
        "phys_state=3: Disabled",
        "phys_state=4: PortConfigurationTraining",
    ] {
        cards[1].port.set(files);
        advice += &tree.run("check --json").exits(1).json()["findings"].to_string();
    }
    advice
}

#[test]
fn a_tool_is_named_only_for_the_hardware_that_it_knows() {
    let of_infiniband = ["ibqueryerrors", "perfquery", "ibportstate", "sminfo", "partitions"];
    let named = |advice: String| {
        let tools = of_infiniband.iter().chain(&["opensm", "mlxlink", "mstflint", "ethtool"]);
        tools.filter(|tool| advice.contains(**tool)).copied().collect::<Vec<_>>().join(" ")
    };
    let all = of_infiniband.join(" ");
    for (pci, device, link_layer, tools) in [
        ("revision=0", "hca_type=MT4129", "InfiniBand", format!("{all} mlxlink mstflint")),
        (
            "device=0x1003|uevent=DRIVER=mlx4_core",
            "hca_type=MT4099",
            "InfiniBand",
            format!("{all} mstflint"),
        ),
        ("revision=0", "hca_type=MT4129", "Ethernet", "mlxlink mstflint".into()),
        ("vendor=0x14e4|uevent=DRIVER=bnxt_en", "hw_rev=0", "Ethernet", "ethtool".into()),
        ("vendor=0x1d0f|uevent=DRIVER=efa", "hw_rev=0", "Unspecified", String::new()),
        ("vendor=0x8086|uevent=DRIVER=hfi1", "hw_rev=0", "InfiniBand", "partitions".into()),
    ] {
        assert_eq!(named(advice_for(pci, device, link_layer)), tools, "{pci} {link_layer}");
    }
}

#[test]
fn the_evidence_is_saved_before_counters_are_reset() {
    let advice = advice_for("revision=0", "hca_type=MT4129", "InfiniBand");
    let actions = advice.split("\"action\":").filter(|action| action.contains("perfquery"));
    let is_safe = |action: &str| {
        action
            .find("hcatop capture")
            .is_some_and(|capture_at| Some(capture_at) < action.find("perfquery"))
    };
    assert_eq!(actions.map(is_safe).reduce(|so_far, next| so_far && next), Some(true));
}

#[test]
fn a_swapped_pair_of_cables_is_one_finding() {
    let folder = Tree::empty();
    folder.root().set(
        "plan.csv=host,device,port,switch,switch port\ndemo-node,mlx5_0,1,leaf02,7\n\
         demo-node,mlx5_1,1,leaf01,7\ndemo-node,mlx5_3,1,leaf09,7",
    );
    let check =
        hcatop(&format!("--demo check --json --plan {}/plan.csv", folder.root().0.display()));
    let mut wrong = check.says("Swap the cables of mlx5_0:1 and mlx5_1:1").faults();
    wrong.retain(|fault| fault.ends_with("cable-wrong"));
    assert_eq!(wrong, ["mlx5_0 cable-wrong", "mlx5_3 cable-wrong"]);
}

/// The kernel's linkwatch updates `operstate` up to a second after the carrier is lost.
#[test]
fn an_ethernet_port_is_called_disabled_only_if_its_netdev_is_set_down() {
    let (tree, cards) = Tree::with_cards(1);
    cards[0].port.set("link_layer=Ethernet|state=1: DOWN|phys_state=3: Disabled");
    for (netdev, is_set_down) in [
        ("operstate=up|flags=0x1003", false),
        ("operstate=down|flags=0x1003", false),
        ("operstate=down|flags=0x1002", true),
    ] {
        cards[0].netdev.set(netdev);
        let told = tree.run("check").exits(1).stdout;
        assert_eq!(told.contains("ip link set"), is_set_down, "{netdev}: {told}");
    }
}
