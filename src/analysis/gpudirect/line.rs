//! One line of the checklist.

use serde::Serialize;
use strum::{Display, VariantArray};

use crate::model::finding::FindingId;

/// Their names are in JSON and metrics.
#[derive(Clone, Copy, Debug, Display, VariantArray, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Item {
    PeerMemory,
    Acs,
    Iommu,
    Route,
    LockedMemory,
    DeviceFiles,
}

impl Item {
    pub fn title(self) -> &'static str {
        match self {
            Self::PeerMemory => "peermem or dmabuf",
            Self::Acs => "ACS",
            Self::Iommu => "IOMMU",
            Self::Route => "route to each GPU",
            Self::LockedMemory => "locked memory",
            Self::DeviceFiles => "device files",
        }
    }

    /// What it is reported as if it fails.
    pub fn finding(self) -> FindingId {
        match self {
            Self::PeerMemory => FindingId::NoPeerMemory,
            Self::Acs => FindingId::AcsRedirect,
            Self::Iommu => FindingId::IommuTranslates,
            Self::Route => FindingId::GpuFarFromAdapter,
            Self::LockedMemory => FindingId::LockedMemoryLow,
            Self::DeviceFiles => FindingId::DeviceFileUnusable,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Outcome {
    Ok,
    Failed,
    /// It leaves the verdict as it is.
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Line {
    pub item: Item,
    pub result: Outcome,
    /// A clause, without a capital or a full stop.
    pub message: String,
    /// The remedy, or how to find out. `None` if it passes.
    pub action: Option<String>,
}

impl Line {
    pub(super) fn ok(item: Item, message: impl Into<String>) -> Self {
        Self { item, result: Outcome::Ok, message: message.into(), action: None }
    }

    pub(super) fn failed(
        item: Item,
        message: impl Into<String>,
        action: impl Into<String>,
    ) -> Self {
        Self { result: Outcome::Failed, action: Some(action.into()), ..Self::ok(item, message) }
    }

    pub(super) fn unknown(item: Item, why: impl Into<String>, action: impl Into<String>) -> Self {
        Self { result: Outcome::Unknown, ..Self::failed(item, why, action) }
    }
}
