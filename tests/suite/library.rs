//! The public API.

use hcatop::{Error, Node, PortState};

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
        node.ports(name).unwrap().into_iter().map(|it| (it.state, it.rate_gbps, it.lid)).next()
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
