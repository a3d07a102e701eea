//! `stat`: what the adapters and GPUs did while a command ran.

pub mod text;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use serde_json::Number;

use super::findings::Entry;
use super::gaps::NotChecked;
use super::json;
use crate::model::counters::Class;
use crate::model::counters::traffic::measure_of;
use crate::model::metering::{Phase, Unit};
use crate::model::roce::congestion::Quantity;
use crate::model::time::Moment;
use crate::rules::node::topology::{Pair, Topology};
use crate::rules::verdict::Verdict;
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::metered::{MeteredPorts, Way};
use crate::state::port::Port;

pub struct Run<'a> {
    pub state: &'a State,
    pub metered: &'a MeteredPorts,
    pub verdict: &'a Verdict,
    pub command: Vec<String>,
    pub started: Moment,
    pub ended: Moment,
    pub interval: Duration,
    /// The exit code as a shell gives it. After a signal, that is 128 plus the signal's number.
    pub exit: u8,
    pub signal: Option<i32>,
}

struct PortRun<'a> {
    adapter: &'a Adapter,
    port: &'a Port,
    unit: Option<Unit>,
    ways: [Option<&'a Way>; 2],
    /// Why the totals are unknown, or too low.
    gap: Option<String>,
}

impl PortRun<'_> {
    fn moved(&self) -> u64 {
        self.ways.iter().flatten().map(|way| way.flow.moved).fold(0, u64::saturating_add)
    }

    /// Returns the longest stall of the direction that moved more data.
    fn longest_stall(&self) -> Option<Duration> {
        Some(self.ways.iter().flatten().max_by_key(|way| way.flow.moved)?.longest_stall)
    }

    /// Returns every counter that rose, except those that count plain traffic.
    fn rises(&self) -> BTreeMap<String, u64> {
        let of_port = self.port.counters.tracks.iter();
        let of_port = of_port.filter(|(id, counter)| {
            measure_of(id).is_none() && counter.spec.class != Class::Traffic
        });
        let of_netdev =
            self.port.congestion.whole.gained.iter().flatten().filter(|(statistic, _)| {
                use Quantity::*;
                !matches!(statistic.quantity, Bytes | Packets | RdmaBytes | PlainBytes)
            });
        let of_netdev = of_netdev.map(|(statistic, rise)| (statistic.to_string(), *rise));
        let of_port = of_port.map(|(id, track)| (id.name.clone(), track.gained()));
        of_port.chain(of_netdev).filter(|(_, rise)| *rise > 0).collect()
    }
}

impl<'a> Run<'a> {
    fn lasted(&self) -> Duration {
        self.ended.since(self.started)
    }

    fn ports(&self) -> Vec<PortRun<'a>> {
        let port_run = |(adapter, port): (&'a Adapter, &'a Port)| {
            let metered = self.metered.ports.get(&(adapter.id, port.number()));
            let ways =
                metered.map_or([None; 2], |metered| metered.ways.each_ref().map(Option::as_ref));
            let unread = || match adapter.error() {
                Some(error) => format!("it cannot be read: {error}"),
                None if metered.is_none() => "it did not answer in time".to_owned(),
                None if metered.is_some_and(|metered| metered.unit.is_some()) => {
                    "its counters are full, or cannot be read".to_owned()
                }
                None => "it has no traffic counter that can be read".to_owned(),
            };
            let gap = |way: Option<&Way>| {
                way.map_or_else(|| Some(unread()), |way| way.gap(self.started).map(str::to_owned))
            };
            let gap = gap(ways[0]).or_else(|| gap(ways[1]));
            PortRun { adapter, port, unit: metered.and_then(|metered| metered.unit), ways, gap }
        };
        self.state.ports().filter(|(adapter, _)| !adapter.identity.is_smi).map(port_run).collect()
    }

    fn gpus(&self) -> Vec<GpuEntry> {
        let gpu_traffic = &self.state.gpu_traffic;
        let is_whole = gpu_traffic.marked_start && gpu_traffic.phase == Some(Phase::After);
        let entry = |pair: &Pair| {
            let traffic = pair.traffic(self.state);
            let links = traffic.and_then(|traffic| traffic.latest.as_ref().ok());
            let moved = traffic.and_then(|traffic| traffic.bytes_moved()).filter(|_| is_whole);
            let pcie = traffic.map(|traffic| traffic.mean_pcie()).unwrap_or_default();
            let pcie = |way| {
                pcie.iter().find(|(direction, _)| *direction == way).map(|(_, rate)| gbps(*rate))
            };
            let errors = traffic.iter().flat_map(|traffic| traffic.new_errors());
            GpuEntry {
                name: pair.gpu.label.clone(),
                pci_address: pair.gpu.address().to_string(),
                device: pair.adapter.map(|adapter| adapter.name.clone()),
                link: links.and_then(|links| links.bytes).map(|(kind, _)| kind.to_string()),
                rx_bytes: moved.map(|[received, _]| received),
                tx_bytes: moved.map(|[_, sent]| sent),
                pcie_rx_gbps: pcie("rx"),
                pcie_tx_gbps: pcie("tx"),
                pcie_both_gbps: pcie("both"),
                counters: errors.map(|(error, rise)| (error.to_string(), rise)).collect(),
                error: match traffic.map(|traffic| &traffic.latest) {
                    Some(Err(why)) => Some(why.to_string()),
                    Some(Ok(_)) if is_whole => None,
                    _ => Some("its driver did not answer in time".to_owned()),
                },
            }
        };
        Topology::of(self.state).pairs().iter().map(entry).collect()
    }
}

