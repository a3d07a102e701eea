//! Prints the formats of the classic tools, including the placeholder rates that they show.

pub mod ibdev2netdev;
pub mod ibstat;
pub mod ibstatus;

use itertools::Itertools;

use crate::state::State;
use crate::state::adapter::Adapter;

/// Returns the adapters in byte order, as those tools list them: `mlx5_10` before `mlx5_2`.
pub fn adapters(state: &State) -> impl Iterator<Item = &Adapter> {
    state.adapters().sorted_by_key(|adapter| &adapter.name)
}
