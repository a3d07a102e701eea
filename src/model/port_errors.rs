//! The error counters that any InfiniBand port gives over the wire: the PortCounters attribute.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::counters::{Class, CounterId, Group, Spec};

/// Each counter's name in the kernel, its first bit and its width (`struct ib_pma_portcounters`).
pub const FIELDS: [(&str, usize, usize); 13] = [
    ("symbol_error", 32, 16),
    ("link_error_recovery", 48, 8),
    ("link_downed", 56, 8),
    ("port_rcv_errors", 64, 16),
    ("port_rcv_remote_physical_errors", 80, 16),
    ("port_rcv_switch_relay_errors", 96, 16),
    ("port_xmit_discards", 112, 16),
    ("port_xmit_constraint_errors", 128, 8),
    ("port_rcv_constraint_errors", 136, 8),
    ("local_link_integrity_errors", 152, 4),
    ("excessive_buffer_overrun_errors", 156, 4),
    ("VL15_dropped", 176, 16),
    ("port_xmit_wait", 320, 32),
];

/// The place of `link_downed` in [`FIELDS`].
pub const LINK_DOWNS: usize = 2;
/// The place of `port_rcv_remote_physical_errors` in [`FIELDS`].
pub const DAMAGED_UPSTREAM: usize = 4;
/// The place of `port_rcv_switch_relay_errors` in [`FIELDS`].
pub const NOT_RELAYED: usize = 5;
/// The place of `port_xmit_discards` in [`FIELDS`].
pub const DISCARDS: usize = 6;
/// The place of `port_xmit_wait` in [`FIELDS`].
pub const WAIT: usize = 12;

/// The values of a port's error counters, in the order of [`FIELDS`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PortErrors(pub [u64; FIELDS.len()]);

pub fn spec_of(name: &str) -> Spec {
    // A large fabric asks this for every port, and a search of the catalogue is slow.
    static SPECS: LazyLock<[Spec; FIELDS.len()]> =
        LazyLock::new(|| FIELDS.map(|(name, ..)| CounterId::new(Group::Standard, name).spec()));
    match FIELDS.iter().position(|(known, ..)| *known == name) {
        Some(counter) => SPECS[counter],
        None => CounterId::new(Group::Standard, name).spec(),
    }
}

impl PortErrors {
    pub fn named(self) -> impl Iterator<Item = (&'static str, u64)> {
        FIELDS.iter().zip(self.0).map(|((name, ..), value)| (*name, value))
    }

    /// Returns whether a counter stands at the most that PortCounters can hold.
    pub fn is_at_narrow_maximum(&self, counter: usize) -> bool {
        self.0[counter] == (1 << FIELDS[counter].2) - 1
    }

    /// Returns the counters that are above zero and that count damage on this port's own cable.
    pub fn damage(self) -> impl Iterator<Item = (&'static str, u64)> {
        self.named().filter(|(name, value)| *value > 0 && spec_of(name).class == Class::Signal)
    }
}

/// A port's errors, added up by their kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ErrorCounts {
    /// The errors of the signal.
    pub errors: u64,
    /// The times that the link went down.
    pub drops: u64,
    pub discards: u64,
    /// True if a counter of errors is stuck at its maximum, so that there may have been more.
    pub is_saturated: bool,
}

impl ErrorCounts {
    pub fn since_reset(errors: PortErrors) -> Self {
        let mut counts = Self::default();
        counts.add_rise(PortErrors::default(), errors);
        counts
    }

    pub fn add_rise(&mut self, before: PortErrors, now: PortErrors) {
        for (counter, (old, new)) in before.0.into_iter().zip(now.0).enumerate() {
            // A counter that has fallen was reset, and has counted from zero.
            let rise = new.checked_sub(old).unwrap_or(new);
            let sum = match (new > 0).then(|| spec_of(FIELDS[counter].0).class) {
                Some(Class::Signal) => {
                    self.is_saturated |= now.is_at_narrow_maximum(counter);
                    &mut self.errors
                }
                Some(Class::LinkDown) => &mut self.drops,
                Some(Class::Discard) => &mut self.discards,
                _ => continue,
            };
            *sum = sum.saturating_add(rise);
        }
    }
}
