//! The one judge of a node. Every command and the library get their verdict from it.

use std::time::Duration;

use super::answer::{Caller, Verdict};
use super::window::Window;
use crate::model::time::Moment;
use crate::probe::registry::{Probe, Probes};
use crate::rules::gap::Gap;
use crate::rules::gpu::gpudirect;
use crate::rules::{self, Criteria, Findings};
use crate::state::State;

/// How often the node is read for a verdict.
#[derive(Clone, Copy, PartialEq)]
pub enum Looks {
    One,
    /// There is an earlier or a later reading to compare with.
    Several,
    /// The node is read again and again, so what is slow to read is left out.
    Continuous,
}

impl Criteria {
    /// Returns what must be read to judge a node by these criteria.
    pub fn probes(&self, looks: Looks) -> Probes {
        let only_if = |is_wanted, probes| if is_wanted { probes } else { Probes::empty() };
        rules::needed_probes()
            | only_if(looks != Looks::Continuous, rules::helpful_probes())
            | only_if(looks != Looks::One, rules::probes_over_time())
            | only_if(self.covers_signal, rules::signal_probes())
            | Probe::DriverSignal.only_if(looks == Looks::Several)
            | gpudirect::probes(self)
            | Probe::GpuDirect.only_if(looks != Looks::Continuous)
            | Probe::Neighbor.only_if(self.covers_far_ends)
    }
}

pub struct Judge {
    pub criteria: Criteria,
    caller: Caller,
    window: Window,
    looked_at: Moment,
}

impl Judge {
    pub fn new(mut criteria: Criteria, caller: Caller) -> Self {
        criteria.is_about_a_period |= matches!(caller, Caller::Stat | Caller::Replay);
        Self { criteria, caller, window: Window::default(), looked_at: Moment::START }
    }

    /// Notes the node's faults, so that one that passes still counts. Some faults, such as heat,
    /// come with no news, so it also looks once in each `period`.
    pub fn watch(&mut self, state: &State, has_news: bool, period: Duration) {
        if has_news || state.now.since(self.looked_at) >= period {
            self.window.look(state, &self.criteria);
            self.looked_at = state.now;
        }
    }

    /// Returns the verdict on this moment, for a caller that goes on reading.
    pub fn present(&self, state: &State, own_gaps: impl IntoIterator<Item = Gap>) -> Verdict {
        self.verdict(state, Findings::of(state, &self.criteria), own_gaps)
    }

    /// Returns the verdict on all that was watched. `own_gaps` are known only to the caller.
    pub fn conclude(&mut self, state: &State, own_gaps: impl IntoIterator<Item = Gap>) -> Verdict {
        let findings = std::mem::take(&mut self.window).close(state, &self.criteria);
        self.verdict(state, findings, own_gaps)
    }

    fn verdict(
        &self,
        state: &State,
        findings: Findings,
        own_gaps: impl IntoIterator<Item = Gap>,
    ) -> Verdict {
        let gpudirect = if self.criteria.covers_gpudirect {
            gpudirect::checklist(state, &self.criteria)
        } else {
            Vec::new()
        };
        let mut verdict = Verdict::new(findings, Vec::from_iter(own_gaps));
        verdict.add_gaps(rules::gaps(state, &self.criteria));
        Verdict { gpudirect, caller: self.caller, ..verdict }
    }
}
