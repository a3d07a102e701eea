//! A port's steps towards Active.

use std::time::Duration;

use crate::model::link::Step;
use crate::model::time::Moment;

/// What has been quiet for this long is stable.
pub const STABLE_AFTER: Duration = Duration::from_secs(300);

#[derive(Clone, Default)]
pub struct Steps {
    pub current: Option<CurrentStep>,
    /// How long each lower step lasted in this climb. Steps too short to be seen are absent.
    pub passed: Vec<(Step, Span)>,
    /// The number of falls from Training back to Polling since the link was last up.
    pub failed_trainings: u32,
}

#[derive(Clone, Copy)]
pub struct CurrentStep {
    pub step: Step,
    pub since: Moment,
    /// False for the step that the port was found in.
    pub was_entered: bool,
    /// Whether the step was entered from a lower one.
    pub is_climb: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub duration: Duration,
    /// False if the step began before hcatop looked, so that `duration` is only a lower bound.
    pub is_whole: bool,
}

impl CurrentStep {
    pub fn span(self, now: Moment) -> Span {
        Span { duration: now.since(self.since), is_whole: self.was_entered }
    }
}

impl Steps {
    pub fn reach(&mut self, at: Moment, step: Step) {
        let former = self.current;
        if former.is_some_and(|current| current.step == step) {
            return;
        }
        self.current = Some(CurrentStep {
            step,
            since: at,
            was_entered: former.is_some(),
            is_climb: former.is_some_and(|former| former.step < step),
        });
        let Some(former) = former else { return };
        self.passed.push((former.step, former.span(at)));
        self.passed.retain(|(passed, _)| *passed < step);
        match (former.step, step) {
            // On the way down, one look may catch a port that is Down and still LinkUp.
            (Step::Training, Step::Polling) if former.is_climb => self.failed_trainings += 1,
            (_, Step::Training | Step::Polling) => {}
            _ => self.failed_trainings = 0,
        }
    }

    /// Whether the port was seen to reach its present step within `period`.
    pub fn moved_within(&self, period: Duration, now: Moment) -> bool {
        self.current.is_some_and(|current| current.was_entered && now.since(current.since) < period)
    }
}
