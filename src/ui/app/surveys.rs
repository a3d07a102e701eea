//! Keeps the judgement of the fabric, so that a key press does not judge it again.

use std::sync::Arc;

use crate::fabric::rules::Survey;
use crate::fabric::rules::structure::Structure;
use crate::rules::Criteria;
use crate::state::State;
use crate::state::walked::Walked;
use crate::ui::controls::Controls;
use crate::ui::sort::Sort;
use crate::ui::spot::Spot;
use crate::ui::view::Listing;

#[derive(Default)]
pub struct Surveys {
    /// The latest survey, with the revision of the fabric that it was made from.
    latest: Option<(u64, Survey)>,
    structure: Option<Arc<Structure>>,
    /// The rows that were last listed from that survey.
    rows: Option<(Choice, Arc<[Spot]>)>,
}

/// Everything that decides the rows, apart from the survey.
#[derive(PartialEq)]
struct Choice {
    lens: usize,
    opened: Option<Spot>,
    order: (Sort, bool),
    filter: (String, bool),
}

impl Surveys {
    pub fn latest(&self) -> Option<&Survey> {
        self.latest.as_ref().map(|(_, survey)| survey)
    }

    pub fn of(&mut self, walked: &Walked, criteria: &Criteria) -> &Survey {
        self.latest.take_if(|(revision, _)| *revision != walked.revision);
        let (_, survey) = self.latest.get_or_insert_with(|| {
            self.rows = None;
            (walked.revision, Survey::after(self.structure.take(), walked, criteria))
        });
        self.structure = Some(Arc::clone(&survey.structure));
        survey
    }

    /// Returns the rows that `list` makes, or none if the state has no fabric.
    pub fn rows(
        &mut self,
        state: &State,
        criteria: &Criteria,
        controls: &Controls,
        list: fn(&Listing) -> Vec<Spot>,
    ) -> Arc<[Spot]> {
        let Some(walked) = &state.walked else { return Arc::default() };
        self.of(walked, criteria);
        let choice = Choice {
            lens: controls.lens,
            opened: controls.opened_spot(),
            order: (controls.sort, controls.is_reversed),
            filter: (controls.filter.clone(), controls.shows_only_faults),
        };
        self.rows.take_if(|(known, _)| *known != choice);
        let Some((_, survey)) = &self.latest else { return Arc::default() };
        let listed = || (choice, list(&Listing { state, survey, controls }).into());
        Arc::clone(&self.rows.get_or_insert_with(listed).1)
    }

    /// A survey shares the fabric, which would be copied whole if it were changed meanwhile.
    pub fn release_fabric(&mut self) {
        self.latest = None;
    }
}
