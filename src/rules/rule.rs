//! What a rule is: a judgement, the probes that it rests on, and what it could not check.

use super::cabling::Cabling;
use super::criteria::Criteria;
use super::finding::list::Findings;
use super::gap::Gap;
use crate::probe::registry::Probes;
use crate::state::State;

pub struct Rule {
    /// The probes that the rule needs. Where one gave no value, the verdict says that it was not
    /// checked.
    pub needs: Probes,
    /// These probes make the judgement better, but it stands without them.
    pub also_uses: Probes,
    /// These probes cost too much to be read for every port in every run, unless `--link` asks.
    pub with_link_flag: Probes,
    /// These probes show nothing in a single look, and so are read only if there will be another.
    pub over_time: Probes,
    pub judge: fn(&Inputs, &mut Findings),
    /// Adds what the rule could not check. It runs only when that is asked for.
    pub gaps: fn(&Inputs, &mut Vec<Gap>),
}

impl Rule {
    pub const fn new(needs: Probes, judge: fn(&Inputs, &mut Findings)) -> Self {
        let none = Probes::empty();
        Self {
            needs,
            also_uses: none,
            with_link_flag: none,
            over_time: none,
            judge,
            gaps: |_, _| {},
        }
    }

    pub const fn with_gaps(self, gaps: fn(&Inputs, &mut Vec<Gap>)) -> Self {
        Self { gaps, ..self }
    }

    pub const fn over_time(probes: Probes, judge: fn(&Inputs, &mut Findings)) -> Self {
        Self { over_time: probes, ..Self::new(Probes::empty(), judge) }
    }

    pub const fn of_signal(probes: Probes, judge: fn(&Inputs, &mut Findings)) -> Self {
        Self { with_link_flag: probes, ..Self::new(Probes::empty(), judge) }
    }
}

pub struct Inputs<'a> {
    pub state: &'a State,
    pub criteria: &'a Criteria,
    pub cabling: Cabling<'a>,
}

impl<'a> Inputs<'a> {
    pub fn of(state: &'a State, criteria: &'a Criteria) -> Self {
        Self { state, criteria, cabling: criteria.cabling(state) }
    }
}