fn gbps(bytes_per_second: f64) -> Number {
    json::number((bytes_per_second * 8.0).round() / 1e9)
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Stat<'a> {
    host: &'a str,
    command: &'a [String],
    started: String,
    seconds: Number,
    interval_seconds: Number,
    /// The command's exit code, or 128 and the number of the signal that ended it.
    exit: u8,
    signal: Option<i32>,
    /// What the ports counted, whichever process it came from.
    ports: Vec<PortEntry<'a>>,
    gpus: Vec<GpuEntry>,
    findings: Vec<Entry<'a>>,
    not_checked: Vec<NotChecked>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct PortEntry<'a> {
    device: &'a str,
    port: u32,
    /// `null` unless exact; `error` says why.
    rx_bytes: Option<u64>,
    tx_bytes: Option<u64>,
    rx_mean_gbps: Option<Number>,
    tx_mean_gbps: Option<Number>,
    rx_peak_gbps: Option<Number>,
    tx_peak_gbps: Option<Number>,
    /// Only where the driver counts no bytes.
    rx_packets: Option<u64>,
    tx_packets: Option<u64>,
    /// The longest time with no traffic, between two times with some.
    longest_stall_seconds: Option<Number>,
    /// The counters that rose, and by how much.
    counters: BTreeMap<String, u64>,
    /// True if the counters were reset during the run, so they may have risen by more.
    counters_were_reset: bool,
    error: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct GpuEntry {
    name: String,
    pci_address: String,
    /// The adapter that is best placed for it.
    device: Option<String>,
    /// `NVLink` or `xGMI`.
    link: Option<String>,
    rx_bytes: Option<u64>,
    tx_bytes: Option<u64>,
    /// The mean of short samples, taken a second apart.
    pcie_rx_gbps: Option<Number>,
    pcie_tx_gbps: Option<Number>,
    /// AMD's GPUs do not tell the directions apart.
    pcie_both_gbps: Option<Number>,
    /// The error counters that rose, and by how much.
    counters: BTreeMap<String, u64>,
    error: Option<String>,
}

impl<'a> Stat<'a> {
    pub fn of(run: &'a Run) -> Self {
        let seconds = |time: Duration| json::number(time.as_secs_f64());
        let entry = |port_run: PortRun<'a>| {
            let counted =
                |unit| port_run.ways.map(|way| way.filter(|_| port_run.unit == Some(unit)));
            let exact =
                |unit| counted(unit).map(|way| way.filter(|way| way.gap(run.started).is_none()));
            let [rx_bytes, tx_bytes] = exact(Unit::Bytes).map(|way| Some(way?.flow.moved));
            let [rx_packets, tx_packets] = exact(Unit::Packets).map(|way| Some(way?.flow.moved));
            let [rx_mean_gbps, tx_mean_gbps] =
                exact(Unit::Bytes).map(|way| Some(gbps(way?.mean(run.ended))));
            let [rx_peak_gbps, tx_peak_gbps] =
                counted(Unit::Bytes).map(|way| Some(gbps(way?.peak(run.ended))));
            PortEntry {
                device: &port_run.adapter.name,
                port: port_run.port.number(),
                rx_bytes,
                tx_bytes,
                rx_mean_gbps,
                tx_mean_gbps,
                rx_peak_gbps,
                tx_peak_gbps,
                rx_packets,
                tx_packets,
                longest_stall_seconds: port_run.longest_stall().map(seconds),
                counters: port_run.rises(),
                counters_were_reset: port_run.port.counters.last_reset.is_some(),
                error: port_run.gap,
            }
        };
        Self {
            host: &run.state.host,
            command: &run.command,
            started: json::time(run.state.wall_time(run.started)),
            seconds: seconds(run.lasted()),
            interval_seconds: seconds(run.interval),
            exit: run.exit,
            signal: run.signal,
            ports: run.ports().into_iter().map(entry).collect(),
            gpus: run.gpus(),
            findings: run
                .verdict
                .findings
                .all
                .iter()
                .map(|finding| Entry::with_times(run.state, finding))
                .collect(),
            not_checked: NotChecked::all(run.verdict),
        }
    }
}
