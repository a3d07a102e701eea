//! Which nodes should be alike. A node that has lost a card must not pass for another kind of node.

use std::cmp::Reverse;

use itertools::Itertools;

use super::profile::Profile;

/// Nodes with the same adapters are of one kind. A smaller kind joins a larger one that it looks
/// like a broken copy of; a node that is alone of its kind joins in any case, being the odd one.
/// Each group starts with a node of its usual kind.
pub fn group<'a>(nodes: impl Iterator<Item = &'a Profile>) -> Vec<Vec<&'a Profile>> {
    let kinds = nodes.into_group_map_by(|node| (&node.make, node.names()));
    let total: usize = kinds.values().map(Vec::len).sum();
    let kinds = kinds.into_iter().sorted_by_key(|((make, names), nodes)| {
        (Reverse((nodes.len(), names.len())), *make, &nodes[0].host)
    });
    let mut groups: Vec<Vec<&Profile>> = Vec::new();
    for (_, nodes) in kinds {
        let (own, size) = (nodes[0], nodes[0].devices.len());
        let resembles = |group: &Vec<&Profile>| {
            let (usual, other) = (group[0], group[0].devices.len());
            let are_few = 4 * nodes.len() <= total && 2 * nodes.len() <= group.len();
            usual.make == own.make && 2 * size.min(other) > size.max(other)
                || usual.names() == own.names() && 4 * nodes.len() <= group.len()
                || nodes.iter().any(|node| has_lost_cards(node, usual, are_few))
        };
        let is_odd = !groups.is_empty() && (nodes.len() == 1 || size == 0);
        match groups.iter().position(resembles).or(is_odd.then_some(0)) {
            Some(index) => groups[index].extend(nodes),
            None => groups.push(nodes),
        }
    }
    groups
}

/// Its cards are some of the usual ones, in their usual places. Names are no guide: the kernel
/// numbers what is left from zero. A smaller machine can look the same, so the rest must still be
/// on the bus, or else few nodes must be like it.
fn has_lost_cards(node: &Profile, usual: &Profile, are_few: bool) -> bool {
    let is_in_place = |card| usual.cards.iter().any(|it| it.place() == card);
    node.devices.len() < usual.devices.len()
        && node.cards.iter().map(|card| card.place()).all(is_in_place)
        && (node.devices.len() + node.unusable == usual.devices.len() + usual.unusable || are_few)
}
