//! `topo --env`: settings to paste into a shell.

use std::io::{self, Write};

use itertools::Itertools;

use crate::analysis::findings::{Criteria, Findings};
use crate::analysis::topology::{Device, Topology};
use crate::model::reading::Known;
use crate::model::text::shell_word;
use crate::state::State;
use crate::state::port::Port;

/// The RoCE v2 GID to use: an IPv4 one, else a routable IPv6 one, else the link-local one.
fn gid_index(port: &Port) -> Option<u32> {
    let gids = port
        .tables
        .as_ref()?
        .gids
        .known()?
        .iter()
        .filter(|it| it.kind.as_deref() == Some("RoCE v2"));
    gids.min_by_key(|it| (it.gid.ip().is_ipv6(), it.gid.0 >> 112 == 0xfe80))
        .map(|entry| entry.index)
}

/// Returns whether there is an Active port to recommend.
pub fn write(state: &State, topology: &Topology, out: &mut impl Write) -> io::Result<bool> {
    let best = topology.best_adapters();
    let active =
        || state.ports().filter(|(adapter, port)| adapter.is_physical() && port.link.is_active());
    let is_best =
        |adapter| best.iter().any(|(_, nic, _)| nic.adapter().is_some_and(|it| it.id == adapter));
    let mut ports: Vec<_> = active().filter(|(adapter, _)| is_best(adapter.id)).collect();
    if ports.is_empty() {
        ports = active().collect();
    }
    // NCCL cannot use both link layers in one job.
    if ports.iter().any(|(_, port)| !port.info.is_ethernet()) {
        ports.retain(|(_, port)| !port.info.is_ethernet());
    }
    if ports.is_empty() {
        return writeln!(out, "# None of these ports is Active.").map(|()| false);
    }
    for finding in
        Findings::of(state, &Criteria::default()).all.iter().filter(|it| it.severity.is_fault())
    {
        writeln!(out, "# Mind {}: {}", finding.subject.label(), finding.message)?;
    }
    let names = ports.iter().map(|(adapter, port)| adapter.label(port)).join(",");
    // Without the leading =, mlx5_1 would match mlx5_10 too.
    writeln!(out, "export NCCL_IB_HCA={}", shell_word(&format!("={names}")))?;
    writeln!(out, "export UCX_NET_DEVICES={}", shell_word(&names))?;
    let roce = || ports.iter().filter(|(_, port)| port.info.is_ethernet());
    match roce().map(|(_, port)| gid_index(port)).all_equal_value() {
        Ok(Some(index)) => {
            writeln!(out, "export NCCL_IB_GID_INDEX={index} UCX_IB_GID_INDEX={index}")?
        }
        _ => roce().try_for_each(|(adapter, port)| {
            let index = gid_index(port)
                .map_or("no RoCE v2 GID".to_owned(), |it| format!("its RoCE v2 GID at index {it}"));
            writeln!(out, "# {} has {index}.", adapter.label(port))
        })?,
    }
    let launch = |title: String, near: &Device, nic: &Device| {
        let port = nic.adapter()?.label(nic.active_port()?);
        let numactl = near
            .route
            .numa_node
            .map(|node| format!(" numactl --cpunodebind={node} --membind={node}"));
        Some(format!(
            "# {title}: UCX_NET_DEVICES={}{} COMMAND",
            shell_word(&port),
            numactl.unwrap_or_default()
        ))
    };
    let per_gpu = best
        .iter()
        .filter_map(|(gpu, nic, class)| launch(format!("{} ({class})", gpu.label), gpu, nic));
    let per_adapter = topology
        .adapters
        .iter()
        .filter(|_| best.is_empty())
        .filter_map(|nic| launch(nic.label.clone(), nic, nic));
    per_gpu.chain(per_adapter).try_for_each(|line| writeln!(out, "{line}")).map(|()| true)
}
