//! Groups the nodes that should be alike. A node that has lost a card must not be mistaken for
//! another kind of node.

use std::cmp::Reverse;

use itertools::Itertools;

use super::profile::Profile;
use crate::report::firmware::card::{Card, without_function};

/// Groups the nodes. Nodes with the same adapters are of one kind. A rarer kind joins a commoner
/// one if it looks like a broken copy of it. A node that is alone of its kind always joins a group,
/// as its outlier. Each group starts with a node of its usual kind.
pub fn group<'a>(nodes: impl Iterator<Item = &'a Profile>) -> Vec<Vec<&'a Profile>> {
    let kinds = nodes.into_group_map_by(|node| (&node.make, node.names()));
    let total: usize = kinds.values().map(Vec::len).sum();
    let kinds = kinds.into_iter().sorted_by_key(|((make, names), nodes)| {
        (Reverse((nodes.len(), names.len())), *make, &nodes[0].host)
    });
    let mut groups: Vec<Vec<&Profile>> = Vec::new();
    for (_, nodes) in kinds {
        let (first, size) = (nodes[0], nodes[0].devices.len());
        let resembles = |group: &Vec<&Profile>| {
            let (usual, usual_size) = (group[0], group[0].devices.len());
            let are_few = 4 * nodes.len() <= total && 2 * nodes.len() <= group.len();
            let is_similar_in_size = 2 * size.min(usual_size) > size.max(usual_size);
            let is_much_rarer = 4 * nodes.len() <= group.len();
            usual.make == first.make && is_similar_in_size
                || usual.names() == first.names() && is_much_rarer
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

/// Returns whether `node` looks like `usual` with cards missing: its cards are some of the usual
/// ones, in their usual places. Names are no guide, because the kernel numbers the remaining cards
/// from zero. A smaller machine can look the same, so the missing cards must still be on the bus,
/// or else such nodes must be few.
fn has_lost_cards(node: &Profile, usual: &Profile, are_few: bool) -> bool {
    let is_in_place = |place| usual.working_cards().map(place_of).contains(&place);
    node.devices.len() < usual.devices.len()
        && node.working_cards().map(place_of).all(is_in_place)
        && (node.devices.len() + node.unusable == usual.devices.len() + usual.unusable || are_few)
}

/// Returns the card's model, its PSID, and its PCI address without the function.
fn place_of(card: &Card) -> [Option<&str>; 3] {
    [card.model.as_deref(), card.board_id.as_deref(), card.address.as_deref().map(without_function)]
}
