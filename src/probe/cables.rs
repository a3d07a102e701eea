//! The cables of a port, for the probes that read each one: several only for a bond.

use super::target::PortTarget;
use crate::model::reading::Reading;
use crate::model::signal::PerCable;

/// `read` gets each cable's netdev, if it has one.
pub fn each<T>(port: &PortTarget, read: impl Fn(Option<&str>) -> Reading<T>) -> PerCable<T> {
    match &port.info.members[..] {
        [] => vec![(None, read(port.info.netdev()))],
        members => members.iter().map(|name| (Some(name.clone()), read(Some(name)))).collect(),
    }
}

/// The failure of a port's only cable is the probe's, and so is tried again more and more rarely.
pub fn each_or_failure<T>(
    port: &PortTarget,
    read: impl Fn(Option<&str>) -> Reading<T>,
) -> Reading<PerCable<T>> {
    let cables = each(port, read);
    match &cables[..] {
        [(None, Err(why))] => Err(why.clone()),
        _ => Ok(cables),
    }
}
