//! Lists a port's counter files.

use crate::host::tree::Dir;
use crate::model::counters::{CounterId, Group};

/// Controls that drivers keep among the hardware counters.
const NOT_COUNTERS: [&str; 2] = ["lifespan", "clear_counters"];

pub fn list(port: &Dir, group: Group) -> (Dir, Vec<CounterId>) {
    let dir = port.join(group.name());
    let names = dir.list().unwrap_or_default().into_iter().map(|entry| entry.name);
    let names = names.filter(|name| !NOT_COUNTERS.contains(&name.as_str()));
    (dir, names.map(|name| CounterId { group, name }).collect())
}

/// Lists a netdev's counters that concern its cable. `carrier_down_count` came with Linux 4.16.
pub fn of_netdev(netdev: &Dir) -> [(Dir, Vec<CounterId>); 2] {
    let present = |dir: Dir, wanted: [&str; 2], most| {
        let entries = dir.list().unwrap_or_default();
        let names =
            wanted.into_iter().filter(|name| entries.iter().any(|entry| entry.name == *name));
        (dir, names.take(most).map(|name| CounterId::new(Group::Netdev, name)).collect())
    };
    [
        present(netdev.join("statistics"), ["rx_crc_errors", "tx_carrier_errors"], 2),
        present(netdev.clone(), ["carrier_down_count", "carrier_changes"], 1),
    ]
}
