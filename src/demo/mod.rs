//! Simulated nodes, which the ordinary reader reads.

pub mod cluster;
mod kernel;
mod link_tool;
pub mod load;
mod machines;
mod replies;
mod roce;
mod script;
mod sysfs;
pub mod wire;

pub use self::machines::Machine;
use self::script::Script;
use crate::host::root::{OpenWire, Root};
use crate::host::tree::Dir;
use crate::model::reading::Missing;

/// Returns the root of a simulated node. A node with a `rank` is part of the simulated fleet, where
/// most nodes have no trouble.
pub fn root(machine: Machine, rank: Option<u16>) -> Root {
    let (tree, gpus) = machine.build(Script::start(machine.troubles(), rank));
    let root = Root::of_tree(Dir::in_memory(tree), cluster::HOST.to_owned());
    let open: OpenWire = match machine {
        Machine::Ndr => cluster::open,
        _ => |_| Err(Missing::Because("only --demo-node ndr has a simulated fabric".to_owned())),
    };
    Root {
        kept_nvml: Some(replies::nvml(&gpus)),
        simulated_wire: Some(open),
        simulated_gpu: Some(replies::gpu_links),
        ..root
    }
}
