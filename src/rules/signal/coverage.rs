//! Whether the rules about the signal list their gaps cable by cable.

use crate::model::reading::Missing;
use crate::rules::gap::Reason;
use crate::rules::node::cable::{Cable, cables};
use crate::rules::rule::Inputs;

/// Returns the cables with their labels, or else the one reason that stands for all of them.
/// Without `--link`, they are listed only if someone has looked at each signal anyway.
pub fn listed_cables<'a>(
    Inputs { state, criteria, .. }: &Inputs<'a>,
) -> Result<Vec<(String, Cable<'a>)>, Reason> {
    let up = || cables(state).filter(|cable| cable.is_up());
    let is_unread = |cable: Cable| cable.signal.tool.gap == Some(Missing::NoAnswer);
    match criteria.covers_signal {
        false if up().next().is_none() => Ok(Vec::new()),
        false if up().any(is_unread) => Err(Reason::SignalNotRead),
        true if cables(state).next().is_none() && state.adapters().next().is_some() => {
            Err(Reason::NotOffered("these devices have no cable of their own"))
        }
        _ => Ok(cables(state).map(|cable| (cable.label(), cable)).collect()),
    }
}
