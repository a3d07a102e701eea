//! The public library. Its types are its own, so that the model can change beneath them.

mod counters;
mod look;
mod node;
mod topology;
mod verdict;

pub use self::counters::{Counter, PortCounters};
pub use self::node::{AdapterInfo, Error, Node, PortInfo, PortState};
pub use self::topology::{Placement, Topology};
pub use self::verdict::{Finding, Severity, Status, Verdict};
