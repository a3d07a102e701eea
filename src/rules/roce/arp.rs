//! The finding about RoCE ports that answer ARP for each other.
//!
//! Linux answers for any of its addresses on any netdev. A peer may so learn the wrong card's MAC,
//! and that card drops the RDMA packets, since it lacks their GID. Pings and TCP still work.

use enumset::enum_set;
use itertools::Itertools;

use crate::model::finding::FindingId as Id;
use crate::model::roce::arp::Arp;
use crate::model::text::some_of;
use crate::probe::registry::Probe;
use crate::rules::finding::Severity;
use crate::rules::finding::list::Findings;
use crate::rules::finding::subject::Subject;
use crate::rules::node::netdev::Netdev;
use crate::rules::rule::{Inputs, Rule};

pub const RULE: Rule = Rule::new(enum_set!(Probe::Lossless | Probe::Gpus), judge);

/// With a rule for each source, either filter leaves only the owner of an address to answer.
fn answers_for_others(arp: &Arp) -> bool {
    let is_filtered = match arp.has_source_rule {
        Some(has_rule) => has_rule && (arp.has_arp_filter || arp.has_strict_rp_filter),
        None => arp.has_arp_filter,
    };
    !arp.answers_only_for_itself && !is_filtered
}

fn judge(Inputs { state, .. }: &Inputs, findings: &mut Findings) {
    let ports =
        state.links().filter(|(adapter, port)| adapter.is_judged() && port.link.is_active());
    let known = ports.filter_map(|port| {
        Some((port, Netdev::all_of(port).find_map(|netdev| netdev.settings().ok()?.arp.as_ref())?))
    });
    let subnets = known.unique_by(|(_, arp)| &arp.netdev).into_group_map_by(|(_, arp)| &arp.subnet);
    for (subnet, ports) in subnets.into_iter().sorted_by_key(|(subnet, _)| *subnet) {
        let open = ports.iter().filter(|(_, arp)| answers_for_others(arp)).collect_vec();
        let Some((first, _)) = open.first().filter(|_| ports.len() > 1) else { continue };
        let names = open.iter().map(|(_, arp)| &arp.netdev).collect_vec();
        let has_rules = open.iter().all(|(_, arp)| arp.has_source_rule == Some(true));
        // A server's two ports in one subnet often do plain TCP alone, which does not mind.
        let is_fault = !has_rules && (state.has_gpus() || ports.len() > 2);
        let message = format!(
            "{} RoCE ports share the subnet {subnet}, and arp_ignore is 0 on {}. So one card may \
             answer ARP for another, and then drops that card's RDMA packets.",
            ports.len(),
            some_of(&names)
        );
        let action = "Run `sysctl net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2`, \
            and give each address a routing table with `ip rule add from ADDRESS table N`. Or put \
            each rail in a subnet of its own.";
        let finding =
            findings.add((Id::ArpFlux, Severity::warning_if(is_fault)), *first, message, action);
        finding.also = open[1..].iter().map(|(port, _)| Subject::from(*port)).collect();
        finding.with("subnet", &**subnet).with("netdevs", names.into_iter().cloned().collect_vec());
    }
}
