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

/// The GPUs, as sysfs shows them.
pub const GPUS: Spec = Spec::new("GPUs", Cost::Files, Cadence::Every(Duration::from_secs(60)));

/// The details that NVML adds. They are read together with the GPUs.
pub const NVLINK: Spec = Spec::new("NVLink", Cost::Helper, Cadence::Once);

/// The traffic on the GPUs' own links. It is read together with the GPUs.
pub const LINKS: Spec = Spec {
    kept_in: EnumSet::empty(),
    ..Spec::new(
        "GPU links",
        Cost::Helper,
        Cadence::Varies(|now| Some(now.pace.sample.max(SHORTEST_LINK_PERIOD))),
    )
};
/// The links are read no more often than this, since NVML takes 40 ms for each GPU.
const SHORTEST_LINK_PERIOD: Duration = Duration::from_secs(1);
