//! The names of findings. docs/findings.md explains each.

use serde::Deserialize;
use strum::{Display, EnumString, VariantNames};

/// Scripts match on these, so none is ever renamed.
#[derive(
    Clone, Copy, Debug, Display, EnumString, VariantNames, PartialEq, Eq, Hash, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FindingId {
    NoActivePort,
    NoRdmaDevice,
    AdapterGone,
    AdapterSilent,
    AdapterFailing,
    AdapterSlow,
    DeviceUnreadable,
    ValueUnreadable,
    FirmwareMixed,
    TemperatureHigh,
    SwitchManagement,
    PortDown,
    PortDisabled,
    PortTraining,
    NoSubnetManager,
    PortArmed,
    NetdevDown,
    VirtualFunctionDown,
    LinkLayerDiffers,
    LinkNarrow,
    LinkSlow,
    LinkLimited,
    LinkFlapping,
    ErrorsRising,
    DropsRising,
    RetriesRising,
    ErrorsOld,
    CounterSaturated,
    CountersUnavailable,
    CableWrong,
    CableMissing,
    PcieDowngraded,
    PcieTooNarrow,
    PcieErrors,
    AcsRedirect,
    AdapterMissing,
    AdapterExtra,
    ModelUnexpected,
    FirmwareUnexpected,
    PcieUnexpected,
    PortUnexpected,
    ErrorsOverLimit,
}
