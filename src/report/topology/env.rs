//! `topo --env`: settings to paste into a shell.

use std::io::{self, Write};

use itertools::Itertools;

use crate::model::pcie::Route;
use crate::model::reading::Known;
use crate::model::text::shell_word;
use crate::rules::node::likeness::{DevicePort, place};
use crate::rules::node::rails::{Network, nearest, rails};
use crate::rules::node::topology::{Device, Topology};
use crate::rules::{Criteria, Finding, Findings};
use crate::state::State;
use crate::state::port::Port;

/// Returns the index of the RoCE v2 GID to use: an IPv4 one, else a routable IPv6 one, else the
/// link-local one.
fn gid_index(port: &Port) -> Option<u32> {
    let gids = port.latest.tables.known()?.gids.known()?.iter().filter(|entry| entry.is_roce_v2());
    gids.min_by_key(|entry| (entry.gid.ip().is_ipv6(), entry.gid.0 >> 112 == 0xfe80))
        .map(|entry| entry.index)
}

/// Returns whether there is a port to recommend.
pub fn write(state: &State, topology: &Topology, out: &mut impl Write) -> io::Result<bool> {
    let ports = rails(state, topology);
    let Some(&first) = ports.first() else {
        return writeln!(out, "# None of these ports can carry traffic: see `hcatop check`.")
            .map(|()| false);
    };
    for finding in Findings::of(state, &Criteria::default())
        .all
        .iter()
        .filter(|finding| finding.severity.is_fault())
    {
        writeln!(out, "# Warning, {}: {}", finding.subject.label(), finding.message)?;
    }
    if Network::of(first) == Network::Efa {
        writeln!(
            out,
            "# NCCL reaches EFA through the aws-ofi-nccl plugin, which picks the devices itself."
        )?;
        writeln!(out, "export FI_PROVIDER=efa")?;
    } else {
        // Without the leading =, mlx5_1 would match mlx5_10 too.
        writeln!(out, "export NCCL_IB_HCA={}", shell_word(&format!("={}", names(&ports))))?;
        writeln!(out, "export UCX_NET_DEVICES={}", shell_word(&names(&ports)))?;
        write_gid_index(&ports, out)?;
    }
    launch_lines(topology, &ports)
        .iter()
        .try_for_each(|line| writeln!(out, "{line}"))
        .map(|()| true)
}

/// Tells of each card or port that is not recommended because something is wrong with it.
pub fn left_out(state: &State, topology: &Topology) -> Vec<String> {
    let (ports, findings) = (rails(state, topology), Findings::of(state, &Criteria::default()));
    let is_recommended = |finding: &Finding| {
        ports.iter().any(|(adapter, port)| finding.is_about(adapter.id, Some(port.number())))
    };
    let is_like_a_rail = |finding: &Finding| {
        finding.subject.port_in(state).is_some_and(|(adapter, port)| {
            let own = place(adapter, port);
            !port.link.is_active()
                && ports.iter().any(|(adapter, port)| place(adapter, port) == own)
        })
    };
    let reasons = findings.all.iter().filter(|finding| {
        finding.subject.device().is_some()
            && !is_recommended(finding)
            && (finding.severity.is_fault() || is_like_a_rail(finding))
    });
    let told = reasons.map(|finding| (finding.subject.label(), &finding.message));
    let told = told.unique_by(|(label, _)| label.clone());
    told.map(|(label, message)| format!("left out {label}: {message}")).collect()
}

fn names(ports: &[DevicePort]) -> String {
    ports.iter().map(|(adapter, port)| adapter.label(port)).join(",")
}

fn write_gid_index(ports: &[DevicePort], out: &mut impl Write) -> io::Result<()> {
    let roce = || ports.iter().filter(|(_, port)| port.info.is_ethernet());
    match roce().map(|(_, port)| gid_index(port)).all_equal_value() {
        Ok(Some(index)) => {
            writeln!(out, "export NCCL_IB_GID_INDEX={index} UCX_IB_GID_INDEX={index}")
        }
        _ => roce().try_for_each(|(adapter, port)| {
            let index = gid_index(port).map_or("no RoCE v2 GID".to_owned(), |index| {
                format!("its RoCE v2 GID at index {index}")
            });
            writeln!(out, "# {} has {index}.", adapter.label(port))
        }),
    }
}

/// Returns comment lines that show how to start a process on each GPU or, if there are no GPUs,
/// near each port.
fn launch_lines(topology: &Topology, ports: &[DevicePort]) -> Vec<String> {
    let launch = |title: String, near: &Route, ports: &[DevicePort]| {
        let bind = |node| format!(" numactl --cpunodebind={node} --membind={node}");
        let (names, numactl) = (names(ports), near.numa_node.map_or(String::new(), bind));
        format!("# {title}: UCX_NET_DEVICES={}{numactl} COMMAND", shell_word(&names))
    };
    let best = topology.best_adapters();
    let of_gpu = |gpu: &Device| {
        let (class, mut ports) = nearest(topology, gpu, ports)?;
        // GPUs that are equally near to several cards each take one.
        let taken =
            best.iter().filter_map(|(taker, nic, _)| Some((taker.address(), nic.adapter()?.card)));
        let taken = taken
            .filter(|(_, card)| ports.iter().any(|(adapter, _)| adapter.card == *card))
            .collect_vec();
        if let Some((_, card)) =
            taken.iter().find(|(taker, _)| taken.len() > 1 && *taker == gpu.address())
        {
            ports.retain(|(adapter, _)| adapter.card == *card);
        }
        Some(launch(format!("{} ({class})", gpu.label), gpu.route, &ports))
    };
    let of_port = |&(adapter, port): &DevicePort| {
        Some(launch(adapter.name.clone(), adapter.route()?, &[(adapter, port)]))
    };
    match topology.gpus.iter().filter_map(of_gpu).collect_vec() {
        lines if lines.is_empty() => ports.iter().filter_map(of_port).collect(),
        lines => lines,
    }
}
