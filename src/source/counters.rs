//! Lists a port's counter files.

use super::tree::Dir;
use crate::model::counter::{CounterId, Group};

/// Controls that drivers keep among the hardware counters.
const NOT_COUNTERS: [&str; 2] = ["lifespan", "clear_counters"];

pub fn list(port: &Dir, group: Group) -> (Dir, Vec<CounterId>) {
    let dir = port.join(group.directory());
    let names = dir.list().unwrap_or_default().into_iter().map(|entry| entry.name);
    let names = names.filter(|name| !NOT_COUNTERS.contains(&name.as_str()));
    (dir, names.map(|name| CounterId { group, name }).collect())
}
