//! What a row of the Fabric view stands for.

use crate::fabric::rules::Survey;
use crate::fabric::rules::index::FindingKey;
use crate::model::fabric::End;
use crate::model::ids::Guid;
use crate::rules::Finding;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spot {
    Switch(Guid),
    /// One port of the fabric. Its row shows the traffic that this port sends.
    Port(End),
    Finding(FindingKey),
    /// What was not checked, by its index in the verdict.
    Gap(usize),
    /// An event, by its index from the newest.
    Change(usize),
}

impl Spot {
    pub fn finding(self, survey: &Survey) -> Option<&Finding> {
        if let Self::Finding(key) = self { survey.finding(key) } else { None }
    }
}

/// Returns the index of the row under the cursor, or 0 if that row is not listed.
pub fn index_of(spots: &[Spot], cursor: Option<Spot>) -> usize {
    cursor.and_then(|cursor| spots.iter().position(|spot| *spot == cursor)).unwrap_or(0)
}
