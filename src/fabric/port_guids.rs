//! Lets two saved fabrics of different forms call each adapter by the same GUID.
//!
//! `iblinkinfo` and `ibnetdiscover --ports` give only the GUID of an adapter's port, so there each
//! port is a node of its own.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::model::fabric::{End, Fabric, Far, Node, Port};

/// Returns `fabric`, where each adapter that goes by its port's GUID has the GUID that `other` knows
/// for its node.
pub fn with_node_guids<'a>(fabric: &'a Fabric, other: &Fabric) -> Cow<'a, Fabric> {
    let ports = other.reached().filter(|node| !node.is_switch()).flat_map(Node::own_ports);
    let aliases = ports.filter_map(|(end, port)| {
        let guid = port.guid.filter(|guid| !other.nodes.contains_key(guid))?;
        let alias = End { node: guid, ..end };
        (fabric.port(alias)?.guid == Some(guid)).then_some((guid, end.node))
    });
    let node_guids: HashMap<_, _> = aliases.collect();
    if node_guids.is_empty() {
        return Cow::Borrowed(fabric);
    }
    let guid_of = |guid| node_guids.get(&guid).copied().unwrap_or(guid);
    let mut joined = Fabric::default();
    for node in fabric.nodes.values() {
        let guid = guid_of(node.guid);
        let whole = joined.nodes.entry(guid).or_insert_with(|| Node { guid, ..node.clone() });
        whole.ports.resize(whole.ports.len().max(node.ports.len()), Port::default());
        for (place, port) in whole.ports.iter_mut().zip(&node.ports) {
            if let Some(far) = port.far_end() {
                *place =
                    Port { far: Far::Is(End { node: guid_of(far.node), ..far }), ..port.clone() };
            }
        }
    }
    Cow::Owned(joined)
}

#[cfg(test)]
mod tests {
    use crate::fabric::changes::{Kind, between};
    use crate::fabric::saved::parse;

    const NODES: &str = r#"Switch 8 "S-0000000000000010" # "leaf" enhanced port 0 lid 1 lmc 0
[1] "H-0000000000000080"[1](81) # "node1 mlx4_0" lid 2 4xEDR
[2] "H-0000000000000080"[2](82) # "node1 mlx4_0" lid 3 4xEDR

Ca 2 "H-0000000000000080" # "node1 mlx4_0"
[1](81) "S-0000000000000010"[1] # lid 2 lmc 0 "leaf" lid 1 4xEDR
[2](82) "S-0000000000000010"[2] # lid 3 lmc 0 "leaf" lid 1 4xEDR
"#;
    const PORTS: &str = "\
SW 1 2 0x0000000000000010 4x EDR - CA 3 2 0x0000000000000082 ( 'leaf' - 'node1 mlx4_0' )
SW 1 1 0x0000000000000010 4x EDR - CA 2 1 0x0000000000000081 ( 'leaf' - 'node1 mlx4_0' )
CA 3 2 0x0000000000000082 4x EDR - SW 1 2 0x0000000000000010 ( 'node1 mlx4_0' - 'leaf' )
CA 2 1 0x0000000000000081 4x EDR - SW 1 1 0x0000000000000010 ( 'node1 mlx4_0' - 'leaf' )
";

    fn changes(old: &str, new: &str) -> Vec<Kind> {
        let [old, new] = [old, new].map(|text| parse(text.as_bytes()).unwrap());
        between(&old, &new).into_iter().map(|change| change.kind).collect()
    }

    #[test]
    fn a_card_is_the_same_by_the_guid_of_its_node_and_by_those_of_its_ports() {
        assert_eq!(changes(NODES, PORTS), []);
        assert_eq!(changes(PORTS, NODES), []);
        assert_eq!(changes(NODES, &PORTS.replace("EDR", "FDR")), [Kind::Slowed; 2]);
        let first_port = PORTS.lines().skip(1).step_by(2).collect::<Vec<_>>().join("\n");
        assert_eq!(changes(NODES, &first_port), [Kind::Removed]);
        assert!(changes(NODES, &first_port.replace("081", "091")).contains(&Kind::Replaced));
    }
}
