//! One look at a node, by the reader that the commands use.

use super::node::{Error, Node};
use crate::model::select::{Selection, Selector};
use crate::probe::registry::Probes;
use crate::reader::in_process;
use crate::reader::wait::Wait;
use crate::state::{SILENCE_TIMEOUT, State};

impl Node {
    pub(super) fn look(&self, selectors: Vec<Selector>, probes: Probes) -> Result<State, Error> {
        let mut state = State::new(self.0.host_name.clone());
        (state.is_partial, state.selectors) = (!selectors.is_empty(), selectors.clone());
        let selection = Selection { selectors, ..Selection::default() };
        let ended = in_process::look(self.0.clone(), selection, probes, |updates, now| {
            updates.into_iter().for_each(|update| drop(state.apply(update)));
            Wait::for_first_look(probes).is_over(&state, now, false)
        });
        state.give_up(ended.map_err(|_| Error::NoThread)?, SILENCE_TIMEOUT);
        Ok(state)
    }
}
