//! The list of what a verdict does not cover.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use crate::model::order::Ordered;
use crate::model::text::some_of;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NotChecked {
    pub what: String,
    pub why: String,
    /// Without it, finding nothing is no "OK".
    #[serde(skip)]
    pub is_basic: bool,
}

impl fmt::Display for NotChecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot verify {}: {}", self.what, self.why)
    }
}

#[derive(Default)]
pub(super) struct List(pub Vec<NotChecked>);

impl List {
    pub fn add(&mut self, is_basic: bool, what: impl ToString, why: impl ToString) {
        self.0.push(NotChecked { what: what.to_string(), why: why.to_string(), is_basic });
    }

    /// An entry for each reason, which names those that have it unless all do.
    pub fn add_each<T>(
        &mut self,
        what: &str,
        all: &[(String, T)],
        gap: impl Fn(&T) -> Option<(bool, String)>,
    ) {
        let gaps = all.iter().filter_map(|(name, it)| Some((gap(it)?, &**name)));
        for ((is_basic, why), names) in gaps.into_group_map().into_iter().ordered() {
            match names.len() == all.len() && names.len() > 1 {
                true => self.add(is_basic, what, why),
                false => self.add(is_basic, format!("{what} of {}", some_of(&names)), why),
            }
        }
    }
}
