//! What the monitor does for someone who cables a fabric.

use super::App;
use crate::fabric::rules::Survey;
use crate::rules::bell::Bell;
use crate::state::event::{Change, Event};
use crate::ui::views::{FOR_FABRIC, FOR_PLAN, VIEWS};

impl App {
    pub(super) fn show_fabric(&mut self) {
        let view = VIEWS.iter().position(|view| view.title == FOR_FABRIC).unwrap_or(0);
        let for_plan = VIEWS[view].lenses.iter().position(|lens| lens.title == FOR_PLAN);
        self.show_lens(view, for_plan.filter(|_| self.criteria.plan.is_some()).unwrap_or(0));
    }

    /// Returns the bell for these events. While the fabric is walked, its cables decide. They
    /// include this node's own, which would otherwise ring twice.
    pub fn bell(&mut self, events: &[Event]) -> Option<Bell> {
        let Some(walked) =
            self.state.walked.as_ref().filter(|walked| walked.is_whole() && self.walk.is_some())
        else {
            return Bell::of(&self.state, events);
        };
        events.iter().find(|event| matches!(event.change, Change::Cabled(_)))?;
        let survey = Survey::of(walked, &self.criteria);
        let bell = survey.bell(walked);
        if self.frozen.is_none() {
            self.survey = Some((walked.revision, survey));
        }
        Some(bell)
    }
}
