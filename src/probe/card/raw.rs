//! The text of the files that `ibstat` and `ibstatus` print, by path from the device.

use std::collections::BTreeMap;

use crate::model::reading::Reading;
use crate::probe::spec::{Cadence, Cost, ONLY_IN_CAPTURES, Spec};
use crate::probe::target::AdapterTarget;

pub type Value = BTreeMap<String, Reading<String>>;

pub const SPEC: Spec =
    Spec { kept_in: ONLY_IN_CAPTURES, ..Spec::new("raw attributes", Cost::Driver, Cadence::Once) };

const OF_DEVICE: [&str; 5] = ["hca_type", "fw_ver", "hw_rev", "node_guid", "sys_image_guid"];
/// Most of these files cost a port query each.
const OF_PORT: [&str; 9] = [
    "gids/0",
    "lid",
    "sm_lid",
    "lid_mask_count",
    "cap_mask",
    "state",
    "phys_state",
    "rate",
    "link_layer",
];

pub fn read(adapter: &AdapterTarget) -> Reading<Value> {
    let ports = adapter.identity.ports.iter();
    let of_ports =
        ports.flat_map(|port| OF_PORT.map(|file| format!("ports/{}/{file}", port.number)));
    let paths = OF_DEVICE.map(str::to_owned).into_iter().chain(of_ports);
    Ok(paths.map(|path| (path.clone(), adapter.dirs.class.text(&path))).collect())
}
