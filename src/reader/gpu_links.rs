//! Reads the GPUs' link counters, for as long as a demand wants them.

use std::time::Duration;

use super::context::Context;
use super::schedule::Timer;
use crate::model::gpu::Gpu;
use crate::model::gpu::links::GpuRound;
use crate::model::metering::Phase;
use crate::model::time::Moment;
use crate::probe::demand::Demand;
use crate::probe::gpu::links::GpuLinkReader;
use crate::probe::registry::Probe;
use crate::probe::update::News;

#[derive(Default)]
pub struct GpuLinkSampler {
    reader: GpuLinkReader,
    timer: Timer,
    phase: Option<Phase>,
}

impl GpuLinkSampler {
    /// Returns when the next read is due. `has_newer_demand` says whether a newer demand is
    /// waiting.
    pub fn run(
        &mut self,
        context: &Context,
        demand: &Demand,
        gpus: &[Gpu],
        mut has_newer_demand: impl FnMut() -> bool,
    ) -> Option<Moment> {
        if !demand.probes.contains(Probe::GpuLinks) {
            // Dropping the reader unloads NVML.
            *self = Self::default();
            return None;
        }
        let (clock, phase) = (context.clock, demand.metering.map(|metering| metering.phase));
        let is_mark = std::mem::replace(&mut self.phase, phase) != phase;
        let period = demand.period_of(Probe::GpuLinks);
        if self.timer.take_if_due(clock.now(), period.unwrap_or(Duration::MAX)) || is_mark {
            let mut read = |gpu: &Gpu| {
                let links = self.reader.counters(&context.root, gpu, clock.now());
                (gpu.function.address, clock.now(), links)
            };
            let mut round = GpuRound { phase, gpus: gpus.iter().map(&mut read).collect() };
            // A command waits for the marks at its start and end, so those leave out the slow PCIe
            // sample.
            for (gpu, (.., links)) in gpus.iter().zip(&mut round.gpus) {
                if let Ok(links) = links
                    && links.pcie.is_none()
                    && !(is_mark || has_newer_demand())
                {
                    links.pcie = self.reader.sample_pcie(gpu);
                }
            }
            context.tell(News::GpuLinks(round));
            context.outbox.flush();
        }
        period.filter(|_| !gpus.is_empty()).map(|period| clock.now().next_beat(period))
    }
}
