//! The thread that reads the GPUs. NVML may hang on a sick GPU, so nothing else runs on this
//! thread.

use std::collections::HashSet;
use std::mem;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};

use super::context::Context;
use super::gpu_links::GpuLinkSampler;
use crate::model::gpu::GpuSurvey;
use crate::model::ids::PciAddress;
use crate::model::reading::Missing;
use crate::probe::demand::Demand;
use crate::probe::gpu::{nvml, survey};
use crate::probe::registry::Probe;
use crate::probe::update::News;

/// The first survey skips the functions that have just been found to be `unrelated`.
pub fn spawn(
    context: Arc<Context>,
    demand: Arc<Demand>,
    unrelated: HashSet<PciAddress>,
) -> Sender<Arc<Demand>> {
    let (sender, inbox) = mpsc::channel();
    std::thread::spawn(move || serve(&context, demand, unrelated, &inbox));
    sender
}

/// Surveys the bus now and then, and asks NVML for the wiring once, when a demand first wants it.
fn serve(
    context: &Context,
    mut demand: Arc<Demand>,
    mut unrelated: HashSet<PciAddress>,
    inbox: &Receiver<Arc<Demand>>,
) -> Option<()> {
    let (root, clock) = (&context.root, context.clock);
    let (mut nvml, mut links) = (Err(Missing::NoAnswer), GpuLinkSampler::default());
    let send = |survey: &GpuSurvey| {
        context.tell(News::Surveyed(Box::new(survey.clone())));
        context.outbox.flush();
    };
    loop {
        let mut survey =
            GpuSurvey { nvml, ..survey::survey(&root.dir, &mem::take(&mut unrelated)) };
        log::info!("read the GPUs: {}", survey.gpus.len());
        send(&survey);
        let next_survey = demand.period_of(Probe::Gpus).map(|period| clock.now() + period);
        while next_survey.is_none_or(|next| clock.now() < next) {
            let mut newer = None;
            let next_links = links.run(context, &demand, &survey.gpus, || {
                newer = newer.take().or_else(|| inbox.try_recv().ok());
                newer.is_some()
            });
            if demand.probes.contains(Probe::Nvlink) && survey.nvml == Err(Missing::NoAnswer) {
                survey.nvml = nvml::wiring(root, &survey.gpus);
                let _ = survey.nvml.as_ref().inspect_err(|why| log::info!("skipped NVLink: {why}"));
                send(&survey);
            }
            let wake = next_links.into_iter().fold(next_survey?, Ord::min);
            match newer.map_or_else(|| inbox.recv_timeout(wake.since(clock.now())), Ok) {
                Ok(new) => demand = new,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return None,
            }
        }
        nvml = survey.nvml;
    }
}
