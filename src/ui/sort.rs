//! The ways to sort rows. A sort that only one view uses is defined in that view.

use std::cmp::Ordering;

use super::health::Health;
use super::item::Item;
use super::spot::Spot;
use crate::fabric::rules::Survey;
use crate::rules::Findings;
use crate::state::State;

#[derive(Clone, Copy)]
pub struct Sort {
    /// The name that is shown, as in "by rate". Two sorts are equal if their names are.
    pub name: &'static str,
    key: Key,
}

#[derive(Clone, Copy)]
enum Key {
    Name,
    Health,
    Text(fn(Item) -> Option<String>),
    Number(fn(Item, &State) -> Option<f64>),
    InFabric(fn(&mut [Spot], &Survey)),
}

impl Sort {
    pub const NAME: Self = Self { name: "name", key: Key::Name };
    /// Sorts by health, with the worst first.
    pub const STATE: Self = Self { name: "state", key: Key::Health };
    pub const RATE: Self =
        Self::by_number("rate", |item, _| Some(item.port()?.rate().ok()?.nominal.gbps()));

    pub const fn by_text(name: &'static str, text: fn(Item) -> Option<String>) -> Self {
        Self { name, key: Key::Text(text) }
    }

    /// Makes a sort that puts the largest number first.
    pub const fn by_number(name: &'static str, number: fn(Item, &State) -> Option<f64>) -> Self {
        Self { name, key: Key::Number(number) }
    }

    pub const fn in_fabric(name: &'static str, sort: fn(&mut [Spot], &Survey)) -> Self {
        Self { name, key: Key::InFabric(sort) }
    }

    pub fn apply_in_fabric(self, spots: &mut [Spot], survey: &Survey) {
        if let Key::InFabric(sort) = self.key {
            sort(spots, survey);
        }
    }

    /// Sorts `items`. They arrive in order of name, and equal items keep that order.
    pub fn apply(self, items: &mut [Item], state: &State, findings: &Findings) {
        match self.key {
            Key::Name | Key::InFabric(_) => {}
            Key::Health => items.sort_by_cached_key(|item| Health::of(*item, state, findings)),
            Key::Text(text) => items.sort_by(|a, b| {
                natord::compare(&text(*a).unwrap_or_default(), &text(*b).unwrap_or_default())
            }),
            Key::Number(number) => items.sort_by(|a, b| {
                number(*b, state).partial_cmp(&number(*a, state)).unwrap_or(Ordering::Equal)
            }),
        }
    }
}

impl Default for Sort {
    fn default() -> Self {
        Self::NAME
    }
}

impl PartialEq for Sort {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
