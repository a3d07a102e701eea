//! Reads version 1 of the record, which had no faults and one time for all of a port's counters.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::types::{
    Record, SavedBitErrors, SavedCongestion, SavedCounter, SavedCounters, SavedDevice, SavedPort,
    SavedRise, Time,
};

#[derive(Deserialize)]
struct Node {
    boot_id: Option<String>,
    devices: Vec<Device>,
}

#[derive(Deserialize)]
struct Device {
    name: String,
    node_guid: Option<String>,
    pci_address: Option<String>,
    #[serde(default)]
    card: bool,
    pcie: BTreeMap<String, Counters>,
    ports: Vec<Port>,
}

#[derive(Deserialize)]
struct Port {
    number: u32,
    up: bool,
    #[serde(default)]
    was_up: bool,
    best_rate: Option<String>,
    netdev: Option<String>,
    #[serde(flatten)]
    counters: Counters,
    #[serde(default)]
    bit_errors: Vec<SavedBitErrors>,
    congestion: Option<SavedCongestion>,
}

#[derive(Deserialize)]
struct Counters {
    time: Time,
    values: BTreeMap<String, u64>,
    past: BTreeSet<String>,
    #[serde(default)]
    rises: BTreeMap<String, Vec<Rise>>,
}

#[derive(Deserialize)]
struct Rise {
    count: u64,
    since: Time,
    packets: Option<[u64; 2]>,
}

pub fn migrate(node: Value) -> serde_json::Result<Record> {
    let Node { boot_id, devices } = serde_json::from_value(node)?;
    Ok(Record { boot_id, devices: devices.into_iter().map(device).collect(), ..Record::default() })
}

fn device(Device { name, node_guid, pci_address, card, pcie, ports }: Device) -> SavedDevice {
    SavedDevice {
        name,
        node_guid,
        pci_address,
        card,
        seen_at: ports.iter().map(|port| port.counters.time).max().unwrap_or_default(),
        pcie: pcie.into_iter().map(|(address, old)| (address, counters(old))).collect(),
        ports: ports.into_iter().map(port).collect(),
        ..SavedDevice::default()
    }
}

fn port(old: Port) -> SavedPort {
    SavedPort {
        number: old.number,
        time: old.counters.time,
        up: old.up,
        was_up: old.was_up || old.up,
        was_active: old.was_up || old.up,
        best_rate: old.best_rate,
        netdev: old.netdev,
        counters: counters(old.counters),
        bit_errors: old.bit_errors,
        congestion: old.congestion,
        ..SavedPort::default()
    }
}

/// Version 1 did not store when a rise ended, so each is taken to last until the next began.
fn counters(Counters { time, values, past, rises }: Counters) -> SavedCounters {
    let counter = |(name, value): (String, u64)| {
        let old = rises.get(&name).map_or(&[][..], Vec::as_slice);
        let ends = old.iter().skip(1).map(|next| (next.since, next.packets));
        let rise = |(rise, (until, after)): (&Rise, _)| SavedRise {
            count: rise.count,
            since: rise.since,
            until,
            packets: rise.packets.zip(after).map(Into::into),
            between_runs: true,
        };
        let rises = old.iter().zip(ends.chain([(time, Some([0; 2]))])).map(rise).collect();
        let past = past.contains(&name);
        (name, SavedCounter { value, time, still_since: None, past, rises })
    };
    values.into_iter().map(counter).collect()
}
