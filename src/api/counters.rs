//! Reads a port's counters for the library.

use super::node::{Error, Node};
use crate::model::counters::traffic::Measure;
use crate::model::select::Selector;
use crate::probe::registry::Probe;
use crate::state::port::Port;

/// A port's counters since they were last reset. They count the traffic of every process.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PortCounters {
    /// The port's number.
    pub port: u32,
    /// The bytes received, whichever counters and units the driver has, or `None` if it counts
    /// none.
    pub rx_bytes: Option<u64>,
    /// The bytes sent, or `None` if the driver counts none.
    pub tx_bytes: Option<u64>,
    /// The packets received, or `None` if the driver counts none.
    pub rx_packets: Option<u64>,
    /// The packets sent, or `None` if the driver counts none.
    pub tx_packets: Option<u64>,
    /// Every counter that the port has, by group and name.
    pub all: Vec<Counter>,
}

/// One counter, as the kernel gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counter {
    /// The counter's group: `counters`, `counters_ext`, `hw_counters` or `netdev_counters`.
    pub group: &'static str,
    /// The kernel's name: `symbol_error`.
    pub name: String,
    /// The value in the kernel's unit, so `port_rcv_data` is in words. It is `None` if the counter
    /// cannot be read.
    pub value: Option<u64>,
    /// Whether it counts errors, discards or retries.
    pub is_error: bool,
    /// Whether it is stuck at its maximum, so that it cannot rise.
    pub is_saturated: bool,
}

impl PortCounters {
    /// The value of the first counter that has this name.
    pub fn get(&self, name: &str) -> Option<u64> {
        self.all.iter().find(|counter| counter.name == name)?.value
    }

    fn of(port: &Port) -> Self {
        let [rx_bytes, tx_bytes, rx_packets, tx_packets] =
            Measure::ALL.map(|measure| port.counters.total(measure));
        let all = port.counters.tracks.iter().map(|(id, counter)| Counter {
            group: id.group.name(),
            name: id.name.clone(),
            value: counter.reading().ok(),
            is_error: counter.spec.class.is_error(),
            is_saturated: counter.is_saturated(),
        });
        Self { port: port.number(), rx_bytes, tx_bytes, rx_packets, tx_packets, all: all.collect() }
    }
}

impl Node {
    /// The counters of each of an adapter's ports, in order. An adapter that is stuck is
    /// [`Error::Unreadable`] after two seconds.
    pub fn counters(&self, name: &str) -> Result<Vec<PortCounters>, Error> {
        self.identify(name)?;
        let probes = Probe::Link | Probe::Traffic | Probe::Errors | Probe::AllCounters;
        let state = self.look(vec![Selector::of_device(name)], probes)?;
        let adapter = state.devices().find(|adapter| adapter.name == name);
        let adapter = adapter.ok_or_else(|| Error::NoSuchDevice(name.to_owned()))?;
        match adapter.error() {
            Some(reason) => Err(Error::Unreadable { device: name.to_owned(), reason }),
            None => Ok(adapter.ports.iter().map(PortCounters::of).collect()),
        }
    }
}
