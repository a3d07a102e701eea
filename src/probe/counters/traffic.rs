//! Reads a port's two traffic totals and nothing else, as cheaply as the driver allows.

use std::cell::LazyCell;
use std::sync::Arc;
use std::time::Duration;

use crate::host::attribute::plain;
use crate::host::nldev::Nldev;
use crate::host::tree::{Dir, OpenAttribute};
use crate::model::counters::traffic::{Measure, Meter};
use crate::model::counters::{CounterId, Group, Spec};
use crate::model::driver::Driver;
use crate::model::ids::PortNumber;
use crate::model::metering::Unit;

/// The adapter writes its statistics to memory this often (`update_period_ms` in qplib_res.c).
const BNXT_PERIOD: Duration = Duration::from_secs(1);

/// One counter that goes into a total.
struct Part {
    name: String,
    spec: Spec,
    file: OpenAttribute,
}

enum Source {
    Files(Dir),
    /// One netlink call gives both totals, and bypasses the kernel's cache.
    Netlink(Arc<Nldev>, PortNumber),
}

pub struct TrafficCounters {
    pub unit: Unit,
    /// How old a value may be.
    pub cache: Duration,
    source: Source,
    scale: u64,
    /// The counters that add up to the received total, and those that add up to the sent total.
    parts: [Vec<Part>; 2],
}

impl TrafficCounters {
    /// Returns `None` if no traffic counter can be read.
    pub fn open(
        dir: &Dir,
        nldev: Option<(&Arc<Nldev>, PortNumber)>,
        driver: Option<Driver>,
    ) -> Option<Self> {
        let over_netlink = LazyCell::new(|| {
            nldev.and_then(|(nldev, port)| nldev.hw_counters(port).ok()).unwrap_or_default()
        });
        let is_over_netlink = |id: &CounterId| {
            id.group == Group::Hardware && over_netlink.iter().any(|(name, _)| *name == id.name)
        };
        let readable = |id: &CounterId| {
            is_over_netlink(id) || dir.join(id.group.name()).read::<u64>(&id.name, plain).is_ok()
        };
        let is_omni_path = driver == Some(Driver::Hfi1);
        let both = |unit, measures: [Measure; 2]| {
            let meters = measures.map(|measure| Meter::choose(measure, is_omni_path, readable));
            // If one direction cannot be read, the other must still be counted.
            let group = meters.iter().flatten().next()?.counters.first()?.group;
            let in_same_group = |direction: usize| {
                Meter::choose(measures[direction], is_omni_path, |id| id.group == group)
            };
            let [received, sent] = meters;
            Some((
                unit,
                [received.or_else(|| in_same_group(0))?, sent.or_else(|| in_same_group(1))?],
            ))
        };
        let (unit, meters) = both(Unit::Bytes, Measure::BYTES)
            .or_else(|| both(Unit::Packets, [Measure::RxPackets, Measure::TxPackets]))?;
        let first = meters[0].counters.first()?;
        let (source, lifespan) = match nldev.filter(|_| is_over_netlink(first)) {
            Some((nldev, port)) => (Source::Netlink(Arc::clone(nldev), port), None),
            None => {
                let dir = dir.join(first.group.name());
                let lifespan = dir.read("lifespan", plain).ok().map(Duration::from_millis);
                (Source::Files(dir), lifespan)
            }
        };
        let of_adapter = (driver == Some(Driver::BnxtRe)).then_some(BNXT_PERIOD);
        let part = |id: CounterId| Part {
            spec: id.spec_on(driver),
            name: id.name,
            file: OpenAttribute::default(),
        };
        Some(Self {
            unit,
            cache: lifespan.max(of_adapter).unwrap_or_default(),
            source,
            scale: meters[0].scale,
            parts: meters.map(|meter| meter.counters.into_iter().map(part).collect()),
        })
    }

    /// Returns each total, with what `after_call` gave right after the call that fetched it.
    pub fn read<T: Copy>(&mut self, mut after_call: impl FnMut() -> T) -> [(Option<u64>, T); 2] {
        let sum = |parts: &mut Vec<Part>, read: &mut dyn FnMut(&mut Part) -> Option<u64>| {
            let add = |sum: u64, part: &mut Part| {
                sum.checked_add(read(part).filter(|&count| !part.spec.is_saturated(count))?)
            };
            parts.iter_mut().try_fold(0, add)?.checked_mul(self.scale)
        };
        match &self.source {
            Source::Files(dir) => self.parts.each_mut().map(|parts| {
                (sum(parts, &mut |part| part.file.read(dir, &part.name, plain).ok()), after_call())
            }),
            Source::Netlink(nldev, port) => {
                let (values, stamp) = (nldev.hw_counters(*port).unwrap_or_default(), after_call());
                let mut find = |part: &mut Part| {
                    values.iter().find(|(name, _)| *name == part.name).map(|(_, count)| *count)
                };
                self.parts.each_mut().map(|parts| (sum(parts, &mut find), stamp))
            }
        }
    }
}
