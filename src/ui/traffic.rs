//! The traffic that a port's row shows: its own, and its virtual functions'.

use super::item::Item;
use crate::model::counters::traffic::Measure;
use crate::model::driver::Driver;
use crate::state::State;
use crate::state::adapter::Adapter;
use crate::state::port::Port;

/// Returns the ports whose traffic the row shows: its own port first, then its virtual functions.
pub fn sources<'a>(item: Item<'a>, state: &'a State) -> Vec<&'a Port> {
    let Item::Device(adapter, Some(port)) = item else { return Vec::new() };
    [port].into_iter().chain(state.live_functions_of(adapter, port)).collect()
}

/// Adds up the rates that are known. The sum is unknown if the first rate is unknown.
pub fn sum(mut rates: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    Some(rates.next()?? + rates.flatten().sum::<f64>())
}

pub fn rate(sources: &[&Port], measure: Measure) -> Option<f64> {
    sum(sources.iter().map(|port| port.counters.rate(measure)))
}

/// Returns the bytes a second, received and sent, of the adapter's ports that are up.
pub fn of_adapter(state: &State, adapter: &Adapter) -> [Option<f64>; 2] {
    let up = adapter.ports.iter().filter(|port| port.link.is_up());
    let all: Vec<_> = up.map(|port| sources(Item::Device(adapter, Some(port)), state)).collect();
    Measure::BYTES
        .map(|measure| all.iter().filter_map(|ports| rate(ports, measure)).reduce(|a, b| a + b))
}

/// Returns the total rate of all ports whose rate is known and current. The virtual functions of
/// mlx4 are left out, because it counts their traffic in the parent.
pub fn of_node(state: &State, measure: Measure) -> Option<f64> {
    let counted = state.ports().filter(|(adapter, port)| {
        let is_in_parent = adapter.driver() == Some(Driver::Mlx4) && !adapter.is_judged();
        port.link.is_up() && adapter.staleness(port, state.now).is_none() && !is_in_parent
    });
    let total = counted.filter_map(|(_, port)| port.counters.rate(measure)).reduce(|a, b| a + b);
    total.filter(|_| !state.has_reader_stopped)
}

/// Returns the rate of the fastest link, in bytes a second. The bars of all ports use it as their
/// scale.
pub fn fastest_link(state: &State) -> Option<f64> {
    let rates = state.ports().filter_map(|(_, port)| port.rate().ok());
    rates.map(|rate| rate.usable().bytes_per_second()).reduce(f64::max).filter(|&top| top > 0.0)
}
