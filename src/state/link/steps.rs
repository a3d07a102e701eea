//! A port's steps towards Active, and how often its link has gone down.

use std::time::Duration;

use crate::model::link::Step;
use crate::model::time::Moment;

/// A link that stays up this long has stopped flapping.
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

/// A flap is a link that goes down and returns. Polling sees the long ones; `link_downed` counts
/// them all, a little later.
#[derive(Clone, Default)]
pub struct Flaps {
    count: u64,
    first: Moment,
    latest: Moment,
    down_since: Option<Moment>,
    /// Falls that polling saw, and `link_downed` has yet to show.
    uncounted: u64,
    /// The last count, which the netdev may repeat at the same moment.
    counted: Option<(Moment, u64)>,
}

impl Flaps {
    /// Returns the number of flaps since the link was last stable, and the times of the first and
    /// the latest.
    pub fn recent(&self, now: Moment) -> Option<(u64, [Moment; 2])> {
        (self.count > 0 && now.since(self.latest) < STABLE_AFTER)
            .then_some((self.count, [self.first, self.latest]))
    }

    /// When the link went down, if that was lately and it is not back.
    pub fn recent_fall(&self, now: Moment) -> Option<Moment> {
        self.down_since.filter(|&since| now.since(since) < STABLE_AFTER)
    }

    pub fn add(&mut self, at: Moment, flaps: u64) {
        let (count, [first, _]) = self.recent(at).unwrap_or((0, [at; 2]));
        (self.count, self.first, self.latest) = (count.saturating_add(flaps), first, at);
    }

    pub fn went_down(&mut self, at: Moment) {
        self.down_since = Some(at);
        self.uncounted += 1;
    }

    pub fn came_up(&mut self, at: Moment) {
        if let Some(fell) = self.recent_fall(at) {
            self.add(at, 1);
            self.first = self.first.min(fell);
        }
        self.down_since = None;
    }

    /// `link_downed` was read, and rose by `downs`. Returns how many of those polling missed.
    pub fn counted(&mut self, at: Moment, downs: u64, is_up: bool) -> u64 {
        let repeated = self.counted.replace((at, downs)).filter(|(then, _)| *then == at);
        let downs = downs.saturating_sub(repeated.map_or(0, |(_, downs)| downs));
        let unseen = downs.saturating_sub(self.uncounted);
        // A link disabled by command is never counted; stop expecting that once it is back.
        self.uncounted = if is_up { 0 } else { self.uncounted.saturating_sub(downs) };
        if unseen > 0 {
            self.add(at, unseen);
        }
        unseen
    }

    pub fn clear(&mut self) {
        (self.count, self.down_since) = (0, None);
    }
}
