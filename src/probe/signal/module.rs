//! The cable's plug or the transceiver in a port.

use enumset::enum_set_difference;

use super::module_eeprom;
use crate::model::cable::Module;
use crate::model::link::LinkLayer;
use crate::model::reading::{Missing, Reading};
use crate::model::text::shell_word;
use crate::probe::spec::{
    Cadence, Cost, DeviceKind, LinkRule, ONLY_IN_CAPTURES, RARE, SHOWN_DEVICES, SLOW, Spec,
};
use crate::probe::target::PortTarget;

pub type Value = Module;

pub const SPEC: Spec = Spec {
    applies_to: enum_set_difference!(SHOWN_DEVICES, DeviceKind::Smi),
    link_rule: LinkRule::AfterEachStep,
    kept_in: ONLY_IN_CAPTURES,
    // An empty cage gives EIO, and mlx5 logs two errors for each try.
    first_retry: RARE,
    ..Spec::new("the cable module", Cost::SlowDriver, Cadence::Every(SLOW))
};

/// A bond has no module of its own. `member_modules` reads those of its members.
pub fn read(port: &PortTarget) -> Reading<Value> {
    match port.info.members[..] {
        [] => of_netdev(port, port.info.netdev()),
        _ => Err(Missing::Unsupported),
    }
}

pub fn of_netdev(
    PortTarget { adapter, info, .. }: &PortTarget,
    netdev: Option<&str>,
) -> Reading<Value> {
    let module = netdev
        .map_or(Err(Missing::Unsupported), |netdev| module_eeprom::read(&adapter.root, netdev));
    module.map_err(|why| {
        let why = match why {
            Missing::Unsupported if !adapter.root.is_host => return why,
            // Only this reason makes the probe back off.
            Missing::Failed(_) => return why,
            Missing::Denied if info.is_ethernet() => "needs root".to_owned(),
            Missing::Because(_) => why.to_string(),
            _ if info.link_layer == Ok(LinkLayer::InfiniBand) => {
                "the kernel does not offer it on InfiniBand".to_owned()
            }
            Missing::Unsupported => "this kernel or driver does not offer it".to_owned(),
            _ => format!("no module answers ({why})"),
        };
        Missing::Because(match netdev.filter(|_| info.is_ethernet()) {
            Some(netdev) => format!("{why}; try ethtool -m {}", shell_word(netdev)),
            None => why,
        })
    })
}
