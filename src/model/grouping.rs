//! Grouping with a fast hasher. With the standard one, hashing is a quarter of a frame's work at
//! 128 ports.

use std::hash::Hash;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use itertools::Itertools;

pub trait Grouping: Iterator + Sized {
    /// The values of each key, in their order.
    fn grouped<K: Eq + Hash, V>(self) -> HashMap<K, Vec<V>>
    where
        Self: Iterator<Item = (K, V)>,
    {
        self.into_group_map_with_hasher(RandomState::default())
    }

    /// The first of each key.
    fn distinct_by<K: Eq + Hash>(
        self,
        key: impl FnMut(&Self::Item) -> K,
    ) -> impl Iterator<Item = Self::Item> {
        self.unique_by_with_hasher(key, RandomState::default())
    }

    fn counted(self) -> HashMap<Self::Item, usize>
    where
        Self::Item: Eq + Hash,
    {
        self.counts_with_hasher(RandomState::default())
    }
}

impl<I: Iterator> Grouping for I {}
