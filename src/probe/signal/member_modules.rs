//! The modules of a bond, by each member's netdev.

use super::module;
use crate::model::cable::Module;
use crate::model::reading::{Missing, Reading};
use crate::probe::spec::Spec;
use crate::probe::target::PortTarget;

pub type Value = Vec<(String, Reading<Module>)>;

pub const SPEC: Spec = Spec { name: "the members' cable modules", ..module::SPEC };

pub fn read(port: &PortTarget) -> Reading<Value> {
    let of_member = |netdev: &String| (netdev.clone(), module::of_netdev(port, Some(netdev)));
    match &port.info.members[..] {
        [] => Err(Missing::Unsupported),
        members => Ok(members.iter().map(of_member).collect()),
    }
}
