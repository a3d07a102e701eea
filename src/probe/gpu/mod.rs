//! The node's GPUs. `reader::gpus` reads them, on a thread of its own.

mod amd_metrics;
pub mod gpudirect;
mod host_support;
pub mod links;
pub mod nvml;
mod nvml_links;
pub mod survey;

use std::time::Duration;

use enumset::EnumSet;

use super::spec::{Cadence, Cost, Spec};

/// As sysfs shows them.
pub const GPUS: Spec = Spec::new("GPUs", Cost::Files, Cadence::Every(Duration::from_secs(60)));

/// With the GPUs: what NVML adds.
pub const NVLINK: Spec = Spec::new("NVLink", Cost::Helper, Cadence::Once);

/// With the GPUs: what their own links carry.
pub const LINKS: Spec = Spec {
    kept_in: EnumSet::empty(),
    ..Spec::new("GPU links", Cost::Helper, Cadence::Varies(|it| Some(it.pace.sample.max(FASTEST))))
};
/// NVML takes 40 ms for each GPU.
const FASTEST: Duration = Duration::from_secs(1);
