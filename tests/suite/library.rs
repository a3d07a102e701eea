//! Tests the public API of the library.

use std::fs;

use hcatop::{Error, Node, PortState, Severity, Status};
use serde_json::json;

use crate::support::eventually;
use crate::support::run::items;
use crate::support::tree::{POLLING, Tree};

#[test]
fn a_node_without_adapters_has_no_names() {
    assert!(Node::open(Tree::empty().root().0).unwrap().device_names().is_empty());
    assert!(matches!(Node::open("/no/such/place"), Err(Error::Root { .. })));
}

#[test]
fn an_absent_attribute_is_none_and_an_absent_device_an_error() {
    let (tree, cards) = Tree::with_cards(11);
    cards[2].device.remove("board_id");
    cards[2].port.set(POLLING);
    cards[2].pci.set("net/ib10.8001/parent=ib2");
    let node = Node::open(tree.root().0).unwrap();
    assert_eq!(node.device_names()[1..3], ["mlx5_1", "mlx5_2"]);
    let adapter = node.adapter("mlx5_2").unwrap();
    assert_eq!((adapter.fw_ver.as_deref(), adapter.board_id), (Some("28.39.1002"), None));
    let port = |name| {
        node.ports(name)
            .unwrap()
            .into_iter()
            .map(|port| (port.state, port.rate_gbps, port.lid))
            .next()
    };
    assert_eq!(port("mlx5_1"), Some((Some(PortState::Active), Some(400.0), Some(3))));
    assert_eq!(port("mlx5_2"), Some((Some(PortState::Down), None, None)));
    assert_eq!(node.netdevs("mlx5_2").unwrap(), ["ib2", "ib10.8001"]);
    for device in ["mlx5_2", "15:00.0"] {
        assert!(node.model(device).unwrap().unwrap().ends_with("[ConnectX-7] [15b3:1021]"));
    }
    assert!(matches!(node.adapter("../mlx5_2"), Err(Error::NoSuchDevice(_))));
    assert!(matches!(node.model("ff:00.0"), Err(Error::NoSuchDevice(_))));
}

#[test]
fn counters_are_the_kernels_and_traffic_is_in_bytes() {
    let (tree, cards) = Tree::with_cards(2);
    cards[1].port.set("counters/port_rcv_data=1000|counters/port_xmit_packets=7");
    cards[1]
        .port
        .set("counters/link_downed=255|counters/symbol_error=x|hw_counters/out_of_buffer=9");
    let node = Node::open(tree.root().0).unwrap();
    let [port] = &node.counters("mlx5_1").unwrap()[..] else { panic!("not one port") };
    // PortRcvData counts words of four bytes, and LinkDownedCounter has eight bits.
    assert_eq!((port.port, port.rx_bytes, port.tx_packets), (1, Some(4000), Some(7)));
    let described = ["port_rcv_data", "link_downed", "symbol_error", "out_of_buffer"].map(|name| {
        let counter = port.all.iter().find(|counter| counter.name == name).unwrap();
        (counter.group, port.get(name), counter.is_error, counter.is_saturated)
    });
    let expected = [
        ("counters", Some(1000), false, false),
        ("counters", Some(255), true, true),
        ("counters", None, true, false),
        ("hw_counters", Some(9), true, false),
    ];
    assert_eq!(described, expected);
    cards[1].port.set("counters/port_rcv_data=1001");
    assert_eq!(node.counters("mlx5_1").unwrap()[0].rx_bytes, Some(4004));
    assert!(matches!(node.counters("mlx5_*"), Err(Error::NoSuchDevice(_))));
}

#[test]
fn the_findings_are_those_of_the_command() {
    let (tree, cards) = Tree::with_cards(4);
    let node = Node::open(tree.root().0).unwrap();
    assert_eq!(node.check().unwrap().status, Status::Ok);
    cards[2].port.set("rate=100 Gb/sec (1X NDR)");
    let verdict = node.check().unwrap();
    let worst = &verdict.findings[0];
    assert_eq!((verdict.status, worst.severity), (Status::Warning, Severity::Warning));
    assert_eq!((&*worst.id, &*worst.scope, worst.port), ("link-narrow", "link", Some(1)));

    let printed = tree.run("check --json").json();
    let own = verdict
        .findings
        .iter()
        .map(|finding| json!([finding.id, finding.device, finding.message, finding.action]));
    let theirs = items(&printed["findings"]).map(|finding| {
        json!([finding["id"], finding["device"], finding["message"], finding["action"]])
    });
    assert_eq!(Vec::from_iter(own), Vec::from_iter(theirs));
    assert!(verdict.not_checked.iter().any(|gap| gap.contains("error rates")), "{verdict:?}");
}

#[test]
fn a_look_leaves_no_thread_behind() {
    // A thread that is not given a name inherits the name of its parent.
    const NAME: &str = "library-caller";
    let looks = || (0..5).for_each(|_| drop(Node::demo().check().unwrap()));
    std::thread::Builder::new().name(NAME.to_owned()).spawn(looks).unwrap().join().unwrap();
    eventually(|| {
        let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
        let names =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("comm")).ok());
        match names.filter(|name| name.trim() == NAME).count() {
            0 => Ok(()),
            left => Err(format!("{left} threads")),
        }
    });
}
