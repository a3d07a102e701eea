//! Finds the ports that have the GIDs and IP addresses that selectors name.

use itertools::Itertools;

use crate::host::adapter_dirs::AdapterDirs;
use crate::model::adapter::PortIdentity;
use crate::model::address::NetdevAddress;
use crate::model::key::{Key, Labels, Match};
use crate::probe::link::tables;

/// `of_host` has the addresses of all the host's netdevs.
pub fn read(
    dirs: &AdapterDirs,
    ports: &[PortIdentity],
    of_host: &[NetdevAddress],
    keys: &[Key],
    labels: &mut Labels,
) {
    for port in ports {
        let dir = dirs.port(port.number);
        let gids = tables::gids(&dir).into_iter().flatten().map(|entry| entry.gid.ip());
        let of_netdevs = of_host.iter().filter(|address| port.netdevs.contains(&address.netdev));
        for key in gids.chain(of_netdevs.map(|address| address.ip)).unique().map(Key::Address) {
            let found =
                keys.contains(&key).then(|| Match { key: key.clone(), port: Some(port.number) });
            labels.matches.extend(found);
            labels.own.push(key);
        }
    }
}
