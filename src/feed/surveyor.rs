//! The thread that looks at GPUs. NVML may hang on a sick one, so it shares a thread with nothing.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use super::supervisor::Shared;
use crate::model::demand::{Demand, Topics};
use crate::model::reading::Missing;
use crate::model::update::News;
use crate::source::gpus;

const PERIOD: Duration = Duration::from_secs(60);

/// Surveys the bus now and then, and asks NVML once, when a demand first wants it.
pub fn spawn(shared: Arc<Shared>, mut demand: Arc<Demand>) -> Sender<Arc<Demand>> {
    let (sender, inbox) = mpsc::channel();
    std::thread::spawn(move || {
        let (root, mut nvml) = (&shared.root, Err(Missing::NoAnswer));
        let is_due = |demand: &Demand, nvml: &_| {
            demand.topics.contains(Topics::NVLINK) && *nvml == Err(Missing::NoAnswer)
        };
        loop {
            let mut survey = gpus::survey(&root.dir);
            survey.nvml = nvml;
            let send = |survey| {
                shared.tell(News::Surveyed(survey));
                shared.outbox.flush();
            };
            send(Box::new(survey.clone()));
            if is_due(&demand, &survey.nvml) {
                survey.nvml = root.nvml(&survey.gpus);
                send(Box::new(survey.clone()));
            }
            nvml = survey.nvml;
            let wake = shared.clock.now() + PERIOD;
            while !is_due(&demand, &nvml) {
                match inbox.recv_timeout(wake.since(shared.clock.now())) {
                    Ok(new) => demand = new,
                    Err(RecvTimeoutError::Timeout) => break,
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        }
    });
    sender
}
