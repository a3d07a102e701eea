//! The variables of NCCL and UCX, held to the node by `check --gpudirect`.

use super::{roce_node, set_host_addresses};
use crate::support::run::{Output, command, items, text};
use crate::support::tree::{DISABLED, Tree};

/// Returns the result and the message of the checklist's line.
fn line(tree: &Tree, variables: &str) -> (String, String) {
    let mut check = command(&tree.args("check --gpudirect --json"));
    check.envs(variables.split_whitespace().map(|word| word.split_once('=').unwrap()));
    let json = Output::of(&mut check).json();
    let line = items(&json["gpudirect"]).find(|line| line["item"] == "variables").unwrap();
    let has_finding = items(&json["findings"]).any(|finding| finding["id"] == "variable-wrong");
    assert_eq!(has_finding, line["result"] == "failed");
    (text(&line["result"]), text(&line["message"]))
}

#[test]
fn each_variable_that_does_not_fit_the_node_is_named() {
    let node = roce_node(4);
    set_host_addresses(&node.tree, &[("eno1", [192, 168, 0, 7])]);
    node.cards[3].port.set(DISABLED);
    for (variable, words) in [
        ("NCCL_IB_DISABLE=1", "TCP"),
        ("NCCL_NET=socket", "TCP"),
        ("NCCL_NET_GDR_LEVEL=LOC", "GPUDirect off"),
        ("NCCL_IB_HCA=mlx5_99", "names mlx5_99, which this node does not have"),
        ("NCCL_IB_HCA==mlx5_0:1,mlx5_1:2", "names mlx5_1:2"),
        ("NCCL_IB_HCA==mlx5_0,mlx5_3", "mlx5_3, which is not Active"),
        ("NCCL_IB_HCA=^mlx5", "leaves no Active port"),
        ("NCCL_IB_GID_INDEX=7", "an empty slot on mlx5_0:1"),
        ("NCCL_IB_GID_INDEX=", "is empty"),
        ("NCCL_IB_GID_INDEX=2", "RoCE v1"),
        ("NCCL_SOCKET_IFNAME=eth0", "no netdev"),
        ("UCX_NET_DEVICES=mlx5_9:1", "does not have"),
        ("UCX_IB_GID_INDEX=7", "an empty slot"),
        ("UCX_TLS=tcp,cuda_copy", "no RDMA transport"),
    ] {
        let (result, message) = line(&node.tree, variable);
        assert_eq!(result, "failed", "{variable}: {message}");
        assert!(message.starts_with(variable) && message.contains(words), "{message}");
    }
}

#[test]
fn usual_values_pass_and_so_do_those_that_topo_prints() {
    let node = roce_node(4);
    set_host_addresses(&node.tree, &[("eno1", [192, 168, 0, 7])]);
    let printed = node.tree.run("topo --env").stdout.replace('\'', "");
    let exported = printed.lines().filter_map(|line| line.strip_prefix("export "));
    for variables in [
        "NCCL_IB_DISABLE=0 NCCL_IB_HCA=mlx5 NCCL_IB_GID_INDEX=-1 NCCL_SOCKET_IFNAME=^lo,docker",
        "NCCL_IB_HCA=^=mlx5_2,mlx5_99 NCCL_SOCKET_IFNAME=eth,en UCX_NET_DEVICES=all UCX_TLS=^tcp",
        "NCCL_IB_HCA==mlx5_1 UCX_NET_DEVICES=eno1 UCX_IB_GID_INDEX=auto UCX_TLS=rc_x,sm NCCL_NET=IB",
        &exported.collect::<Vec<_>>().join(" "),
    ] {
        assert_eq!(line(&node.tree, variables).0, "ok", "{variables}");
    }
    let mut plain = command(&node.tree.args("check"));
    Output::of(plain.env("NCCL_IB_DISABLE", "1")).exits(0);
}

#[test]
fn on_infiniband_a_prefix_that_takes_the_storage_port_and_a_p_key_for_an_index_are_named() {
    let (tree, _) = Tree::with_cards(2);
    tree.card(10).ethernet(100);
    assert!(line(&tree, "NCCL_IB_HCA=mlx5_0,mlx5_1").1.contains("also takes mlx5_10:1"));
    assert!(line(&tree, "NCCL_IB_HCA=mlx5").1.contains("the Ethernet of mlx5_10:1"));
    assert!(line(&tree, "NCCL_IB_PKEY=0x8012").1.contains("not a P_Key"));
    // Scripts carry RoCE's index over, and InfiniBand ignores it.
    assert_eq!(
        line(&tree, "NCCL_IB_HCA==mlx5_0,mlx5_1 NCCL_IB_GID_INDEX=3 NCCL_IB_PKEY=0").0,
        "ok"
    );
}
