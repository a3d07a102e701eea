//! Runs a read for each cable of a port. Only a bond has several cables.

use super::target::PortTarget;
use crate::model::reading::Reading;
use crate::model::signal::PerCable;

/// Calls `read` for each cable, with the cable's netdev if it has one.
pub fn each<T>(port: &PortTarget, read: impl Fn(Option<&str>) -> Reading<T>) -> PerCable<T> {
    match &port.info.members[..] {
        [] => vec![(None, read(port.info.netdev()))],
        members => members.iter().map(|name| (Some(name.clone()), read(Some(name)))).collect(),
    }
}

/// Like [`each`], but if a port's only cable fails, the whole probe fails, and so is retried more
/// and more rarely.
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
