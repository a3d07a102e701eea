//! What each port moved while one command ran.

use std::collections::BTreeMap;
use std::time::Duration;

use super::flow::{Flow, Span};
use super::part::PortKey;
use crate::model::metering::{Count, Counts, Phase, Unit};
use crate::model::time::Moment;

/// Below this share of its peak a flow has stalled. Management traffic never quite stops.
const STALL_SHARE: f64 = 0.01;

/// One direction of one port.
pub struct Way {
    pub flow: Flow,
    peak: f64,
    /// The end of the last span that was not a stall.
    busy_until: Option<Moment>,
    /// The longest stall between two times with traffic.
    pub longest_stall: Duration,
    has_end: bool,
}

impl Way {
    fn advance(&mut self, count: Option<Count>, emit: &mut dyn FnMut(Span)) {
        let mut note = |span: Span| {
            if span.per_second * STALL_SHARE > self.peak {
                // What came before was only the trickle ahead of the real traffic.
                (self.busy_until, self.longest_stall) = (None, Duration::ZERO);
            }
            self.peak = self.peak.max(span.per_second);
            if span.per_second > self.peak * STALL_SHARE {
                let stall = self.busy_until.replace(span.to).map(|since| span.from.since(since));
                self.longest_stall = self.longest_stall.max(stall.unwrap_or_default());
            }
            emit(span);
        };
        match count {
            Some(count) => self.flow.add(count, &mut note),
            None => self.flow.finish(&mut note),
        }
    }

    /// Returns the reason why `flow.moved` may be less than what the port moved while the command
    /// ran.
    pub fn gap(&self, started: Moment) -> Option<&'static str> {
        if self.flow.was_reset {
            Some("its counters were reset")
        } else if self.flow.began() > started {
            Some("it was first read after the start")
        } else if !self.has_end {
            Some("it could not be read at the end")
        } else {
            None
        }
    }

    /// Returns the mean rate per second. A cached counter shows its last bytes only after the
    /// command has `ended`.
    pub fn mean(&self, ended: Moment) -> f64 {
        let lasted = ended.max(self.flow.last_rise).since(self.flow.began());
        let lasted = self.flow.least_time(self.flow.moved, lasted);
        self.flow.moved as f64 / lasted.as_secs_f64().max(1e-6)
    }

    pub fn peak(&self, ended: Moment) -> f64 {
        self.peak.max(self.mean(ended))
    }
}

pub struct MeteredPort {
    /// The unit is `None` if the port counts no traffic.
    pub unit: Option<Unit>,
    /// The receive and the transmit direction. Each is `None` until its counter could be read.
    pub ways: [Option<Way>; 2],
    pub phase: Phase,
}

pub struct MeteredPorts {
    interval: Duration,
    pub ports: BTreeMap<PortKey, MeteredPort>,
}

impl MeteredPorts {
    pub fn new(interval: Duration) -> Self {
        Self { interval, ports: BTreeMap::new() }
    }

    /// Takes in a batch of a port's counts. `capacity` is the link's, in bytes a second. `emit`
    /// gets each span with its direction.
    pub fn add(
        &mut self,
        key: PortKey,
        Counts { phase, unit, cache, counts }: Counts,
        capacity: Option<f64>,
        emit: &mut dyn FnMut(usize, Span),
    ) {
        let new = MeteredPort { unit, ways: [None, None], phase };
        let port = self.ports.entry(key).or_insert(new);
        port.phase = phase;
        let capacity = capacity.filter(|_| unit == Some(Unit::Bytes));
        for (index, way) in port.ways.iter_mut().enumerate() {
            for count in counts.iter().filter_map(|both| both[index]) {
                let way = way.get_or_insert_with(|| Way {
                    flow: Flow::new(count, self.interval, cache, capacity),
                    peak: 0.0,
                    busy_until: None,
                    longest_stall: Duration::ZERO,
                    has_end: false,
                });
                way.has_end = phase == Phase::After;
                way.advance(Some(count), &mut |span| emit(index, span));
            }
        }
    }

    fn flows(&self) -> impl Iterator<Item = &Flow> {
        self.ports.values().flat_map(|port| &port.ways).flatten().map(|way| &way.flow)
    }

    /// How old any count may be, as the driver states it or as it was seen to be.
    pub fn longest_cache(&self) -> Duration {
        self.flows().map(Flow::cache).max().unwrap_or_default()
    }

    /// Returns the longest cache that was seen in the counts, as opposed to stated by a driver.
    pub fn unstated_cache(&self) -> Duration {
        self.flows().filter_map(|flow| flow.seen_cache).max().unwrap_or_default()
    }

    /// Emits the spans that are still open.
    pub fn finish(&mut self, emit: &mut dyn FnMut(PortKey, Option<Unit>, usize, Span)) {
        for (key, port) in &mut self.ports {
            for (index, way) in port.ways.iter_mut().enumerate() {
                let mut emit = |span| emit(*key, port.unit, index, span);
                way.iter_mut().for_each(|way| way.advance(None, &mut emit));
            }
        }
    }
}
