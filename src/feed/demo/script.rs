//! What happens on the simulated node, as functions of time.
//!
//! One cable is plugged in a few seconds after the start, and replugged every two minutes.
//! Another runs on one lane and takes errors. The rest carry a training job's waves of traffic.

use std::f64::consts::TAU;
use std::time::Instant;

use crate::model::link::Step;

pub const ADAPTERS: u8 = 8;
const REPLUGGED: u8 = 2;
const DEGRADED: u8 = 5;
const CYCLE_SECONDS: f64 = 120.0;
/// When the replugged port reaches each step.
const CLIMB: [(f64, Step); 6] = [
    (0.0, Step::Polling),
    (4.0, Step::Training),
    (5.5, Step::Init),
    (7.5, Step::Armed),
    (ACTIVE_AT, Step::Active),
    (9.5, Step::NetdevUp),
];
const ACTIVE_AT: f64 = 8.5;
/// The node has been busy for this long.
const UPTIME_SECONDS: f64 = 90_000.0;

#[derive(Clone, Copy)]
pub struct Script(Instant);

impl Script {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    fn seconds(self) -> f64 {
        self.0.elapsed().as_secs_f64()
    }

    pub fn step(self, adapter: u8) -> Step {
        let phase = if adapter == REPLUGGED { self.seconds() % CYCLE_SECONDS } else { f64::MAX };
        CLIMB.iter().rfind(|(from, _)| phase >= *from).map_or(Step::Polling, |(_, step)| *step)
    }

    pub fn lanes(adapter: u8) -> u8 {
        if adapter == DEGRADED { 1 } else { 4 }
    }

    fn replugs(self, adapter: u8) -> f64 {
        if adapter == REPLUGGED { (self.seconds() / CYCLE_SECONDS).floor() } else { 0.0 }
    }

    /// The integral of a steady load plus two waves.
    pub fn bytes(self, adapter: u8, is_sent: bool) -> u64 {
        let busy = match adapter {
            REPLUGGED => {
                self.replugs(adapter) * (CYCLE_SECONDS - ACTIVE_AT)
                    + (self.seconds() % CYCLE_SECONDS - ACTIVE_AT).max(0.0)
            }
            _ => self.seconds() + UPTIME_SECONDS,
        };
        let shift = f64::from(adapter) * 0.9 + if is_sent { 2.5 } else { 0.0 };
        let wave = |height: f64, period: f64| {
            let angle = |time: f64| libm::sin(TAU * (time + shift) / period);
            height * period / TAU * (angle(busy) - angle(0.0))
        };
        let lane_bytes = 100e9 / 8.0;
        let load = 0.66 * busy + wave(0.21, 17.0) + wave(0.09, 5.3);
        (load * lane_bytes * f64::from(Self::lanes(adapter))) as u64
    }

    pub fn errors(self, adapter: u8, counter: &str) -> u64 {
        (match (adapter, counter) {
            (DEGRADED, "symbol_error") => (1480.0 + self.seconds() * 1.2).min(65_535.0),
            (DEGRADED, "packet_seq_err") => 37.0 + self.seconds() / 20.0,
            (_, "link_downed") => self.replugs(adapter).min(255.0),
            _ => 0.0,
        }) as u64
    }
}
