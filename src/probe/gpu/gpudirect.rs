//! What GPUDirect RDMA needs of the host, for one adapter.

use std::time::Duration;

use enumset::enum_set;

use super::host_support;
use crate::model::gpu::gpudirect::HostSupport;
use crate::model::reading::Reading;
use crate::probe::spec::{Cadence, Cost, DeviceKind, Spec};
use crate::probe::target::AdapterTarget;

pub type Value = HostSupport;

pub const SPEC: Spec = Spec {
    applies_to: enum_set!(DeviceKind::Physical | DeviceKind::Virtual),
    ..Spec::new("GPUDirect's needs", Cost::Files, Cadence::Every(Duration::from_secs(60)))
};

pub fn read(adapter: &AdapterTarget) -> Reading<Value> {
    Ok(host_support::read(&adapter.root, &adapter.name, &adapter.dirs))
}
