//! Counters: what each one is, whatever its source. docs/counters.md lists them.

mod catalogue;
mod id;
mod limit;
mod spec;
pub mod traffic;

#[cfg(test)]
mod tests;

pub use self::catalogue::{PCIE_CORRECTED, PCIE_NAMES, PCIE_UNCORRECTED};
pub use self::id::{CounterId, Group, Sample};
pub use self::limit::{Limit, LimitSetting};
pub use self::spec::{Class, CounterRole, Spec, Width};
