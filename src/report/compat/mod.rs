//! The formats of the classic tools, placeholder rates included.

pub mod ibdev2netdev;
pub mod ibstat;
pub mod ibstatus;

use itertools::Itertools;

use crate::state::State;
use crate::state::adapter::Adapter;

/// In byte order, as those tools list them: `mlx5_10` before `mlx5_2`.
pub fn adapters(state: &State) -> impl Iterator<Item = &Adapter> {
    state.adapters().sorted_by_key(|adapter| &adapter.name)
}
