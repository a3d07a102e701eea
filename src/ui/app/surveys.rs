//! Keeps the judgement of the fabric, so that a key press does not judge it again.

use std::sync::Arc;

use crate::fabric::rules::Survey;
use crate::fabric::rules::structure::Structure;
use crate::rules::Criteria;
use crate::state::walked::Walked;

#[derive(Default)]
pub struct Surveys {
    /// The latest survey, with the revision of the fabric that it was made from.
    latest: Option<(u64, Survey)>,
    structure: Option<Arc<Structure>>,
}

impl Surveys {
    pub fn latest(&self) -> Option<&Survey> {
        self.latest.as_ref().map(|(_, survey)| survey)
    }

    pub fn of(&mut self, walked: &Walked, criteria: &Criteria) -> &Survey {
        self.latest.take_if(|(revision, _)| *revision != walked.revision);
        let (_, survey) = self.latest.get_or_insert_with(|| {
            (walked.revision, Survey::after(self.structure.take(), walked, criteria))
        });
        self.structure = Some(Arc::clone(&survey.structure));
        survey
    }

    /// A survey shares the fabric, which would be copied whole if it were changed meanwhile.
    pub fn release_fabric(&mut self) {
        self.latest = None;
    }
}
