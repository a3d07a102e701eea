//! Sends management packets through `/dev/infiniband/umadN`.

mod device;
mod far_end;
mod place;

use self::device::Umad;
pub use self::far_end::{Failure, far_errors, neighbor};
use super::root::Root;
use super::wire::Wire;
use crate::model::ids::PortNumber;
use crate::model::reading::{Missing, Reading};

pub fn open(root: &Root, device: &str, port: PortNumber) -> Reading<Box<dyn Wire>> {
    match root.simulated_wire {
        Some(open) => open(device),
        None if root.is_host => Ok(Box::new(Umad::open(&root.dir, device, port)?)),
        None => Err(Missing::Because(
            "a capture holds no fabric; run this on the node itself".to_owned(),
        )),
    }
}
