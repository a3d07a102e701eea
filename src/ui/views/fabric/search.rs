//! Finds the nodes of a fabric that match the filter.

use std::collections::HashSet;

use crate::model::fabric::Fabric;
use crate::model::ids::Guid;
use crate::ui::controls::Controls;

/// Returns the GUIDs of the matching nodes, or `None` if there is no filter.
pub fn found(fabric: &Fabric, controls: &Controls) -> Option<HashSet<Guid>> {
    let filter = controls.filter.to_lowercase();
    let words: Vec<_> = filter.split_whitespace().collect();
    let guid = Guid::parse(filter.trim());
    let nodes = fabric.nodes.values().filter(|node| {
        let text =
            if node.has_own_name() { node.description.to_lowercase() } else { node.guid.hex() };
        words.iter().all(|word| text.contains(word))
            || guid.is_some_and(|wanted| {
                wanted == node.guid || node.ports.iter().any(|port| port.guid == guid)
            })
    });
    (!words.is_empty()).then(|| nodes.map(|node| node.guid).collect())
}
