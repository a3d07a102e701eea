//! What is at the far end of a port's cable. On InfiniBand this puts packets on the wire.

use std::time::Duration;

use enumset::{EnumSet, enum_set};

use super::lldp;
use crate::host::{replies, umad};
use crate::model::cable::Neighbor;
use crate::model::reading::{Missing, Reading};
use crate::model::text::shell_word;
use crate::probe::spec::{Cadence, Cost, DeviceKind, LinkRule, Spec};
use crate::probe::target::PortTarget;

pub type Value = Neighbor;

/// lldpd learns of a neighbour some seconds after the link comes up, and asking it sends nothing.
const LLDP_PERIOD: Duration = Duration::from_secs(5);

pub const SPEC: Spec = Spec {
    applies_to: enum_set!(DeviceKind::Physical),
    link_rule: LinkRule::WhileUp,
    kept_in: EnumSet::empty(),
    ..Spec::new(
        "the far end",
        Cost::Helper,
        Cadence::Varies(|now| now.is_ethernet.then_some(LLDP_PERIOD)),
    )
};

pub fn read(port @ PortTarget { adapter, info, .. }: &PortTarget) -> Reading<Value> {
    let neighbor = match (info.is_ethernet(), info.netdev()) {
        (true, Some(netdev)) => {
            lldp::neighbor(&adapter.root, netdev).map_err(|why| match &info.members[..] {
                [] => why,
                [first, ..] => Missing::Because(format!(
                    "a bond has a cable for each member; see `lldpctl {}`",
                    shell_word(first)
                )),
            })
        }
        (true, None) => Err(Missing::Because("the port has no netdev for LLDP".to_owned())),
        (false, _) => {
            let mut silence = port.turn_on_the_wire();
            // The link has come up again, perhaps to another switch, so an earlier silence is
            // forgotten.
            *silence = None;
            umad::neighbor(&adapter.root, &adapter.name, info.number)
        }
    };
    neighbor.map_err(|why| replies::explain(&adapter.root, why))
}
