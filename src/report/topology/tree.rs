//! Builds the PCIe tree, from each NUMA node through root complexes and switches to the adapters
//! and GPUs.

use itertools::Itertools;

use crate::model::pcie::Hop;
use crate::rules::node::topology::{Device, Kind, Topology};
use crate::state::adapter::Adapter;

#[derive(Default)]
pub struct Branch<'a> {
    pub indent: String,
    pub label: String,
    /// The PCIe link between this branch and its parent.
    pub link: String,
    pub is_downgraded: bool,
    pub note: String,
    pub adapter: Option<&'a Adapter>,
}

pub fn branches<'a>(topology: &Topology<'a>) -> Vec<Branch<'a>> {
    let order = |device: &&Device| {
        let route = device.route;
        (
            route.numa_node.is_none(),
            route.numa_node,
            route.root.clone(),
            route.nodes().map(|node| node.address).collect_vec(),
        )
    };
    let paths = topology.devices().sorted_by_key(order).map(path).collect();
    let mut branches = Vec::new();
    merge_paths(paths, None, &mut branches);
    branches
}

/// Returns the branches from a device up to its NUMA node, in that order.
fn path<'a>(device: &Device<'a>) -> Vec<Branch<'a>> {
    let (route, is_gpu) = (device.route, matches!(device.kind, Kind::Gpu { .. }));
    let hop_branch = |hop: Hop| {
        let is_idle = is_gpu && hop.is_idle();
        let link = match (hop.current(), hop.possible()) {
            (Some(current), Some(possible)) if current != possible && is_idle => {
                format!("{current}, idle ({possible})")
            }
            (Some(current), Some(possible)) if hop.is_downgraded() => {
                format!("{current}, could be {possible}")
            }
            (current, _) => current.map_or("-".to_owned(), |current| current.to_string()),
        };
        let label = format!("switch {}", hop.lower.address.short());
        Branch { label, link, is_downgraded: hop.is_downgraded() && !is_idle, ..Branch::default() }
    };
    let mut path: Vec<_> = route.hops().map(hop_branch).collect();
    (path[0].label, path[0].note) = match device.kind {
        Kind::Idle => (device.address().short(), "no RDMA device".to_owned()),
        _ => (
            format!("{} {}", device.label, device.address().short()),
            device.model().unwrap_or_default(),
        ),
    };
    path[0].adapter = device.adapter();
    if let Some(port) = device
        .adapter()
        .and_then(|adapter| adapter.ports.iter().find(|port| !adapter.is_dormant(port)))
        .filter(|_| device.active_port().is_none())
    {
        path[0].note = port.link.describe();
    }
    let titled = |label| Branch { label, ..Branch::default() };
    path.extend(route.root.as_ref().map(|root| titled(format!("root complex {root}"))));
    path.push(titled(match (route.numa_node, &route.cpus) {
        (Some(node), Some(cpus)) => format!("NUMA {node}, CPUs {cpus}"),
        (Some(node), None) => format!("NUMA {node}"),
        (None, _) => "NUMA unknown".to_owned(),
    }));
    path
}

/// Merges the paths that start alike. `indent` is `None` at the top.
fn merge_paths<'a>(
    paths: Vec<Vec<Branch<'a>>>,
    indent: Option<&str>,
    branches: &mut Vec<Branch<'a>>,
) {
    let mut groups: Vec<(Branch, Vec<_>)> = Vec::new();
    for mut path in paths {
        let Some(top) = path.pop() else { continue };
        match groups.last_mut() {
            Some((last, below)) if last.label == top.label => below.push(path),
            _ => groups.push((top, vec![path])),
        }
    }
    let count = groups.len();
    for (index, (branch, below)) in groups.into_iter().enumerate() {
        let marks = if index + 1 == count { ["└ ", "  "] } else { ["├ ", "│ "] };
        let [own_indent, child_indent] =
            marks.map(|mark| indent.map_or(String::new(), |indent| format!("{indent}{mark}")));
        branches.push(Branch { indent: own_indent, ..branch });
        merge_paths(below, Some(&child_indent), branches);
    }
}
