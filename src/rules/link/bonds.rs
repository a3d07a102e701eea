//! Findings about the members of a bond, on the port that is the bond or is that member.

use enumset::enum_set;
use itertools::Itertools;

use crate::model::finding::FindingId as Id;
use crate::model::link::BondMember;
use crate::model::text::{count, shell_word};
use crate::probe::registry::Probe;
use crate::rules::finding::Severity;
use crate::rules::finding::evidence::Detail;
use crate::rules::finding::list::Findings;
use crate::rules::node::cable::Cable;
use crate::rules::node::down_reason::DownReason;
use crate::rules::node::likeness::{DevicePort, place};
use crate::rules::node::ports::judged_ports;
use crate::rules::rule::{Inputs, Rule};
use crate::state::State;

pub const RULE: Rule = Rule::new(enum_set!(Probe::Link), judge);

/// A bond, as one port sees it.
struct Bond<'a> {
    port: DevicePort<'a>,
    name: &'a str,
    members: &'a [BondMember],
}

impl<'a> Bond<'a> {
    fn of(device_port @ (_, port): DevicePort<'a>) -> Option<Self> {
        let (name, members) = match &port.info.bonded_in {
            Some(name) => (&**name, &port.link.fellows),
            None => (port.info.netdev()?, &port.link.members),
        };
        (!members.is_empty()).then_some(Self { port: device_port, name, members })
    }

    fn own_members(&self) -> impl Iterator<Item = &BondMember> {
        self.members.iter().filter(|member| self.port.1.info.netdevs.contains(&member.netdev))
    }
}

fn judge(Inputs { state, .. }: &Inputs, findings: &mut Findings) {
    // A link that is not Active has its own finding.
    let active = judged_ports(state).filter(|(_, port)| port.link.is_active());
    for bond in active.filter_map(Bond::of) {
        dead_members(state, &bond, findings);
        slow_members(state, &bond, findings);
        split(&bond, findings);
    }
}

fn dead_members(
    state: &State,
    bond @ Bond { port, name, members }: &Bond,
    findings: &mut Findings,
) {
    let up = members.iter().filter(|member| member.is_up == Ok(true)).count();
    for dead in bond.own_members().filter(|member| member.is_down()) {
        let action = match port.1.info.bonded_in {
            Some(_) => format!(
                "Its link is up, so see why the bond has dropped it: `cat /proc/net/bonding/{}`.",
                shell_word(name)
            ),
            None => format!(
                "Seat its cable at both ends and check the far port; see `ethtool {}`.",
                shell_word(&dead.netdev)
            ),
        };
        let links = count(members.len(), "link");
        let of_card = DownReason::of(Cable::of(port.0, port.1, Some(dead)), state);
        let (why, action) = of_card.map_or((String::new(), action), |reason| {
            (format!(": {}", reason.words), reason.action)
        });
        let message = format!("{} is down, so {name} runs on {up} of {links}{why}.", dead.netdev);
        (findings.add((Id::BondMemberDown, Severity::Warning), *port, message, action))
            .of_member(&dead.netdev)
            .with("members", members.len())
            .with("members_up", up);
    }
}

fn slow_members(state: &State, bond: &Bond, findings: &mut Findings) {
    let (adapter, port) = bond.port;
    let is_reported = |id| findings.has(id, bond.port);
    if is_reported(Id::LinkSlow) || is_reported(Id::LinkNarrow) {
        return;
    }
    let is_like = |(other, its_port): &DevicePort| place(other, its_port) == place(adapter, port);
    let of_like_bonds = state.ports().filter(is_like).flat_map(|(_, other)| &other.link.members);
    let Some(best) = of_like_bonds.chain(bond.members).filter_map(|member| member.speed).max()
    else {
        return;
    };
    for member in bond.own_members() {
        let Some(speed) = member.speed.filter(|speed| *speed < best) else { continue };
        let action = format!(
            "Check the cable's rating and the far port's speed; see `ethtool {}`.",
            shell_word(&member.netdev)
        );
        let message = format!("{} runs {speed}; other members run {best}.", member.netdev);
        (findings.add((Id::LinkSlow, Severity::Warning), bond.port, message, action))
            .of_member(&member.netdev)
            .with("gbps", speed.gbps())
            .with("possible_gbps", best.gbps());
    }
}

fn split(Bond { port, name, members }: &Bond, findings: &mut Findings) {
    let up = || members.iter().filter(|member| !member.is_down());
    let groups = up().filter_map(|member| member.aggregator).unique().count();
    // LACP also parts members of different speeds, and those have their own finding.
    if groups > 1 && up().map(|member| member.speed).all_equal() {
        let message = format!(
            "LACP has put the members of {name} in {groups} groups, and only one carries traffic."
        );
        let action = format!(
            "Put their switch ports in one port channel; see `cat /proc/net/bonding/{}`.",
            shell_word(name)
        );
        findings
            .add((Id::BondSplit, Severity::Warning), *port, message, action)
            .detailed(Detail::Bond(name.to_string()))
            .with("bond", *name)
            .with("aggregators", groups);
    }
}
